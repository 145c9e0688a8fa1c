//! A ROADEF model, and its assignment.

#![no_main]

use trimtab_systems::roadef;
use trimtab_fuzz::{exercise_import, sources};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some([model, assignment]) = sources(data).as_deref() {
        exercise_import(roadef::import(model, assignment));
    }
});
