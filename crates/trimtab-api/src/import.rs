//! From another system to a valid cluster.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::ArgMatches;
use trimtab_core::{Cluster, Planner};
use trimtab_format::{Error, Syntax, write_cluster};
use trimtab_systems::{Imported, Inputs, Notes, System};

/// What an import has read.
#[non_exhaustive]
pub struct Import {
    /// The cluster.
    pub planner: Planner,
    /// All that was assumed, pinned or left out.
    pub notes: Notes,
    /// The files that were read.
    pub inputs: Vec<PathBuf>,
}

impl Import {
    /// Runs a system's [import command](System::import_command).
    pub fn of(system: &System, arguments: &ArgMatches) -> Result<Self, Error> {
        let mut inputs = Inputs::default();
        let Imported { cluster, notes, .. } = system.import(arguments, &mut inputs)?;
        let planner = cluster.check_lengths().and_then(|()| Planner::new(cluster));
        let planner = planner.map_err(|invalid| Error::locate(&invalid, &[]))?;
        Ok(Self { planner, notes, inputs: inputs.paths().to_vec() })
    }
}

/// Writes a cluster file. In YAML the notes come first, as comments, so that the file says what it rests on.
pub fn write_with_notes(cluster: &Cluster, notes: &Notes, syntax: Syntax, mut out: impl Write) -> io::Result<()> {
    if syntax == Syntax::Yaml {
        notes.write_comments(&mut out)?;
    }
    write_cluster(cluster, syntax, out)
}
