use std::net::SocketAddr;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use humantime::parse_duration;
use jiff::civil::Time;
use tracing::{info, warn};
use trimtab_api::{Input, destination};
use trimtab_core::Cluster;
use trimtab_format::what_if::from_flags;
use trimtab_format::{Diagnostic, Error, Source, Syntax, write_cluster, write_plan};
use trimtab_run::{Operator, Progress, Round, RunOptions, Verdict, WatchOptions, Watcher, Window};
use trimtab_systems::{Imported, Inputs, NoteKind};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::operator::{Process, line_timer};
use crate::output::Format;
use crate::systems::{ChosenSystem, live_commands};
use crate::watch_metrics::Metrics;
use crate::{logging, render, what_if};

/// Read a running system again and again, and say or do what keeps it even
#[derive(clap::Args)]
#[command(subcommand_value_name = "SYSTEM", subcommand_help_heading = "Systems")]
#[command(subcommands = live_commands::<Shared>(|live| live.watch), after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    system: ChosenSystem,
}

// The arguments that every system takes.
#[derive(clap::Args)]
struct Shared {
    /// Cluster files with your own rules and policy, which amend each reading
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also run the plans. Without this, nothing is changed
    #[arg(long)]
    run: bool,
    /// The pause between rounds
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    interval: Duration,
    /// Stop after so many rounds
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroU64>,
    #[command(flatten)]
    limits: Limits,
    /// Serve Prometheus metrics at http://ADDR/metrics, as in 127.0.0.1:9410
    #[arg(long, value_name = "ADDR")]
    metrics: Option<SocketAddr>,
    /// Keep the latest round's cluster.json and plan.json in this folder, for `trimtab run` or `trimtab report`
    #[arg(short = 'o', long = "output", value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Take the risk of what a reading could not check, such as disk
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',')]
    accept_unchecked: Vec<String>,
    /// Log for people, or one JSON object a line
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    log_format: Format,
    #[command(flatten)]
    what_if: what_if::Flags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "When to move")]
struct Limits {
    /// Average the load over so long [default: 24h]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    smoothing: Option<Duration>,
    /// Move only for a plan that lowers an imbalance by so many percentage points [default: 5]
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..=100))]
    min_gain: Option<u8>,
    /// Move only once every round has found such a plan for so long [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    lasting: Option<Duration>,
    /// Stay still for so long after any restart, failover or move [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    settle: Option<Duration>,
    /// Leave a partition that has moved alone for so long, but for repairs [default: 7d]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    cooldown: Option<Duration>,
    /// Copy at most so many bytes in any 24 hours, as in 500Gi
    #[arg(long, value_name = "BYTES", value_parser = trimtab_api::parse_bytes)]
    budget: Option<u64>,
    /// Start moves only in these hours of local time, as in 22:00-06:00
    #[arg(long, value_name = "FROM-TO", value_parser = window)]
    window: Option<Window>,
}

const EXAMPLES: &str = "\
Examples:
  trimtab watch kafka --bootstrap-server kafka-1:9092         Only say what would help
  trimtab watch kafka --bootstrap-server kafka-1:9092 --run   Do it too
  trimtab watch kafka --help                                  Each system has flags and examples of its own";

fn window(text: &str) -> Result<Window, String> {
    let time = |text: &str| Time::strptime("%H:%M", text.trim().replace("24:00", "0:00")).ok().map(since_midnight);
    let window = text.split_once('-').and_then(|(from, to)| Some(Window { from: time(from)?, to: time(to)? }));
    window
        .filter(|window| window.from != window.to)
        .ok_or_else(|| "expected two different times, as in 22:00-06:00".into())
}

fn since_midnight(time: Time) -> Duration {
    time.duration_since(Time::midnight()).unsigned_abs()
}

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let shared: Shared = self.system.shared()?;
        logging::start_as(shared.log_format)?;
        shared.watch(&self.system)
    }
}

impl Shared {
    /// Only a failure of the first round ends the watch, since that is most likely a mistake in its flags.
    fn watch(&self, system: &ChosenSystem) -> Result<Answer, Failure> {
        let metrics = Metrics::new();
        self.metrics.iter().try_for_each(|&address| metrics.serve(address))?;
        let (mut watcher, mut is_line_due) = (Watcher::new(self.options(), system.live().load), line_timer());
        let mut operator = Process::new(|progress: &Progress| {
            metrics.show(progress);
            progress.news.iter().for_each(|sentence| info!("{sentence}"));
            if is_line_due() {
                info!(
                    obstacle = progress.obstacle.as_ref().map(tracing::field::display),
                    "{}",
                    render::run_progress(progress)
                );
            }
        })?;
        let mut told = Vec::new();
        for number in 1.. {
            match self.round(system, &mut watcher, &mut operator, &mut told) {
                Ok(round) => metrics.count(&round),
                Err(error) if number == 1 => return Err(error),
                Err(error) => {
                    warn!("this round has failed: {}", error.message());
                    watcher.miss_round(operator.now());
                    metrics.count_failure();
                }
            }
            if self.rounds.is_some_and(|rounds| number >= rounds.get()) || operator.is_interrupted() {
                break;
            }
            operator.wait(self.interval);
            if operator.is_interrupted() {
                break;
            }
        }
        Ok(Answer::Yes)
    }

    /// The files and the credentials are read anew each time, so that they can change without a restart.
    fn round(
        &self,
        system: &ChosenSystem,
        watcher: &mut Watcher,
        operator: &mut dyn Operator,
        told: &mut Vec<String>,
    ) -> Result<Round, Failure> {
        let Imported { cluster, notes, .. } = (system.live().read)(&system.matches, &mut Inputs::default())?;
        let notes = Vec::from_iter(
            notes.iter().filter(|note| note.kind != NoteKind::Info).map(|it| format!("{}: {it}", it.kind)),
        );
        notes.iter().filter(|note| !told.contains(note)).for_each(|note| warn!("{note}"));
        *told = notes;

        let (cluster, mut driver) = (self.amended(cluster)?, (system.live().watch.driver)(&system.matches)?);
        let round = watcher.round(cluster, since_midnight(jiff::Zoned::now().time()), &mut *driver, operator)?;
        let (verdict, moves, leads) = (round.verdict.code(), round.plan.summary.moves, round.plan.summary.leads);
        match &round.verdict {
            Verdict::Ran(report) if !report.is_success() => warn!(verdict, moves, leads, "{}", render::round(&round)),
            _ => info!(verdict, moves, leads, "{}", render::round(&round)),
        }
        self.keep(&round).map(|()| round)
    }

    fn amended(&self, cluster: Cluster) -> Result<Cluster, Error> {
        let input = match &self.files[..] {
            [] => Input::from(cluster),
            files => {
                let mut json = Vec::new();
                write_cluster(&cluster, Syntax::Json, &mut json).map_err(|error| Diagnostic::new(error.to_string()))?;
                Input::Files([vec![Source::new("the running system", json)?], Source::read_all(files)?].concat())
            }
        };
        Ok(input.planner(&from_flags(&self.what_if.0)?, false)?.cluster().clone())
    }

    fn keep(&self, round: &Round) -> Result<(), Failure> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let (cluster, plan) = (folder.join("cluster.json"), folder.join("plan.json"));
        std::fs::create_dir_all(folder).map_err(|error| destination::cannot_write(folder, &error))?;
        [&cluster, &plan].into_iter().try_for_each(|path| destination::check_writable_beside(path, &self.files))?;
        destination::write(&cluster, |file| write_cluster(round.planner.cluster(), Syntax::Json, file))?;
        Ok(destination::write(&plan, |file| write_plan(&round.plan, file))?)
    }

    fn options(&self) -> WatchOptions {
        let (mut options, limits) = (WatchOptions::default(), &self.limits);
        options.run = self.run.then(RunOptions::default);
        options.smoothing = limits.smoothing.unwrap_or(options.smoothing);
        options.min_gain = limits.min_gain.map_or(options.min_gain, |percent| f64::from(percent) / 100.0);
        options.lasting = limits.lasting.unwrap_or(options.lasting);
        options.settle = limits.settle.unwrap_or(options.settle);
        options.cooldown = limits.cooldown.unwrap_or(options.cooldown);
        (options.budget, options.window) = (limits.budget, limits.window);
        options.accept_unchecked.clone_from(&self.accept_unchecked);
        options
    }
}
