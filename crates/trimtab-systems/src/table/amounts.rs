//! Reads cells as quantities, and refuses those that could be read in two ways.

use itertools::Itertools;
use trimtab_core::{Name, Quantity, QuantityError, Resources};
use trimtab_format::Error;

use super::columns::Column;
use super::note;
use super::numbers::{Evidence, Numeral, Unit};
use super::options::DecimalMark;
use super::sheet::{Cell, Form, Row};
use super::tables::Table;
use super::vocabulary::{Kind, Role};
use crate::common::Notes;

const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];

impl Table {
    /// Only quantities are asked: a version such as 9.4 has a point in any country.
    pub fn settle_decimal(&mut self, notes: &mut Notes) {
        let columns = self.columns.iter().filter(|it| matches!(it.role, Role::Resource(_) | Role::Cost));
        let cells = columns.flat_map(|column| self.cells(column)).filter(|(_, cell)| cell.form == Form::Text);
        let mut evidence = Vec::new();
        for shown in cells.map(|(_, cell)| numeral(cell).evidence()) {
            if !evidence.contains(&shown) {
                evidence.push(shown);
            }
        }
        let shows = |mark| evidence.contains(&Evidence::Shows(mark));
        let doubts = |mark| evidence.contains(&Evidence::Ambiguous(mark));
        self.decimal = self.stated_decimal.or_else(|| match (shows(DecimalMark::Point), shows(DecimalMark::Comma)) {
            (true, false) => Some(DecimalMark::Point),
            (false, true) => Some(DecimalMark::Comma),
            // Where the comma is the decimal mark, it isn't the separator.
            (false, false) if self.sheet.separator == Some(b',') && !doubts(DecimalMark::Comma) => {
                if doubts(DecimalMark::Point) && !self.is_rvtools {
                    notes.about(note::decimal_point(), self.sheet.title());
                }
                Some(DecimalMark::Point)
            }
            _ => None,
        });
    }

    /// An empty cell gives no entry.
    pub fn resources(&self, row: &Row, owner: &Name, notes: &mut Notes) -> Result<Resources, Error> {
        let mut resources = Resources::default();
        for (column, resource) in self.columns.iter().filter_map(|column| Some((column, column.resource()?))) {
            match self.amount(row, column)? {
                Some(amount) => _ = resources.set(resource, amount),
                None if self.kind == Kind::Replicas && is_always_used(resource) => {}
                None => {
                    let remedy = if self.kind == Kind::Hosts { ", unless --capacity gives it" } else { "" };
                    notes.about(note::empty_cell(&column.header, self.sheet.title(), remedy), owner);
                }
            }
        }
        Ok(resources)
    }

    pub fn amount(&self, row: &Row, column: &Column) -> Result<Option<Quantity>, Error> {
        let Some(cell) = self.cell(row, column)? else { return Ok(None) };
        let refuse = |what: &str, help: &str| self.mistake(row, column, format!("{cell} {what}")).help(help);
        let ignore = || format!("correct the cell, or pass --column {}=ignore", self.address(column));
        let numeral = numeral(cell);
        if cell.form == Form::Date {
            return Err(refuse("is a date", "format the column as numbers, and enter the amount again").into());
        } else if !numeral.is_number() {
            return Err(
                refuse(if cell.text.starts_with('-') { "is negative" } else { "is no number" }, &ignore()).into()
            );
        }
        let unit = unit_of(&numeral, column).map_err(|()| refuse("has no unit that fits the column", &ignore()))?;
        let decimal = match (numeral.evidence(), self.decimal) {
            _ if cell.form == Form::Number => DecimalMark::Point,
            (Evidence::None, _) => DecimalMark::Point,
            (Evidence::Shows(mark), _) => self.stated_decimal.unwrap_or(mark),
            // RVTools counts whole MiB, so the mark is for thousands.
            (Evidence::Ambiguous(mark), _) if self.is_rvtools && unit == Some(Unit::MIB) => {
                self.stated_decimal.unwrap_or(mark.other())
            }
            (Evidence::Ambiguous(_), Some(mark)) => mark,
            (Evidence::Ambiguous(mark), None) => {
                let [thousands, fraction] = ["", "."].map(|it| cell.text.replace(mark.character(), it));
                let what = format!("could be {thousands} or, with a decimal mark, {fraction}");
                let help = "say which mark comes before a fraction, with --decimal point or --decimal comma";
                return Err(refuse(&what, help).into());
            }
        };
        numeral.quantity(decimal, unit).map(Some).map_err(|cause| match (cause, self.stated_decimal) {
            (QuantityError::TooLarge, _) => refuse("is too large", &ignore()).into(),
            (_, Some(_)) => refuse("is no number with the mark that --decimal names", &ignore()).into(),
            _ => refuse("is no number", &ignore()).into(),
        })
    }

    fn cells(&self, column: &Column) -> impl Iterator<Item = (&Row, &Cell)> + use<'_> {
        let index = column.index;
        self.sheet.rows.iter().filter_map(move |row| Some((row, row.get(index)?)))
    }
}

/// Whether every running replica uses some, so that an empty cell is an unknown size. One for GPUs means none.
pub(super) fn is_always_used(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory" | "disk")
}

fn numeral(cell: &Cell) -> Numeral<'_> {
    Numeral::new(cell.text.trim_matches(CURRENCIES))
}

/// The cell's own, or else its column's.
fn unit_of(numeral: &Numeral, column: &Column) -> Result<Option<Unit>, ()> {
    let unit = if numeral.suffix.is_empty() { column.unit } else { Some(Unit::named(numeral.suffix).ok_or(())?) };
    let Some(unit) = unit else { return Ok(None) };
    match column.resource().map(Name::as_str) {
        Some("memory" | "disk") if unit == Unit::MILLI => Ok(Some(Unit::MB)),
        Some("memory" | "disk") if !unit.is_bytes() => Err(()),
        Some("cpu") if unit.is_bytes() => Err(()),
        _ if numeral.suffix == "M" => Ok(Some(Unit::MB)),
        _ => Ok(Some(unit)),
    }
}

/// Refuses a bare 256 beside 16 GiB of the same resource: it is hardly 256 bytes.
pub(super) fn check_units(tables: &[Table], notes: &mut Notes) -> Result<(), Error> {
    let columns = || tables.iter().flat_map(|table| table.columns.iter().map(move |column| (table, column)));
    for resource in columns().filter_map(|(_, column)| column.resource()).unique() {
        let (mut bare, mut units) = (None, Vec::new());
        for (table, column) in columns().filter(|(_, column)| column.resource() == Some(resource)) {
            for (row, cell) in table.cells(column).filter(|(_, cell)| cell.text.contains(|it| matches!(it, '1'..='9')))
            {
                let numeral = numeral(cell);
                match unit_of(&numeral, column) {
                    Ok(None) if numeral.is_number() => _ = bare.get_or_insert((table, row, column, cell)),
                    Ok(Some(unit)) if unit.is_bytes() && !units.contains(&unit) => units.push(unit),
                    _ => {}
                }
            }
        }
        match (bare, units.first()) {
            (Some((table, row, column, cell)), Some(unit)) => {
                let message = format!("{cell} has no unit, though other {resource} is in {unit}");
                let help =
                    format!("put the unit in the header, or pass it, as in --unit {}={unit}", table.address(column));
                return Err(table.mistake(row, column, message).help(&help).into());
            }
            (Some(_), None) if matches!(resource.as_str(), "memory" | "disk") => {
                let message = format!("{resource} has no unit, so it is in the same one everywhere");
                notes.add(note::guessed_unit(&message, resource));
            }
            _ => {}
        }
        for (unit, twin) in units.iter().filter_map(|unit| Some((unit, unit.binary_twin()?))) {
            notes.about(note::decimal_unit(unit, twin), resource);
        }
    }
    Ok(())
}
