//! Text on its way in and out.

use std::io;
use std::path::PathBuf;

use pyo3::prelude::*;
use trimtab_api::{Answer, Response};
use trimtab_format::{Error, Source};

use crate::error::Failure;

/// A file to read, or the name and the bytes of one that Python holds.
#[derive(FromPyObject)]
pub enum File {
    Held(String, Vec<u8>),
    Path(PathBuf),
}

impl File {
    pub fn read(self) -> Result<Source, Error> {
        match self {
            Self::Held(name, bytes) => Source::new(name, bytes),
            Self::Path(path) => Source::read(&path),
        }
    }
}

pub fn text_of(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    write(&mut bytes).map_err(Failure::internal)?;
    String::from_utf8(bytes).map_err(Failure::internal)
}

/// What `--format json` prints, and whether all is well.
pub fn json_of<A: Answer>(response: &Response<A>) -> Result<(String, bool), Failure> {
    Ok((serde_json::to_string_pretty(response).map_err(Failure::internal)? + "\n", response.answer.is_yes()))
}
