//! How each of the core's types is spelt in a file, for reading and writing alike.
//!
//! A key is its field's name. To add one, list and describe the field in [`cluster`] or [`plan`].

mod assignment;
mod cluster;
mod collections;
mod findings;
mod plan;
mod record;
mod scalars;
mod shape;

pub(crate) use record::{Record, amend_entry, resolve_key};
pub(crate) use shape::{Key, Shape, write_schema};
use trimtab_core::Mistake;

use crate::document::Node;
use crate::writer::{Layout, Writer};

/// The version of both files that this release writes, and the newest that it reads.
pub(crate) const VERSION: u32 = 1;

/// What a key can hold.
pub(crate) trait Value: Sized {
    /// How a list or a map of these is set.
    const COLLECTION: Layout = Layout::Inline;

    /// Whether it is written as one word or number, not as a list or a map.
    const IS_SINGLE: bool = false;

    /// `None` only once a mistake is noted.
    fn read(node: Node) -> Option<Self>;

    fn write(&self, out: &mut Writer);

    /// What [`read`](Self::read) takes.
    fn shape() -> Shape;

    /// As [`amend`](Self::amend), for a key that may have nothing after it. That is a slip for a single value, but
    /// for a list or a map it is how a file looks once its entries are commented out.
    fn amend_unless_blank(&mut self, node: Node) {
        if Self::IS_SINGLE || !node.is_blank() {
            self.amend(node);
        }
    }

    /// Lays a later file's value over this one. Maps go key by key; all else is replaced.
    fn amend(&mut self, node: Node) {
        if let Some(value) = Self::read(node) {
            *self = value;
        }
    }
}

/// `None` if a file's version is one that this release can't read, and then its other keys mean nothing.
pub(crate) fn check_version(root: Node) -> Option<()> {
    let Some(node) = root.get("version") else { return Some(()) };
    match u32::read(node)? {
        1..=VERSION => Some(()),
        0 => node.refuse("there is no version 0", Some(format!("write `version: {VERSION}`"))),
        newer => node.refuse(
            format!("version {newer} is newer than this release, which reads version {VERSION}"),
            Some("upgrade trimtab".into()),
        ),
    }
}

/// The help for an unknown word: the nearest known one, or else all of them.
pub fn suggest(typed: &str, known: &[&str]) -> String {
    match Mistake::nearest(typed, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("expected one of: {}", known.join(", ")),
    }
}
