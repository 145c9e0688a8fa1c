//! Proxmox VE's resources and HA rules.

#![no_main]

use trimtab_systems::proxmox;
use trimtab_fuzz::{exercise_import, sources};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some(sources) = sources(data) {
        exercise_import(proxmox::import(&sources, &Default::default()));
    }
});
