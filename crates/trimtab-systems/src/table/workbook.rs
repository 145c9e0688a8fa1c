//! From the bytes of an xlsx workbook to its sheets.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Cursor, Read};

use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx};
use trimtab_format::{Diagnostic, Error};
use zip::ZipArchive;

use super::File;
use super::sheet::{Cell, Form, Sheet};

const MAX_UNPACKED: u64 = 512 << 20;
const SAVE_AS: &str = "open it, and save it as an Excel Workbook (.xlsx) without a password, or as CSV";

pub(super) struct Workbook<'a> {
    file: &'a File,
    xlsx: Xlsx<Cursor<&'a [u8]>>,
}

impl<'a> Workbook<'a> {
    /// Gives none for what may be text.
    pub fn open(file: &'a File) -> Result<Option<Self>, Error> {
        let bytes = file.bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&file.bytes).trim_ascii_start();
        let starts_with = |tag: &&str| bytes.get(..tag.len()).is_some_and(|it| it.eq_ignore_ascii_case(tag.as_bytes()));
        match bytes {
            [b'P', b'K', 3, 4, ..] => {
                vet_archive(file)?;
                let xlsx = Xlsx::new(Cursor::new(file.bytes.as_slice())).map_err(|cause| damaged(file, cause))?;
                Ok(Some(Self { file, xlsx }))
            }
            [0xD0, 0xCF, 0x11, 0xE0, ..] => Err(other_format(file, "an old .xls workbook, or one with a password")),
            _ if ["<?xml", "<html", "<!doctype", "<table"].iter().any(starts_with) => {
                Err(other_format(file, "XML or a web page"))
            }
            _ => Ok(None),
        }
    }

    /// Each worksheet's name, and whether it is hidden.
    pub fn names(&self) -> Vec<(String, bool)> {
        let worksheets = self.xlsx.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        worksheets.map(|sheet| (sheet.name.clone(), sheet.visible != SheetVisible::Visible)).collect()
    }

    /// Reads cell by cell, so that the size which a sheet declares costs nothing.
    pub fn read(&mut self, name: &str, earlier: Option<&Sheet>) -> Result<Sheet, Error> {
        let (file, mut sheet) = (self.file, Sheet::new(&self.file.name, Some(name), None).after(earlier));
        let mut cells = self.xlsx.worksheet_cells_reader(name).map_err(|cause| damaged(file, cause))?;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(|cause| damaged(file, cause))? {
            let (form, text) = spell(&cell.value, cell.formula.is_some());
            sheet.push(cell.pos.0.saturating_add(1), cell.pos.1, form, &text)?;
        }
        drop(cells);
        for merged in self.xlsx.merge_cells_by_sheet_name(name).map_err(|cause| damaged(file, cause))? {
            fill_down(&mut sheet, merged)?;
        }
        Ok(sheet)
    }
}

/// Refuses other kinds of archive, and one that unpacks to too much, whatever it says of itself.
fn vet_archive(file: &File) -> Result<(), Error> {
    let mut archive = ZipArchive::new(Cursor::new(&file.bytes)).map_err(|cause| damaged(file, cause))?;
    for (entry, format) in [
        ("content.xml", "an OpenDocument spreadsheet (.ods)"),
        ("xl/workbook.bin", "a binary workbook (.xlsb)"),
        ("Index/Document.iwa", "a Numbers document"),
    ] {
        if archive.index_for_name(entry).is_some() {
            return Err(other_format(file, format));
        }
    }
    let mut left = MAX_UNPACKED;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|cause| damaged(file, cause))?;
        let size = match entry.size() {
            declared if declared > left => declared,
            _ => io::copy(&mut entry.take(left + 1), &mut io::sink()).map_err(|cause| damaged(file, cause))?,
        };
        left = left.checked_sub(size).ok_or_else(|| {
            Diagnostic::new(format!("{} unpacks to more than the limit of {} MiB", file.name, MAX_UNPACKED >> 20))
                .help("save the sheets of hosts and replicas as CSV")
        })?;
    }
    Ok(())
}

fn spell<'a>(value: &'a DataRef, has_formula: bool) -> (Form, Cow<'a, str>) {
    match value {
        DataRef::String(text) => (Form::Text, text.into()),
        DataRef::SharedString(text) => (Form::Text, (*text).into()),
        DataRef::Bool(flag) => (Form::Text, flag.to_string().into()),
        DataRef::Error(error) => (Form::Text, error.to_string().into()),
        DataRef::Int(number) => (Form::Number, number.to_string().into()),
        // Excel shows 15 digits. What lies beyond is noise, which a quantity would round up.
        DataRef::Float(number) => {
            (Form::Number, format!("{number:.14e}").parse().unwrap_or(*number).to_string().into())
        }
        DataRef::DateTime(date) if (0.0..3e6).contains(&date.as_f64()) => {
            let (year, month, day, ..) = date.to_ymd_hms_milli();
            (Form::Date, format!("{year}-{month:02}-{day:02}").into())
        }
        DataRef::DateTime(date) => (Form::Date, date.as_f64().to_string().into()),
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => (Form::Date, text.into()),
        DataRef::Empty if has_formula => (Form::Uncalculated, "=".into()),
        DataRef::Empty => (Form::Text, "".into()),
    }
}

/// A cell that is merged down several rows, as a rack often is, belongs to each of them.
fn fill_down(
    sheet: &mut Sheet,
    Dimensions { start: (top, column), end: (bottom, _) }: Dimensions,
) -> Result<(), Error> {
    let Ok(first) = sheet.rows.binary_search_by_key(&top.saturating_add(1), |row| row.number) else { return Ok(()) };
    let Some(cell) = sheet.rows[first].get(column).cloned() else { return Ok(()) };
    for index in first + 1..sheet.rows.partition_point(|row| row.number <= bottom.saturating_add(1)) {
        sheet.spend(&cell.text)?;
        let cells = &mut sheet.rows[index].cells;
        if let Err(at) = cells.binary_search_by_key(&column, |other: &Cell| other.column) {
            cells.insert(at, cell.clone());
        }
    }
    Ok(())
}

fn other_format(file: &File, format: &str) -> Error {
    Diagnostic::new(format!("{} is {format}, which trimtab doesn't read", file.name)).help(SAVE_AS).into()
}

fn damaged(file: &File, cause: impl fmt::Display) -> Error {
    Diagnostic::new(format!("{} is damaged, or is no xlsx workbook: {cause}", file.name)).help(SAVE_AS).into()
}
