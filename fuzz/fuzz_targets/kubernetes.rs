//! What kubectl prints, as JSON or YAML.

#![no_main]

use trimtab_systems::kubernetes;
use trimtab_fuzz::{exercise_import, files};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    exercise_import(kubernetes::import(files(data).map(|bytes| ("file", bytes)), &Default::default()));
});
