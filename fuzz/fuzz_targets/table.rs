//! Tables of hosts and replicas.

#![no_main]

use trimtab_systems::table::{self, File};
use trimtab_fuzz::{exercise_import, files};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let files = Vec::from_iter(files(data).zip(1..).map(|(bytes, number)| File::new(format!("{number}.csv"), bytes)));
    exercise_import(table::import(&files, &Default::default()));
});
