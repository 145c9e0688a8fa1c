//! From YAML to a tape, with aliases and merge keys spelt out.

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, Tag};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::slips;
use super::tape::{Kind, MAX_DEPTH, SyntaxError, Tape, Token};

/// How many bytes anchors, aliases and merge keys may copy in all. A few lines of them can stand for terabytes.
const MAX_COPIED: usize = 256 << 20;

pub(super) fn parse(text: &str) -> Result<Tape, SyntaxError> {
    let mut builder = Builder { text, ..Builder::default() };
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| describe(&error, text))?;
        builder.take(event, span)?;
    }
    Ok(builder.tape)
}

fn describe(error: &ScanError, text: &str) -> SyntaxError {
    let at = error.marker().byte_offset().unwrap_or(0);
    // The parser looks ahead, so it may meet its own, higher limit first.
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return SyntaxError::too_deep(at);
    }
    let line = text.get(..at).and_then(|before| before.rfind(['\n', '\r'])).map_or(0, |end| end + 1);
    let has_tab = text[line..].trim_start_matches(' ').starts_with('\t');
    let help = has_tab.then(|| "this line is indented with a tab; YAML takes only spaces".into());
    SyntaxError { at, message: format!("this is not valid YAML: {}", error.info()), help }
}

#[derive(Default)]
pub(super) struct Builder<'a> {
    text: &'a str,
    pub tape: Tape,
    open: Vec<Open>,
    anchors: FxHashMap<usize, Vec<Token>>,
    /// How many of the tape's texts there were at the last anchor.
    anchored_texts: usize,
    copied: usize,
}

/// A list or a map that has not ended yet.
struct Open {
    index: usize,
    anchor: usize,
    /// Whether `<<` was written in it, perhaps as a key.
    may_merge: bool,
}

impl Builder<'_> {
    /// How many lists and maps are open.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Drops the last value, which started when the tape had so many tokens and texts. What an alias may yet need stays.
    pub fn forget(&mut self, index: usize, texts: usize) {
        self.tape.tokens.truncate(index);
        self.tape.unescaped.truncate(self.anchored_texts.max(texts));
    }

    pub fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), SyntaxError> {
        let [at, end] = [span.start, span.end].map(|marker| marker.byte_offset().unwrap_or(0));
        if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
            return Err(SyntaxError::new(at, format!("unknown tag `{}`", tag.original())));
        }
        if event.is_node() && self.open.is_empty() && !self.tape.tokens.is_empty() {
            return match event.scalar() {
                Some(_) if span.is_empty() => Ok(()),
                _ => Err(SyntaxError::new(at, "a second YAML document starts here; give it as a file of its own")),
            };
        }
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. })
                    && tag.as_deref().and_then(Tag::core_suffix) != Some("str");
                match &*value {
                    "" | "~" | "null" | "Null" | "NULL" if is_plain => self.tape.push(Kind::Null, at, span.len()),
                    value => self.tape.push_text(self.text, value, || at),
                }
                if is_plain && self.tape.lookalike.is_none() {
                    self.tape.lookalike = self.text.get(at..end).and_then(|typed| slips::in_plain_text(typed, at));
                }
                if let Some(open) = self.open.last_mut() {
                    open.may_merge |= is_plain && value == "<<";
                }
                self.remember(anchor_id, self.tape.tokens.len() - 1)
            }
            Event::SequenceStart { anchor_id, .. } => self.start(Kind::List, at, anchor_id),
            Event::MappingStart { anchor_id, .. } => self.start(Kind::Map, at, anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            Event::Alias { anchor_id, .. } => {
                let inside_itself = || SyntaxError::new(at, "this alias is inside its own anchor");
                let index = self.tape.tokens.len();
                self.tape.tokens.extend(self.anchors.get(&anchor_id).ok_or_else(inside_itself)?);
                if self.open.len() + self.tape.height(index) > MAX_DEPTH {
                    return Err(SyntaxError::too_deep(at));
                }
                self.count_copy(index, at)
            }
            _ => Ok(()),
        }
    }

    fn start(&mut self, kind: Kind, at: usize, anchor: usize) -> Result<(), SyntaxError> {
        let index = self.tape.open(kind, at, self.open.len())?;
        self.open.push(Open { index, anchor, may_merge: false });
        Ok(())
    }

    fn end(&mut self) -> Result<(), SyntaxError> {
        let Some(Open { index, anchor, may_merge }) = self.open.pop() else { return Ok(()) };
        self.tape.close(index);
        if may_merge && self.tape.tokens[index].kind == Kind::Map {
            self.count_copy(index, self.tape.tokens[index].at as usize)?;
            let entries = self.merged_entries(index)?;
            self.tape.tokens.splice(index + 1.., entries);
            self.tape.close(index);
        }
        self.remember(anchor, index)
    }

    /// A map's own entries, then those of the maps under `<<` whose keys are new.
    fn merged_entries(&self, map: usize) -> Result<Vec<Token>, SyntaxError> {
        let tape = &self.tape;
        let entries = |map| tape.children(map).tuples::<(_, _)>();
        let text = |key: usize| tape.text_of(tape.tokens[key], self.text);
        let (merges, mut kept): (Vec<_>, Vec<_>) = entries(map).partition(|&(key, _)| text(key) == Some("<<"));
        let mut seen: FxHashSet<_> = kept.iter().map(|&(key, _)| text(key)).collect();
        for (key, value) in merges {
            let is_list = tape.tokens[value].kind == Kind::List;
            for other in if is_list { tape.children(value).collect() } else { vec![value] } {
                if tape.tokens[other].kind != Kind::Map {
                    return Err(SyntaxError::new(tape.tokens[key].at as usize, "`<<` takes a map, or a list of maps"));
                }
                // A key that one map repeats stays repeated, to be refused when it is read.
                kept.extend(entries(other).filter(|&(key, _)| !seen.contains(&text(key))));
                seen.extend(entries(other).map(|(key, _)| text(key)));
            }
        }
        Ok(kept.into_iter().flat_map(|(key, value)| &tape.tokens[key..tape.end(value)]).copied().collect())
    }

    /// Keeps the last value, which starts at `index`, if it has an anchor.
    fn remember(&mut self, anchor: usize, index: usize) -> Result<(), SyntaxError> {
        if anchor == 0 {
            return Ok(());
        }
        self.count_copy(index, self.tape.tokens[index].at as usize)?;
        self.anchored_texts = self.tape.unescaped.len();
        self.anchors.insert(anchor, self.tape.tokens[index..].to_vec());
        Ok(())
    }

    fn count_copy(&mut self, index: usize, at: usize) -> Result<(), SyntaxError> {
        let size = |&token| size_of::<Token>() + self.tape.text_of(token, self.text).map_or(0, str::len);
        self.copied += self.tape.tokens[index..].iter().map(size).sum::<usize>();
        if self.copied > MAX_COPIED {
            return Err(SyntaxError::new(at, format!("aliases expand past the limit of {} MiB", MAX_COPIED >> 20)));
        }
        Ok(())
    }
}
