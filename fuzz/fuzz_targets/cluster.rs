//! Cluster files, merged.

#![no_main]

use trimtab_format::read_cluster;
use trimtab_fuzz::{accepted, exercise, sources};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(sources) = sources(data) else { return };
    if let Some(cluster) = accepted(read_cluster(&sources)) {
        exercise(cluster, &sources);
    }
});
