use std::path::PathBuf;

use trimtab_format::foreign::{Imported, kafka};

use super::{Inputs, hosts};
use crate::failure::Failure;

const EXAMPLE: &str = "\
Example:
  kafka-topics.sh --bootstrap-server B --describe > topics.txt
  kafka-log-dirs.sh --bootstrap-server B --describe > log-dirs.txt
  kafka-broker-api-versions.sh --bootstrap-server B > brokers.txt
  trimtab import kafka topics.txt log-dirs.txt brokers.txt --capacity disk=2Ti -o cluster.yaml";

/// What Kafka's own tools print about topics, log dirs and brokers
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    /// The output of kafka-topics.sh, kafka-log-dirs.sh, kafka-broker-api-versions.sh or `kcat -L`, or reassignment JSON
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    hosts: hosts::Flags,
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

impl Args {
    pub(super) fn read(&self, inputs: &mut Inputs) -> Result<Imported, Failure> {
        let mut options = kafka::ImportOptions::default();
        options.hosts = self.hosts.options();
        options.no_racks = self.no_racks;
        options.headroom = self.headroom.unwrap_or(options.headroom);
        options.racks.extend(self.rack.iter().map(|(broker, rack)| (*broker, rack.as_str().into())));
        Ok(kafka::import(&inputs.read_all(&self.files)?, &options)?)
    }
}

fn rack(text: &str) -> Result<(u32, String), String> {
    let (id, rack) = text.split_once('=').filter(|(_, rack)| !rack.is_empty()).ok_or("expected ID=RACK, as in 4=b")?;
    Ok((id.parse().map_err(|_| "a broker's id is a number")?, rack.into()))
}
