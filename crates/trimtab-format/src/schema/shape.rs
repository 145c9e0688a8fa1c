//! What each key may hold, as JSON Schema. It comes from the lists that the reader uses, so the two can't drift apart.

use std::io::{self, Write};

use super::{VERSION, Value};
use crate::writer::{Layout, Style, Writer};

/// The newest draft that editors all know.
const DRAFT: &str = "http://json-schema.org/draft-07/schema#";

pub(crate) enum Shape {
    /// Whatever is typed, be it `8.10` or `no`.
    Text,
    Count,
    Integer,
    Number,
    Flag,
    Quantity,
    Version,
    Word(Vec<&'static str>),
    List(Box<Shape>),
    /// With the user's own keys.
    Map(Box<Shape>),
    Record(Vec<Key>),
    /// Two shapes that are of different JSON types.
    Either(Box<[Shape; 2]>),
}

pub(crate) struct Key {
    pub name: &'static str,
    pub shape: Shape,
    description: &'static str,
    is_required: bool,
    /// As JSON.
    default: Option<String>,
}

impl Key {
    pub fn new(name: &'static str, shape: Shape, description: &'static str) -> Self {
        Self { name, shape, description, is_required: false, default: None }
    }

    /// For a field, of which only the type matters.
    pub fn of<V: Value>(name: &'static str, _field: &V, description: &'static str) -> Self {
        Self::new(name, V::shape(), description)
    }

    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub fn with_default<V: Value>(self, value: &V) -> Self {
        let json = Writer::json_of(|out| value.write(out));
        Self { default: Some(json).filter(|json| V::IS_SINGLE && !matches!(&**json, "null" | "\"\"")), ..self }
    }
}

/// Writes the schema of a file that has these keys beside `version`, and ignores those that match a pattern.
pub(crate) fn write_schema(
    title: &str,
    mut keys: Vec<Key>,
    ignored: Option<&str>,
    mut out: impl Write,
) -> io::Result<()> {
    keys.insert(0, Key::new("version", Shape::Version, "The version of the file's format."));
    Writer::file(&mut out, Style::Json, |out| {
        out.key("$schema").text(DRAFT);
        out.key("title").text(title);
        Shape::Record(keys).write(false, out);
        if let Some(pattern) = ignored {
            out.key("patternProperties").map(Layout::Inline, |out| out.key(pattern).literal("{}"));
        }
    })
}

impl Shape {
    pub fn list_of(item: Self) -> Self {
        Self::List(Box::new(item))
    }

    pub fn map_of(value: Self) -> Self {
        Self::Map(Box::new(value))
    }

    pub fn or(self, other: Self) -> Self {
        Self::Either(Box::new([self, other]))
    }

    /// `null` resets a key or removes an entry, so it fits nearly everywhere.
    fn write(&self, may_be_null: bool, out: &mut Writer) {
        let types = self.types().into_iter().chain(may_be_null.then_some("null"));
        out.key("type").list(Layout::Inline, types, |name, out| out.text(name));
        self.write_constraints(may_be_null, out);
    }

    /// The reader takes a number or a flag in quotes too.
    fn types(&self) -> Vec<&'static str> {
        match self {
            Self::Text => vec!["string", "number", "boolean"],
            Self::Count | Self::Integer => vec!["integer", "string"],
            Self::Number | Self::Quantity => vec!["number", "string"],
            Self::Flag => vec!["boolean", "string"],
            Self::Version => vec!["integer"],
            Self::Word(_) => vec!["string"],
            Self::List(_) => vec!["array"],
            Self::Map(_) | Self::Record(_) => vec!["object"],
            Self::Either(both) => both.iter().flat_map(Self::types).collect(),
        }
    }

    /// Each keyword binds only values of its own type, so those of two shapes can stand side by side.
    fn write_constraints(&self, may_be_null: bool, out: &mut Writer) {
        const DECIMAL: &str = r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?";
        if matches!(self, Self::Count | Self::Quantity) {
            out.key("minimum").literal(0);
        }
        match self {
            Self::Text => {}
            Self::Count => out.key("pattern").text(r"^\+?[0-9]+(\.0)?$"),
            Self::Integer => out.key("pattern").text(r"^[-+]?[0-9]+(\.0)?$"),
            Self::Number => out.key("pattern").text(&format!("^[-+]?{DECIMAL}$")),
            Self::Quantity => out.key("pattern").text(&format!(r"^\s*\+?{DECIMAL}\s*(m|B|[kKMGTPE]i?B?)?\s*$")),
            Self::Flag => {
                out.key("pattern").text("^([Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$")
            }
            Self::Version => {
                out.key("minimum").literal(1);
                out.key("maximum").literal(VERSION);
            }
            Self::Word(words) => {
                let words = words.iter().map(Some).chain(may_be_null.then_some(None));
                out.key("enum").list(Layout::Inline, words, |word, out| match word {
                    Some(word) => out.text(word),
                    None => out.literal("null"),
                });
            }
            Self::List(item) => out.key("items").map(Layout::Lines, |out| item.write(false, out)),
            Self::Map(value) => out.key("additionalProperties").map(Layout::Lines, |out| value.write(true, out)),
            Self::Record(keys) => write_keys(keys, out),
            Self::Either(both) => both.iter().for_each(|shape| shape.write_constraints(may_be_null, out)),
        }
    }
}

fn write_keys(keys: &[Key], out: &mut Writer) {
    let mut required = keys.iter().filter(|key| key.is_required).peekable();
    if required.peek().is_some() {
        out.key("required").list(Layout::Inline, required, |key, out| out.text(key.name));
    }
    out.key("additionalProperties").literal(false);
    out.key("properties").map(Layout::Lines, |out| {
        for key in keys {
            out.key(key.name).map(Layout::Lines, |out| {
                out.key("description").text(key.description);
                if let Some(default) = &key.default {
                    out.key("default").literal(default);
                }
                key.shape.write(!key.is_required, out);
            });
        }
    });
}
