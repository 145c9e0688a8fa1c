//! This system's part of the command line.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use trimtab_core::CheckedPlan;
use trimtab_format::{Error, Source};
use trimtab_run::Driver;

use super::{ClientConfig, ImportOptions, KafkaDriver};
use crate::common::{Connector, Exported, Exporter, HostFlags, Imported, Importer, Inputs, Watched, parse_rate};
use crate::table::File;

const IMPORT_EXAMPLE: &str = "\
Examples:
  trimtab import kafka --bootstrap-server kafka-1:9092 -o cluster.yaml

  kafka-topics.sh --bootstrap-server B --describe > topics.txt
  kafka-log-dirs.sh --bootstrap-server B --describe > log-dirs.txt
  kafka-broker-api-versions.sh --bootstrap-server B > brokers.txt
  trimtab import kafka topics.txt log-dirs.txt brokers.txt --capacity disk=2Ti -o cluster.yaml";

/// A running cluster, or what Kafka's own tools print about topics, log dirs and brokers
#[derive(clap::Args)]
#[command(override_usage = "trimtab import kafka [OPTIONS] <--bootstrap-server <HOST:PORT,...>|FILE...>")]
#[command(after_help = IMPORT_EXAMPLE, mut_arg("bootstrap_server", |it| it.required(false)))]
pub(super) struct Import {
    /// The output of kafka-topics.sh, kafka-log-dirs.sh, kafka-broker-api-versions.sh or `kcat -L`, or reassignment JSON
    #[arg(value_name = "FILE", required_unless_present = "bootstrap_server")]
    #[arg(conflicts_with_all = ["bootstrap_server", "command_config", "sample"])]
    files: Vec<PathBuf>,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Importer for Import {
    fn import(&self, inputs: &mut Inputs) -> Result<Imported, Error> {
        if self.files.is_empty() {
            return self.reading.import_live(&self.connection, inputs);
        }
        super::import(&inputs.read_all(&self.files)?, &self.reading.options(inputs)?)
    }
}

// A doc comment on one of these groups would replace that of the command.
#[derive(clap::Args)]
struct ConnectionFlags {
    /// One or more of the cluster's brokers
    #[arg(long, required = true, value_name = "HOST:PORT,...", value_delimiter = ',', value_parser = address)]
    bootstrap_server: Vec<String>,
    /// The properties file that Kafka's tools take, with the settings of TLS and SASL
    #[arg(long, value_name = "FILE")]
    command_config: Option<PathBuf>,
}

impl ConnectionFlags {
    fn config(&self) -> Result<ClientConfig, Error> {
        self.command_config
            .as_ref()
            .map_or_else(|| Ok(ClientConfig::default()), |path| ClientConfig::read(&Source::read(path)?))
    }
}

fn address(text: &str) -> Result<String, String> {
    // Kafka's own settings put a listener's name first.
    let address = text.rsplit("://").next().unwrap_or(text).trim();
    let is_valid = address.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok());
    if is_valid { Ok(address.into()) } else { Err("expected HOST:PORT, as in kafka-1:9092".into()) }
}

#[derive(clap::Args)]
struct ReadingFlags {
    /// A table with the columns topic, partition, bytes_in and bytes_out, in bytes a second
    #[arg(long, value_name = "FILE")]
    traffic: Option<PathBuf>,
    /// For how long to sample the traffic of a running cluster; 0s for not at all
    #[arg(long, value_name = "TIME", default_value = "10s", conflicts_with = "traffic", value_parser = humantime::parse_duration)]
    sample: Duration,
    #[command(flatten)]
    hosts: HostFlags,
    /// A broker's rack, where Kafka doesn't give it. Repeatable
    #[arg(long, value_name = "ID=RACK", value_parser = rack)]
    rack: Vec<(u32, String)>,
    /// The brokers have no racks. Of the files, only that of kafka-broker-api-versions.sh would show that
    #[arg(long, conflicts_with = "rack")]
    no_racks: bool,
    /// How much of each disk plans leave free [default: 15]
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..100))]
    headroom: Option<u8>,
}

impl ReadingFlags {
    fn options(&self, inputs: &mut Inputs) -> Result<ImportOptions, Error> {
        Ok(ImportOptions {
            hosts: self.hosts.options(),
            racks: self.rack.iter().map(|(broker, rack)| (*broker, rack.as_str().into())).collect(),
            no_racks: self.no_racks,
            headroom: self.headroom.unwrap_or(ImportOptions::default().headroom),
            traffic: self.traffic.as_ref().map(|path| inputs.add(path).and_then(|()| File::read(path))).transpose()?,
        })
    }

    fn import_live(&self, connection: &ConnectionFlags, inputs: &mut Inputs) -> Result<Imported, Error> {
        connection.command_config.iter().try_for_each(|path| inputs.add(path))?;
        let options = self.options(inputs)?;
        super::import_live(connection.bootstrap_server.clone(), connection.config()?, self.sample, &options)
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
    #[arg(long, value_name = "BYTES", default_value = "50Mi", value_parser = parse_rate)]
    throttle: NonZeroU64,
}

impl Exporter for Export {
    const FILE_PREFIXES: &[&str] = &["wave-", "rollback-", "elect-", "throttle-", "run.sh"];

    fn export(&self, checked: &CheckedPlan) -> Result<Exported, Error> {
        super::export(checked, &super::ExportOptions { rate_limit: self.throttle })
    }
}

const RUN_EXAMPLE: &str = "\
Examples:
  trimtab run kafka cluster.yaml plan.json --bootstrap-server kafka-1:9092
  trimtab run kafka cluster.yaml plan.json --bootstrap-server kafka-1:9092 --throttle 200Mi --yes
  trimtab run kafka cluster.yaml plan.json --bootstrap-server kafka-1:9092 --rollback";

/// Reassign partitions and elect leaders on a running Kafka cluster, under a rate limit
#[derive(clap::Args)]
#[command(after_help = RUN_EXAMPLE)]
pub(super) struct Run {
    #[command(flatten)]
    connection: ConnectionFlags,
    /// Bytes a second that each broker may copy, or `none`
    #[arg(long, value_name = "BYTES", default_value = "50Mi", value_parser = rate_or_none)]
    throttle: std::option::Option<NonZeroU64>,
}

fn rate_or_none(text: &str) -> Result<Option<NonZeroU64>, String> {
    if text == "none" { Ok(None) } else { parse_rate(text).map(Some) }
}

impl Connector for Run {
    fn driver(&self) -> Result<Box<dyn Driver>, Error> {
        Ok(Box::new(KafkaDriver::new(
            self.connection.bootstrap_server.clone(),
            self.connection.config()?,
            self.throttle,
        )))
    }
}

const WATCH_EXAMPLE: &str = "\
Examples:
  trimtab watch kafka --bootstrap-server kafka-1:9092 --metrics 127.0.0.1:9410
  trimtab watch kafka rules.yaml --bootstrap-server kafka-1:9092 --run --budget 500Gi --window 22:00-06:00";

#[derive(clap::Args)]
#[command(about = "Keep a Kafka cluster even in disk, traffic, replicas and leaders", after_help = WATCH_EXAMPLE)]
pub(super) struct Watch {
    #[command(flatten)]
    run: Run,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Connector for Watch {
    fn driver(&self) -> Result<Box<dyn Driver>, Error> {
        self.run.driver()
    }
}

impl Importer for Watch {
    fn import(&self, inputs: &mut Inputs) -> Result<Imported, Error> {
        self.reading.import_live(&self.run.connection, inputs)
    }
}

impl Watched for Watch {
    const LOAD: &[&str] = &super::TRAFFIC;
}
