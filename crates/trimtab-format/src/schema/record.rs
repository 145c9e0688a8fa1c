//! Structs as maps with fixed keys.

use trimtab_core::Mistake;

use super::{Key, Shape, Value, suggest};
use crate::document::Node;
use crate::writer::{Layout, Writer};

/// A struct whose fields are keys. [`record!`] implements it.
pub(crate) trait Record: Sized {
    const KEYS: &[&str];
    const REQUIRED: &[&str];
    /// How its own keys are set.
    const LAYOUT: Layout;
    /// How a list or a map of these is set.
    const AMONG_OTHERS: Layout;

    /// With every key at its default.
    fn blank() -> Self;

    /// Whether the key is known.
    fn amend_key(&mut self, key: &str, value: Node) -> bool;

    fn reset_key(&mut self, key: &str);

    fn write_keys(&self, out: &mut Writer);

    fn described_keys() -> Vec<Key>;
}

/// The key of a field. One that is a keyword of Rust has a prefix to lose.
pub(super) const fn key_of(field: &'static str) -> &'static str {
    if let [b'r', b'#', ..] = field.as_bytes() { field.split_at(2).1 } else { field }
}

macro_rules! key {
    ($field:ident) => {
        const { $crate::schema::record::key_of(stringify!($field)) }
    };
}

pub(super) use key;

/// Lists a struct's keys, each with what an editor shows for it. `required` ones must be given; `always` ones are
/// written even at their default; `optional` ones only when they differ from it.
macro_rules! record {
    ($type:ty {
        blank: $blank:expr,
        layout: $layout:ident in $among_others:ident,
        $(required: [$($required:ident: $about_required:literal),* $(,)?],)?
        $(always: [$($always:ident: $about_always:literal),* $(,)?],)?
        $(optional: [$($optional:ident: $about_optional:literal),* $(,)?],)?
    }) => {
        impl Record for $type {
            const REQUIRED: &[&str] = &[$($(key!($required)),*)?];
            const LAYOUT: Layout = Layout::$layout;
            const AMONG_OTHERS: Layout = Layout::$among_others;

            fn blank() -> Self {
                $blank
            }

            fn write_keys(&self, out: &mut Writer) {
                $($(self.$required.write(out.key(key!($required)));)*)?
                $($(self.$always.write(out.key(key!($always)));)*)?
                $(let blank = Self::blank();
                $(if self.$optional != blank.$optional {
                    self.$optional.write(out.key(key!($optional)));
                })*)?
            }

            fn described_keys() -> Vec<Key> {
                let blank = Self::blank();
                vec![
                    $($(Key::of(key!($required), &blank.$required, $about_required).required(),)*)?
                    $($(Key::of(key!($always), &blank.$always, $about_always),)*)?
                    $($(Key::of(key!($optional), &blank.$optional, $about_optional).with_default(&blank.$optional),)*)?
                ]
            }

            record!(@keys $($($required)*)? $($($always)*)? $($($optional)*)?);
        }
    };
    (@keys $($key:ident)*) => {
        const KEYS: &[&str] = &[$(key!($key)),*];

        fn amend_key(&mut self, key: &str, value: Node) -> bool {
            match () {
                $(() if key == key!($key) && value.is_removal() => self.reset_key(key),)*
                $(() if key == key!($key) => self.$key.amend_unless_blank(value),)*
                _ => return false,
            }
            true
        }

        fn reset_key(&mut self, key: &str) {
            match () {
                $(() if key == key!($key) => self.$key = Self::blank().$key,)*
                _ => {}
            }
        }
    };
}

pub(super) use record;

impl<R: Record> Value for R {
    const COLLECTION: Layout = R::AMONG_OTHERS;

    fn read(node: Node) -> Option<Self> {
        let mut record = R::blank();
        record.amend(node);
        match R::REQUIRED.iter().find(|key| node.get(key).is_none_or(Node::is_null)) {
            _ if !node.is_map() => None,
            Some(key) if node.get(key).is_some_and(Node::is_blank) => None,
            Some(key) => node.refuse(format!("`{key}` is missing"), None),
            None => Some(record),
        }
    }

    fn write(&self, out: &mut Writer) {
        out.map(R::LAYOUT, |out| self.write_keys(out));
    }

    fn shape() -> Shape {
        Shape::Record(R::described_keys())
    }

    fn amend(&mut self, node: Node) {
        node.entries().into_iter().flatten().for_each(|(key, value)| amend_entry(self, key, value));
    }
}

pub(crate) fn amend_entry<R: Record>(record: &mut R, key: &str, value: Node) {
    if !record.amend_key(key, value)
        && let Some(meant) = resolve_key(key, value, R::KEYS)
    {
        record.amend_key(meant, value);
    }
}

/// Notes that a key is unknown, and gives the one that was likely meant, so that its value is checked too.
#[cold]
pub(crate) fn resolve_key<'k>(key: &str, value: Node, known: &[&'k str]) -> Option<&'k str> {
    if value.document().ignores_unknown_keys {
        return None;
    }
    if value.document().is_full() {
        return value.refuse("", None);
    }
    let (message, help) = (format!("unknown key `{key}`"), Some(suggest(key, known)));
    match Mistake::nearest(key, known.iter().copied()) {
        None => value.refuse(message, help),
        meant => {
            value.object(message, help);
            meant
        }
    }
}
