use std::io::Write;
use std::path::{Path, PathBuf};

use trimtab_api::{Import, destination, files_and_notes, write_with_notes};
use trimtab_format::{STANDARD_STREAM, Syntax};
use trimtab_systems::{SYSTEMS, System};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output::Format;
use crate::systems::ChosenSystem;
use crate::{output, render};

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
        let Import { planner, notes, inputs, .. } = Import::of(self.source.system, &self.source.matches)?;
        let cluster = planner.cluster();
        let write = |syntax, out: &mut dyn Write| write_with_notes(cluster, &notes, syntax, out);
        let path = self.destination.filter(|path| path != Path::new(STANDARD_STREAM));
        let summary = match self.format {
            Format::Text => render::imported(cluster, &notes, path.as_deref()).as_str().to_owned(),
            Format::Json => format!("{:#}\n", files_and_notes(path.as_slice(), &notes)),
        };
        match path {
            Some(path) => {
                destination::check_writable_beside(&path, &inputs)?;
                destination::write(&path, |file| write(Syntax::of_file(&path), file))?;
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
