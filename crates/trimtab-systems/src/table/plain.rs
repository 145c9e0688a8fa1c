//! A table with fixed columns, for the import of another system. It reads whatever the table import reads.

use std::fmt;

use itertools::Itertools;
use trimtab_core::Quantity;
use trimtab_format::{Diagnostic, Error};

use super::numbers::{Evidence, Numeral, Unit};
use super::sheet::{Cell, Form, Row, Sheet};
use super::tables::HEADER_REACH;
use super::vocabulary::key;
use super::workbook::Workbook;
use super::{DecimalMark, File, delimited};

pub(crate) struct PlainTable<const N: usize> {
    sheet: Sheet,
    headers: [&'static str; N],
    columns: [u32; N],
    /// The index of the header's row.
    header: usize,
    /// `None` if no number shows it.
    decimal: Option<DecimalMark>,
}

pub(crate) struct PlainRow<'a, const N: usize> {
    table: &'a PlainTable<N>,
    row: &'a Row,
}

impl<const N: usize> PlainTable<N> {
    /// Finds the headers, in any order and among others. `numeric` has the indexes of those with amounts.
    pub fn read(file: &File, headers: [&'static str; N], numeric: &[usize]) -> Result<Self, Error> {
        let is_under = |cell: &Cell, header: &str| key(&cell.text) == key(header);
        let best_row = |sheet: &Sheet| {
            let known =
                |row: &Row| headers.iter().filter(|header| row.cells.iter().any(|it| is_under(it, header))).count();
            sheet.rows.iter().take(HEADER_REACH).map(known).enumerate().rev().max_by_key(|&(_, known)| known)
        };
        let sheets = match Workbook::open(file)? {
            Some(mut book) => book.names().iter().map(|(name, _)| book.read(name, None)).try_collect()?,
            None => vec![delimited::read(file, None, best_row)?],
        };
        let help = format!("its columns must be {}", headers.join(", "));
        let found = sheets
            .into_iter()
            .rev()
            .filter_map(|sheet| Some((best_row(&sheet)?, sheet)))
            .max_by_key(|((_, known), _)| *known);
        let ((header, _), sheet) =
            found.ok_or_else(|| Diagnostic::new(format!("{} is empty", file.name)).help(&help))?;
        let (row, mut columns) = (&sheet.rows[header], [0; N]);
        for (column, name) in columns.iter_mut().zip(headers) {
            *column =
                row.cells.iter().filter(|cell| is_under(cell, name)).exactly_one().map(|cell| cell.column).map_err(
                    |found| {
                        let problem =
                            if found.count() == 0 { "there is no column" } else { "there is more than one column" };
                        sheet.mistake(row.number, format_args!("{problem} `{name}`")).help(&help)
                    },
                )?;
        }
        let amounts =
            sheet.rows[header + 1..].iter().cartesian_product(numeric).filter_map(|(row, &it)| row.get(columns[it]));
        let mut shown = amounts.filter(|cell| cell.form == Form::Text).map(|cell| Numeral::new(&cell.text).evidence());
        let decimal = shown.find_map(|evidence| if let Evidence::Shows(mark) = evidence { Some(mark) } else { None });
        Ok(Self { sheet, headers, columns, header, decimal })
    }

    pub fn rows(&self) -> impl Iterator<Item = PlainRow<'_, N>> {
        self.sheet.rows[self.header + 1..].iter().map(|row| PlainRow { table: self, row })
    }
}

impl<const N: usize> fmt::Display for PlainTable<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sheet.fmt(f)
    }
}

impl<'a, const N: usize> PlainRow<'a, N> {
    pub fn number(&self) -> u32 {
        self.row.number
    }

    pub fn mistake(&self, message: impl fmt::Display) -> Diagnostic {
        self.table.sheet.mistake(self.row.number, message)
    }

    fn cell(&self, index: usize) -> Result<&'a Cell, Diagnostic> {
        let header = &self.table.sheet.rows[self.table.header];
        if self.table.sheet.separator.is_some() && self.row.last_column() >= header.width {
            return Err(self.mistake("this row has more cells than the header").help("write numbers without commas"));
        }
        self.row
            .get(self.table.columns[index])
            .ok_or_else(|| self.mistake(format_args!("{} is empty", self.table.headers[index])))
    }

    pub fn text(&self, index: usize) -> Result<&'a str, Diagnostic> {
        self.cell(index).map(|cell| cell.text.as_str())
    }

    /// A number of bytes, or of bytes a second, perhaps with a unit.
    pub fn bytes(&self, index: usize) -> Result<Quantity, Diagnostic> {
        let (cell, header) = (self.cell(index)?, self.table.headers[index]);
        let numeral = Numeral::new(cell.text.strip_suffix("/s").unwrap_or(&cell.text));
        let decimal = match (numeral.evidence(), self.table.decimal) {
            _ if cell.form == Form::Number => DecimalMark::Point,
            (Evidence::Shows(mark), _) | (_, Some(mark)) => mark,
            // Where commas part the cells, a point is a decimal point.
            (Evidence::Ambiguous(mark), None)
                if mark == DecimalMark::Comma || self.table.sheet.separator != Some(b',') =>
            {
                let message =
                    format_args!("{header}: the mark in {cell} may be a decimal point, or may group thousands");
                return Err(self.mistake(message).help("write whole numbers without marks"));
            }
            _ => DecimalMark::Point,
        };
        // `Mb` may well mean bits.
        let unit = Unit::named(numeral.suffix).filter(|unit| unit.is_bytes() && !numeral.suffix.ends_with('b'));
        let is_readable =
            numeral.is_number() && cell.form != Form::Date && (unit.is_some() || numeral.suffix.is_empty());
        let amount = numeral.quantity(decimal, unit).ok().filter(|_| is_readable);
        amount.ok_or_else(|| self.mistake(format_args!("{header}: expected a number of bytes, but found {cell}")))
    }
}
