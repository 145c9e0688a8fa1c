//! Helix's records.

#![no_main]

use trimtab_systems::helix;
use trimtab_fuzz::{exercise_import, sources};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some(sources) = sources(data) {
        exercise_import(helix::import(&sources, &Default::default()));
    }
});
