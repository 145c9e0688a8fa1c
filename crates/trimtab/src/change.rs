//! Sending a command to a manager, and waiting for the cluster to follow.

use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use trimtab_client::admin::{Call, Error, call};
use trimtab_status::{Outcome, Progress, Status};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output::{self, Format, Output};
use crate::remote::Remote;
use crate::render::{self, Page, Text};
use crate::server_flags::ServerFlags;

const POLL: Duration = Duration::from_millis(50);
/// A frozen manager must not keep the others from being asked.
const POLL_LIMIT: Duration = Duration::from_secs(3);
/// How often a wait looks for failing hooks. A status costs the manager far more than its progress does.
const STATUS_INTERVAL: Duration = Duration::from_secs(3);

// The flags of every command that changes the cluster.
#[derive(clap::Args)]
pub struct Change {
    /// Wait until the cluster has converged. The exit status is 1 if the plan is partial, or a partition is not served
    #[arg(long)]
    wait: bool,
    /// Stop waiting after so long, as in 90s or 10m, with exit status 1. The change stays
    #[arg(long, requires = "wait", value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub server: ServerFlags,
}

#[derive(Serialize)]
struct Awaited<'a> {
    #[serde(flatten)]
    outcome: &'a Outcome,
    /// The last that was heard.
    progress: Option<&'a Progress>,
}

impl Change {
    pub fn send(&self, call: &Call<Outcome>) -> Result<Answer, Failure> {
        self.send_and_show(call, render::outcome)
    }

    /// For a command whose changes have been shown already.
    pub fn send_shown(&self, call: &Call<Outcome>) -> Result<Answer, Failure> {
        self.send_and_show(call, render::headline)
    }

    fn send_and_show(&self, call: &Call<Outcome>, show: fn(&Outcome) -> Page) -> Result<Answer, Failure> {
        let mut remote = Remote::new(&self.server)?;
        let outcome = remote.send(call)?;
        if !self.wait {
            self.output.print(|| show(&outcome), || &outcome)?;
            return Ok(Answer::Yes);
        }
        if self.output.format == Format::Text {
            output::print_page(&show(&outcome))?;
        }
        let start = Instant::now();
        let progress = wait(&mut remote, || self.timeout.is_some_and(|timeout| start.elapsed() >= timeout))?;
        let is_well = progress
            .as_ref()
            .is_some_and(|progress| progress.converged && !progress.partial && progress.is_available());
        let page = || {
            let status = if is_well { None } else { status(&mut remote) };
            render::ending(progress.as_ref(), status.as_ref(), start.elapsed())
        };
        self.output.print(page, || Awaited { outcome: &outcome, progress: progress.as_ref() })?;
        Ok(is_well.into())
    }
}

pub fn send(server: &ServerFlags, output: &Output, call: &Call<Outcome>) -> Result<Answer, Failure> {
    let outcome = Remote::new(server)?.send(call)?;
    output.print(|| render::outcome(&outcome), || &outcome)?;
    Ok(Answer::Yes)
}

fn status(remote: &mut Remote) -> Option<Status> {
    remote.send_once(&call::status().within(POLL_LIMIT)).ok()
}

/// Outlasts a manager's restart. Gives the last progress that it heard of.
fn wait(remote: &mut Remote, is_late: impl Fn() -> bool) -> Result<Option<Progress>, Failure> {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3}  {wide_msg}").expect("the template is valid");
    let spinner = ProgressBar::new_spinner().with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
    let (call, mut last, mut notice) = (call::progress().within(POLL_LIMIT), None, Notice::default());
    let (mut asked, mut failure) = (Instant::now(), Notice::default());
    loop {
        if asked.elapsed() >= STATUS_INTERVAL {
            let first = status(remote).and_then(|status| status.troubles.into_iter().find(|it| it.kind == "failure"));
            spinner.suspend(|| failure.show(first.map(|it| format!("{}. `trimtab status` has more.", it.message))));
            asked = Instant::now();
        }
        match remote.send_once(&call) {
            Ok(progress) => {
                let progress: &Progress = last.insert(progress);
                if progress.converged || progress.outdated {
                    return Ok(last);
                }
                spinner.set_message(render::remaining(progress));
                let paused = progress.paused.then(|| "Moves are paused. Waiting for `trimtab resume`.".into());
                spinner.suspend(|| notice.show(paused));
            }
            Err(error) => spinner.suspend(|| notice.show_unreachable(error))?,
        }
        if is_late() {
            return Ok(last);
        }
        thread::sleep(POLL);
    }
}

/// What holds up a command that waits. Each is said once, on standard error.
#[derive(Default)]
pub struct Notice(Option<String>);

impl Notice {
    pub fn show(&mut self, now: Option<String>) {
        if let Some(new) = now.as_deref().filter(|_| now != self.0) {
            let _ = writeln!(anstream::stderr(), "{}", Text::plain(new));
        }
        self.0 = now;
    }

    /// Any other error ends the wait.
    pub fn show_unreachable(&mut self, error: Error) -> Result<(), Failure> {
        let Error::Unreachable { causes, .. } = error else { return Err(error.into()) };
        self.show(Some(format!("No manager serves at {causes}. Still trying.")));
        Ok(())
    }
}
