//! From a Kafka cluster, or what its tools print, to a cluster that matches the plan.

mod faults;
mod harness;
mod live;
mod real;
mod script;
mod secure;

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::{Folder, Run};

/// Runs a program from within the folder.
fn run(folder: &Folder, program: &Path, arguments: &[&str]) -> Run {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder.path(""));
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    Run::finish(child.unwrap_or_else(|error| panic!("can't run {}: {error}", program.display())), "")
}
