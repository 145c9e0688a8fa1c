//! JSON or YAML of any length, one object at a time, as `kubectl` prints it and a terminal saves it.
//!
//! Such a file holds secrets. So a mistake here has a place and words of our own, and never the file's text.

mod input;
mod json;
mod yaml;

use std::io::Read;

use self::input::Input;
pub use self::input::Position;
use super::Node;
use super::pasted::looks_like_json;

/// The key of a list's entries. Each is handed over by itself, and the list then without them.
const ITEMS: &str = "items";

/// How `kubectl` starts a line that tells of an error.
const ERRORS: [&str; 4] = ["error: ", "Error from server", "Unable to connect", "The connection to the server"];

/// Reads one object, or says what is wrong with it.
type Take<'a> = &'a mut dyn FnMut(Node<'_>) -> Result<(), String>;

/// Why the reading stopped.
pub struct Broken {
    /// Where.
    pub at: Position,
    /// The cause, which quotes nothing of the file.
    pub message: String,
}

impl Broken {
    fn new(at: Position, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }
}

/// What stood around the documents.
#[derive(Default)]
pub struct Surroundings {
    /// Whether a line tells of an error, as when a part of the listing was forbidden.
    pub has_error_line: bool,
}

/// Gives each object to `take`, and each entry of a list's `items`.
pub fn read(reader: &mut dyn Read, take: Take<'_>) -> Result<Surroundings, Broken> {
    let mut input = Input::new(reader);
    let surroundings = documents(&mut input, take);
    // To the parsers, a failure to read looks like the end of the file.
    input.finish().and(surroundings)
}

fn documents(input: &mut Input<'_>, take: Take<'_>) -> Result<Surroundings, Broken> {
    let mut surroundings = Surroundings::default();
    loop {
        let Some(first) = input.skip_space() else { return Ok(surroundings) };
        let at = input.position();
        let start = input.glance();
        if start.starts_with(b"--- ") {
            input.advance(3);
        } else if looks_like_json(&String::from_utf8_lossy(start)) {
            json::read(input, take)?;
        } else if first == b'{' || (at.column == 1 && yaml::starts_entry(start)) {
            yaml::read(input, take)?;
        } else if b"\"}],".contains(&first) || yaml::starts_entry(start) {
            return Err(Broken::new(at, "this is the middle of a document whose start is missing or broken"));
        } else {
            surroundings.has_error_line |= ERRORS.iter().any(|error| start.starts_with(error.as_bytes()));
            input.read_line(&mut Vec::new());
        }
    }
}
