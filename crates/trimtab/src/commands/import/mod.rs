//! Each source is one file here, which gives a cluster. What is common to all is done once.

mod roadef;

use std::path::{Path, PathBuf};

use trimtab_core::Planner;
use trimtab_format::{Error, Source, Syntax, write_cluster};

use super::Answer;
use crate::failure::Failure;
use crate::input::{self, STANDARD_STREAM};
use crate::{destination, output};

/// Turn another system's files into a cluster file
#[derive(clap::Args)]
#[command(subcommand_value_name = "SOURCE", subcommand_help_heading = "Sources", disable_help_subcommand = true)]
pub struct Args {
    #[command(subcommand)]
    system: System,
    /// Write the cluster file here: JSON if the name ends in .json, and otherwise YAML [default: standard output]
    #[arg(short = 'o', long = "output", value_name = "FILE", global = true)]
    destination: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum System {
    Roadef(roadef::Args),
}

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let mut inputs = Inputs::default();
        let cluster = match &self.system {
            System::Roadef(args) => args.read(&mut inputs)?,
        };
        let planner = Planner::new(cluster).map_err(|invalid| Error::locate(&invalid, &[]))?;
        match self.destination.filter(|path| path != Path::new(STANDARD_STREAM)) {
            Some(path) => {
                destination::vet(&path, inputs.0.iter().map(|(file, source)| (file, source)), |_| true)?;
                let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
                let syntax = if is_json { Syntax::Json } else { Syntax::Yaml };
                destination::write(&path, |file| write_cluster(planner.cluster(), syntax, file))?;
            }
            None => output::print_with(|out| write_cluster(planner.cluster(), Syntax::Yaml, out))?,
        }
        Ok(Answer::Yes)
    }
}

/// The files that have been read, so that none is overwritten.
#[derive(Default)]
struct Inputs(Vec<(PathBuf, Source)>);

impl Inputs {
    fn read(&mut self, file: &Path) -> Result<Source, Failure> {
        input::refuse_stdin_twice(self.0.iter().map(|(earlier, _)| earlier.as_path()).chain([file]))?;
        let source = Source::read(file)?;
        self.0.push((file.to_owned(), source.clone()));
        Ok(source)
    }
}
