//! Styled text, laid out in sections and columns.

use std::fmt::{self, Display, Write};
use std::ops::Add;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::words::number;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// Part of a line. Everything printed passes through here, so no name from the input can steer the terminal.
#[derive(Clone, Default)]
pub struct Text {
    ansi: String,
    width: usize,
    flush_right: bool,
}

impl Text {
    pub fn styled(style: Style, text: impl Display) -> Self {
        let mut visible = String::new();
        for character in text.to_string().chars() {
            if super::words::is_invisible(character) {
                visible.extend(character.escape_default());
            } else {
                visible.push(character);
            }
        }
        let width = visible.width();
        // Blanks stay unstyled, so that they can be trimmed from the end of a line.
        let ansi = if visible.trim().is_empty() { visible } else { format!("{style}{visible}{style:#}") };
        Self { ansi, width, flush_right: false }
    }

    pub fn plain(text: impl Display) -> Self {
        Self::styled(Style::new(), text)
    }

    /// The text at the right of its column, as numbers go.
    pub fn right(self) -> Self {
        Self { flush_right: true, ..self }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::plain(text)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::plain(text)
    }
}

impl<T: Into<Text>> Add<T> for Text {
    type Output = Self;

    fn add(self, next: T) -> Self {
        let next = next.into();
        Self { ansi: self.ansi + &next.ansi, width: self.width + next.width, ..self }
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.ansi)
    }
}

/// A whole answer.
pub struct Page(String);

impl Page {
    pub fn new(verdict: Text) -> Self {
        Self(format!("{verdict}\n"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn without_colour(&self) -> String {
        anstream::adapter::strip_str(&self.0).to_string()
    }

    pub fn line(&mut self, text: impl Into<Text>) {
        self.0 += text.into().ansi.trim_end();
        self.0.push('\n');
    }

    pub fn append(&mut self, other: Self) {
        self.0 += &other.0;
    }

    pub fn gap(&mut self) {
        self.0.push('\n');
    }

    pub fn heading(&mut self, title: impl Display) {
        self.gap();
        self.line(Text::styled(STRONG, title));
    }

    /// Indented rows, in columns as wide as their widest cell.
    pub fn table(&mut self, rows: impl IntoIterator<Item: IntoIterator<Item = Text>>) {
        let rows = rows.into_iter().map(|row| row.into_iter().collect_vec()).collect_vec();
        let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &Text| cell.width).max();
        let widths = (0..).map_while(width).collect_vec();
        for row in &rows {
            for (cell, &width) in row.iter().zip(&widths).filter(|&(_, &width)| width > 0) {
                let padding = " ".repeat(width - cell.width);
                let (before, after) = if cell.flush_right { (&*padding, "") } else { ("", &*padding) };
                let _ = write!(self.0, "  {before}{cell}{after}");
            }
            self.0.truncate(self.0.trim_end_matches(' ').len());
            self.0.push('\n');
        }
    }

    /// A table of the first `most` items, and a line that counts the rest.
    pub fn capped_table<T, Row: IntoIterator<Item = Text>>(
        &mut self,
        items: &[T],
        most: usize,
        row: impl FnMut(&T) -> Row,
    ) {
        self.table(items.iter().take(most).map(row));
        self.more(items.len().saturating_sub(most));
    }

    /// Counts what a cap has hidden, if anything.
    pub fn more(&mut self, hidden: usize) {
        if hidden > 0 {
            self.line(Text::styled(FAINT, format!("  … and {} more", number(hidden))));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(Text::plain("a\u{1b}[2J\n\u{202e}é").to_string(), r"a\u{1b}[2J\n\u{202e}é");
    }

    #[test]
    fn columns_line_up_whatever_their_colour_or_script() {
        let mut page = Page::new("Hosts".into());
        page.table([
            [Text::styled(BAD, "東京"), Text::plain(7).right()],
            [Text::plain("paris"), Text::plain(12).right()],
        ]);
        assert_eq!(page.without_colour(), "Hosts\n  東京    7\n  paris  12\n");
    }
}
