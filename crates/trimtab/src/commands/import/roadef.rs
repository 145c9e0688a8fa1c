use std::path::PathBuf;

use trimtab_core::Cluster;
use trimtab_format::roadef;

use super::Inputs;
use crate::failure::Failure;

/// An instance of the ROADEF/EURO 2012 machine reassignment challenge
#[derive(clap::Args)]
pub struct Args {
    /// The machines, services and processes
    model: PathBuf,
    /// The machine that each process starts on
    assignment: PathBuf,
}

impl Args {
    pub(super) fn read(&self, inputs: &mut Inputs) -> Result<Cluster, Failure> {
        Ok(roadef::read(&inputs.read(&self.model)?, &inputs.read(&self.assignment)?)?)
    }
}
