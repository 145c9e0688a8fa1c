//! Standard output.

use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use serde::Serialize;
use trimtab_api::Response;

use crate::answer::Answer;
use crate::failure::Failure;
use crate::render::{self, Page};

// How a command prints its answer.
#[derive(clap::Args)]
pub struct Output {
    /// Print for people, or for programs
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Output {
    /// Prints an answer, building only the form that was asked for.
    pub fn print<J: Serialize>(&self, page: impl FnOnce() -> Page, json: impl FnOnce() -> J) -> Result<(), Failure> {
        match self.format {
            Format::Text => print_page(&page()),
            Format::Json => print_json(&json()),
        }
    }

    /// Shows what is about to be done, where it doesn't get into the JSON.
    pub fn preview(&self, page: &Page) -> Result<(), Failure> {
        match self.format {
            Format::Text => print_page(page),
            Format::Json => forgive_closed_pipe(anstream::stderr().write_all(page.as_str().as_bytes())),
        }
    }

    /// Prints a response, which ends with what it could not check, and gives its verdict.
    pub fn respond<A: trimtab_api::Answer>(
        &self,
        response: &Response<A>,
        page: impl FnOnce(&A) -> Page,
    ) -> Result<Answer, Failure> {
        self.print(|| render::with_unchecked(page(&response.answer), &response.unchecked), || response)?;
        Ok(response.answer.is_yes().into())
    }
}

/// Asks a question on standard error. `None` if standard input has ended.
pub fn confirm(question: &str) -> Option<bool> {
    let _ = write!(io::stderr(), "{question} [y/N] ");
    let answer = io::stdin().lines().next()?.ok()?;
    Some(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// The colour is stripped in a pipe, or under `NO_COLOR`.
pub fn print_page(page: &Page) -> Result<(), Failure> {
    forgive_closed_pipe(anstream::stdout().write_all(page.as_str().as_bytes()))
}

pub fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    print_with(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

pub fn print_with(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    forgive_closed_pipe(write(&mut out).and_then(|()| out.flush()))
}

/// A reader that stops early, such as `head`, has what it wanted.
pub fn forgive_closed_pipe(written: io::Result<()>) -> Result<(), Failure> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Usage(format!("can't write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}
