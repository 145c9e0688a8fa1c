//! The log of a command that keeps running, on standard error.

use std::{env, io};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::failure::Failure;
use crate::output::Format;

/// A level such as `debug`, or levels by module such as `info,trimtab_client=debug`.
const VARIABLE: &str = "TRIMTAB_LOG";

/// Logs one line for each event, with its fields as `key=value`.
pub fn start() -> Result<(), Failure> {
    start_as(Format::Text)
}

/// The same, or else one JSON object a line.
pub fn start_as(format: Format) -> Result<(), Failure> {
    let filter = match env::var(VARIABLE) {
        Ok(text) if !text.is_empty() => text.parse().map_err(|error| Failure::Usage(format!("{VARIABLE}: {error}")))?,
        _ => Targets::new().with_default(Level::WARN).with_target("trimtab", Level::INFO),
    };
    // A log that nobody reads any more is no reason to stop.
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let lines = match format {
        Format::Text => lines.boxed(),
        Format::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
    Ok(())
}
