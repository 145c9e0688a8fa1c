//! This system's part of the command line.

use std::num::NonZeroU64;
use std::path::PathBuf;

use trimtab_core::{CheckedPlan, Quantity};
use trimtab_format::Error;

use crate::common::{Exported, Exporter, HostFlags, Imported, Importer, Inputs};

const IMPORT_EXAMPLE: &str = "\
Example:
  kafka-topics.sh --bootstrap-server B --describe > topics.txt
  kafka-log-dirs.sh --bootstrap-server B --describe > log-dirs.txt
  kafka-broker-api-versions.sh --bootstrap-server B > brokers.txt
  trimtab import kafka topics.txt log-dirs.txt brokers.txt --capacity disk=2Ti -o cluster.yaml";

/// What Kafka's own tools print about topics, log dirs and brokers
#[derive(clap::Args)]
#[command(after_help = IMPORT_EXAMPLE)]
pub(super) struct Import {
    /// The output of kafka-topics.sh, kafka-log-dirs.sh, kafka-broker-api-versions.sh or `kcat -L`, or reassignment JSON
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    hosts: HostFlags,
    /// A broker's rack, where the files don't give it. Repeatable
    #[arg(long, value_name = "ID=RACK", value_parser = rack)]
    rack: Vec<(u32, String)>,
    /// The brokers have no racks. Only kafka-broker-api-versions.sh would show that
    #[arg(long, conflicts_with = "rack")]
    no_racks: bool,
    /// How much of each disk plans leave free [default: 15]
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..100))]
    headroom: Option<u8>,
}

impl Importer for Import {
    fn import(&self, inputs: &mut Inputs) -> Result<Imported, Error> {
        let options = super::ImportOptions {
            hosts: self.hosts.options(),
            racks: self.rack.iter().map(|(broker, rack)| (*broker, rack.as_str().into())).collect(),
            no_racks: self.no_racks,
            headroom: self.headroom.unwrap_or(super::ImportOptions::default().headroom),
        };
        super::import(&inputs.read_all(&self.files)?, &options)
    }
}

fn rack(text: &str) -> Result<(u32, String), String> {
    let (id, rack) = text.split_once('=').filter(|(_, rack)| !rack.is_empty()).ok_or("expected ID=RACK, as in 4=b")?;
    Ok((id.parse().map_err(|_| "a broker's id is a number")?, rack.into()))
}

const EXPORT_EXAMPLE: &str = "\
Example:
  trimtab export kafka cluster.yaml plan.json --throttle 100Mi -o moves
  moves/run.sh --bootstrap-server B

`run.sh --help` lists the script's own options.";

/// Reassignment, rollback and election files for each wave, and run.sh, which gives them to Kafka's own tools
#[derive(clap::Args)]
#[command(after_help = EXPORT_EXAMPLE)]
pub(super) struct Export {
    /// Bytes a second that each broker may copy, unless run.sh is told otherwise
    #[arg(long, value_name = "BYTES", default_value = "50Mi", value_parser = rate)]
    throttle: NonZeroU64,
}

impl Exporter for Export {
    const FILE_PREFIXES: &[&str] = &["wave-", "rollback-", "elect-", "throttle-", "run.sh"];

    fn export(&self, checked: &CheckedPlan) -> Result<Exported, Error> {
        super::export(checked, &super::ExportOptions { rate_limit: self.throttle })
    }
}

fn rate(text: &str) -> Result<NonZeroU64, String> {
    let bytes = text.parse::<Quantity>().map_err(|error| error.to_string())?.thousandths() / 1000;
    let bytes = u64::try_from(bytes).ok().filter(|&bytes| bytes <= 1 << 50).and_then(NonZeroU64::new);
    bytes.ok_or_else(|| "a throttle is from 1 to 1Pi, as in 50Mi".into())
}
