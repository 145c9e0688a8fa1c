//! From the bytes of a CSV or TSV file to a sheet.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
use trimtab_format::{Diagnostic, Error, text};

use super::File;
use super::sheet::{Form, Sheet};
use super::tables::HEADER_REACH;

const SEPARATORS: [u8; 4] = *b"|\t;,";
/// A line that is put after the text. Only a quote that is never closed can swallow it.
const END: &str = "\n\0";

/// `header_of` gives the index of a sheet's header, and how many of its cells are known. That decides the separator.
pub(super) fn read(
    file: &File,
    encoding: Option<&str>,
    header_of: impl Fn(&Sheet) -> Option<(usize, usize)>,
) -> Result<Sheet, Error> {
    let text = decode(file, encoding)?;
    let fitness = |&separator: &u8| {
        let mut sheet = Sheet::new(&file.name, None, Some(separator));
        // What is wrong with the rows is found again below, if this separator wins.
        _ = fill(&mut sheet, &text, separator, HEADER_REACH);
        header_of(&sheet).map(|(index, known)| (known, sheet.rows[index].cells.len()))
    };
    let separator = declared_separator(&text).or_else(|| SEPARATORS.into_iter().max_by_key(fitness)).unwrap_or(b',');
    let mut sheet = Sheet::new(&file.name, None, Some(separator));
    fill(&mut sheet, &text, separator, usize::MAX)?;
    Ok(sheet)
}

fn decode<'a>(file: &'a File, label: Option<&str>) -> Result<Cow<'a, str>, Error> {
    let File { name, bytes } = file;
    let named = |label: &str| {
        let unknown = || Diagnostic::new(format!("--encoding {label}: there is no such encoding"));
        Encoding::for_label(label.as_bytes()).ok_or_else(|| unknown().help("try utf-8, windows-1250 or shift_jis"))
    };
    let encoding = label.map_or(Ok(UTF_8), named)?;
    let (text, flaw) = text::decode(bytes, encoding);
    let Some(at) = flaw else { return Ok(text) };
    let message = format!("{name}, row {}: this is not {} text", 1 + text[..at].matches('\n').count(), encoding.name());
    let help =
        "save it as CSV UTF-8 or as xlsx, or name its encoding: Excel's plain CSV is often --encoding windows-1252";
    Err(Diagnostic::new(message).help(help).into())
}

/// Excel's `sep=;` on the first line.
fn declared_separator(text: &str) -> Option<u8> {
    let (start, rest) = text.trim_start_matches('"').split_at_checked(4)?;
    let is_separator = |byte: &u8| byte.is_ascii_punctuation() || matches!(byte, b'\t' | b' ');
    rest.bytes().next().filter(is_separator).filter(|_| start.eq_ignore_ascii_case("sep="))
}

fn fill(sheet: &mut Sheet, text: &str, separator: u8, most_rows: usize) -> Result<(), Error> {
    let input = text.as_bytes().chain(END.as_bytes());
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(input);
    let (mut record, mut lines) = (csv::StringRecord::new(), Lines { text: text.as_bytes(), at: 0, number: 1 });
    while sheet.rows.len() < most_rows {
        let row = lines.first_from(reader.position().byte() as usize);
        if !reader.read_record(&mut record).map_err(|cause| sheet.mistake(row, cause))? || record.as_slice() == "\0" {
            break;
        }
        if record.iter().any(|field| swallows_rows(field, separator, record.len())) {
            let help = "close the quote, or write a quote inside a cell as two";
            return Err(sheet.mistake(row, "a quote that opens here takes in the rows below").help(help).into());
        }
        if record.get(0).is_some_and(is_directive) && sheet.rows.is_empty() {
            continue;
        }
        for (field, column) in record.iter().zip(0..) {
            sheet.push(row, column, Form::Text, unquoted(field))?;
        }
        if let Some(last) = sheet.rows.last_mut().filter(|last| last.number == row) {
            last.width = record.len() as u32;
        }
    }
    Ok(())
}

/// What Excel and PowerShell put on the first line.
fn is_directive(field: &str) -> bool {
    field.starts_with("#TYPE ") || field.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("sep="))
}

/// A cell may hold several lines, but hardly one that has just the separators of a row.
fn swallows_rows(field: &str, separator: u8, width: usize) -> bool {
    let is_row = |line: &str| line.bytes().filter(|&byte| byte == separator).count() + 1 == width;
    field.ends_with('\0') || (width > 3 && field.lines().skip(1).any(is_row))
}

/// Takes off the quotes that follow a space, and those of `="007"`, which keeps Excel from making a number.
fn unquoted(field: &str) -> &str {
    let is_wrapped = field.starts_with([' ', '=']);
    let inside = || field.trim().trim_start_matches('=').strip_prefix('"')?.strip_suffix('"');
    is_wrapped.then(inside).flatten().unwrap_or(field)
}

/// Counts lines as an editor does. The reader's own count misses blank lines before a record, and a lone CR.
struct Lines<'a> {
    text: &'a [u8],
    at: usize,
    number: u32,
}

impl Lines<'_> {
    /// The first line from this offset on that isn't empty. Offsets never go back.
    fn first_from(&mut self, offset: usize) -> u32 {
        while let Some(&byte) = self.text.get(self.at).filter(|byte| self.at < offset || b"\r\n".contains(byte)) {
            self.at += 1;
            self.number += u32::from(byte == b'\n' || (byte == b'\r' && self.text.get(self.at) != Some(&b'\n')));
        }
        self.number
    }
}
