use std::num::NonZeroU64;

use trimtab_core::Quantity;
use trimtab_format::foreign::kafka;

use super::{Answer, Paths};
use crate::failure::Failure;

const EXAMPLE: &str = "\
Example:
  trimtab export kafka cluster.yaml plan.json --throttle 100Mi -o moves
  moves/run.sh --bootstrap-server B

`run.sh --help` lists the script's own options.";

/// Reassignment, rollback and election files for each wave, and run.sh, which gives them to Kafka's own tools
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    /// Bytes a second that each broker may copy, unless run.sh is told otherwise
    #[arg(long, value_name = "BYTES", default_value = "50Mi", value_parser = rate)]
    throttle: NonZeroU64,
}

impl Args {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let mut options = kafka::ExportOptions::default();
        options.throttle = self.throttle;
        self.paths.export(|cluster, plan| kafka::export(cluster, plan, &options))
    }
}

fn rate(text: &str) -> Result<NonZeroU64, String> {
    let bytes = text.parse::<Quantity>().map_err(|error| error.to_string())?.thousandths() / 1000;
    let bytes = u64::try_from(bytes).ok().filter(|&bytes| bytes <= 1 << 50).and_then(NonZeroU64::new);
    bytes.ok_or_else(|| "a throttle is from 1 to 1Pi, as in 50Mi".into())
}
