//! A table of traffic, after the output of Kafka's tools.

#![no_main]

use trimtab_fuzz::{exercise_import, files, sources};
use trimtab_systems::kafka::{self, ImportOptions};
use trimtab_systems::table::File;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut options = ImportOptions::default();
    options.traffic = files(data).nth(1).map(|table| File::new("traffic", table));
    if let Some(sources) = files(data).next().and_then(sources) {
        exercise_import(kafka::import(&sources, &options));
    }
});
