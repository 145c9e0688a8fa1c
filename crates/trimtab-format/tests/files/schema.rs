//! The schemas' keys and types come from the reader's own lists. These hold the rest to the reader.

use serde_json::Value;
use trimtab_format::{Syntax, write_cluster_schema, write_plan_schema};

use crate::{CLUSTER_V1, PLAN_V1, cluster, refusal, written};

fn schema(write: fn(&mut Vec<u8>) -> std::io::Result<()>) -> Value {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

/// By keys, types and fixed words.
fn fits(value: &Value, schema: &Value) -> bool {
    let has_type = |name: &Value| match name.as_str().unwrap() {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64(),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        _ => value.is_object(),
    };
    let of_key = |key: &str| schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
    schema["type"].as_array().is_some_and(|types| types.iter().any(has_type))
        && schema["enum"].as_array().is_none_or(|words| words.contains(value))
        && value.as_array().into_iter().flatten().all(|item| fits(item, &schema["items"]))
        && value.as_object().into_iter().flatten().all(|(key, value)| fits(value, of_key(key)))
}

#[test]
fn what_is_written_fits_its_schema_and_a_slip_does_not() {
    let cluster = written(&cluster(&[CLUSTER_V1]), Syntax::Json);
    for (text, schema, slips) in [
        (&*cluster, schema(|out| write_cluster_schema(out)), ["policy", "lagging", "draining"]),
        (PLAN_V1, schema(|out| write_plan_schema(out)), ["summary", "why", "move"]),
    ] {
        assert!(fits(&text.parse().unwrap(), &schema));
        for word in slips {
            let slipped = text.replacen(&format!("\"{word}\""), &format!("\"{word}e\""), 1);
            assert!(!fits(&slipped.parse().unwrap(), &schema), "{word}");
        }
    }
}

#[test]
fn the_schema_has_the_sections_that_the_reader_knows() {
    let schema = schema(|out| write_cluster_schema(out));
    let keys = schema["properties"].as_object().unwrap().keys().map(String::as_str).filter(|&key| key != "$schema");
    assert!(refusal(&["nonsense: 1"]).ends_with(&format!("one of: {}", Vec::from_iter(keys).join(", "))));
    assert_eq!(cluster(&[r#"{"$schema": "trimtab.schema.json", "hosts": []}"#]), Default::default());
}
