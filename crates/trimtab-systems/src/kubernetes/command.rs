//! This system's part of the command line.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use trimtab_format::{Diagnostic, Error};

use super::ImportOptions;
use crate::common::{Imported, Importer, Inputs};

const EXAMPLES: &str = "\
Examples:
  kubectl get nodes,pods,persistentvolumes,poddisruptionbudgets,csinodes --all-namespaces -o json > dump.json
  trimtab import kubernetes dump.json -o cluster.yaml
  trimtab plan cluster.yaml --drain node-1";

/// Nodes and pods, as `kubectl get` prints them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Import {
    /// JSON or YAML of any size, in any order; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Let a drain take pods away from their emptyDir and hostPath data, like kubectl's flag of this name
    #[arg(long)]
    delete_emptydir_data: bool,
    /// Pin the pods whose disruption budget allows no disruption now, so that they stay even on a node that is lost
    #[arg(long)]
    pin_protected: bool,
}

impl Importer for Import {
    fn import(&self, inputs: &mut Inputs) -> Result<Imported, Error> {
        self.files.iter().try_for_each(|file| inputs.add(file))?;
        let options =
            ImportOptions { pin_protected: self.pin_protected, delete_emptydir_data: self.delete_emptydir_data };
        self.files.iter().map(|path| open(path)).process_results(|files| super::import(files, &options))?
    }
}

/// A dump can be too large to hold in memory.
fn open(path: &Path) -> Result<(String, Box<dyn Read>), Error> {
    if path == Path::new(trimtab_format::STANDARD_STREAM) {
        return Ok(("standard input".into(), Box::new(io::stdin())));
    }
    let name = path.display().to_string();
    let file = File::open(path).map_err(|cause| Diagnostic::new(format!("can't read {name}: {cause}")))?;
    Ok((name, Box::new(file)))
}
