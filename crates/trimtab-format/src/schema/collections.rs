//! Lists, and maps whose keys are the user's own.

use std::collections::BTreeMap;

use trimtab_core::{Cluster, Name, Override, Partitions, Quantity, Resources};

use super::{Shape, Value};
use crate::document::Node;
use crate::writer::{Layout, Writer};

impl<T: Value> Value for Option<T> {
    const IS_SINGLE: bool = T::IS_SINGLE;

    fn read(node: Node) -> Option<Self> {
        T::read(node).map(Some)
    }

    fn write(&self, out: &mut Writer) {
        match self {
            Some(value) => value.write(out),
            None => out.literal("null"),
        }
    }

    fn shape() -> Shape {
        T::shape()
    }
}

impl<T: Value> Value for Vec<T> {
    const COLLECTION: Layout = T::COLLECTION;

    fn read(node: Node) -> Option<Self> {
        read_list(node, T::read)
    }

    fn write(&self, out: &mut Writer) {
        out.list(T::COLLECTION, self, T::write);
    }

    fn shape() -> Shape {
        Shape::list_of(T::shape())
    }
}

/// Allocates exactly, since a cluster may hold a million short lists.
pub(super) fn read_list<T>(node: Node, read: impl Fn(Node) -> Option<T>) -> Option<Vec<T>> {
    let items = node.items()?;
    let mut list = Vec::with_capacity(items.clone().count());
    list.extend(items.filter_map(read));
    Some(list)
}

impl Value for Partitions {
    const IS_SINGLE: bool = true;

    fn read(node: Node) -> Option<Self> {
        if node.is_list() { Vec::read(node).map(Self::Named) } else { u64::read(node).map(Self::Count) }
    }

    fn write(&self, out: &mut Writer) {
        match self {
            Self::Count(count) => count.write(out),
            _ => out.list(Layout::Inline, self.names(), |name, out| name.write(out)),
        }
    }

    fn shape() -> Shape {
        Shape::Count.or(Vec::<Name>::shape())
    }
}

/// What a map with the user's own keys can hold.
trait Entry: Value {
    /// The key that text goes under when it is written in place of the whole map.
    const BARE_KEY: Option<&str> = None;

    fn read_entry(node: Node) -> Option<Self> {
        Self::read(node)
    }

    fn entry_shape() -> Shape {
        Self::shape()
    }

    fn amend_entry(&mut self, node: Node) {
        if let Some(value) = Self::read_entry(node) {
            *self = value;
        }
    }
}

impl Entry for Name {}

impl Entry for f64 {}

impl Entry for Quantity {}

impl Entry for u32 {}

impl Entry for usize {}

impl Entry for Vec<f64> {}

/// An annotation.
impl Entry for String {
    const BARE_KEY: Option<&str> = Some("note");
}

impl Entry for Override {
    fn amend_entry(&mut self, node: Node) {
        self.amend(node);
    }
}

/// The values of a selector, where one needs no brackets.
impl Entry for Vec<Name> {
    fn read_entry(node: Node) -> Option<Self> {
        if node.is_list() { Self::read(node) } else { Name::read(node).map(|name| vec![name]) }
    }

    fn entry_shape() -> Shape {
        Self::shape().or(Name::shape())
    }
}

impl<V: Entry> Value for BTreeMap<Name, V> {
    fn read(node: Node) -> Option<Self> {
        if let Some(key) = V::BARE_KEY.filter(|_| node.as_text().is_some()) {
            return Some(Self::from([(key.into(), V::read(node)?)]));
        }
        // Building a tree at once is faster than inserting, and leaves its nodes full.
        let given = node.entries()?.filter(|&(_, value)| !value.is_removal());
        Some(given.filter_map(|(key, value)| Some((key.into(), V::read_entry(value)?))).collect())
    }

    fn write(&self, out: &mut Writer) {
        out.map(V::COLLECTION, |out| self.iter().for_each(|(key, value)| value.write(out.key(key))));
    }

    fn shape() -> Shape {
        let map = Shape::map_of(V::entry_shape());
        if V::BARE_KEY.is_some() { map.or(V::shape()) } else { map }
    }

    fn amend(&mut self, node: Node) {
        if self.is_empty() || !node.is_map() {
            return self.append(&mut Self::read(node).unwrap_or_default());
        }
        for (key, value) in node.entries().into_iter().flatten() {
            match self.get_mut(key) {
                _ if value.is_removal() => drop(self.remove(key)),
                Some(earlier) => earlier.amend_entry(value),
                None => self.extend(V::read_entry(value).map(|value| (key.into(), value))),
            }
        }
    }
}

impl Value for Resources {
    fn read(node: Node) -> Option<Self> {
        let mut resources = Self::default();
        resources.amend(node);
        Some(resources)
    }

    fn write(&self, out: &mut Writer) {
        out.map(Layout::Inline, |out| self.iter().for_each(|(resource, amount)| amount.write(out.key(resource))));
    }

    fn shape() -> Shape {
        Shape::map_of(Shape::Quantity)
    }

    fn amend(&mut self, node: Node) {
        let Some(entries) = node.entries() else { return };
        for (resource, value) in entries {
            if value.is_removal() {
                self.remove(resource);
            } else if let Some(amount) = Quantity::read(value) {
                self.set(resource, amount);
            }
            if self.iter().len() > Cluster::MAX_RESOURCES {
                node.refuse::<()>(format!("this is past the limit of {} resources", Cluster::MAX_RESOURCES), None);
                return;
            }
        }
    }
}
