//! Cuts JSON into objects by counting brackets, and leaves the rest of its grammar to the parser.

use super::input::{Input, MAX_PIECE, Position};
use super::{Broken, ITEMS, Take};
use crate::Source;
use crate::document::{Document, json};

const CUT_SHORT: &str = "the file is cut short here";

/// Reads the object or array that comes next.
pub(super) fn read(input: &mut Input<'_>, take: Take<'_>) -> Result<(), Broken> {
    if input.ahead().starts_with(b"[") {
        input.advance(1);
        return items(input, take);
    }
    let mut root = Piece::at(input.position());
    while root.extend(input, true)? == Stop::AtList {
        if root.ends_with_items() {
            items(input, take)?;
            root.close_list(input.position());
        }
    }
    root.hand_over(take)
}

/// Reads from after a list's `[` to after its `]`.
fn items(input: &mut Input<'_>, take: Take<'_>) -> Result<(), Broken> {
    let mut follows_item = false;
    loop {
        match (input.skip_space(), follows_item) {
            (Some(b']'), _) => {
                input.advance(1);
                return Ok(());
            }
            (Some(b','), true) => input.advance(1),
            (Some(b'{'), false) => {
                let mut item = Piece::at(input.position());
                item.extend(input, false)?;
                item.hand_over(take)?;
            }
            (Some(_), true) => {
                return Err(Broken::new(input.position(), "this is not valid JSON: expected `,` or `]`"));
            }
            (Some(_), false) => return Err(Broken::new(input.position(), "expected an object in this list")),
            (None, _) => return Err(Broken::new(input.position(), CUT_SHORT)),
        }
        follows_item = !follows_item;
    }
}

#[derive(PartialEq, Eq)]
enum Stop {
    /// After the `[` of a list that the object holds directly.
    AtList,
    /// After the object, or where it is plainly broken.
    AtEnd,
}

/// The text of one object.
struct Piece {
    text: Vec<u8>,
    start: Position,
    /// Where the text goes on after items that were taken out of it: in the text, and in the file.
    resumed: Option<(usize, Position)>,
    depth: usize,
}

impl Piece {
    fn at(start: Position) -> Self {
        Self { text: Vec::new(), start, resumed: None, depth: 0 }
    }

    fn extend(&mut self, input: &mut Input<'_>, stops_at_lists: bool) -> Result<Stop, Broken> {
        let (mut is_in_string, mut is_escaped) = (false, false);
        while self.text.len() <= MAX_PIECE {
            let (ahead, mut depth) = (input.ahead(), self.depth);
            let mut ends_here = |&byte: &u8| {
                match (is_in_string, byte) {
                    (true, _) if is_escaped => is_escaped = false,
                    (true, b'\\') => is_escaped = true,
                    (true, b'\n') => return true,
                    (_, b'"') => is_in_string = !is_in_string,
                    (false, b'{' | b'[') => {
                        depth += 1;
                        return stops_at_lists && depth == 2 && byte == b'[';
                    }
                    (false, b'}' | b']') => {
                        depth = depth.saturating_sub(1);
                        return depth == 0;
                    }
                    _ => {}
                }
                false
            };
            let end = ahead.iter().position(&mut ends_here);
            let length = end.map_or(ahead.len(), |end| end + 1);
            self.text.extend_from_slice(&ahead[..length]);
            self.depth = depth;
            input.advance(length);
            match end {
                Some(_) if self.text.ends_with(b"[") => return Ok(Stop::AtList),
                None if length > 0 => {}
                _ => return Ok(Stop::AtEnd),
            }
        }
        let limit = MAX_PIECE >> 20;
        Err(Broken::new(self.start, format!("this object is never closed, or is larger than the limit of {limit} MiB")))
    }

    fn ends_with_items(&self) -> bool {
        let before = |text, end: &[u8]| <[u8]>::trim_ascii_end(text).strip_suffix(end);
        let key = before(&self.text, b"[").and_then(|text| before(text, b":"));
        key.and_then(|text| before(text, format!("\"{ITEMS}\"").as_bytes())).is_some()
    }

    fn close_list(&mut self, position: Position) {
        self.text.push(b']');
        self.depth -= 1;
        self.resumed = Some((self.text.len(), position));
    }

    fn hand_over(self, take: Take<'_>) -> Result<(), Broken> {
        // Names are ASCII, so a stray byte is in text that is never used.
        let text = String::from_utf8(self.text).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into());
        let tape = json::parse(&text).map_err(|error| {
            let end = error.at.min(text.len());
            let (from, position) = self.resumed.filter(|&(from, _)| from <= end).unwrap_or((0, self.start));
            let message = if error.at >= text.len() { CUT_SHORT } else { &error.message };
            Broken::new(position.after(&text.as_bytes()[from..end]), message)
        })?;
        let source = Source::new("", text).map_err(|_| Broken::new(self.start, "this is not UTF-8 text"))?;
        take(Document::new(&source, &tape).root()).map_err(|message| Broken::new(self.start, message))
    }
}
