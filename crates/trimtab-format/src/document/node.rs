use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use trimtab_core::Name;

use super::tape::{Kind, Token};
use super::{Document, Found};
use crate::error::Diagnostic;

/// Up to so many keys, comparing each with each finds a repeat sooner than hashing does.
const FEW_KEYS: usize = 8;

/// One value of a document. Asking it for what it is not notes a mistake, and gives `None`.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document<'a>,
    index: usize,
}

impl<'a> Node<'a> {
    pub(super) fn new(document: &'a Document<'a>, index: usize) -> Self {
        Self { document, index }
    }

    pub(crate) fn document(self) -> &'a Document<'a> {
        self.document
    }

    /// Whether it is `null`, or nothing at all.
    pub fn is_null(self) -> bool {
        self.token().kind == Kind::Null
    }

    /// Whether nothing at all was written, not even `null`.
    pub fn is_blank(self) -> bool {
        self.is_null() && self.token().extent == 0
    }

    /// Only a `null` that is spelt out undoes a key. One with nothing after it may be a slip, as in `{cpu:4}`.
    pub fn is_removal(self) -> bool {
        self.is_null() && !self.is_blank()
    }

    /// Whether it is a list.
    pub fn is_list(self) -> bool {
        self.token().kind == Kind::List
    }

    /// Whether it is a map.
    pub fn is_map(self) -> bool {
        self.token().kind == Kind::Map
    }

    /// Its text, if it is a single value. Notes no mistake.
    #[inline]
    pub fn as_text(self) -> Option<&'a str> {
        self.document.tape.text_of(self.token(), self.document.source.text())
    }

    /// The value of a key, if it is a map that has it. Notes no mistake.
    pub fn get(self, key: &str) -> Option<Self> {
        self.is_map().then(|| self.pairs().find(|(name, _)| name.as_key() == Some(key)))?.map(|(_, value)| value)
    }

    /// The value of a key that must be there.
    pub fn required(self, key: &str) -> Option<Self> {
        self.get(key).or_else(|| self.refuse(format!("`{key}` is missing"), None))
    }

    /// What it holds: a list's items, or a map's keys and values in turn. Notes no mistake.
    #[inline]
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        self.document.tape.children(self.index).map(move |index| Self { index, ..self })
    }

    /// Its text. `expected` says what that should be, for the mistake if it is a list or a map.
    #[inline]
    pub fn text(self, expected: &str) -> Option<&'a str> {
        self.as_text().or_else(|| self.mismatch(expected))
    }

    /// Refuses text that is longer than its limit, unless a manager stored it before there was one.
    #[inline]
    pub fn within(self, text: &'a str, kind: &str, most: usize) -> Option<&'a str> {
        if text.len() <= most || self.document.source.is_stored() {
            return Some(text);
        }
        self.refuse(format!("this is {} bytes long, past the limit of {most} for {kind}", text.len()), None)
    }

    /// A list's items.
    #[inline]
    pub fn items(self) -> Option<impl Iterator<Item = Self> + Clone> {
        if self.is_list() { Some(self.children()) } else { self.mismatch("a list, such as `[a, b]`") }
    }

    /// A map's keys and values. A repeated key is a mistake.
    #[inline]
    pub fn entries(self) -> Option<impl Iterator<Item = (&'a str, Self)>> {
        if !self.is_map() {
            return self.mismatch("a map, such as `{key: value}`");
        }
        let (mut few, mut many) = ([""; FEW_KEYS], FxHashSet::default());
        Some(self.pairs().enumerate().filter_map(move |(position, (key, value))| {
            let key = value.within(key.as_key().or_else(|| key.mismatch("a key"))?, "a key", Name::MAX_BYTES)?;
            let is_among_few = few[..position.min(FEW_KEYS)].contains(&key);
            match few.get_mut(position) {
                _ if is_among_few => value.refuse_repeated(key),
                Some(slot) => *slot = key,
                None if many.insert(key) => {}
                None => value.refuse_repeated(key),
            }
            Some((key, value))
        }))
    }

    /// Notes a mistake that leaves this value unread.
    #[cold]
    pub fn refuse<T>(self, message: impl Into<String>, help: Option<String>) -> Option<T> {
        self.document.has_gaps.set(true);
        self.object(message, help);
        None
    }

    /// Notes a mistake that reading can go on past, as if it were mended.
    #[cold]
    pub fn object(self, message: impl Into<String>, help: Option<String>) {
        self.document.note(Found { token: self.index, message: message.into(), help });
    }

    /// Notes that it is not what was expected.
    #[cold]
    pub fn mismatch<T>(self, expected: &str) -> Option<T> {
        let found = match self.token().kind {
            Kind::Null => "nothing".to_owned(),
            Kind::List => "a list".to_owned(),
            Kind::Map => "a map".to_owned(),
            Kind::Text | Kind::Unescaped => format!("`{}`", self.as_text().unwrap_or_default()),
        };
        self.refuse(format!("expected {expected}, but found {found}"), None)
    }

    /// Where in the source's text it starts.
    pub fn offset(self) -> usize {
        self.span().start
    }

    /// Places a diagnostic at this value.
    pub fn mark(self, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.at(self.document.source, self.trace().1)
    }

    /// The keys that lead to it, and the text to underline: its key and value, or an entry's name.
    pub(super) fn trace(self) -> (Vec<String>, Range<usize>) {
        let (mut path, mut node, mut key) = (Vec::new(), self.document.root(), None);
        let holds_it = |child: &Self| self.index < self.document.tape.end(child.index);
        while node.index < self.index {
            let Some((position, child)) = node.children().find_position(holds_it) else { break };
            if node.is_list() {
                let name = child.get("name").and_then(Self::as_text);
                path.push(name.map_or_else(|| position.to_string(), String::from));
                key = None;
            } else {
                key = node.pairs().find(|(_, value)| value.index == child.index).map(|(key, _)| key);
                path.extend(key.and_then(Self::as_key).map(String::from));
            }
            node = child;
        }
        let span = match key.map(Self::span) {
            // An aliased value was written elsewhere.
            Some(key) if self.as_text().is_some() && key.end < self.span().end => key.start..self.span().end,
            Some(key) => key,
            None => self.get("name").unwrap_or(self).span(),
        };
        (path, span)
    }

    fn span(self) -> Range<usize> {
        let Token { kind, at, extent } = self.token();
        let (start, text) = (at as usize, self.document.source.text().as_bytes());
        let end = start + if matches!(kind, Kind::Text | Kind::Null) { extent as usize } else { 1 };
        let is_quote = |at: Option<usize>| matches!(at.and_then(|at| text.get(at)), Some(b'"' | b'\''));
        if is_quote(start.checked_sub(1)) && is_quote(Some(end)) { start - 1..end + 1 } else { start..end }
    }

    #[inline]
    fn token(self) -> Token {
        self.document.tape.tokens[self.index]
    }

    #[inline]
    fn pairs(self) -> impl Iterator<Item = (Self, Self)> {
        self.children().tuples()
    }

    /// A key is text even when it is spelt `null`.
    #[inline]
    fn as_key(self) -> Option<&'a str> {
        let spelling = || self.document.source.text().get(self.span()).filter(|_| self.is_removal());
        self.as_text().or_else(spelling)
    }

    #[cold]
    fn refuse_repeated(self, key: &str) {
        self.refuse::<()>(format!("the key `{key}` is repeated"), Some("keep one, or join the two".into()));
    }
}
