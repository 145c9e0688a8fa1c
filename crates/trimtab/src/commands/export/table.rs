use trimtab_format::foreign::table::{self, ExportOptions};

use super::{Answer, Paths};
use crate::failure::Failure;

/// plan.csv, with one row for each step, for a spreadsheet
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  trimtab export table cluster.yaml plan.json -o steps")]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    /// Put `;` between cells, as Excel expects where the comma is the decimal mark
    #[arg(long)]
    semicolons: bool,
}

impl Args {
    pub(super) fn run(self) -> Result<Answer, Failure> {
        let mut options = ExportOptions::default();
        options.semicolons = self.semicolons;
        self.paths.export(|cluster, plan| table::export(cluster, plan, &options))
    }
}
