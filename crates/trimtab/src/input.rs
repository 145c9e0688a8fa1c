//! From a command's file arguments to a planner.

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use trimtab_core::{Cluster, Planner};
use trimtab_format::{Error, Source, read_cluster};

use crate::failure::Failure;

/// Stands for standard input, or output.
pub const STANDARD_STREAM: &str = "-";

// The cluster that a command is about.
#[derive(clap::Args)]
pub struct Input {
    /// Cluster files in YAML or JSON, merged in order. A plan file supplies its assignment; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Accept partitions that their workload no longer has, so that a plan deletes their data
    #[arg(long)]
    allow_delete: bool,
}

impl Input {
    pub fn load(&self) -> Result<ManuallyDrop<Planner>, Failure> {
        self.build(&self.read()?, |_| {})
    }

    pub fn read(&self) -> Result<Vec<Source>, Failure> {
        refuse_stdin_twice(&self.files)?;
        Ok(self.files.iter().map(|file| Source::read(file)).try_collect()?)
    }

    /// Merges the sources, lets the command's own flags amend the result, and validates it.
    pub fn build(
        &self,
        sources: &[Source],
        amend: impl FnOnce(&mut Cluster),
    ) -> Result<ManuallyDrop<Planner>, Failure> {
        planner(sources, |cluster| {
            cluster.allow_delete |= self.allow_delete;
            amend(cluster);
        })
    }
}

/// The planner is never dropped: the process is about to end, and freeing a million replicas one by one takes time.
pub fn planner(sources: &[Source], amend: impl FnOnce(&mut Cluster)) -> Result<ManuallyDrop<Planner>, Failure> {
    let mut cluster = read_cluster(sources)?;
    amend(&mut cluster);
    let planner = Planner::new(cluster).map_err(|invalid| Error::locate(&invalid, sources))?;
    Ok(ManuallyDrop::new(planner))
}

/// A second read of standard input would find it empty.
pub fn refuse_stdin_twice(files: impl IntoIterator<Item: AsRef<Path>>) -> Result<(), Failure> {
    match files.into_iter().filter(|file| file.as_ref() == Path::new(STANDARD_STREAM)).count() {
        0 | 1 => Ok(()),
        _ => Err(Failure::Usage("standard input (`-`) can be read only once".into())),
    }
}
