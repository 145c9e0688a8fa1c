//! This system's part of the command line.

use std::path::PathBuf;

use trimtab_core::CheckedPlan;
use trimtab_format::Error;

use crate::common::{Exported, Exporter, HostFlags, Imported, Importer, Inputs};

/// Proxmox VE's nodes and guests, with HA's rules
#[derive(clap::Args)]
#[command(after_help = "Example:
  pvesh get /cluster/resources --output-format json > resources.json
  trimtab import proxmox resources.json /etc/pve/ha/*.cfg --pin-tag passthrough -o cluster.yaml")]
pub(super) struct Import {
    /// The listing of /cluster/resources, and any of rules.cfg, groups.cfg and resources.cfg, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    hosts: HostFlags,
    /// Never move a guest that has this tag
    #[arg(long = "pin-tag", value_name = "TAG", value_delimiter = ',')]
    pin_tags: Vec<String>,
    /// Every guest has its disks on shared storage: it needs no local room, and can restart on another node
    #[arg(long)]
    shared_storage: bool,
}

impl Importer for Import {
    fn import(&self, inputs: &mut Inputs) -> Result<Imported, Error> {
        let options = super::ImportOptions {
            hosts: self.hosts.options(),
            pin_tags: self.pin_tags.clone(),
            shared_storage: self.shared_storage,
        };
        super::import(&inputs.read_all(&self.files)?, &options)
    }
}

/// run.sh, which migrates Proxmox VE's guests wave by wave
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trimtab export proxmox cluster.yaml plan.json -o moves\n  moves/run.sh --dry-run")]
pub(super) struct Export {
    /// Have qm copy local disks even for a VM that the import took to have none
    #[arg(long)]
    with_local_disks: bool,
}

impl Exporter for Export {
    const FILE_PREFIXES: &[&str] = &["run.sh"];

    fn export(&self, checked: &CheckedPlan) -> Result<Exported, Error> {
        super::export(checked, &super::ExportOptions { with_local_disks: self.with_local_disks })
    }
}
