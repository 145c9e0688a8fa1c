//! The fields of an object. One that is absent reads as empty, as it does for Kubernetes.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::str::FromStr;

use itertools::Itertools;
use trimtab_core::{Name, Quantity};
use trimtab_format::document::Node;

/// A field that is not what it should be. Both texts are the program's own, so it can't give a secret away.
#[derive(Clone, Copy)]
pub(super) struct Mismatch {
    pub key: &'static str,
    pub expected: &'static str,
}

#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    node: Option<Node<'a>>,
    key: &'static str,
    first_mismatch: &'a Cell<Option<Mismatch>>,
}

impl<'a> Field<'a> {
    pub fn root(node: Node<'a>, first_mismatch: &'a Cell<Option<Mismatch>>) -> Self {
        Self { node: None, key: "items", first_mismatch }.holding(node)
    }

    pub fn exists(self) -> bool {
        self.node.is_some()
    }

    /// The field that a key leads to, or several joined by dots.
    pub fn get(self, path: &'static str) -> Self {
        path.split('.').fold(self, |field, key| {
            let mut values = field.pairs().filter(|(name, _)| name.as_text() == Some(key)).map(|(_, value)| value);
            let found = Self { node: values.next().filter(|node| !node.is_null()), key, ..self };
            // So it looks when a lost dash has run two objects together.
            values.next().map_or(found, |_| found.refuse("given only once").unwrap_or(found))
        })
    }

    /// Whether a map has a key. The value stays unread.
    pub fn has(self, key: &str) -> bool {
        self.pairs().any(|(name, _)| name.as_text() == Some(key))
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let list = self.node.and_then(|node| if node.is_list() { Some(node) } else { self.refuse("a list") });
        list.into_iter().flat_map(Node::children).map(move |node| self.holding(node))
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.pairs().map(move |(key, value)| (self.holding(key).required_text(), self.holding(value)))
    }

    pub fn text(self) -> &'a str {
        self.node.and_then(|node| node.as_text().or_else(|| self.refuse("text"))).unwrap_or_default()
    }

    pub fn required_text(self) -> &'a str {
        Some(self.text()).filter(|text| !text.is_empty()).or_else(|| self.refuse("given")).unwrap_or_default()
    }

    pub fn name(self) -> Name {
        self.text().into()
    }

    /// A list of texts, in order and each once.
    pub fn names(self) -> Vec<Name> {
        self.items().map(Self::name).sorted().dedup().collect()
    }

    pub fn labels(self) -> BTreeMap<Name, Name> {
        self.entries().map(|(key, value)| (key.into(), value.name())).collect()
    }

    pub fn is_true(self) -> bool {
        self.text().eq_ignore_ascii_case("true")
    }

    pub fn number<T: FromStr>(self) -> Option<T> {
        self.node.and_then(|_| self.text().parse().ok().or_else(|| self.refuse("a whole number in its usual range")))
    }

    pub fn quantities(self) -> impl Iterator<Item = (&'a str, Quantity)> {
        self.entries().filter_map(|(resource, amount)| {
            let quantity = amount.text().parse().ok();
            Some((resource, quantity.or_else(|| amount.refuse("a map of quantities, such as 500m or 4Gi"))?))
        })
    }

    pub fn refuse<T>(self, expected: &'static str) -> Option<T> {
        self.first_mismatch.set(self.first_mismatch.get().or(Some(Mismatch { key: self.key, expected })));
        None
    }

    fn pairs(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        let map = self.node.and_then(|node| if node.is_map() { Some(node) } else { self.refuse("a map") });
        map.into_iter().flat_map(Node::children).tuples()
    }

    fn holding(self, node: Node<'a>) -> Self {
        Self { node: Some(node).filter(|node| !node.is_null()), ..self }
    }
}
