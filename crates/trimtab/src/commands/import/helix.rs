use std::path::PathBuf;

use trimtab_format::foreign::{Imported, helix};

use super::{Inputs, hosts};
use crate::failure::Failure;

/// Apache Helix's instances and resources
#[derive(clap::Args)]
#[command(after_help = "Example:
  curl $CLUSTER/configs $CLUSTER/instances $CLUSTER/instances/{a,b,c}/configs $CLUSTER/resources/orders > helix.json
  trimtab import helix helix.json -o cluster.yaml")]
pub struct Args {
    /// REST replies, or the output of helix-admin.sh --listResourceInfo and --listInstanceInfo, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    hosts: hosts::Flags,
}

impl Args {
    pub(super) fn read(&self, inputs: &mut Inputs) -> Result<Imported, Failure> {
        let mut options = helix::ImportOptions::default();
        options.hosts = self.hosts.options();
        Ok(helix::import(&inputs.read_all(&self.files)?, &options)?)
    }
}
