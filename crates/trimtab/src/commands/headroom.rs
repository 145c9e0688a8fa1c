use itertools::Itertools;
use trimtab_api::question::{Buy, Fit, Shrink, Survive};
use trimtab_core::{Name, Offer};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::input::InputFlags;
use crate::output::Output;
use crate::render;

/// Say how much room is left: to lose a host, to grow, or to give hosts up. Or say what to buy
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
    /// What is the cheapest purchase with which everything fits? Give it once for each kind of host, as
    /// like=HOST,price=N[,key=value...]. With --survive, so that the cluster survives too
    #[arg(long, value_name = "KIND", group = "question", conflicts_with_all = ["fit", "shrink"])]
    #[arg(value_parser = trimtab_format::what_if::offer)]
    buy: Vec<Offer>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: InputFlags,
}

const EXAMPLES: &str = "\
Examples:
  trimtab headroom cluster.yaml --survive host             Could any one host be lost?
  trimtab headroom cluster.yaml --survive zone             Or a whole zone?
  trimtab headroom cluster.yaml --fit orders               How many more partitions fit?
  trimtab headroom cluster.yaml --shrink --survive host    Which hosts could go, with one still to spare?
  trimtab headroom cluster.yaml --scale memory=1.5 --survive host \\
      --buy like=a1,price=9000 --buy like=a1,price=14000,memory=1Ti    What should be bought for that growth?

The exit status is 1 if a loss is not survived, no more fit, no host could go, or no purchase is enough.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        match (self.fit.as_deref(), self.survive.as_deref()) {
            (Some(workload), _) => {
                let response = self.input.ask(Fit { workload: workload.into() })?;
                let called = response.planner.cluster().workloads_called(workload);
                let title = called.first().map_or(workload.into(), |workload| workload.title());
                self.output.respond(&response, |fit| render::fit(fit, &title))
            }
            (None, survive) if !self.buy.is_empty() => {
                let response = self.input.ask(Buy { offers: self.buy.clone(), survive: survive.map(Name::from) })?;
                let in_policy = response.planner.cluster().policy.survive.iter().map(Name::as_str);
                let survive = survive.into_iter().chain(in_policy).unique().collect_vec();
                self.output.respond(&response, |buy| render::buy(buy, &self.buy, &survive, &response.what_if))
            }
            (None, Some(label)) if !self.shrink => {
                let response = self.input.ask(Survive { label: label.into() })?;
                self.output.respond(&response, |survival| render::survival(survival, label))
            }
            (None, survive) => {
                let response = self.input.ask(Shrink { survive: survive.map(Name::from) })?;
                let cluster = response.planner.cluster();
                let survive = survive.or(cluster.policy.survive.first().map(Name::as_str));
                self.output.respond(&response, |shrink| render::shrink(shrink, cluster.hosts.len(), survive))
            }
        }
    }
}
