use trimtab_format::{write_cluster_schema, write_plan_schema};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output;

/// Print the JSON Schema of a file, with which an editor completes and checks its keys
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The kind of file
    #[arg(value_enum, default_value_t)]
    kind: Kind,
}

const EXAMPLES: &str = "\
Examples:
  trimtab schema > trimtab.schema.json
  trimtab schema plan > plan.schema.json

The YAML language server uses it for a file whose first line is:
  # yaml-language-server: $schema=trimtab.schema.json";

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Kind {
    #[default]
    Cluster,
    Plan,
}

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        output::print_with(|out| match self.kind {
            Kind::Cluster => write_cluster_schema(out),
            Kind::Plan => write_plan_schema(out),
        })?;
        Ok(Answer::Yes)
    }
}
