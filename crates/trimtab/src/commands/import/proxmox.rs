use std::path::PathBuf;

use trimtab_format::foreign::{Imported, proxmox};

use super::{Inputs, hosts};
use crate::failure::Failure;

/// Proxmox VE's nodes and guests, with HA's rules
#[derive(clap::Args)]
#[command(after_help = "Example:
  pvesh get /cluster/resources --output-format json > resources.json
  trimtab import proxmox resources.json /etc/pve/ha/*.cfg --pin-tag passthrough -o cluster.yaml")]
pub struct Args {
    /// The listing of /cluster/resources, and any of rules.cfg, groups.cfg and resources.cfg, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    hosts: hosts::Flags,
    /// Never move a guest that has this tag
    #[arg(long = "pin-tag", value_name = "TAG", value_delimiter = ',')]
    pin_tags: Vec<String>,
    /// Every guest has its disks on shared storage: it needs no local room, and can restart on another node
    #[arg(long)]
    shared_storage: bool,
}

impl Args {
    pub(super) fn read(&self, inputs: &mut Inputs) -> Result<Imported, Failure> {
        let mut options = proxmox::ImportOptions::default();
        options.hosts = self.hosts.options();
        options.pin_tags = self.pin_tags.clone();
        options.shared_storage = self.shared_storage;
        Ok(proxmox::import(&inputs.read_all(&self.files)?, &options)?)
    }
}
