//! Each source is one file here, which gives a cluster and notes. What is common to all is done once.

mod helix;
mod hosts;
mod kafka;
mod kubernetes;
mod proxmox;
mod roadef;
mod table;

use std::io::Write;
use std::path::{Path, PathBuf};

use trimtab_core::Planner;
use trimtab_format::foreign::Imported;
use trimtab_format::{Error, Source, Syntax, write_cluster};

use super::Answer;
use crate::failure::Failure;
use crate::input::{self, STANDARD_STREAM};
use crate::output::Format;
use crate::{destination, json, output, render};

/// Turn another system's files into a cluster file
#[derive(clap::Args)]
#[command(subcommand_value_name = "SOURCE", subcommand_help_heading = "Sources", disable_help_subcommand = true)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    system: System,
    /// Write the cluster file here: JSON if the name ends in .json, and otherwise YAML [default: standard output]
    #[arg(short = 'o', long = "output", value_name = "FILE", global = true)]
    destination: Option<PathBuf>,
    /// Tell what was assumed or left out for people, or for programs. JSON names every subject
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum System {
    Table(table::Args),
    Proxmox(proxmox::Args),
    Helix(helix::Args),
    Kafka(kafka::Args),
    Kubernetes(kubernetes::Args),
    Roadef(roadef::Args),
}

const EXAMPLES: &str = "\
Examples:
  trimtab import kafka topics.txt log-dirs.txt brokers.txt --capacity disk=2Ti -o cluster.yaml
  trimtab import table hosts.csv vms.csv -o cluster.yaml
  trimtab import kubernetes --help   Each source has flags and examples of its own";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let mut inputs = Inputs::default();
        let Imported { cluster, notes, .. } = match &self.system {
            System::Table(args) => args.read(&mut inputs)?,
            System::Proxmox(args) => args.read(&mut inputs)?,
            System::Helix(args) => args.read(&mut inputs)?,
            System::Kafka(args) => args.read(&mut inputs)?,
            System::Kubernetes(args) => args.read(&mut inputs)?,
            System::Roadef(args) => args.read(&mut inputs)?,
        };
        let planner = cluster.check_lengths().and_then(|()| Planner::new(cluster));
        let planner = planner.map_err(|invalid| Error::locate(&invalid, &[]))?;
        let cluster = planner.cluster();
        let write = |syntax, out: &mut dyn Write| {
            if syntax == Syntax::Yaml {
                notes.write_comments(&mut *out)?;
            }
            write_cluster(cluster, syntax, out)
        };
        let path = self.destination.filter(|path| path != Path::new(STANDARD_STREAM));
        let account = match self.format {
            Format::Text => render::imported(cluster, &notes, path.as_deref()).as_str().to_owned(),
            Format::Json => format!("{:#}\n", json::foreign(path.as_slice(), &notes)),
        };
        match path {
            Some(path) => {
                destination::spare(&path, &inputs.0)?;
                let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
                destination::write(&path, |file| write(if is_json { Syntax::Json } else { Syntax::Yaml }, file))?;
                output::forgive_closed_pipe(anstream::stdout().write_all(account.as_bytes()))?;
            }
            None => {
                output::print_with(|out| write(Syntax::Yaml, out))?;
                let _ = anstream::stderr().write_all(account.as_bytes());
            }
        }
        Ok(Answer::Yes)
    }
}

/// The files that have been read, so that none is overwritten.
#[derive(Default)]
struct Inputs(Vec<PathBuf>);

impl Inputs {
    /// For a file that its importer opens by itself.
    fn claim(&mut self, file: &Path) -> Result<(), Failure> {
        self.0.push(file.to_owned());
        input::refuse_stdin_twice(&self.0)
    }

    fn read(&mut self, file: &Path) -> Result<Source, Failure> {
        self.claim(file)?;
        Ok(Source::read(file)?)
    }

    fn read_all(&mut self, files: &[PathBuf]) -> Result<Vec<Source>, Failure> {
        files.iter().map(|file| self.read(file)).collect()
    }
}
