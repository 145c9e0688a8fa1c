use trimtab_format::foreign::proxmox;

use super::{Answer, Paths};
use crate::failure::Failure;

/// run.sh, which migrates Proxmox VE's guests wave by wave
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trimtab export proxmox cluster.yaml plan.json -o moves\n  moves/run.sh --dry-run")]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    /// Have qm copy local disks even for a VM that the import took to have none
    #[arg(long)]
    with_local_disks: bool,
}

impl Args {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let mut options = proxmox::ExportOptions::default();
        options.with_local_disks = self.with_local_disks;
        self.paths.export(|cluster, plan| proxmox::export(cluster, plan, &options))
    }
}
