//! Errors that show the line.

use std::fmt;
use std::ops::Range;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use crate::Source;

/// The most mistakes that one error shows.
pub(crate) const MAX_SHOWN: usize = 20;
/// The most characters shown of a mistake, and on each side of it. A JSON file may be one line of megabytes.
const EXCERPT_REACH: usize = 40;
const LONGEST_MESSAGE: usize = 500;

/// Everything that is wrong with some input: for each mistake the file, line and field, and what would put it right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
    has_more: bool,
}

impl Error {
    /// Takes only as many diagnostics as it shows.
    pub fn new(diagnostics: impl IntoIterator<Item = Diagnostic>) -> Self {
        let mut diagnostics = diagnostics.into_iter();
        Self { diagnostics: diagnostics.by_ref().take(MAX_SHOWN).collect(), has_more: diagnostics.next().is_some() }
    }

    /// The mistakes that it shows.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The same mistakes, in a flag's value: there is no line to show.
    pub(crate) fn of_flag(mut self, flag: &str) -> Self {
        for diagnostic in &mut self.diagnostics {
            (diagnostic.message, diagnostic.place) = (format!("{flag} {}", diagnostic.message), None);
        }
        self
    }

    /// The same mistakes, in text that the user never wrote.
    pub(crate) fn without_places(mut self) -> Self {
        self.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.place = None);
        self
    }

    /// The first mistake and its help as one line, for a log or for another error.
    pub fn message(&self) -> String {
        self.diagnostics.iter().take(1).flat_map(|first| [&first.message].into_iter().chain(&first.help)).join("; ")
    }

    /// The text for a terminal. Each mistake starts with `error: `, and there is no final newline.
    pub fn render(&self, color: bool) -> String {
        let mut parts = self.diagnostics.iter().map(|diagnostic| diagnostic.render(color)).collect_vec();
        if self.has_more {
            parts.push(format!("There are more mistakes; these are the first {MAX_SHOWN}."));
        }
        parts.join("\n\n")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Error {}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new([diagnostic])
    }
}

/// One mistake, ready to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    message: String,
    help: Option<String>,
    place: Option<Box<Place>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Place {
    file: String,
    line: usize,
    column: usize,
    excerpt: String,
    /// In a terminal's columns.
    marked: Range<usize>,
}

impl Diagnostic {
    /// A mistake with no place yet.
    pub fn new(message: impl AsRef<str>) -> Self {
        Self { message: printable(message.as_ref()), help: None, place: None }
    }

    /// A mistake in the field that `path` leads to.
    pub fn of_field(path: &[impl fmt::Display], message: &str, help: Option<&str>) -> Self {
        let separator = if path.is_empty() { "" } else { ": " };
        let field = printable(&path.iter().join("."));
        Self { message: field + separator + &printable(message), help: help.map(printable), place: None }
    }

    /// The same with what would put it right.
    #[must_use]
    pub fn help(self, help: &str) -> Self {
        Self { help: Some(printable(help)), ..self }
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What would put it right.
    pub fn suggestion(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// Its file, line and column. Both count from 1.
    pub fn position(&self) -> Option<(&str, usize, usize)> {
        self.place.as_ref().map(|place| (place.file.as_str(), place.line, place.column))
    }

    /// Marks a slice of the source's own text.
    pub fn at_text(self, source: &Source, slice: &str) -> Self {
        let start = slice.as_ptr().addr().saturating_sub(source.text().as_ptr().addr());
        self.at(source, start..start + slice.len())
    }

    /// Marks a range of bytes, or as much of it as is on its first line.
    pub fn at(self, source: &Source, span: Range<usize>) -> Self {
        let text = source.text();
        let start = (0..=span.start.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        let (before, rest) = text.split_at(start);
        let lead = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        let rest = rest.split(['\n', '\r']).next().unwrap_or_default();
        let (marked, tail) = rest.split_at_checked(span.len()).unwrap_or((rest, ""));

        let lead_length = lead.chars().count();
        let mut excerpt = String::from(if lead_length > EXCERPT_REACH { "…" } else { "" });
        excerpt.extend(lead.chars().skip(lead_length.saturating_sub(EXCERPT_REACH)).map(visible));
        let marked_from = excerpt.width();
        excerpt += &clipped(marked.chars().map(visible), EXCERPT_REACH);
        let marked = marked_from..excerpt.width();
        excerpt += &clipped(tail.chars().map(visible), EXCERPT_REACH);

        let line = 1 + before.matches('\n').count().max(before.matches('\r').count());
        let place = Place { file: printable(source.name()), line, column: lead_length + 1, excerpt, marked };
        Self { place: Some(Box::new(place)), ..self }
    }

    fn render(&self, color: bool) -> String {
        let styled = |style: Style| if color { style.bold() } else { Style::new() };
        let (alarm, strong) = (styled(AnsiColor::BrightRed.on_default()), styled(Style::new()));
        let frame = styled(AnsiColor::BrightBlue.on_default());
        let margin = " ".repeat(self.place.as_ref().map_or(1, |place| place.line.to_string().len()));

        let mut lines = vec![format!("{alarm}error{alarm:#}: {strong}{}{strong:#}", self.message)];
        if let Some(Place { file, line, column, excerpt, marked }) = self.place.as_deref() {
            let (indent, carets) = (" ".repeat(marked.start), "^".repeat(marked.len().max(1)));
            lines.extend([
                format!("{margin}{frame}-->{frame:#} {file}:{line}:{column}"),
                format!("{margin} {frame}|{frame:#}"),
                format!("{frame}{line} |{frame:#} {excerpt}"),
                format!("{margin} {frame}|{frame:#} {indent}{alarm}{carets}{alarm:#}"),
            ]);
        }
        lines.extend(self.help.iter().map(|help| format!("{margin} {frame}={frame:#} {strong}help{strong:#}: {help}")));
        lines.join("\n")
    }
}

/// Keeps a user's text from driving the terminal.
fn visible(character: char) -> char {
    match character {
        '\t' => ' ',
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}

fn printable(text: &str) -> String {
    clipped(text.chars().map(visible), LONGEST_MESSAGE)
}

fn clipped(mut characters: impl Iterator<Item = char>, most: usize) -> String {
    let mut text: String = characters.by_ref().take(most).collect();
    text.extend(characters.next().map(|_| '…'));
    text
}
