//! Tells a table's data from what people put around it, and reads its cells as names, words and lists.

use trimtab_core::Name;
use trimtab_format::Error;

use super::columns::Column;
use super::note;
use super::numbers::Numeral;
use super::sheet::{Cell, Form, Row, letters};
use super::tables::{HostNames, Table};
use super::vocabulary::{self, Kind, Role};
use crate::common::Notes;

/// Excel keeps no more digits of a number than this.
const EXACT_DIGITS: usize = 15;
const QUOTE_HELP: &str = "put quotes around a cell that holds the separator, as in \"1,5\", or add a header";

impl Table {
    pub fn keep_data(
        &mut self,
        above: &[Row],
        header: &Row,
        hosts: &HostNames,
        notes: &mut Notes,
    ) -> Result<(), Error> {
        let title = self.sheet.title().to_owned();
        for row in above {
            if row.cells.len() >= header.cells.len().max(3) && self.has_amount(row) {
                let message = format!("this looks like data, but the header is below it, in row {}", header.number);
                return Err(self.sheet.mistake(row.number, message).help("move the header to the top").into());
            }
            notes.about(note::rows_above_header(&title), row.number);
        }
        // Some programs end each row with a separator, but not the header.
        let usual_width = self.sheet.rows.iter().map(|row| row.width).min().unwrap_or(0).max(header.width);
        for row in std::mem::take(&mut self.sheet.rows) {
            if let Some(what) = self.as_decoration(&row, header, hosts) {
                notes.about(note::skipped_rows(what, &title), &row);
                continue;
            }
            for cell in row.cells.iter().filter(|cell| header.get(cell.column).is_none()) {
                let column = letters(cell.column);
                if self.sheet.separator.is_some() && cell.column > header.last_column() && row.width != header.width {
                    let message = format!("{cell} is in column {column}, to the right of the last header");
                    return Err(self.sheet.mistake(row.number, message).help(QUOTE_HELP).into());
                }
                notes.about(note::column_without_header(&title), column);
            }
            if let Some((column, whole)) = self.split_number(&row).filter(|_| row.width > usual_width) {
                let message = format!("this row has more cells than the header, so {whole} may be half of a number");
                return Err(self.mistake(&row, column, message).help(QUOTE_HELP).into());
            }
            self.sheet.rows.push(row);
        }
        Ok(())
    }

    /// An amount that digits follow, as when `1,5` has no quotes and pushes an empty cell off the end of its row.
    fn split_number<'a>(&self, row: &'a Row) -> Option<(&Column, &'a Cell)> {
        let digits = |index| row.get(index).filter(|cell| cell.text.bytes().all(|byte| byte.is_ascii_digit()));
        let mut columns =
            self.columns.iter().filter(|it| it.resource().is_some() && self.sheet.separator == Some(b','));
        columns.find_map(|column| Some((column, digits(column.index + 1).and(digits(column.index))?)))
    }

    /// What a row is, if it isn't data.
    fn as_decoration(&self, row: &Row, header: &Row, hosts: &HostNames) -> Option<&'static str> {
        let (first, name) = (&row.cells[0], self.filled(row, &self.naming_role()));
        let is_remark = name.is_none()
            || first.text.ends_with(':')
            || (first.text.contains(' ') && !self.is_bare_name(row, header));
        let is_rule = |cell: &Cell| cell.text.chars().all(|it| "-=_:`".contains(it));
        if row.cells.iter().map(|cell| &cell.text).eq(header.cells.iter().map(|cell| &cell.text)) {
            Some("repeated headers")
        } else if self.is_total(row, hosts) {
            Some("totals")
        } else if row.cells.iter().all(is_rule) || ["# ", "```"].iter().any(|it| first.text.starts_with(it)) {
            Some("remarks")
        } else if row.cells.len() > 1 || header.cells.len() == 1 {
            None
        } else if is_remark {
            Some("remarks")
        } else {
            let has_sizes = self.kind == Kind::Replicas && self.columns.iter().any(|it| it.resource().is_some());
            has_sizes.then_some("headings, and names with neither a host nor a size,")
        }
    }

    /// Whether a lone cell is a workload, as in `File Server,,`: short, no sentence, and right below the data.
    fn is_bare_name(&self, row: &Row, header: &Row) -> bool {
        let (text, above) = (&row.cells[0].text, self.sheet.rows.last().unwrap_or(header));
        let is_sentence = text.contains(':')
            || text.split(' ').count() > 3
            || text.split(' ').any(|word| ["by", "of", "on", "from", "for"].contains(&word));
        self.kind == Kind::Replicas && !is_sentence && row.width != 1 && row.number - 1 == above.number
    }

    pub fn has_amount(&self, row: &Row) -> bool {
        let mut cells = self.columns.iter().filter(|it| it.resource().is_some()).filter_map(|it| row.get(it.index));
        cells.any(|cell| cell.form == Form::Uncalculated || Numeral::new(&cell.text).is_number())
    }

    pub fn filled<'a>(&self, row: &'a Row, role: &Role) -> Option<&'a Cell> {
        row.get(self.column(role)?.index).filter(|cell| !cell.is_placeholder())
    }

    /// A cell that says something, and is no failed formula.
    pub fn cell<'a>(&self, row: &'a Row, column: &Column) -> Result<Option<&'a Cell>, Error> {
        let (message, help) = match row.get(column.index) {
            Some(cell) if cell.form == Form::Uncalculated => {
                ("this formula was saved without its result".into(), "open the workbook in a spreadsheet and save it")
            }
            Some(cell) if cell.is_error() => (format!("{cell} is a formula's error"), "correct the cell"),
            Some(cell) if column.role.may_be_none() && cell.text.eq_ignore_ascii_case("none") => return Ok(None),
            cell => return Ok(cell.filter(|cell| !cell.is_placeholder())),
        };
        let help = format!("{help}, or pass --column {}=ignore", self.address(column));
        Err(self.mistake(row, column, message).help(&help).into())
    }

    /// Refuses what a spreadsheet has made of a name, which can't be turned back.
    pub fn name<'a>(&self, row: &'a Row, column: &Column) -> Result<Option<&'a Name>, Error> {
        let Some(cell) = self.cell(row, column)? else { return Ok(None) };
        let is_rounded = cell.form == Form::Number && cell.text.len() > EXACT_DIGITS;
        let what = match () {
            () if cell.form == Form::Date || is_short_date(&cell.text) => "a date",
            () if is_rounded || Numeral::new(&cell.text).is_abbreviated() => "a rounded number",
            () if cell.text.contains(['\n', '\r']) => {
                return Err(self.mistake(row, column, format!("the name {cell} has several lines")).into());
            }
            () => return Ok(Some(&cell.text)),
        };
        let message = format!("{cell} is {what}, which a spreadsheet has probably made of a name");
        Err(self.mistake(row, column, message).help("format the column as text, and enter the name again").into())
    }

    /// The name of what a row lists, and its column.
    pub fn own_name<'a>(&self, row: &'a Row) -> Result<(&'a Name, &Column), Error> {
        let column = self.column(&self.naming_role()).unwrap_or(&self.columns[0]);
        let unnamed = || self.mistake(row, column, "the name is missing").help("fill it in, or delete the row");
        Ok((self.name(row, column)?.ok_or_else(unnamed)?, column))
    }

    /// One of some words, which `expected` lists.
    pub fn word<T>(
        &self,
        row: &Row,
        column: &Column,
        expected: &str,
        parse: fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let refuse = |cell| {
            let help = format!("if the column means something else, pass --column {}=ignore", self.address(column));
            self.mistake(row, column, format!("expected {expected}, but found {cell}")).help(&help).into()
        };
        self.cell(row, column)?.map(|cell| parse(&cell.text).ok_or_else(|| refuse(cell))).transpose()
    }

    pub fn flag(&self, row: &Row, column: &Column) -> Result<bool, Error> {
        Ok(self.word(row, column, "yes or no", vocabulary::flag)? == Some(true))
    }

    pub fn list(&self, row: &Row, column: &Column) -> Result<Vec<Name>, Error> {
        let items = self.cell(row, column)?.into_iter().flat_map(|cell| cell.text.split([',', ';', '|', '\n']));
        let mut items = Vec::from_iter(items.map(str::trim).filter(|item| !item.is_empty()).map(Name::from));
        items.sort();
        items.dedup();
        Ok(items)
    }
}

/// `1-Mar`, as Excel saves what was typed as `3-1`.
fn is_short_date(text: &str) -> bool {
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    text.split_once('-').is_some_and(|(day, month)| MONTHS.contains(&month) && matches!(day.parse(), Ok(1..=31_u8)))
}
