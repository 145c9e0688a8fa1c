//! Files that are given in place of a cluster file, and are something else.

use itertools::Itertools;

use crate::Source;
use crate::error::Diagnostic;

/// No other tool's file has one of these at its top, and nearly every cluster or plan file has.
const OWN_KEYS: [&str; 8] = ["hosts", "workloads", "policy", "tenants", "groups", "rules", "assignment", "waves"];

/// What it is, the importer that reads it, and words of which it holds at least one.
const TOOLS: [(&str, &str, &[&str]); 4] = [
    ("Kubernetes' output", "kubernetes", &["apiVersion"]),
    ("Kafka's output", "kafka", &["PartitionCount", "Isr:", "\"logDirs\"", "\"topic\"", " (id: ", "isrs"]),
    ("Proxmox VE's output", "proxmox", &["\"maxmem\"", "\"vmid\""]),
    ("Helix's records", "helix", &["\"simpleFields\"", "\"mapFields\""]),
];

/// Says what a source is, if it is plainly not one of trimtab's files. None of its text is shown: it may hold secrets.
pub(crate) fn recognise(source: &Source) -> Option<Diagnostic> {
    let (name, text) = (source.name(), source.text());
    if text.starts_with(['✓', '✗']) {
        let diagnostic = Diagnostic::new(format!("{name} looks like a summary that trimtab printed"));
        return Some(diagnostic.help("`trimtab plan FILE -o plan.json` writes the plan itself"));
    }
    let is_own = match source.document() {
        Ok(document) => OWN_KEYS.iter().any(|key| document.root().get(key).is_some()),
        Err(_) => OWN_KEYS.iter().any(|key| seems_to_have(text, key)),
    };
    if is_own {
        return None;
    }
    if text.trim_start().starts_with("{\\rtf") {
        return Some(Diagnostic::new(format!("{name} is rich text (RTF)")).help("save it as plain text"));
    }
    if text.trim_start().starts_with('<') && !text.trim_start().starts_with("<<") {
        return Some(Diagnostic::new(format!("{name} is HTML or XML")).help("a cluster file is YAML or JSON"));
    }
    let (what, importer) = match TOOLS.iter().find(|(.., words)| words.iter().any(|word| text.contains(word))) {
        Some(&(what, importer, _)) => (what, importer),
        None if is_numbers(text) => ("a ROADEF instance", "roadef"),
        None if is_table(text) => ("a table", "table"),
        None => return None,
    };
    let diagnostic = Diagnostic::new(format!("{name} looks like {what}, not a cluster file"));
    Some(diagnostic.help(&format!("`trimtab import {importer}` makes a cluster file of it")))
}

/// The same for bytes that are not text, by the marks that they start with.
pub(crate) fn recognise_binary(name: &str, bytes: &[u8]) -> Option<Diagnostic> {
    let (what, help) = match bytes {
        [b'P', b'K', 3, 4, ..] => {
            ("a spreadsheet or a zip archive", "`trimtab import table` reads xlsx; unpack any other archive")
        }
        [0xD0, 0xCF, 0x11, 0xE0, ..] => {
            ("an old or encrypted Office file", "`trimtab import table` reads it once it is saved as xlsx or CSV")
        }
        [0x1F, 0x8B, ..] | [0x28, 0xB5, 0x2F, 0xFD, ..] => ("compressed", "unpack it, or pipe it in as the file `-`"),
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => ("UTF-32", "save the file as UTF-8"),
        _ => return None,
    };
    Some(Diagnostic::new(format!("{name} is {what}")).help(help))
}

/// For text that can't be parsed: whether a line starts with the key, or JSON names it.
fn seems_to_have(text: &str, key: &str) -> bool {
    text.match_indices(key).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + key.len()..]);
        after.starts_with("\":") || (after.starts_with(':') && !before.ends_with(char::is_alphanumeric))
    })
}

fn is_numbers(text: &str) -> bool {
    text.split_whitespace().nth(1).is_some() && text.chars().all(|it| it.is_ascii_digit() || it.is_whitespace())
}

/// Whether two of the first lines in a row have as many cells as each other. A title may come before them.
fn is_table(text: &str) -> bool {
    let rows =
        text.lines().take(10).filter(|line| !line.starts_with([' ', '\t', '#', '-']) && !line.contains(['{', '[']));
    [',', ';', '\t'].into_iter().any(|separator| {
        let counts = rows.clone().map(|row| row.matches(separator).count());
        counts.tuple_windows().any(|(above, below)| above > 0 && above == below)
    })
}
