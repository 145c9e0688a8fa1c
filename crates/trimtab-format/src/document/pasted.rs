//! JSON as it is saved from a terminal: one value or several, among prompts, headings and log lines.

use super::tape::Tape;
use super::{Document, Node, json};
use crate::Source;
use crate::error::Error;

/// Every JSON object or array of a source that starts a line, or follows another.
pub struct Pasted<'a> {
    source: &'a Source,
    tapes: Vec<Tape>,
    other_lines: Vec<&'a str>,
}

impl<'a> Pasted<'a> {
    /// It may find none. One that is broken or cut short is an error.
    pub fn find(source: &'a Source) -> Result<Self, Error> {
        Self::find_after(source, &[])
    }

    /// The same, for a tool that prints one of these labels on the line where a value starts.
    pub fn find_after(source: &'a Source, labels: &[&str]) -> Result<Self, Error> {
        let (text, mut tapes, mut other_lines, mut at) = (source.text(), Vec::new(), Vec::new(), 0);
        while at < text.len() {
            at = text.len() - text[at..].trim_start().len();
            if let Some(label) = labels.iter().find(|label| text[at..].starts_with(**label)) {
                at += label.len();
            } else if looks_like_json(&text[at..]) {
                let (tape, end) = json::parse_first(text, at).map_err(|error| error.in_source(source))?;
                tapes.push(tape);
                at = end;
            } else {
                let line = text[at..].split(['\n', '\r']).next().unwrap_or_default();
                other_lines.push(line);
                at += line.len();
            }
        }
        Ok(Self { source, tapes, other_lines })
    }

    /// Whether it found no value.
    pub fn is_empty(&self) -> bool {
        self.tapes.is_empty()
    }

    /// The text around the values.
    pub fn other_lines(&self) -> &[&'a str] {
        &self.other_lines
    }

    /// Reads each value in turn, and stops at the first in which the reading notes mistakes.
    pub fn read_each(&self, mut read: impl FnMut(Node<'_>)) -> Result<(), Error> {
        self.tapes.iter().try_for_each(|tape| {
            let document = Document::new(self.source, tape);
            read(document.root());
            document.check()
        })
    }
}

/// Log lines and prompts start with brackets too, as in `[2031-05-04 10:00] WARN` and `[root@host ~]#`.
pub(super) fn looks_like_json(text: &str) -> bool {
    let mut characters = text.chars().filter(|character| !character.is_whitespace());
    matches!(
        (characters.next(), characters.next()),
        (Some('{'), Some('"' | '}') | None) | (Some('['), Some('{' | ']') | None)
    )
}
