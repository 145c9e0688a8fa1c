//! The output of Kafka's tools.

#![no_main]

use trimtab_systems::kafka;
use trimtab_fuzz::{exercise_import, sources};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some(sources) = sources(data) {
        exercise_import(kafka::import(&sources, &Default::default()));
    }
});
