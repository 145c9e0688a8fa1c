use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use tokio::runtime;
use trimtab_client::Settings as Client;
use trimtab_control::manager::Config;
use trimtab_server::{Error, Server, Settings};

use crate::access_flags::AccessFlags;
use crate::answer::Answer;
use crate::etcd_flags::EtcdFlags;
use crate::failure::Failure;
use crate::logging;
use crate::output::Format;

const SHORTEST_LEASE: Duration = Duration::from_millis(200);
const LONGEST_TIME: Duration = Duration::from_secs(3650 * 24 * 3600);

/// Run a manager, which keeps the replicas of a live service placed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to serve gRPC and HTTP. Port 0 takes any that is free, and the log names it
    #[arg(long, default_value = Client::DEFAULT_SERVER, value_name = "ADDR", value_parser = socket_address)]
    listen: SocketAddr,
    /// The directory of its store, which is made if need be
    #[arg(long, default_value = "trimtab-data", value_name = "DIR")]
    data: PathBuf,
    #[command(flatten)]
    etcd: EtcdFlags,
    /// The address that others reach it by [default: where it listens]
    #[arg(long, value_name = "ADDR", value_parser = advertised_address)]
    advertise: Option<String>,
    /// How long a host may be silent before its leaders move [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = lease)]
    lease: Option<Duration>,
    /// How long it may then be offline before its replicas are made anew elsewhere [default: 5m]
    #[arg(long, value_name = "TIME", value_parser = time)]
    down_after: Option<Duration>,
    /// How long a replica that has moved for balance stays put [default: three leases]
    #[arg(long, value_name = "TIME", value_parser = time)]
    rest: Option<Duration>,
    #[command(flatten)]
    access: AccessFlags,
    /// How to write the log, on standard error. TRIMTAB_LOG sets its level
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    log_format: Format,
}

const EXAMPLES: &str = "\
Examples:
  trimtab serve --data ./state                           One manager, at 127.0.0.1:7070
  trimtab serve --data ./state --lease 2s                Fail leaders over sooner
  trimtab serve --etcd http://127.0.0.1:2379             One of several; the others stand by
  trimtab serve --data ./state --listen 0.0.0.0:7070 --tokens tokens.yaml \\
    --tls-cert cert.pem --tls-key key.pem                Beyond loopback

SIGTERM or Ctrl-C stops it. Replicas keep running meanwhile, and so do leaders, for a lease.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        logging::start_as(self.log_format)?;
        allow_many_connections();
        let cannot_start = |error| Failure::Usage(format!("can't start: {error}"));
        let runtime = runtime::Builder::new_multi_thread().enable_all().build().map_err(cannot_start)?;
        let served = runtime.block_on(async {
            let stop = termination().map_err(cannot_start)?;
            let server = Server::start(self.settings()).await?;
            tracing::info!(address = %server.address(), "listening");
            server.run(stop).await?;
            tracing::info!("stopped");
            Ok(Answer::Yes)
        });
        // A dry run may still be planning, for nobody.
        runtime.shutdown_background();
        served
    }

    fn settings(self) -> Settings {
        let mut config = self.lease.map(Config::with_lease).unwrap_or_default();
        config.down_after = self.down_after.unwrap_or(config.down_after);
        config.rest = self.rest.unwrap_or(config.rest);
        let mut settings = Settings::new(self.listen, self.data);
        (settings.advertise, settings.config) = (self.advertise, config);
        self.access.apply_to(&mut settings);
        settings.etcd = self.etcd.settings();
        settings
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Exposed(_) => {
                Self::Usage(format!("{error}: add --tokens, --tls-cert and --tls-key, or else --insecure"))
            }
            Error::Tokens(message) => Self::Refused { message, is_bug: false },
            Error::Unadvertised(_) => Self::Usage(format!("{error}; add --advertise HOST:PORT")),
            Error::ShortLease => Self::Usage(format!("--lease: {error}")),
            Error::Bug => Self::Refused { message: error.to_string(), is_bug: true },
            _ => Self::Usage(error.to_string()),
        }
    }
}

#[cfg(unix)]
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

/// Each agent has a connection, and the usual soft limit is 1,024 open files.
fn allow_many_connections() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        // If it fails, the log will name any connection that is turned away.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }
}

fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let first = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    first.ok_or_else(|| format!("expected an address of this machine and a port, as in {}", Client::DEFAULT_SERVER))
}

fn advertised_address(text: &str) -> Result<String, trimtab_client::Error> {
    Ok(Client::new([text])?.servers().concat())
}

fn time(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text).map_err(|error| error.to_string())? {
        time if time > LONGEST_TIME => Err("the longest is ten years".into()),
        time => Ok(time),
    }
}

fn lease(text: &str) -> Result<Duration, String> {
    let too_short = || format!("the shortest lease is {}", humantime::format_duration(SHORTEST_LEASE));
    Some(time(text)?).filter(|&lease| lease >= SHORTEST_LEASE).ok_or_else(too_short)
}
