//! The files in `/etc/pve/ha`. A section is a line `kind: id`, and then a line `key value` for each property.

use trimtab_format::document::Pasted;
use trimtab_format::{Diagnostic, Error, Source};

use super::HOW_TO_LIST;

const KINDS: [&str; 5] = ["node-affinity", "resource-affinity", "group", "vm", "ct"];
/// The properties that bear on placement.
const KEYS: [&str; 9] =
    ["resources", "nodes", "affinity", "strict", "disable", "group", "restricted", "nofailback", "failback"];

/// Every text in it is a slice of its source.
pub(super) struct Section<'a> {
    source: &'a Source,
    pub kind: &'a str,
    pub id: &'a str,
    properties: Vec<(&'a str, &'a str)>,
}

/// Goes by words, since pasting loses indentation and adds prompts and empty lines.
pub(super) fn read<'a>(source: &'a Source, pasted: &Pasted<'a>) -> Result<Vec<Section<'a>>, Error> {
    let (mut sections, mut stray) = (Vec::<Section>::new(), None);
    // Files that were joined may have a byte-order mark on any line.
    let lines = pasted.other_lines().iter().map(|&line| line.trim_start_matches('\u{FEFF}').trim());
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (word, rest) = line.split_at(line.find(char::is_whitespace).unwrap_or(line.len()));
        if let Some((kind, id)) = heading(line) {
            let section = Section { source, kind, id, properties: Vec::new() };
            if !is_word(id) {
                return Err(section.mistake(line, format!("expected one name after `{kind}:`")).into());
            }
            sections.push(section);
        } else if KEYS.contains(&word) {
            match sections.last_mut() {
                Some(section) if section.get(word).is_none() => section.properties.push((word, rest.trim_start())),
                Some(section) => return Err(section.mistake(word, format!("`{word}` is repeated")).into()),
                None => return Err(Diagnostic::new(format!("`{word}` is in no section")).at_text(source, word).into()),
            }
        } else if !word.contains('@') && word != "$" {
            stray = stray.or(Some(line));
        }
    }
    if !pasted.is_empty() {
        // Beside a listing, a lone line such as `warning: slow` is from a log.
        sections.retain(|section| KINDS.contains(&section.kind) || !section.properties.is_empty());
        return Ok(sections);
    }
    match stray.filter(|_| sections.is_empty()) {
        Some(line) => Err(Diagnostic::new("this is neither JSON nor a file of HA's")
            .at_text(source, line)
            .help(HOW_TO_LIST)
            .into()),
        // A cluster with no rules has empty files of them.
        None if sections.is_empty() && !source.name().ends_with(".cfg") => {
            Err(Diagnostic::new(format!("{} is empty", source.name())).help(HOW_TO_LIST).into())
        }
        None => Ok(sections),
    }
}

/// A kind from a later release is a heading too, but a log line such as `WARNING: no quorum` is not.
fn heading(line: &str) -> Option<(&str, &str)> {
    let (kind, id) = line.split_once(':').map(|(kind, id)| (kind, id.trim_start()))?;
    let is_later_kind = is_word(kind) && is_word(id) && !kind.contains(char::is_uppercase);
    (KINDS.contains(&kind) || is_later_kind).then_some((kind, id))
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it))
}

impl<'a> Section<'a> {
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.properties.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }

    /// The items of a list that must be there.
    pub fn list(&self, key: &str) -> Result<Vec<&'a str>, Diagnostic> {
        let items = self.get(key).unwrap_or_default().split(|it: char| it == ',' || it == ';' || it.is_whitespace());
        let items = Vec::from_iter(items.filter(|item| !item.is_empty()));
        if items.is_empty() { Err(self.mistake(self.id, format!("`{key}` is missing"))) } else { Ok(items) }
    }

    /// A key with no value is set.
    pub fn flag(&self, key: &str) -> Result<Option<bool>, Diagnostic> {
        let read = |text: &str| match text.to_ascii_lowercase().as_str() {
            "" | "1" | "on" | "yes" | "true" => Ok(true),
            "0" | "off" | "no" | "false" => Ok(false),
            _ => Err(self.mistake(text, format!("expected 0 or 1 for `{key}`, but found `{text}`"))),
        };
        self.get(key).map(read).transpose()
    }

    /// Marks one of its texts.
    pub fn mistake(&self, slice: &str, message: impl AsRef<str>) -> Diagnostic {
        Diagnostic::new(format!("{} {}: {}", self.kind, self.id, message.as_ref())).at_text(self.source, slice)
    }
}
