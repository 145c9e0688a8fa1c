//! Streams maps, lists and text as YAML or JSON.

use std::fmt::Display;
use std::io::{self, Write};

const FLUSH_AT: usize = 64 << 10;

/// The syntax to write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// YAML.
    Yaml,
    /// JSON, with lines and spaces.
    Json,
    /// JSON on one line, with no spaces.
    CompactJson,
}

/// How a map or a list is set. All that is inside an inline one is inline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// On one line.
    Inline,
    /// One entry a line.
    Lines,
}

/// It keeps the first failure for the end, so that what describes a file reads as a plain list.
pub struct Writer<'a> {
    sink: &'a mut dyn Write,
    buffer: Vec<u8>,
    result: io::Result<()>,
    style: Style,
    layout: Layout,
    depth: usize,
    /// Whether the innermost map or list has no entry yet.
    is_empty: bool,
    /// Whether a `- ` was just written, whose line a YAML map starts on.
    follows_dash: bool,
}

impl Writer<'_> {
    /// Writes a whole file: a map with one key a line.
    pub fn file(sink: &mut dyn Write, style: Style, keys: impl FnOnce(&mut Writer)) -> io::Result<()> {
        let layout = if style == Style::CompactJson { Layout::Inline } else { Layout::Lines };
        let buffer = Vec::with_capacity(2 * FLUSH_AT);
        let follows_dash = style == Style::Yaml;
        let mut writer = Writer { sink, buffer, result: Ok(()), style, layout, depth: 0, is_empty: true, follows_dash };
        writer.map(Layout::Lines, keys);
        writer.put("\n");
        writer.drain();
        writer.result.and_then(|()| writer.sink.flush())
    }

    /// A whole file as text.
    pub fn text_of(style: Style, keys: impl FnOnce(&mut Writer)) -> String {
        let mut bytes = Vec::new();
        Writer::file(&mut bytes, style, keys).expect("writing to memory can't fail");
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// One short value as JSON.
    pub fn json_of(value: impl FnOnce(&mut Writer)) -> String {
        let (sink, style, layout) = (&mut io::sink(), Style::Json, Layout::Inline);
        let mut writer = Writer {
            sink,
            buffer: Vec::new(),
            result: Ok(()),
            style,
            layout,
            depth: 0,
            is_empty: true,
            follows_dash: false,
        };
        value(&mut writer);
        String::from_utf8_lossy(&writer.buffer).into_owned()
    }

    pub(crate) fn is_yaml(&self) -> bool {
        self.style == Style::Yaml
    }

    /// A map, each of whose entries starts with [`key`](Self::key).
    #[inline]
    pub fn map(&mut self, layout: Layout, keys: impl FnOnce(&mut Self)) {
        self.enclose(["{", "}"], layout, keys);
    }

    /// A list.
    #[inline]
    pub fn list<T>(&mut self, layout: Layout, items: impl IntoIterator<Item = T>, write: impl Fn(T, &mut Self)) {
        self.enclose(["[", "]"], layout, |out| {
            for item in items {
                out.start_entry();
                if out.is_block() {
                    out.put("- ");
                    out.follows_dash = true;
                }
                write(item, out);
                out.follows_dash = false;
            }
        });
    }

    /// Starts an entry of a map. Its value comes next.
    #[inline]
    pub fn key(&mut self, key: &str) -> &mut Self {
        self.start_entry();
        self.text(key);
        self.put(":");
        self.space();
        self
    }

    /// Any text, with the quotes and escapes that it needs.
    #[inline]
    pub fn text(&mut self, text: &str) {
        if self.is_yaml() && is_plain_word(text) {
            return self.put(text);
        }
        self.put("\"");
        if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\') {
            self.put(text);
        } else {
            self.put_escaped(text);
        }
        self.put("\"");
    }

    /// A number, a flag or `null`.
    pub fn literal(&mut self, value: impl Display) {
        // Writing to a vector can't fail.
        let _ = write!(self.buffer, "{value}");
    }

    #[inline]
    fn enclose(&mut self, [open, close]: [&str; 2], layout: Layout, entries: impl FnOnce(&mut Self)) {
        let outer = self.layout;
        self.layout = if outer == Layout::Inline { outer } else { layout };
        if !self.is_block() {
            self.put(open);
        }
        (self.depth, self.is_empty) = (self.depth + 1, true);
        entries(self);
        self.depth -= 1;
        match (self.is_block(), self.is_empty) {
            (true, true) => self.put(&[open, close].concat()),
            (true, false) => {}
            (false, is_empty) => {
                if self.layout == Layout::Lines && !is_empty {
                    self.new_line(self.depth);
                }
                self.put(close);
            }
        }
        (self.layout, self.is_empty) = (outer, false);
    }

    #[inline]
    fn start_entry(&mut self) {
        let is_first = std::mem::take(&mut self.is_empty);
        if !is_first && !self.is_block() {
            self.put(",");
        }
        match self.layout {
            Layout::Inline if is_first => {}
            Layout::Inline => self.space(),
            Layout::Lines if !self.is_yaml() => self.new_line(self.depth),
            Layout::Lines if std::mem::take(&mut self.follows_dash) => {}
            Layout::Lines => {
                self.buffer.pop_if(|last| *last == b' ');
                self.new_line(self.depth - 1);
            }
        }
        if self.buffer.len() >= FLUSH_AT {
            self.drain();
        }
    }

    /// Whether indentation stands for brackets and commas.
    fn is_block(&self) -> bool {
        self.is_yaml() && self.layout == Layout::Lines
    }

    fn space(&mut self) {
        if self.style != Style::CompactJson {
            self.put(" ");
        }
    }

    fn new_line(&mut self, depth: usize) {
        self.put("\n");
        self.buffer.resize(self.buffer.len() + 2 * depth, b' ');
    }

    #[inline]
    fn put(&mut self, text: &str) {
        self.buffer.extend_from_slice(text.as_bytes());
    }

    /// Escapes what JSON or YAML forbids between double quotes, in the way that both read.
    #[cold]
    fn put_escaped(&mut self, text: &str) {
        for character in text.chars() {
            let is_special = matches!(character, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}');
            match character {
                '"' | '\\' | '\n' | '\t' => self.literal(character.escape_default()),
                _ if is_special || character.is_control() => self.literal(format_args!("\\u{:04x}", character as u32)),
                _ => self.literal(character),
            }
        }
    }

    fn drain(&mut self) {
        if self.result.is_ok() {
            self.result = self.sink.write_all(&self.buffer);
        }
        self.buffer.clear();
    }
}

/// Whether every YAML reader takes it for text without quotes.
fn is_plain_word(text: &str) -> bool {
    const RESERVED: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte))
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text))
}
