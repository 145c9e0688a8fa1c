//! From JSON to a tape. Numbers stay text, so that they keep their spelling and every digit.

use jiter::{Jiter, JiterError, Peek};

use super::tape::{Kind, SyntaxError, Tape};

pub(super) fn parse(text: &str) -> Result<Tape, SyntaxError> {
    let mut parser = Parser { text, json: Jiter::new(text.as_bytes()), tape: Tape::default() };
    // Enough for compact files, so that the tape is not copied as it grows.
    parser.tape.tokens.reserve(text.len() / 5);
    let first = parser.json.peek()?;
    parser.value(first, 0)?;
    parser.json.finish()?;
    Ok(parser.tape)
}

struct Parser<'a> {
    text: &'a str,
    json: Jiter<'a>,
    tape: Tape,
}

impl Parser<'_> {
    #[inline]
    fn value(&mut self, first: Peek, depth: usize) -> Result<(), SyntaxError> {
        let at = self.json.current_index();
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
        self.tape.push(kind, at, self.json.current_index() - at);
        Ok(())
    }

    fn array(&mut self, at: usize, depth: usize) -> Result<(), SyntaxError> {
        let list = self.tape.open(Kind::List, at, depth)?;
        let mut next = self.json.known_array()?;
        while let Some(first) = next {
            self.value(first, depth + 1)?;
            next = self.json.array_step()?;
        }
        self.tape.close(list);
        Ok(())
    }

    fn object(&mut self, at: usize, depth: usize) -> Result<(), SyntaxError> {
        let map = self.tape.open(Kind::Map, at, depth)?;
        let (text, mut before_key) = (self.text, at);
        let mut next = self.json.known_object()?;
        while let Some(key) = next {
            self.tape.push_text(text, key, || before_key + text[before_key..].find('"').unwrap_or(0));
            let first = self.json.peek()?;
            self.value(first, depth + 1)?;
            before_key = self.json.current_index();
            next = self.json.next_key()?;
        }
        self.tape.close(map);
        Ok(())
    }
}

impl From<JiterError> for SyntaxError {
    fn from(error: JiterError) -> Self {
        Self::new(error.index, format!("this is not valid JSON: {}", error.error_type))
    }
}
