//! Reads one YAML document, and forgets each of its items once it is handed over.

use granit_parser::{ErrorKind, Event, Marker, Parser};
use rustc_hash::FxHashSet;

use super::input::{Input, Position};
use super::{Broken, ITEMS, Take};
use crate::Source;
use crate::document::yaml::Builder;
use crate::document::{Document, Node};

/// Reads the document that comes next.
pub(super) fn read(input: &mut Input<'_>, take: Take<'_>) -> Result<(), Broken> {
    let start = input.position();
    let place = |marker: &Marker| Position { line: start.line + marker.line().max(1) - 1, column: marker.col() + 1 };
    // The tape keeps its own copy of every text.
    let nothing = Source::new("", "").map_err(|error| Broken::new(start, error.to_string()))?;
    let mut builder = Builder::default();
    let (mut item_depth, mut follows_items_key) = (None, false);
    let mut item = (0, 0, start);
    for event in Parser::new_from_iter(Characters::new(input)) {
        // The parser's and the builder's messages may quote the file.
        let (event, span) = event.map_err(|error| Broken::new(place(error.marker()), cause(error.kind())))?;
        let (depth, at) = (builder.depth(), place(&span.start));
        if Some(depth) == item_depth {
            item = (builder.tape.tokens.len(), builder.tape.unescaped.len(), at);
        } else if matches!(event, Event::SequenceStart { .. }) && (depth == 0 || follows_items_key) {
            item_depth = Some(depth + 1);
        }
        follows_items_key = depth == 1 && event.scalar().is_some_and(|(text, _)| text == ITEMS);
        let refusal = "this YAML has an unknown tag or a bad merge, or passes a limit on nesting or aliases";
        builder.take(event, span).map_err(|_| Broken::new(at, refusal))?;

        let (index, texts, at) = item;
        match item_depth {
            Some(items) if builder.depth() < items => item_depth = None,
            Some(items) if builder.depth() == items && depth >= items => {
                take(Node::new(&Document::new(&nothing, &builder.tape), index)).map_err(|why| Broken::new(at, why))?;
                builder.forget(index, texts);
            }
            _ => {}
        }
    }
    let document = Document::new(&nothing, &builder.tape);
    let root = (!builder.tape.tokens.is_empty()).then(|| document.root()).filter(|root| root.is_map());
    let has = |key| root.and_then(|root| root.get(key)).is_some();
    if has("apiVersion") && has(ITEMS) && !has("kind") {
        return Err(Broken::new(input.position(), "the list is cut short here: it lacks the `kind` that ends it"));
    }
    root.map_or(Ok(()), take).map_err(|message| Broken::new(start, message))
}

fn cause(kind: &ErrorKind) -> &'static str {
    match kind {
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => "this is not valid YAML: indent this line and the next with spaces, not tabs",
        _ => "this is not valid YAML",
    }
}

/// Whether a line starts with a key or a dash, which a prompt or a warning does not.
pub(super) fn starts_entry(line: &[u8]) -> bool {
    key(line).is_some() || is_dash(line)
}

fn is_dash(line: &[u8]) -> bool {
    line.starts_with(b"-") && line.get(1).is_none_or(u8::is_ascii_whitespace)
}

fn key(line: &[u8]) -> Option<&[u8]> {
    let length = line.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"\"'".contains(byte))?;
    let (key, rest) = line.split_at(length);
    let is_field = !key.first()?.is_ascii_uppercase() && !matches!(key, b"error" | b"warning");
    (is_field && rest.starts_with(b":") && rest.get(1).is_none_or(u8::is_ascii_whitespace)).then_some(key)
}

/// The characters of one document. It ends before `---`, a line that is not YAML, or a key that it already has:
/// the outputs of two commands have nothing between them.
struct Characters<'a, 'b> {
    input: &'a mut Input<'b>,
    line: String,
    taken: usize,
    keys: FxHashSet<Vec<u8>>,
}

impl<'a, 'b> Characters<'a, 'b> {
    fn new(input: &'a mut Input<'b>) -> Self {
        Self { input, line: String::new(), taken: 0, keys: FxHashSet::default() }
    }

    #[cold]
    fn next_line(&mut self) -> Option<()> {
        let start = self.input.glance();
        let belongs = match key(start) {
            Some(key) => self.keys.insert(key.to_vec()),
            None => b" \t\r\n#}]".contains(start.first()?) || is_dash(start) || self.line.is_empty(),
        };
        belongs.then(|| {
            let mut line = std::mem::take(&mut self.line).into_bytes();
            line.clear();
            self.input.read_line(&mut line);
            self.line = String::from_utf8(line).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into());
            self.taken = 0;
        })
    }
}

impl Iterator for Characters<'_, '_> {
    type Item = char;

    #[inline]
    fn next(&mut self) -> Option<char> {
        if self.taken == self.line.len() {
            self.next_line()?;
        }
        let character = self.line[self.taken..].chars().next()?;
        self.taken += character.len_utf8();
        Some(character)
    }
}
