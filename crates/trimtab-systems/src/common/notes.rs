//! What an import or an export has to tell. It is the one way in which each of them does.

use std::fmt;
use std::io::{self, Write};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// A note's line names no more subjects than this, and counts the rest.
const MOST_NAMED: usize = 8;

/// What a [`Note`] tells, from the most harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum NoteKind {
    /// How the input was read, or what the output does.
    Info,
    /// The input doesn't say, and this was taken to be so.
    Assumed,
    /// It is not in the output.
    LeftOut,
    /// A hard rule can't be expressed, so what it binds never moves.
    Pinned,
    /// Something to know before acting on a plan.
    Warning,
}

impl NoteKind {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Assumed => "assumed",
            Self::LeftOut => "left_out",
            Self::Pinned => "pinned",
            Self::Warning => "warning",
        }
    }
}

impl fmt::Display for NoteKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.as_str().replace('_', " "))
    }
}

/// One thing to tell, however much it applies to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Note {
    /// What it tells.
    pub kind: NoteKind,
    /// For people. It reads well before a colon and its subjects.
    pub message: String,
    /// Which note it is, such as `stopped_broker`. Programs may go by this.
    pub code: &'static str,
    /// The names and amounts in its message.
    pub facts: Vec<(&'static str, String)>,
    /// Each host, workload or column that it applies to, once.
    pub subjects: Vec<String>,
}

/// The message, and the first few subjects.
impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = self.subjects.iter().take(MOST_NAMED).format(", ");
        match self.subjects.len() {
            0 => f.write_str(&self.message),
            1..=MOST_NAMED => write!(f, "{}: {named}", self.message),
            count => write!(f, "{}: {named} and {} more", self.message, count - MOST_NAMED),
        }
    }
}

/// Notes, with those that say the same joined into one.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    notes: Vec<Note>,
    positions: FxHashMap<(NoteKind, String), usize>,
    subjects: FxHashSet<(usize, String)>,
}

impl Notes {
    /// By kind, and then in the order in which they were made.
    pub fn iter(&self) -> impl Iterator<Item = &Note> {
        self.notes.iter().sorted_by_key(|note| note.kind)
    }

    /// Tells something of the whole.
    pub fn add(&mut self, note: Note) {
        self.position(note);
    }

    /// Tells something of one subject.
    pub fn about(&mut self, note: Note, subject: impl fmt::Display) {
        let (position, subject) = (self.position(note), subject.to_string());
        if self.subjects.insert((position, subject.clone())) {
            self.notes[position].subjects.push(subject);
        }
    }

    /// Tells all that `other` does.
    pub fn extend(&mut self, other: &Self) {
        for note in &other.notes {
            let bare = Note { subjects: Vec::new(), ..note.clone() };
            note.subjects.iter().for_each(|subject| self.about(bare.clone(), subject));
            self.add(bare);
        }
    }

    /// Writes them as YAML comments, so that an imported file says what it rests on.
    pub fn write_comments(&self, mut out: impl Write) -> io::Result<()> {
        // Whatever YAML takes for a line's end would let a name out of its comment.
        let is_unsafe =
            |it: char| it.is_control() || matches!(it, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}');
        let mut notes = self.iter().filter(|note| note.kind != NoteKind::Info);
        notes.try_for_each(|note| writeln!(out, "# {}: {}", note.kind, note.to_string().replace(is_unsafe, "\u{FFFD}")))
    }

    fn position(&mut self, note: Note) -> usize {
        *self.positions.entry((note.kind, note.message.clone())).or_insert_with(|| {
            self.notes.push(note);
            self.notes.len() - 1
        })
    }
}

/// Declares notes, each with its kind, code, facts and sentence. Each becomes a function of its facts.
macro_rules! notes {
    ($($(#[$doc:meta])* $kind:ident $code:ident($($fact:ident),*) = $sentence:literal;)*) => {$(
        $(#[$doc])*
        pub fn $code($($fact: impl std::fmt::Display),*) -> $crate::common::Note {
            $crate::common::Note {
                kind: $crate::common::NoteKind::$kind,
                code: stringify!($code),
                facts: vec![$((stringify!($fact), $fact.to_string())),*],
                message: format!($sentence),
                subjects: Vec::new(),
            }
        }
    )*};
}

pub(crate) use notes;
