//! YAML and JSON as one model: maps, lists, nulls and text as typed. What a text means is for its key to say.

mod json;
mod node;
mod pasted;
mod slips;
pub mod stream;
mod surroundings;
mod tape;
mod yaml;

use std::cell::{Cell, RefCell};

pub use node::Node;
pub use pasted::Pasted;
pub use surroundings::body;
pub(crate) use tape::Tape;

use crate::Source;
use crate::error::{Diagnostic, Error, MAX_SHOWN};

/// One reading of a source. It gathers mistakes as they are met, so that all are reported together.
pub struct Document<'a> {
    source: &'a Source,
    tape: &'a Tape,
    /// Plan files may come from a later release, with more keys.
    pub(crate) ignores_unknown_keys: bool,
    mistakes: RefCell<Vec<Found>>,
    has_gaps: Cell<bool>,
}

struct Found {
    token: usize,
    message: String,
    help: Option<String>,
}

impl<'a> Document<'a> {
    pub(crate) fn new(source: &'a Source, tape: &'a Tape) -> Self {
        Self { source, tape, ignores_unknown_keys: false, mistakes: RefCell::default(), has_gaps: Cell::new(false) }
    }

    /// Its one top value.
    pub fn root(&self) -> Node<'_> {
        Node::new(self, 0)
    }

    /// Whether a mistake left something unread, so that what was read may seem wrong where it is not.
    pub fn has_gaps(&self) -> bool {
        self.has_gaps.get()
    }

    /// Refuses curly quotes, odd spaces and the like where they would change what a name is. For files that people type.
    pub fn refuse_lookalikes(self) -> Result<Self, Error> {
        match &self.tape.lookalike {
            Some(error) => Err(error.clone().in_source(self.source).into()),
            None => Ok(self),
        }
    }

    /// Whether a further mistake would go unshown, so that no work need go into describing it.
    pub fn is_full(&self) -> bool {
        self.mistakes.borrow().len() > MAX_SHOWN
    }

    /// The mistakes met so far, in the order of the file.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut mistakes = self.mistakes.borrow_mut();
        mistakes.sort_by_key(|found| found.token);
        let describe = |found: &Found| {
            let (path, span) = Node::new(self, found.token).trace();
            Diagnostic::of_field(&path, &found.message, found.help.as_deref()).at(self.source, span)
        };
        mistakes.iter().map(describe).collect()
    }

    /// Fails with the mistakes met so far, if there are any.
    pub fn check(&self) -> Result<(), Error> {
        let diagnostics = self.diagnostics();
        if diagnostics.is_empty() { Ok(()) } else { Err(Error::new(diagnostics)) }
    }

    /// Keeps one more than is shown, which tells that there are more.
    fn note(&self, found: Found) {
        if !self.is_full() {
            self.mistakes.borrow_mut().push(found);
        }
    }
}
