//! Gathers mistakes, each with its place.

use rustc_hash::FxHashSet;

use crate::{Invalid, Mistake, Name};

/// One slip in a generated file can be repeated a million times, and nobody reads that far.
pub(super) const MAX_MISTAKES: usize = 25;
/// The deepest field is `workloads.W.overrides.P.resources.R`.
const MAX_DEPTH: usize = 6;

/// A [`Mistake::path`] that allocates nothing until there is a mistake.
#[derive(Clone, Copy)]
pub(super) struct Path<'a> {
    keys: [Key<'a>; MAX_DEPTH],
    depth: usize,
}

#[derive(Clone, Copy)]
enum Key<'a> {
    Name(&'a str),
    Index(usize),
}

impl<'a> Path<'a> {
    pub fn of(section: &'a str) -> Self {
        Self { keys: [Key::Name(section); MAX_DEPTH], depth: 1 }
    }

    pub fn key(self, key: &'a str) -> Self {
        self.then(Key::Name(key))
    }

    pub fn index(self, index: usize) -> Self {
        self.then(Key::Index(index))
    }

    /// An entry of a list of named things.
    pub fn entry(self, index: usize, name: &'a str) -> Self {
        if name.is_empty() { self.index(index) } else { self.key(name) }
    }

    fn then(mut self, key: Key<'a>) -> Self {
        self.keys[self.depth] = key;
        self.depth += 1;
        self
    }

    fn names(self) -> Vec<Name> {
        let name = |key: &Key| match *key {
            Key::Name(name) => name.into(),
            Key::Index(index) => Name::of_number(index as u64),
        };
        self.keys[..self.depth].iter().map(name).collect()
    }
}

#[derive(Default)]
pub(super) struct Report<'a> {
    mistakes: Vec<Mistake>,
    /// An unknown name is reported where it is first used, and not again.
    unknown: FxHashSet<(&'static str, &'a str)>,
}

impl<'a> Report<'a> {
    pub fn is_full(&self) -> bool {
        self.mistakes.len() >= MAX_MISTAKES
    }

    #[cold]
    pub fn refuse(&mut self, path: Path, message: impl ToString, suggestion: impl ToString) {
        if !self.is_full() {
            let (message, suggestion) = (message.to_string(), Some(suggestion.to_string()));
            self.mistakes.push(Mistake { path: path.names(), message, suggestion });
        }
    }

    /// Suggests the nearest known name, or else the remedy.
    #[cold]
    pub fn unknown<'k>(
        &mut self,
        path: Path,
        kind: &'static str,
        name: &'a str,
        known: impl Iterator<Item = &'k str>,
        remedy: &str,
    ) {
        if !self.is_full() && self.unknown.insert((kind, name)) {
            let suggestion = Mistake::nearest(name, known).map(|nearest| format!("did you mean `{nearest}`?"));
            self.refuse(path, format_args!("unknown {kind} `{name}`"), suggestion.as_deref().unwrap_or(remedy));
        }
    }

    pub fn not_empty(&mut self, path: Path, kind: &str, name: &str) {
        if name.is_empty() {
            self.refuse(path, format_args!("the {kind} is empty"), "give it a name");
        }
    }

    pub fn not_zero(&mut self, path: Path, count: Option<u32>, suggestion: &str) {
        if count == Some(0) {
            self.refuse(path, "this must be at least 1", suggestion);
        }
    }

    /// Refuses the names in a list that are empty or repeated, and gives the set of them.
    pub fn distinct(
        &mut self,
        list: Path,
        kind: &str,
        names: impl IntoIterator<Item = &'a Name>,
    ) -> FxHashSet<&'a str> {
        let mut seen = FxHashSet::default();
        for (index, name) in names.into_iter().enumerate() {
            self.not_empty(list.index(index), kind, name);
            if !seen.insert(name.as_str()) {
                self.refuse(list.index(index), format_args!("the {kind} `{name}` is repeated"), "list it once");
            }
        }
        seen
    }

    pub fn finish(self) -> Result<(), Invalid> {
        if self.mistakes.is_empty() { Ok(()) } else { Err(Invalid { mistakes: self.mistakes }) }
    }
}
