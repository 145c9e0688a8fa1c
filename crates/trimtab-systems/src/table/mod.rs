//! Spreadsheets: a table of hosts and one of replicas, as CSV, TSV or xlsx, and the exports of RVTools.
//!
//! ```
//! use trimtab_systems::table::{self, File, ImportOptions};
//!
//! let files = [
//!     File::new("hosts.csv", "Host;CPU;Memory (GiB)\na1;32;256\n"),
//!     File::new("vms.csv", "VM;Host;CPU;Memory (GiB)\nweb;a1;1,5;16\n"),
//! ];
//! let cluster = table::import(&files, &ImportOptions::default())?.cluster;
//! assert_eq!(cluster.workloads[0].resources.get("cpu"), "1.5".parse().ok());
//! # Ok::<(), trimtab_format::Error>(())
//! ```

mod amounts;
mod body;
mod capacity;
mod columns;
mod command;
mod delimited;
mod export;
mod hints;
mod hosts;
mod note;
mod numbers;
mod options;
mod plain;
mod replicas;
mod rvtools;
mod sheet;
mod tables;
mod totals;
mod vocabulary;
mod workbook;

use std::path::Path;

pub use export::{ExportOptions, export};
pub use options::{DecimalMark, ImportOptions};
pub(crate) use plain::PlainTable;
use trimtab_format::Error;
use vocabulary::Kind;

use crate::common::Imported;

pub(crate) const SYSTEM: crate::System = crate::System::new::<command::Import, command::Export>("table");

/// The bytes of a workbook or of a text table, and the name that errors call them by.
#[derive(Clone, Debug)]
pub struct File {
    name: String,
    bytes: Vec<u8>,
}

impl File {
    /// Reads a file, or standard input if the path is `-`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        trimtab_format::read_bytes(path).map(|(name, bytes)| Self { name, bytes })
    }

    /// The bytes say what kind of file it is, whatever its name ends in.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into() }
    }
}

/// Finds the tables in the files, which may come in any order. The notes say how each column was read.
pub fn import(files: &[File], options: &ImportOptions) -> Result<Imported, Error> {
    let mut imported = Imported::default();
    let choices = options::Choices::new(options)?;
    let tables = tables::find(files, &choices, &mut imported.notes)?;
    amounts::check_units(&tables, &mut imported.notes)?;

    let of = |kind| tables.iter().filter(move |table| table.kind == kind);
    let mut hosts = hosts::read(of(Kind::Hosts), options, &mut imported.notes)?;
    replicas::read(of(Kind::Replicas), &mut hosts, options, &mut imported)?;
    imported.cluster.hosts = hosts.into_sorted(&mut imported.notes);
    options.hosts.mark_down(&mut imported.cluster.hosts)?;
    rvtools::confine_to_clusters(&tables, &mut imported);
    rvtools::ask_for_storage(&tables, options, &mut imported);
    capacity::complete(&tables, options, &mut imported);
    hints::warn_of_tables(&tables, options, &mut imported);
    Ok(imported)
}
