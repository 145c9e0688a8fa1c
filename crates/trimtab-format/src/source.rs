//! From files to text.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use crate::document::{Document, Tape};
use crate::error::{Diagnostic, Error};
use crate::{other_files, text};

const MAX_BYTES: u64 = 1 << 30;

/// The path that stands for standard input, or standard output.
pub const STANDARD_STREAM: &str = "-";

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

    /// Reads several files, of which at most one is standard input.
    pub fn read_all(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Vec<Self>, Error> {
        let paths = Vec::from_iter(paths);
        refuse_stdin_twice(&paths)?;
        paths.iter().map(|path| Self::read(path.as_ref())).collect()
    }

    /// Takes UTF-8, or UTF-16 with a byte-order mark.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let (name, bytes) = (name.into(), bytes.into());
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Diagnostic::new(format!("can't read {name}: {}", too_large())).into());
        }
        if let Some(diagnostic) = other_files::recognise_binary(&name, &bytes) {
            return Err(diagnostic.into());
        }
        let (text, flaw) = text::decode(&bytes, encoding_rs::UTF_8);
        let source = Self { name, text: text.into_owned(), is_stored: false, tape: OnceLock::new() };
        match flaw {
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
    pub fn document(&self) -> Result<Document<'_>, Error> {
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
pub fn read_bytes(path: &Path) -> Result<(String, Vec<u8>), Error> {
    let (name, bytes) = match path.to_str() {
        Some(STANDARD_STREAM) => ("standard input".to_owned(), read_limited(io::stdin().lock(), 0)),
        _ => (path.display().to_string(), File::open(path).and_then(read_file)),
    };
    let bytes = bytes.map_err(|cause| Diagnostic::new(format!("can't read {name}: {cause}")))?;
    Ok((name, bytes))
}

/// Refuses paths that name standard input more than once, since a second read would find it empty.
pub fn refuse_stdin_twice(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<(), Error> {
    match paths.into_iter().filter(|path| path.as_ref() == Path::new(STANDARD_STREAM)).count() {
        0 | 1 => Ok(()),
        _ => Err(Diagnostic::new("standard input (`-`) can be read only once").into()),
    }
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
