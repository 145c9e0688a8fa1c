//! A quantity: it prints as it reads, and a file's short cut reads it as the full parser does.

#![no_main]

use trimtab_core::Quantity;
use trimtab_format::{Source, read_cluster};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let parsed = text.parse::<Quantity>().ok();
    if let Some(quantity) = parsed {
        assert!(quantity <= Quantity::MAX && !quantity.rounded().is_empty());
        assert_eq!(quantity.to_string().parse(), Ok(quantity));
    }
    if !text.contains(|character: char| character.is_control() || "\"\\".contains(character)) {
        let file = Source::new("file.json", format!(r#"{{"hosts": [{{"name": "a", "cost": "{text}"}}]}}"#)).unwrap();
        assert_eq!(read_cluster(&[file]).ok().map(|cluster| cluster.hosts[0].cost), parsed);
    }
});
