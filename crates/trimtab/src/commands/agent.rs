use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use trimtab_client::{Agent, Config};
use trimtab_core::{Name, Quantity};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::hook::{Check, Hook, Program, Scratch};
use crate::logging;
use crate::server_flags::ServerFlags;

/// Register a host, and run its replicas through a hook
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The host's name
    #[arg(long, value_parser = word)]
    name: String,
    /// What the host has, as in cpu=8,memory=32Gi
    #[arg(long, value_name = "RESOURCE=AMOUNT", value_delimiter = ',', value_parser = amount)]
    capacity: Vec<(String, String)>,
    /// A label, as in zone=a; repeat it, or use commas
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair)]
    label: Vec<(String, String)>,
    /// Where clients and peers reach the host's service
    #[arg(long, value_name = "ADDR", value_parser = word)]
    endpoint: Option<String>,
    /// The directory in which the agent records its replicas
    #[arg(long, value_name = "DIR")]
    state: PathBuf,
    /// Run as `PROGRAM VERB`, to add, sync, lead, follow, peers, resize or drop a replica
    #[arg(long, value_name = "PROGRAM")]
    hook: PathBuf,
    /// Run from time to time, to print which replicas have failed or restarted, and what they use
    #[arg(long, value_name = "PROGRAM")]
    check: Option<PathBuf>,
    /// The pause between checks
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = time)]
    check_every: Duration,
    /// The time limit of a check
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = time)]
    check_limit: Duration,
    /// The time limit of `add` and `sync`
    #[arg(long, value_name = "TIME", default_value = "24h", value_parser = time)]
    copy_limit: Duration,
    /// The time limit of the other verbs
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = time)]
    verb_limit: Duration,
    /// Go on leading when no manager can be reached; only for services that fence by epoch
    #[arg(long)]
    keep_leading: bool,
    #[command(flatten)]
    server: ServerFlags,
}

const EXAMPLES: &str = "\
Examples:
  trimtab agent --name a1 --capacity cpu=8,memory=32Gi --label zone=a --state ./a1 --hook ./replica.sh

SIGTERM or Ctrl-C hands the host's leaderships over, and leaves its replicas as they are.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let (config, settings) = (self.config()?, self.server.settings()?);
        let find = |flag, path| Program::find(path, &self.name).map_err(|cause| usage(format!("{flag} {cause}")));
        let program = find("--hook", &self.hook)?;
        let check = self.check.as_ref().map(|path| find("--check", path)).transpose()?;
        let check = check.map(|program| Check { program, pause: self.check_every, limit: self.check_limit });
        logging::start()?;

        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().map_err(usage)?;
        let ending = runtime.block_on(async {
            let shutdown = signalled().map_err(usage)?;
            let agent = Agent::open(config, &settings, &self.state).map_err(usage)?;
            let directory = self.state.join("hooks");
            let scratch = Scratch::take_over(&directory).await;
            let scratch = scratch.map_err(|error| usage(format!("can't use {}: {error}", directory.display())))?;
            tracing::info!(host = self.name, "the agent has started");
            agent.run(Arc::new(Hook { program, check, scratch }), shutdown).await.map_err(usage)
        });
        // A disk that hangs must not keep the process alive.
        runtime.shutdown_timeout(Duration::from_secs(1));
        ending.map(|()| Answer::Yes)
    }

    fn config(&self) -> Result<Config, Failure> {
        let pairs = self.capacity.iter().chain(&self.label).flat_map(|(key, value)| [key, value]);
        if let Some(text) = pairs.chain([&self.name]).chain(&self.endpoint).find(|text| text.len() > Name::MAX_BYTES) {
            return Err(usage(format!("`{text:.40}…` is past the limit of {} bytes", Name::MAX_BYTES)));
        }
        let mut config = Config::new(&self.name);
        config.registration.capacity = distinct("--capacity", &self.capacity)?;
        config.registration.labels = distinct("--label", &self.label)?;
        config.registration.endpoint.clone_from(&self.endpoint);
        config.keep_leading = self.keep_leading;
        (config.copy_limit, config.verb_limit) = (self.copy_limit, self.verb_limit);
        Ok(config)
    }
}

fn usage(cause: impl ToString) -> Failure {
    Failure::Usage(cause.to_string())
}

fn signalled() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

fn distinct(flag: &str, pairs: &[(String, String)]) -> Result<BTreeMap<String, String>, Failure> {
    let mut map = BTreeMap::new();
    for (key, value) in pairs {
        if let Some(earlier) = map.insert(key.clone(), value.clone()).filter(|earlier| earlier != value) {
            return Err(usage(format!("{flag} gives `{key}` twice, as `{earlier}` and as `{value}`")));
        }
    }
    Ok(map)
}

/// Names and endpoints are passed on in lists with commas.
fn word(text: &str) -> Result<String, &'static str> {
    let is_word = !text.is_empty() && !text.contains(|letter: char| letter == ',' || letter.is_control());
    if is_word { Ok(text.into()) } else { Err("it can't be empty, or hold a comma or a control character") }
}

fn pair(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("it needs a name, `=` and a value")?;
    Ok((word(key.trim()).map_err(|cause| format!("its name is wrong: {cause}"))?, value.trim().into()))
}

fn amount(text: &str) -> Result<(String, String), String> {
    let (resource, amount) = pair(text)?;
    amount.parse::<Quantity>().map_err(|error| error.to_string())?;
    Ok((resource, amount))
}

fn time(text: &str) -> Result<Duration, String> {
    const YEAR: Duration = Duration::from_secs(366 * 24 * 60 * 60);
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if time.is_zero() || time > YEAR { Err("it must be above zero, and a year at most".into()) } else { Ok(time) }
}
