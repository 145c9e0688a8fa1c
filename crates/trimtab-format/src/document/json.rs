//! From JSON to a tape. Numbers stay text, so that they keep their spelling and every digit.

use jiter::{Jiter, JiterError, Peek};

use super::tape::{Kind, SyntaxError, Tape};

pub(super) fn parse(text: &str) -> Result<Tape, SyntaxError> {
    let mut parser = Parser { text, start: 0, json: Jiter::new(text.as_bytes()), tape: Tape::default() };
    // Enough for compact files, so that the tape is not copied as it grows.
    parser.tape.tokens.reserve(text.len() / 5);
    let first = parser.json.peek().map_err(Fault::Json);
    let read = first.and_then(|first| parser.value(first, 0)).and_then(|()| Ok(parser.json.finish()?));
    read.map(|()| parser.tape).map_err(|fault| fault.after(0))
}

/// The one value that starts at an offset, and where it ends.
pub(super) fn parse_first(text: &str, start: usize) -> Result<(Tape, usize), SyntaxError> {
    let mut parser = Parser { text, start, json: Jiter::new(&text.as_bytes()[start..]), tape: Tape::default() };
    let first = parser.json.peek().map_err(Fault::Json);
    first.and_then(|first| parser.value(first, 0)).map_err(|fault| fault.after(start))?;
    let end = parser.offset();
    Ok((parser.tape, end))
}

struct Parser<'a> {
    text: &'a str,
    /// Where in the text `json` begins.
    start: usize,
    json: Jiter<'a>,
    tape: Tape,
}

impl Parser<'_> {
    #[inline]
    fn offset(&self) -> usize {
        self.start + self.json.current_index()
    }

    #[inline]
    fn value(&mut self, first: Peek, depth: usize) -> Result<(), Fault> {
        let at = self.offset();
        let kind = match first {
            Peek::Object => return self.object(at, depth),
            Peek::Array => return self.array(at, depth),
            Peek::String => {
                self.tape.push_text(self.text, self.json.known_str()?, || at);
                return Ok(());
            }
            Peek::Null => self.json.known_null().map(|()| Kind::Null)?,
            Peek::True | Peek::False => self.json.known_bool(first).map(|_| Kind::Text)?,
            _ => self.json.known_number_bytes(first).map(|_| Kind::Text)?,
        };
        self.tape.push(kind, at, self.offset() - at);
        Ok(())
    }

    fn array(&mut self, at: usize, depth: usize) -> Result<(), Fault> {
        let list = self.tape.open(Kind::List, at, depth).map_err(Fault::Limit)?;
        let mut next = self.json.known_array()?;
        while let Some(first) = next {
            self.value(first, depth + 1)?;
            next = self.json.array_step()?;
        }
        self.tape.close(list);
        Ok(())
    }

    fn object(&mut self, at: usize, depth: usize) -> Result<(), Fault> {
        let map = self.tape.open(Kind::Map, at, depth).map_err(Fault::Limit)?;
        let (text, mut before_key) = (self.text, at);
        let mut next = self.json.known_object()?;
        while let Some(key) = next {
            self.tape.push_text(text, key, || before_key + text[before_key..].find('"').unwrap_or(0));
            let first = self.json.peek()?;
            self.value(first, depth + 1)?;
            before_key = self.offset();
            next = self.json.next_key()?;
        }
        self.tape.close(map);
        Ok(())
    }
}

enum Fault {
    Json(JiterError),
    Limit(SyntaxError),
}

impl From<JiterError> for Fault {
    fn from(error: JiterError) -> Self {
        Self::Json(error)
    }
}

impl Fault {
    /// For a parser that began at this offset.
    fn after(self, start: usize) -> SyntaxError {
        match self {
            Self::Json(error) => {
                SyntaxError::new(start + error.index, format!("this is not valid JSON: {}", error.error_type))
            }
            Self::Limit(error) => error,
        }
    }
}
