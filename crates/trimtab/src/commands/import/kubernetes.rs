use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use trimtab_format::foreign::Imported;
use trimtab_format::foreign::kubernetes::{self, ImportOptions};

use super::Inputs;
use crate::failure::Failure;
use crate::input::STANDARD_STREAM;

const EXAMPLES: &str = "\
Examples:
  kubectl get nodes,pods,persistentvolumes,poddisruptionbudgets,csinodes --all-namespaces -o json > dump.json
  trimtab import kubernetes dump.json -o cluster.yaml
  trimtab plan cluster.yaml --drain node-1";

/// Nodes and pods, as `kubectl get` prints them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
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

impl Args {
    pub(super) fn read(&self, inputs: &mut Inputs) -> Result<Imported, Failure> {
        self.files.iter().try_for_each(|file| inputs.claim(file))?;
        let mut options = ImportOptions::default();
        options.pin_protected = self.pin_protected;
        options.delete_emptydir_data = self.delete_emptydir_data;
        Ok(self.files.iter().map(|path| open(path)).process_results(|files| kubernetes::import(files, &options))??)
    }
}

/// A dump can be too large to hold in memory.
fn open(path: &Path) -> Result<(String, Box<dyn Read>), Failure> {
    if path == Path::new(STANDARD_STREAM) {
        return Ok(("standard input".into(), Box::new(io::stdin())));
    }
    let name = path.display().to_string();
    let file = File::open(path).map_err(|cause| Failure::Usage(format!("can't read {name}: {cause}")))?;
    Ok((name, Box::new(file)))
}
