use std::io;
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use same_file::Handle;
use trimtab_core::Options;
use trimtab_format::{Source, is_plan, write_atomically, write_plan};

use super::Answer;
use crate::failure::Failure;
use crate::input::{Input, STANDARD_STREAM};
use crate::output::{self, Format, Output};
use crate::{progress, render, stop};

/// Find the fewest safe moves that repair and balance a cluster
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Write the plan file here, whole or not at all
    #[arg(short = 'o', long = "output", value_name = "PLAN")]
    destination: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// How much work to spend on finding fewer moves
    #[arg(long, value_enum, default_value_t)]
    effort: Effort,
    /// Make no move for the goal or a soft rule
    #[arg(long)]
    repair_only: bool,
    /// Cap the moves made for the goal and soft rules; repairs are never capped
    #[arg(long, value_name = "N")]
    max_moves: Option<u64>,
    /// Stop searching this long after starting, as in 60s or 2m, and give the best safe plan so far
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    time_limit: Option<Duration>,
    /// Use at most so many threads. The plan is the same for any number [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

const EXAMPLES: &str = "\
Examples:
  trimtab plan cluster.yaml                          See what would move, and why
  trimtab plan cluster.yaml -o plan.json             Keep the plan
  trimtab plan imported.json policy.yaml             Amend one file with another
  trimtab plan cluster.yaml plan.json -o plan.json   Carry on from the last plan
  trimtab plan cluster.yaml --format json            Print the plan file, not the summary

The exit status is 1 if a replica stays unplaced or a hard rule stays broken.";

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Effort {
    Quick,
    #[default]
    Normal,
    Thorough,
}

impl Args {
    pub fn run(mut self, start: Instant) -> Result<Answer, Failure> {
        if self.destination.take_if(|path| path == Path::new(STANDARD_STREAM)).is_some() {
            self.output.format = Format::Json;
        }
        let sources = self.input.read()?;
        if let Some(path) = &self.destination {
            refuse_to_overwrite_input(path, &self.input.files, &sources)?;
            try_writing(path).map_err(|error| cannot_write(path, &error))?;
        }
        self.input.what_if.0.extend(self.max_moves.iter().flat_map(|cap| ["--max-moves".into(), cap.to_string()]));
        let mut planner = self.input.build(&sources)?;
        drop(sources);

        let bar = progress::Bar::new(start);
        let mut plan = ManuallyDrop::new(planner.plan(&self.options(start).on_progress(bar.reporter()))?);
        drop(bar);
        plan.what_if.clone_from(&self.input.what_if.0);

        if let Some(path) = &self.destination {
            write_atomically(path, |file| write_plan(&plan, file)).map_err(|error| cannot_write(path, &error))?;
        }
        match self.output.format {
            Format::Json => output::print_with(|out| write_plan(&plan, out))?,
            Format::Text => {
                output::print_page(&render::plan(&planner, &plan, stop::cause(), self.destination.as_deref()))?
            }
        }
        Ok(plan.status.into())
    }

    fn options(&self, start: Instant) -> Options {
        let deadline = self.time_limit.and_then(|limit| start.checked_add(limit));
        let mut options = Options::default().stop_when(stop::watch(deadline));
        options.effort = match self.effort {
            Effort::Quick => trimtab_core::Effort::Quick,
            Effort::Normal => trimtab_core::Effort::Normal,
            Effort::Thorough => trimtab_core::Effort::Thorough,
        };
        options.repair_only = self.repair_only;
        options.threads = self.threads;
        options
    }
}

/// Only a plan file may be replaced by the plan that carries on from it.
fn refuse_to_overwrite_input(destination: &Path, files: &[PathBuf], sources: &[Source]) -> Result<(), Failure> {
    // Opening a pipe to learn what it is could wait for ever.
    let identify = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let Some(target) = identify(destination) else { return Ok(()) };
    for (file, source) in files.iter().zip(sources) {
        let input = if file == Path::new(STANDARD_STREAM) { Handle::stdin().ok() } else { identify(file) };
        if input.as_ref() == Some(&target) && !is_plan(source) {
            let path = destination.display();
            return Err(Failure::Usage(format!("-o would overwrite the cluster file {path}; name another file")));
        }
    }
    Ok(())
}

/// Finds out now, and not after a long search, whether the plan can be written.
fn try_writing(destination: &Path) -> io::Result<()> {
    match destination.metadata() {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => Ok(()),
        _ => {
            let folder = destination.parent().filter(|folder| !folder.as_os_str().is_empty());
            // The error's own text would name the scratch file.
            tempfile::tempfile_in(folder.unwrap_or(Path::new("."))).map(drop).map_err(|error| error.kind().into())
        }
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::Usage(format!("can't write {}: {error}", path.display()))
}
