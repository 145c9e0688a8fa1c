use itertools::Itertools;
use trimtab_core::{Name, Options, Titles};

use super::Answer;
use crate::failure::Failure;
use crate::input::Input;
use crate::output::Output;
use crate::{json_headroom as json, render};

/// Sort hosts into the fewest batches for a rolling restart
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Restart only these hosts: a name, or label=value. Repeatable [default: all]
    #[arg(long, value_name = "SELECTOR")]
    hosts: Vec<String>,
    /// First move off each batch the replicas that would block it, and give that plan
    #[arg(long)]
    evacuate: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

const EXAMPLES: &str = "\
Examples:
  trimtab maintenance cluster.yaml                  Every host
  trimtab maintenance cluster.yaml --hosts zone=a   The hosts of one zone
  trimtab maintenance cluster.yaml --evacuate       Move VMs and other lone replicas out of the way

Every partition keeps its workload's `min_active` live replicas: by default all but one, and at least one.
The exit status is 1 if a host is blocked.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let planner = self.input.load()?;
        let select = |selector: &String| planner.cluster().select(selector);
        let mut hosts: Vec<Name> = (self.hosts.iter().map(select).flatten_ok().try_collect())
            .map_err(|invalid| Failure::Usage(format!("--hosts {invalid}")))?;
        if self.hosts.is_empty() {
            hosts.extend(planner.cluster().hosts.iter().map(|host| host.name.clone()));
        }
        let mut answer = match self.evacuate {
            true => planner.maintenance_with_evacuation(&hosts, &Options::default())?,
            false => planner.maintenance(&hosts)?,
        };
        let plans = answer.batches.iter_mut().filter_map(|batch| batch.plan.as_mut());
        plans.for_each(|plan| plan.what_if.clone_from(&self.input.what_if.0));
        let page = || render::maintenance(&answer, self.evacuate, &Titles::of(planner.cluster()));
        self.output.print_about(&planner, page, || json::Maintenance::of(&answer))?;
        Ok(if answer.blocked.is_empty() { Answer::Yes } else { Answer::No })
    }
}
