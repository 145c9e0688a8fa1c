//! The store's command line.

mod demo;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};
use tokio::net::TcpListener;
use trimtab_client::{Agent, Config, Router, Settings};
use trimtab_kv::{Client, Node, WORKLOAD, api};

/// A replicated key-value store: an example of a service on trimtab.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Start a manager and a few nodes, until Ctrl-C.
    Demo(demo::Demo),
    /// Run one node.
    Node(NodeOptions),
    /// Store a value.
    Put {
        key: String,
        value: String,
        #[command(flatten)]
        managers: Managers,
    },
    /// Print a value.
    Get {
        key: String,
        #[command(flatten)]
        managers: Managers,
    },
}

#[derive(Args)]
struct NodeOptions {
    /// The name of its host.
    #[arg(long)]
    name: String,
    /// Where it listens, and where clients and peers reach it. Whoever does may read and write everything.
    #[arg(long, value_name = "ADDR")]
    listen: SocketAddr,
    /// Where it keeps its logs, and its agent's state.
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// How much its logs may take.
    #[arg(long, default_value = "1Gi", value_name = "SIZE")]
    disk: String,
    #[command(flatten)]
    managers: Managers,
}

#[derive(Args)]
struct Managers {
    /// The managers' addresses.
    #[arg(long, env = "TRIMTAB_SERVER", default_value = Settings::DEFAULT_SERVER)]
    #[arg(value_delimiter = ',', value_name = "ADDR")]
    server: Vec<String>,
    /// A file that holds the token to send to them.
    #[arg(long, env = "TRIMTAB_TOKEN_FILE", hide_env_values = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Reach them with TLS, and trust the certificates in this file, not the system's.
    #[arg(long, env = "TRIMTAB_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

impl Managers {
    fn settings(&self) -> Result<Settings> {
        let settings = self.token_file.iter().try_fold(Settings::new(&self.server)?, Settings::with_token_file)?;
        Ok(self.ca_file.iter().try_fold(settings, Settings::with_ca_file)?)
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = run(Command::parse()).await else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

async fn run(command: Command) -> Result<()> {
    match command {
        Command::Demo(demo) => demo.run().await,
        Command::Node(options) => run_node(options).await,
        Command::Put { key, value, managers } => Client::new(&managers.settings()?).put(&key, &value).await,
        Command::Get { key, managers } => {
            let value = Client::new(&managers.settings()?).get(&key).await?;
            Ok(writeln!(io::stdout(), "{}", value.with_context(|| format!("there is no key {key:?}"))?)?)
        }
    }
}

async fn run_node(NodeOptions { name, listen, data, disk, managers }: NodeOptions) -> Result<()> {
    tracing_subscriber::fmt().with_writer(io::stderr).init();
    ensure!(!listen.ip().is_unspecified(), "--listen must be an address at which others can reach this node");
    let listener = TcpListener::bind(listen).await.with_context(|| format!("can't listen on {listen}"))?;
    let (settings, mut config) = (managers.settings()?, Config::new(&name));
    config.registration.endpoint = Some(listener.local_addr()?.to_string());
    config.registration.capacity.insert("disk".into(), disk);

    // The agent comes first, since its lock keeps a second node away from the logs too.
    let agent = Agent::open(config, &settings, data.join("agent"))?;
    let node = Arc::new(Node::open(data.join("logs")).await?);
    let api = api(node.clone(), Router::new(&settings, &[WORKLOAD]), name);
    tokio::select! {
        served = axum::serve(listener, api) => Ok(served?),
        ran = agent.run(node, stop_signal()?) => Ok(ran?),
    }
}

/// Starts to catch Ctrl-C and `SIGTERM`. The future returns at the first.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
