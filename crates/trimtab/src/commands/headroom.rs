use std::mem::ManuallyDrop;

use trimtab_core::Options;

use super::Answer;
use crate::failure::Failure;
use crate::input::Input;
use crate::output::Output;
use crate::{json_headroom as json, render};

/// Say how much room is left: to lose a host, to grow, or to give hosts up
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("question").required(true).multiple(true))]
pub struct Args {
    /// If any one `host`, or one value of a label such as `zone`, is lost: is everything served and rebuilt?
    #[arg(long, value_name = "host|LABEL", group = "question")]
    survive: Option<String>,
    /// How many more partitions of this workload fit, with nothing else moving?
    #[arg(long, value_name = "WORKLOAD", group = "question", conflicts_with_all = ["survive", "shrink"])]
    fit: Option<String>,
    /// Which hosts could go? With --survive, while still surviving
    #[arg(long, group = "question")]
    shrink: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

const EXAMPLES: &str = "\
Examples:
  trimtab headroom cluster.yaml --survive host             Could any one host be lost?
  trimtab headroom cluster.yaml --survive zone             Or a whole zone?
  trimtab headroom cluster.yaml --fit orders               How many more partitions fit?
  trimtab headroom cluster.yaml --shrink --survive host    Which hosts could go, with one still to spare?

The exit status is 1 if a loss is not survived, no more fit, or no host could go.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let (planner, options) = (self.input.load()?, Options::default());
        let is_yes = match (self.fit.as_deref(), self.survive.as_deref()) {
            (Some(workload), _) => {
                let fit = ManuallyDrop::new(planner.fit(workload, &options)?);
                let title =
                    planner.cluster().workloads_called(workload).first().map_or(workload.into(), |it| it.title());
                self.output.print_about(&planner, || render::fit(&fit, &title), || json::Fit::of(&fit))?;
                fit.more != Some(0)
            }
            (None, Some(label)) if !self.shrink => {
                let survival = planner.survival(label, &options)?;
                self.output.print_with_doubts(
                    &planner,
                    &survival.unchecked,
                    || render::survival(&survival, label),
                    || json::Survival::of(&survival),
                )?;
                survival.survives()
            }
            (None, survive) => {
                let (shrink, hosts) = (planner.shrink(survive, &options)?, planner.cluster().hosts.len());
                let survive = survive.or(planner.cluster().policy.survive.first().map(|label| label.as_str()));
                self.output.print_about(
                    &planner,
                    || render::shrink(&shrink, hosts, survive),
                    || json::Shrink::of(&shrink),
                )?;
                !shrink.removable.is_empty()
            }
        };
        Ok(if is_yes { Answer::Yes } else { Answer::No })
    }
}
