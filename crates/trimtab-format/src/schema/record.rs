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
            const REQUIRED: &[&str] = &[$($(stringify!($required)),*)?];
            const LAYOUT: Layout = Layout::$layout;
            const AMONG_OTHERS: Layout = Layout::$among_others;

            fn blank() -> Self {
                $blank
            }

            fn write_keys(&self, out: &mut Writer) {
                $($(self.$required.write(out.key(stringify!($required)));)*)?
                $($(self.$always.write(out.key(stringify!($always)));)*)?
                $(let blank = Self::blank();
                $(if self.$optional != blank.$optional {
                    self.$optional.write(out.key(stringify!($optional)));
                })*)?
            }

            fn described_keys() -> Vec<Key> {
                let blank = Self::blank();
                vec![
                    $($(Key::of(stringify!($required), &blank.$required, $about_required).required(),)*)?
                    $($(Key::of(stringify!($always), &blank.$always, $about_always),)*)?
                    $($(Key::of(stringify!($optional), &blank.$optional, $about_optional).with_default(&blank.$optional),)*)?
                ]
            }

            record!(@keys $($($required)*)? $($($always)*)? $($($optional)*)?);
        }
    };
    (@keys $($key:ident)*) => {
        const KEYS: &[&str] = &[$(stringify!($key)),*];

        fn amend_key(&mut self, key: &str, value: Node) -> bool {
            match key {
                $(stringify!($key) if value.is_removal() => self.reset_key(key),)*
                $(stringify!($key) => self.$key.amend_unless_blank(value),)*
                _ => return false,
            }
            true
        }

        fn reset_key(&mut self, key: &str) {
            match key {
                $(stringify!($key) => self.$key = Self::blank().$key,)*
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
        let Some(entries) = node.entries() else { return };
        for (key, value) in entries {
            if !self.amend_key(key, value)
                && let Some(meant) = resolve_key(key, value, R::KEYS)
            {
                self.amend_key(meant, value);
            }
        }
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
