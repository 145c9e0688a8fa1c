use std::path::PathBuf;

use trimtab_format::foreign::{Imported, roadef};

use super::Inputs;
use crate::failure::Failure;

/// An instance of the ROADEF/EURO 2012 machine reassignment challenge
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  trimtab import roadef model_a1_1.txt assignment_a1_1.txt -o cluster.json")]
pub struct Args {
    /// The machines, services and processes
    model: PathBuf,
    /// The machine that each process starts on
    assignment: PathBuf,
}

impl Args {
    pub(super) fn read(&self, inputs: &mut Inputs) -> Result<Imported, Failure> {
        Ok(roadef::import(&inputs.read(&self.model)?, &inputs.read(&self.assignment)?)?)
    }
}
