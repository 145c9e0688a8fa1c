//! The properties with which Kafka's clients connect.

#![no_main]

use trimtab_format::Source;
use trimtab_fuzz::accepted;
use trimtab_systems::kafka::ClientConfig;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // With this key, the input would choose a file to read.
    let Some(source) = Source::new("file", data).ok().filter(|source| !source.text().contains("location")) else {
        return;
    };
    accepted(ClientConfig::read(&source).inspect_err(|error| assert!(!error.to_string().contains("hunter2"))));
});
