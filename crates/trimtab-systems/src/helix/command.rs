//! This system's part of the command line.

use std::path::PathBuf;

use trimtab_core::CheckedPlan;
use trimtab_format::Error;

use crate::common::{Exported, Exporter, HostFlags, Imported, Importer, Inputs};

/// Apache Helix's instances and resources
#[derive(clap::Args)]
#[command(after_help = "Example:
  curl $CLUSTER/configs $CLUSTER/instances $CLUSTER/instances/{a,b,c}/configs $CLUSTER/resources/orders > helix.json
  trimtab import helix helix.json -o cluster.yaml")]
pub(super) struct Import {
    /// REST replies, or the output of helix-admin.sh --listResourceInfo and --listInstanceInfo, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    hosts: HostFlags,
}

impl Importer for Import {
    fn import(&self, inputs: &mut Inputs) -> Result<Imported, Error> {
        let options = super::ImportOptions { hosts: self.hosts.options() };
        super::import(&inputs.read_all(&self.files)?, &options)
    }
}

/// IdealState records for Apache Helix, and run.py, which posts them in order
#[derive(clap::Args)]
#[command(after_help = "Example:
  trimtab export helix cluster.yaml plan.json -o records
  records/run.py http://localhost:8100/admin/v2/clusters/shop --dry-run")]
pub(super) struct Export {}

impl Exporter for Export {
    const FILE_PREFIXES: &[&str] = &["wave-", "order.json", "run.py"];

    fn export(&self, checked: &CheckedPlan) -> Result<Exported, Error> {
        super::export(checked)
    }
}
