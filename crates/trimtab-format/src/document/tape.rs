//! A parsed file as one flat array that points into its text: no allocation for each value, and every position kept.

use super::{json, slips, surroundings, yaml};
use crate::Source;
use crate::error::{Diagnostic, Error};

pub(super) const MAX_DEPTH: usize = 64;

/// Values in the order of the file. What a list or a map holds follows it, a map's as key, value, key, value.
#[derive(Clone, Default)]
pub(crate) struct Tape {
    pub(super) tokens: Vec<Token>,
    /// The texts that escapes or folding make differ from their spelling.
    pub(super) unescaped: Vec<Box<str>>,
    /// The first character of unquoted YAML that only looks like the one that was meant.
    pub(super) lookalike: Option<SyntaxError>,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub kind: Kind,
    /// Where it starts in the text.
    pub at: u32,
    /// Bytes of a text or a null, tokens within a list or a map, or an index into the unescaped texts.
    pub extent: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Text,
    Unescaped,
    List,
    Map,
}

#[derive(Clone)]
pub(super) struct SyntaxError {
    pub at: usize,
    pub message: String,
    pub help: Option<String>,
}

impl SyntaxError {
    pub fn new(at: usize, message: impl Into<String>) -> Self {
        Self { at, message: message.into(), help: None }
    }

    pub fn too_deep(at: usize) -> Self {
        Self::new(at, format!("this is nested deeper than the limit of {MAX_DEPTH} levels"))
    }

    pub fn in_source(self, source: &Source) -> Diagnostic {
        let diagnostic = Diagnostic::new(self.message).at(source, self.at..self.at);
        self.help.iter().fold(diagnostic, |diagnostic, help| diagnostic.help(help))
    }
}

impl Tape {
    pub fn parse(source: &Source) -> Result<Self, Error> {
        let body = surroundings::body(source.text());
        let (start, text) = (body.start, &source.text()[body]);
        let shifted = |error: SyntaxError| SyntaxError { at: start + error.at, ..error };
        let mut tape = Self::parse_either(text, source.name().ends_with(".json"))
            .map_err(|error| shifted(slips::explain(text, error)).in_source(source))?;
        if start > 0 {
            tape.tokens.iter_mut().for_each(|token| token.at += start as u32);
            tape.lookalike = tape.lookalike.map(shifted);
        }
        match tape.tokens.first().map(|root| root.kind) {
            None | Some(Kind::Null) => Err(Diagnostic::new(format!("{} is empty", source.name())).into()),
            Some(_) => Ok(tape),
        }
    }

    /// YAML holds all of JSON, but JSON's own parser is many times faster, and knows JSON's mistakes.
    fn parse_either(text: &str, is_named_json: bool) -> Result<Self, SyntaxError> {
        match text.trim_start().strip_prefix('{') {
            None => yaml::parse(text),
            Some(_) if is_named_json => json::parse(text),
            Some(inside) => json::parse(text).or_else(|as_json| {
                let looks_like_json = inside.trim_start().starts_with('"');
                yaml::parse(text).map_err(|as_yaml| if looks_like_json { as_json } else { as_yaml })
            }),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, kind: Kind, at: usize, extent: usize) {
        self.tokens.push(Token { kind, at: at as u32, extent: extent as u32 });
    }

    /// Points at `value` if it is a slice of `text`. Otherwise keeps a copy, and asks where it was written.
    #[inline]
    pub(super) fn push_text(&mut self, text: &str, value: &str, at: impl FnOnce() -> usize) {
        let offset = value.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
        if offset < text.len() {
            self.push(Kind::Text, offset, value.len());
        } else {
            self.push(Kind::Unescaped, at(), self.unescaped.len());
            self.unescaped.push(value.into());
        }
    }

    /// Starts a list or a map, and gives the index to [`close`](Self::close) it by.
    pub(super) fn open(&mut self, kind: Kind, at: usize, depth: usize) -> Result<usize, SyntaxError> {
        if depth >= MAX_DEPTH {
            return Err(SyntaxError::too_deep(at));
        }
        self.push(kind, at, 0);
        Ok(self.tokens.len() - 1)
    }

    pub(super) fn close(&mut self, index: usize) {
        self.tokens[index].extent = (self.tokens.len() - index - 1) as u32;
    }

    #[inline]
    pub(super) fn text_of<'a>(&'a self, token: Token, text: &'a str) -> Option<&'a str> {
        match token.kind {
            Kind::Text => text.get(token.at as usize..(token.at + token.extent) as usize),
            Kind::Unescaped => Some(&self.unescaped[token.extent as usize]),
            _ => None,
        }
    }

    /// The index after a value and all that it holds.
    #[inline]
    pub(super) fn end(&self, index: usize) -> usize {
        let token = self.tokens[index];
        index + 1 + if matches!(token.kind, Kind::List | Kind::Map) { token.extent as usize } else { 0 }
    }

    /// How many levels of lists and maps a value has.
    pub(super) fn height(&self, index: usize) -> usize {
        let is_nest = matches!(self.tokens[index].kind, Kind::List | Kind::Map);
        usize::from(is_nest) + self.children(index).map(|child| self.height(child)).max().unwrap_or(0)
    }

    /// The indices of what a list or a map holds directly.
    #[inline]
    pub(super) fn children(&self, index: usize) -> impl Iterator<Item = usize> + Clone {
        let (mut next, end) = (index + 1, self.end(index));
        std::iter::from_fn(move || {
            let child = (next < end).then_some(next)?;
            next = self.end(child);
            Some(child)
        })
    }
}
