//! Cells in rows, whatever file they came from.

use std::fmt;

use trimtab_core::Name;
use trimtab_format::{Diagnostic, Error};

/// As many as Excel has.
const MAX_COLUMNS: u32 = 1 << 14;
const MAX_CELLS: usize = 20_000_000;
const MAX_TEXT: usize = 1 << 30;
/// A message quotes no more characters of a cell than this.
const MOST_QUOTED: usize = 60;

/// It holds only the cells that are filled, however far apart they are.
pub(super) struct Sheet {
    pub file: String,
    /// Only a workbook's sheets have one.
    pub name: Option<String>,
    /// Only text has one.
    pub separator: Option<u8>,
    pub rows: Vec<Row>,
    cell_count: usize,
    text_length: usize,
}

pub(super) struct Row {
    /// From 1. In text it is the line.
    pub number: u32,
    /// By column, and never none.
    pub cells: Vec<Cell>,
    /// In text, how many fields the line has, empty ones included.
    pub width: u32,
}

#[derive(Clone)]
pub(super) struct Cell {
    /// From 0.
    pub column: u32,
    pub form: Form,
    pub text: Name,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Text,
    /// Stored as a number, so its point is a decimal point.
    Number,
    Date,
    /// A formula that was saved without its result.
    Uncalculated,
}

impl Sheet {
    pub fn new(file: &str, name: Option<&str>, separator: Option<u8>) -> Self {
        let (file, name) = (file.to_owned(), name.map(str::to_owned));
        Self { file, name, separator, rows: Vec::new(), cell_count: 0, text_length: 0 }
    }

    /// Cells come row by row, from the left. A blank one is dropped.
    pub fn push(&mut self, row: u32, column: u32, form: Form, text: &str) -> Result<(), Error> {
        let text = text.trim_matches(|it: char| it.is_whitespace() || matches!(it, '\u{FEFF}' | '\u{200B}'));
        if text.is_empty() {
            return Ok(());
        }
        if column >= MAX_COLUMNS {
            return Err(self.mistake(row, format!("this is past the limit of {MAX_COLUMNS} columns")).into());
        }
        self.spend(text)?;
        let cell = Cell { column, form, text: text.into() };
        match self.rows.last_mut() {
            Some(last) if (last.number, last.last_column()) >= (row, column) => {
                return Err(self.mistake(row, "the cells are out of order").help("save the workbook again").into());
            }
            Some(last) if last.number == row => last.cells.push(cell),
            _ => self.rows.push(Row { number: row, cells: vec![cell], width: 0 }),
        }
        Ok(())
    }

    /// Counts a cell against the limits. A small workbook can use one long text a million times.
    pub fn spend(&mut self, text: &str) -> Result<(), Error> {
        self.cell_count += 1;
        self.text_length += text.len();
        if self.cell_count > MAX_CELLS || self.text_length > MAX_TEXT {
            let limit = format!("{MAX_CELLS} filled cells or {} GiB of text", MAX_TEXT >> 30);
            let help = "delete the columns and sheets that aren't needed";
            return Err(Diagnostic::new(format!("{self} is past the limit of {limit}")).help(help).into());
        }
        Ok(())
    }

    /// The sheets of one workbook share the limits.
    pub fn after(self, earlier: Option<&Self>) -> Self {
        let (cell_count, text_length) = earlier.map_or((0, 0), |it| (it.cell_count, it.text_length));
        Self { cell_count, text_length, ..self }
    }

    /// What notes and flags call it.
    pub fn title(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.file)
    }

    pub fn mistake(&self, row: u32, message: impl fmt::Display) -> Diagnostic {
        Diagnostic::new(format!("{self}, row {row}: {message}"))
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.name.iter().try_for_each(|name| write!(f, ", sheet {name}"))
    }
}

impl Row {
    pub fn get(&self, column: u32) -> Option<&Cell> {
        self.cells.binary_search_by_key(&column, |cell| cell.column).ok().map(|index| &self.cells[index])
    }

    pub fn last_column(&self) -> u32 {
        self.cells.last().map_or(0, |cell| cell.column)
    }
}

/// Its number and its first cell.
impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "row {} ({})", self.number, self.cells[0])
    }
}

impl Cell {
    /// Whether it is one of the ways in which people write "nothing".
    pub fn is_placeholder(&self) -> bool {
        ["-", "--", "–", "—", "n/a", "<none>", "(none)"].iter().any(|word| word.eq_ignore_ascii_case(&self.text))
    }

    /// Whether it is `#REF!` or its like, which is also how such a cell is saved as text.
    pub fn is_error(&self) -> bool {
        let Some(rest) = self.text.strip_prefix('#') else { return false };
        let is_shouted = rest.ends_with(['!', '?']) && !rest.contains(char::is_lowercase);
        is_shouted || matches!(rest, "N/A" | "NV") || rest.starts_with("##")
    }
}

/// In backquotes, and cut short if it is long.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.text.char_indices().nth(MOST_QUOTED) {
            Some((end, _)) => write!(f, "`{}…`", &self.text[..end]),
            None => write!(f, "`{}`", self.text),
        }
    }
}

/// `A` for 0, and `AA` for 26.
pub(super) fn letters(column: u32) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 { last.into() } else { format!("{}{last}", letters(column / 26 - 1)) }
}
