//! A reader as UTF-8, with a look ahead and a position.

use std::fmt;
use std::io::Read;

use super::Broken;
use crate::text;

/// The most bytes of one line of YAML, or one object of JSON. The API server stores none above a few MiB.
pub(super) const MAX_PIECE: usize = 64 << 20;
const CHUNK: u64 = 256 << 10;
/// Enough to tell what a line starts.
const GLANCE: usize = 256;
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// A place in the stream, to report an error at.
#[derive(Clone, Copy)]
pub struct Position {
    pub(super) line: usize,
    pub(super) column: usize,
}

impl Position {
    pub(super) fn after(self, text: &[u8]) -> Self {
        let line = self.line + text.iter().filter(|&&byte| byte == b'\n').count();
        let column = text.iter().rposition(is_line_end).map_or(self.column + text.len(), |end| text.len() - end);
        Self { line, column }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

pub(super) struct Input<'a> {
    /// None once it has ended or failed.
    reader: Option<Box<dyn Read + 'a>>,
    buffer: Vec<u8>,
    taken: usize,
    position: Position,
    failure: Option<Broken>,
}

impl<'a> Input<'a> {
    pub fn new(reader: &'a mut dyn Read) -> Self {
        let reader = text::decoding(reader);
        let position = Position { line: 1, column: 1 };
        Self { reader: Some(Box::new(reader)), buffer: Vec::new(), taken: 0, position, failure: None }
    }

    pub fn position(&self) -> Position {
        self.position
    }

    /// What comes next. It is shorter than a glance only at the end.
    pub fn ahead(&mut self) -> &[u8] {
        if self.buffer.len() - self.taken < GLANCE {
            self.refill();
        }
        &self.buffer[self.taken..]
    }

    pub fn glance(&mut self) -> &[u8] {
        let ahead = self.ahead();
        &ahead[..ahead.len().min(GLANCE)]
    }

    pub fn advance(&mut self, count: usize) {
        self.position = self.position.after(&self.buffer[self.taken..][..count]);
        self.taken += count;
    }

    /// Gives the byte that it stops before. Files that were joined have byte-order marks between them.
    pub fn skip_space(&mut self) -> Option<u8> {
        loop {
            let ahead = self.ahead();
            let (first, spaces) = (*ahead.first()?, ahead.len() - ahead.trim_ascii_start().len());
            match spaces {
                0 if ahead.starts_with(BYTE_ORDER_MARK) => self.taken += BYTE_ORDER_MARK.len(),
                0 => return Some(first),
                _ => self.advance(spaces),
            }
        }
    }

    /// Appends the rest of the line, with its end.
    pub fn read_line(&mut self, line: &mut Vec<u8>) {
        while line.len() <= MAX_PIECE {
            let ahead = self.ahead();
            let end = ahead.iter().position(is_line_end);
            let length = end.map_or(ahead.len(), |end| end + 1);
            line.extend_from_slice(&ahead[..length]);
            self.advance(length);
            if end.is_some() || length == 0 {
                return;
            }
        }
        self.fail(format!("this line is longer than the limit of {} MiB", MAX_PIECE >> 20));
    }

    pub fn finish(self) -> Result<(), Broken> {
        self.failure.map_or(Ok(()), Err)
    }

    fn refill(&mut self) {
        let Some(reader) = &mut self.reader else { return };
        self.buffer.drain(..std::mem::take(&mut self.taken));
        match reader.take(CHUNK).read_to_end(&mut self.buffer) {
            Ok(count) if (count as u64) < CHUNK => self.reader = None,
            Ok(_) => {}
            Err(cause) => self.fail(format!("can't read on: {cause}")),
        }
    }

    fn fail(&mut self, message: String) {
        (self.reader, self.taken) = (None, self.buffer.len());
        self.failure = Some(Broken::new(self.position, message));
    }
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
