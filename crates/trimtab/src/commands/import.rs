use std::io::Write;
use std::path::{Path, PathBuf};

use trimtab_core::Planner;
use trimtab_format::{Error, STANDARD_STREAM, Syntax, write_cluster};
use trimtab_systems::{Imported, Inputs, SYSTEMS, System};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output::Format;
use crate::systems::{self, ChosenSystem};
use crate::{destination, output, render};

/// Turn another system's files, or the running system, into a cluster file
#[derive(clap::Args)]
#[command(subcommand_value_name = "SOURCE", subcommand_help_heading = "Sources")]
#[command(subcommands = SYSTEMS.iter().map(System::import_command), after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    source: ChosenSystem,
    /// Write the cluster file here: JSON if the name ends in .json, and otherwise YAML [default: standard output]
    #[arg(short = 'o', long = "output", value_name = "FILE", global = true)]
    destination: Option<PathBuf>,
    /// Tell what was assumed or left out for people, or for programs. JSON names every subject
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
}

const EXAMPLES: &str = "\
Examples:
  trimtab import kafka --bootstrap-server kafka-1:9092 -o cluster.yaml
  trimtab import table hosts.csv vms.csv -o cluster.yaml
  trimtab import kubernetes --help   Each source has flags and examples of its own";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let mut inputs = Inputs::default();
        let Imported { cluster, notes, .. } = self.source.system.import(&self.source.matches, &mut inputs)?;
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
        let summary = match self.format {
            Format::Text => render::imported(cluster, &notes, path.as_deref()).as_str().to_owned(),
            Format::Json => format!("{:#}\n", systems::json(path.as_slice(), &notes)),
        };
        match path {
            Some(path) => {
                destination::check_writable_beside(&path, inputs.paths())?;
                let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
                destination::write(&path, |file| write(if is_json { Syntax::Json } else { Syntax::Yaml }, file))?;
                output::forgive_closed_pipe(anstream::stdout().write_all(summary.as_bytes()))?;
            }
            None => {
                output::print_with(|out| write(Syntax::Yaml, out))?;
                let _ = anstream::stderr().write_all(summary.as_bytes());
            }
        }
        Ok(Answer::Yes)
    }
}
