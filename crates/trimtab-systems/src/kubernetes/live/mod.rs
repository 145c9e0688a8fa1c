//! A running cluster, by way of its API server.

mod admission;
mod client;
mod connection;
mod driver;
mod hazards;
mod journey;
mod lock;
mod nodes;
mod reading;
mod steering;
mod steps;
mod view;

pub use connection::Connection;
pub use driver::KubernetesDriver;
use trimtab_format::{Diagnostic, Error};

use super::{ImportOptions, note, workloads};
use crate::common::Imported;

/// Reads a running cluster. It only lists objects.
pub fn import_live(connection: &Connection, options: &ImportOptions) -> Result<Imported, Error> {
    let client = client::Client::new(connection)?;
    let objects = reading::all(&client).map_err(|failure| Diagnostic::new(failure.to_string()))?;
    let mut imported = workloads::translate(objects, options);
    imported.notes.add(note::read_live(client.title()));
    Ok(imported)
}
