//! A ZNRecord, the shape of all that Helix stores. Numbers and flags are texts in it.

use std::collections::BTreeMap;

use trimtab_core::{Name, Quantity, Resources};
use trimtab_format::document::Node;
use trimtab_format::value::Readable;
use trimtab_format::{Diagnostic, Source};

pub(super) type Map = BTreeMap<Name, Name>;

pub(super) struct Record<'a> {
    pub id: Name,
    pub simple: Map,
    pub lists: BTreeMap<Name, Vec<Name>>,
    pub maps: BTreeMap<Name, Map>,
    source: &'a Source,
    /// Where in the source it starts.
    start: usize,
}

impl<'a> Record<'a> {
    pub fn is_one(node: Node) -> bool {
        ["simpleFields", "listFields", "mapFields"].iter().any(|key| node.get(key).is_some())
    }

    pub fn read(node: Node, source: &'a Source) -> Option<Self> {
        Some(Self {
            id: Name::read(node.required("id")?)?,
            simple: fields(node.get("simpleFields"), Name::read)?,
            lists: fields(node.get("listFields"), |list| list.items()?.map(Name::read).collect())?,
            maps: fields(node.get("mapFields"), |map| fields(Some(map), Name::read))?,
            source,
            start: node.offset(),
        })
    }

    pub fn says_the_same_as(&self, other: &Self) -> bool {
        (&self.simple, &self.lists, &self.maps) == (&other.simple, &other.lists, &other.maps)
    }

    pub fn has_any(&self, keys: &[&str]) -> bool {
        keys.iter()
            .any(|&key| self.simple.contains_key(key) || self.lists.contains_key(key) || self.maps.contains_key(key))
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.simple.get(key).map(|text| text.trim()).filter(|text| !text.is_empty())
    }

    pub fn list(&self, key: &str) -> &[Name] {
        self.lists.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, Diagnostic> {
        let unreadable = |text| self.mistake(key, format!("expected `true` or `false`, but found `{text}`"));
        self.text(key).map(|text| text.to_ascii_lowercase().parse().map_err(|_| unreadable(text))).transpose()
    }

    /// Helix writes -1 for one that is not set.
    pub fn count(&self, key: &str) -> Result<Option<u32>, Diagnostic> {
        let unreadable = |text| self.mistake(key, format!("expected a count, but found `{text}`"));
        self.text(key).filter(|&text| text != "-1").map(|text| text.parse().map_err(|_| unreadable(text))).transpose()
    }

    /// A limit, of which 0 is none too.
    pub fn limit(&self, key: &str) -> Result<Option<u32>, Diagnostic> {
        Ok(self.count(key)?.filter(|limit| (1..i32::MAX.unsigned_abs()).contains(limit)))
    }

    /// A map of capacities or weights.
    pub fn amounts(&self, key: &str) -> Result<Resources, Diagnostic> {
        self.maps.get(key).map_or_else(|| Ok(Resources::default()), |map| self.amounts_in(key, map))
    }

    pub fn amounts_in(&self, key: &str, map: &Map) -> Result<Resources, Diagnostic> {
        let amount = |(name, text): (&Name, &Name)| match text.parse::<Quantity>() {
            Ok(amount) => Ok((name.clone(), amount)),
            Err(cause) => Err(self.mistake(key, format!("can't use `{text}` for {name}: {cause}"))),
        };
        map.iter().map(amount).collect()
    }

    /// A map that is kept as JSON inside a text of the field `key`.
    pub fn embedded(&self, key: &str, json: &str) -> Result<Map, Diagnostic> {
        let source = Source::new("embedded.json", json).ok();
        let document = source.as_ref().and_then(|source| source.document().ok());
        let map = document.and_then(|document| fields(Some(document.root()), Name::read));
        map.ok_or_else(|| self.mistake(key, format!("expected a JSON object in a string, but found `{json}`")))
    }

    /// Marks a key, or the record's start if it lacks that.
    pub fn mistake(&self, key: &str, message: impl AsRef<str>) -> Diagnostic {
        let quoted = format!("\"{key}\"");
        let found = self.source.text()[self.start..].find(&quoted).filter(|_| key == "id" || self.has_any(&[key]));
        let span = found.map_or(self.start..self.start, |at| self.start + at..self.start + at + quoted.len());
        Diagnostic::of_field(&[self.id.as_str(), key], message.as_ref(), None).at(self.source, span)
    }
}

/// A null is as good as nothing.
fn fields<V>(map: Option<Node>, read: impl Fn(Node) -> Option<V>) -> Option<BTreeMap<Name, V>> {
    let Some(map) = map.filter(|map| !map.is_null()) else { return Some(BTreeMap::new()) };
    map.entries()?.filter(|(_, value)| !value.is_null()).map(|(key, value)| Some((key.into(), read(value)?))).collect()
}
