//! What goes into an import, and what comes out.

use std::path::{Path, PathBuf};

use trimtab_core::Cluster;
use trimtab_format::{Error, Source, refuse_stdin_twice};

use super::notes::Notes;

/// A cluster as another system describes it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Imported {
    /// What could be expressed.
    pub cluster: Cluster,
    /// All that was assumed, pinned or left out.
    pub notes: Notes,
}

impl Imported {
    /// Records a fact that the input lacks. Verdicts then say so, and exports wait.
    pub(crate) fn lacks(&mut self, fact: &str, message: impl Into<String>) {
        let message = message.into();
        self.notes.add(super::note::unchecked(&message));
        self.cluster.policy.unchecked.insert(fact.into(), message);
    }
}

/// The files that an import has read, so that its caller overwrites none.
#[derive(Debug, Default)]
pub struct Inputs(Vec<PathBuf>);

impl Inputs {
    /// Each of them.
    pub fn paths(&self) -> &[PathBuf] {
        &self.0
    }

    /// For a file that its importer opens by itself.
    pub(crate) fn add(&mut self, file: &Path) -> Result<(), Error> {
        self.0.push(file.to_owned());
        refuse_stdin_twice(&self.0)
    }

    pub(crate) fn read(&mut self, file: &Path) -> Result<Source, Error> {
        self.add(file).and_then(|()| Source::read(file))
    }

    pub(crate) fn read_all(&mut self, files: &[PathBuf]) -> Result<Vec<Source>, Error> {
        files.iter().map(|file| self.read(file)).collect()
    }
}
