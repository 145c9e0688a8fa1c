//! This system's part of the command line.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use trimtab_format::{Diagnostic, Error};
use trimtab_run::Driver;

use super::{Connection, ImportOptions, KubernetesDriver};
use crate::common::{Connector, Imported, Importer, Inputs, Watched};

const IMPORT_EXAMPLES: &str = "\
Examples:
  trimtab import kubernetes --context prod -o cluster.yaml

  kubectl get nodes,pods,persistentvolumes,poddisruptionbudgets,csinodes --all-namespaces -o json > dump.json
  trimtab import kubernetes dump.json -o cluster.yaml";

/// A running cluster, or its nodes and pods as `kubectl get` prints them
#[derive(clap::Args)]
#[command(after_help = IMPORT_EXAMPLES)]
pub(super) struct Import {
    /// JSON or YAML of any size, in any order; - is standard input [default: the running cluster]
    #[arg(value_name = "FILE", conflicts_with_all = ["context", "kubeconfig"])]
    files: Vec<PathBuf>,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Importer for Import {
    fn import(&self, inputs: &mut Inputs) -> Result<Imported, Error> {
        if self.files.is_empty() {
            return self.reading.import_live(&self.connection, inputs);
        }
        self.files.iter().try_for_each(|file| inputs.add(file))?;
        self.files
            .iter()
            .map(|path| open(path))
            .process_results(|files| super::import(files, &self.reading.options()))?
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

// A doc comment on one of these groups would replace that of the command.
#[derive(clap::Args)]
struct ConnectionFlags {
    /// The context of your kubeconfig [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig [default: $KUBECONFIG, or ~/.kube/config, or in a pod its service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl ConnectionFlags {
    fn connection(&self) -> Connection {
        Connection { context: self.context.clone(), kubeconfig: self.kubeconfig.clone() }
    }
}

#[derive(clap::Args)]
struct ReadingFlags {
    /// Let a drain take pods away from their emptyDir and hostPath data, like kubectl's flag of this name
    #[arg(long)]
    delete_emptydir_data: bool,
    /// Pin the pods whose disruption budget allows no disruption now, so that they stay even on a node that is lost
    #[arg(long)]
    pin_protected: bool,
}

impl ReadingFlags {
    fn options(&self) -> ImportOptions {
        ImportOptions { pin_protected: self.pin_protected, delete_emptydir_data: self.delete_emptydir_data }
    }

    fn import_live(&self, flags: &ConnectionFlags, inputs: &mut Inputs) -> Result<Imported, Error> {
        let connection = flags.connection();
        connection.files().iter().try_for_each(|path| inputs.add(path))?;
        super::import_live(&connection, &self.options())
    }
}

const RUN_EXAMPLES: &str = "\
Examples:
  trimtab run kubernetes cluster.yaml plan.json --context prod --dry-run
  trimtab run kubernetes cluster.yaml plan.json --context prod";

/// Evict pods from a running cluster, and steer each replacement to its planned node
#[derive(clap::Args)]
#[command(after_help = RUN_EXAMPLES)]
pub(super) struct Run {
    #[command(flatten)]
    connection: ConnectionFlags,
    /// Reopen the nodes and stop, if a replacement has no node this long after the old pod has gone
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    scheduling_timeout: Duration,
}

impl Connector for Run {
    fn driver(&self) -> Result<Box<dyn Driver>, Error> {
        Ok(Box::new(KubernetesDriver::new(&self.connection.connection(), self.scheduling_timeout)?))
    }
}

const WATCH_EXAMPLES: &str = "\
Examples:
  trimtab watch kubernetes --context prod --set policy.goal=balance
  trimtab watch kubernetes --context prod --set policy.goal=pack --run --window 22:00-06:00";

#[derive(clap::Args)]
#[command(about = "Keep a Kubernetes cluster balanced, or packed onto few nodes", after_help = WATCH_EXAMPLES)]
pub(super) struct Watch {
    #[command(flatten)]
    run: Run,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Connector for Watch {
    fn driver(&self) -> Result<Box<dyn Driver>, Error> {
        self.run.driver()
    }
}

impl Importer for Watch {
    fn import(&self, inputs: &mut Inputs) -> Result<Imported, Error> {
        self.reading.import_live(&self.run.connection, inputs)
    }
}

impl Watched for Watch {
    /// Requests are declared, and not measured.
    const LOAD: &[&str] = &[];
}
