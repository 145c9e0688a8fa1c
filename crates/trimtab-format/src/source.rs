//! From files to text.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use crate::document::{Document, Tape};
use crate::error::{Diagnostic, Error};
use crate::stranger;

const MAX_BYTES: u64 = 1 << 30;

/// The text of one input file, and the name that errors call it by.
#[derive(Clone)]
pub struct Source {
    name: String,
    text: String,
    is_stored: bool,
    tape: OnceLock<Result<Tape, Error>>,
}

impl Source {
    /// Reads a file, or standard input if the path is `-`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let (name, bytes) = read_bytes(path)?;
        Self::new(name, bytes)
    }

    /// Takes UTF-8, or UTF-16, with or without a byte-order mark.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let (name, bytes) = (name.into(), bytes.into());
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Diagnostic::new(format!("can't read {name}: {}", too_large())).into());
        }
        if let Some(diagnostic) = stranger::recognise_binary(&name, &bytes) {
            return Err(diagnostic.into());
        }
        let (text, unreadable) = decode(bytes);
        let source = Self { name, text, is_stored: false, tape: OnceLock::new() };
        match unreadable.or_else(|| source.text.find('\0')) {
            None => Ok(source),
            Some(at) => {
                let diagnostic = Diagnostic::new("this is not UTF-8 text").help("save the file as UTF-8");
                Err(diagnostic.at(&source, at..at).into())
            }
        }
    }

    /// Marks it as a manager's own data, which opens whatever the lengths of its names.
    #[must_use]
    pub fn stored(self) -> Self {
        Self { is_stored: true, ..self }
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.is_stored
    }

    /// What errors call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text, without a byte-order mark.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text as YAML or JSON. It is parsed once, however often it is asked for.
    pub(crate) fn document(&self) -> Result<Document<'_>, Error> {
        let tape = self.tape.get_or_init(|| Tape::parse(self)).as_ref().map_err(Error::clone)?;
        Ok(Document::new(self, tape))
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}

/// What errors call a file, and its bytes.
pub(crate) fn read_bytes(path: &Path) -> Result<(String, Vec<u8>), Error> {
    let (name, bytes) = match path.to_str() {
        Some("-") => ("standard input".to_owned(), read_limited(io::stdin().lock(), 0)),
        _ => (path.display().to_string(), File::open(path).and_then(read_file)),
    };
    let bytes = bytes.map_err(|cause| Diagnostic::new(format!("can't read {name}: {cause}")))?;
    Ok((name, bytes))
}

fn read_file(file: File) -> io::Result<Vec<u8>> {
    match file.metadata()?.len() {
        size @ ..=MAX_BYTES => read_limited(file, size as usize),
        _ => Err(too_large()),
    }
}

/// Stops one byte past the limit, which is enough to refuse an endless stream.
fn read_limited(input: impl Read, expected: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected);
    input.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn too_large() -> io::Error {
    io::Error::other(format!("it is larger than the limit of {} GiB", MAX_BYTES >> 30))
}

/// The text, and the offset in it of the first character that had to be replaced.
fn decode(mut bytes: Vec<u8>) -> (String, Option<usize>) {
    match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => return decode_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => return decode_utf16(rest, u16::from_be_bytes),
        // Without a mark, the zeros in the first two characters tell, as in YAML's own rule.
        [1..=255, 0, 1..=255, 0, ..] => return decode_utf16(&bytes, u16::from_le_bytes),
        [0, 1..=255, 0, 1..=255, ..] => return decode_utf16(&bytes, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, ..] => drop(bytes.drain(..3)),
        _ => {}
    }
    match String::from_utf8(bytes) {
        Ok(text) => (text, None),
        Err(error) => (String::from_utf8_lossy(error.as_bytes()).into_owned(), Some(error.utf8_error().valid_up_to())),
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, Option<usize>) {
    let (pairs, odd_byte) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    match String::from_utf16(&units) {
        Ok(text) if odd_byte.is_empty() => (text, None),
        _ => {
            let text = String::from_utf16_lossy(&units);
            let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(text.len());
            (text, Some(at))
        }
    }
}
