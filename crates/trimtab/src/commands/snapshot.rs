use std::path::{Path, PathBuf};

use trimtab_api::destination;
use trimtab_format::{STANDARD_STREAM, Syntax, read_cluster, write_cluster};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output;
use crate::remote::Remote;
use crate::server_flags::ServerFlags;

/// Write a manager's cluster as a cluster file, with today's assignment
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Write it here, whole or not at all
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    destination: Option<PathBuf>,
    /// [default: json if FILE ends in .json, and otherwise yaml]
    #[arg(long, value_enum)]
    format: Option<Format>,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    #[value(alias = "text")]
    Yaml,
    Json,
}

const EXAMPLES: &str = "\
Examples:
  trimtab snapshot -o backup.yaml         Keep it, for `restore` or any file command
  trimtab snapshot | trimtab usage -      The same as `trimtab usage --server ADDR`";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let destination = self.destination.filter(|path| path != Path::new(STANDARD_STREAM));
        let syntax = match self.format {
            Some(Format::Json) => Syntax::Json,
            None => destination.as_deref().map_or(Syntax::Yaml, Syntax::of_file),
            _ => Syntax::Yaml,
        };
        let cluster = read_cluster(&[Remote::new(&self.server)?.cluster_file(false)?])?;
        match destination {
            Some(path) => destination::write(&path, |file| write_cluster(&cluster, syntax, file))?,
            None => output::print_with(|out| write_cluster(&cluster, syntax, out))?,
        }
        Ok(Answer::Yes)
    }
}
