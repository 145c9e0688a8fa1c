//! This system's part of the command line.

use std::path::PathBuf;

use trimtab_core::CheckedPlan;
use trimtab_format::Error;

use crate::common::{Exported, Exporter, Imported, Importer, Inputs};

/// An instance of the ROADEF/EURO 2012 machine reassignment challenge
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  trimtab import roadef model_a1_1.txt assignment_a1_1.txt -o cluster.json")]
pub(super) struct Import {
    /// The machines, services and processes
    model: PathBuf,
    /// The machine that each process starts on
    assignment: PathBuf,
}

impl Importer for Import {
    fn import(&self, inputs: &mut Inputs) -> Result<Imported, Error> {
        super::import(&inputs.read(&self.model)?, &inputs.read(&self.assignment)?)
    }
}

/// solution.txt, for the ROADEF/EURO 2012 machine reassignment challenge
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  trimtab export roadef cluster.json plan.json -o result")]
pub(super) struct Export {}

impl Exporter for Export {
    fn export(&self, checked: &CheckedPlan) -> Result<Exported, Error> {
        super::export(checked)
    }
}
