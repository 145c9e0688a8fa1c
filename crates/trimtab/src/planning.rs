//! The flags that steer the search, for every command that makes a plan.

use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use trimtab_core::{Options, Plan, Planner};
use trimtab_format::{Source, foreign};

use crate::failure::Failure;
use crate::input::Input;
use crate::what_if::shell_words;
use crate::{progress, stop};

#[derive(clap::Args)]
pub struct Planning {
    /// How much work to spend on finding fewer moves
    #[arg(long, value_enum, default_value_t)]
    effort: Effort,
    /// Make no move for the goal or a soft rule
    #[arg(long)]
    repair_only: bool,
    /// Cap the moves made for the goal and soft rules; repairs are never capped
    #[arg(long, value_name = "N")]
    max_moves: Option<u64>,
    /// Stop searching this long after starting, as in 60s or 2m, and give the best safe plan so far.
    /// Under `goal: cost`, the search takes all of this time
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    time_limit: Option<Duration>,
    /// Use at most so many threads. The plan is the same for any number [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Only `plan` offers this.
    #[arg(skip)]
    pub end_state_only: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Effort {
    Quick,
    #[default]
    Normal,
    Thorough,
}

impl Planning {
    /// Builds the cluster and plans for it, showing progress. `start` is when the process began.
    pub fn plan(
        &self,
        input: &mut Input,
        sources: Vec<Source>,
        start: Instant,
    ) -> Result<(ManuallyDrop<Planner>, ManuallyDrop<Plan>), Failure> {
        input.what_if.0.extend(self.max_moves());
        let mut planner = input.build(&sources)?;
        drop(sources);

        let bar = progress::Bar::new(start);
        let mut plan = ManuallyDrop::new(planner.plan(&self.options(start).on_progress(bar.reporter()))?);
        plan.what_if.clone_from(&input.what_if.0);
        let objections = foreign::objections(planner.cluster(), &plan);
        plan.summary.unchecked.extend(objections);
        Ok((planner, plan))
    }

    /// The cap as a flag, which a plan records with its what-if flags.
    pub fn max_moves(&self) -> impl Iterator<Item = String> {
        self.max_moves.iter().flat_map(|cap| ["--max-moves".into(), cap.to_string()])
    }

    /// Another command, as a shell takes it, with the same files and every flag that shapes the plan.
    pub fn command(&self, name: &str, input: &Input) -> String {
        let mut words = vec!["trimtab".into(), name.into()];
        words.extend(input.arguments());
        words.extend(input.allow_delete.then(|| "--allow-delete".into()));
        words.extend(input.what_if.0.iter().cloned().chain(self.max_moves()));
        words.extend(self.repair_only.then(|| "--repair-only".into()));
        let effort =
            clap::ValueEnum::to_possible_value(&self.effort).filter(|_| !matches!(self.effort, Effort::Normal));
        words.extend(effort.iter().flat_map(|effort| ["--effort".into(), effort.get_name().into()]));
        shell_words(words)
    }

    pub fn options(&self, start: Instant) -> Options {
        let deadline = self.time_limit.and_then(|limit| start.checked_add(limit));
        let mut options = Options::default().stop_when(stop::watch(deadline));
        options.effort = match self.effort {
            Effort::Quick => trimtab_core::Effort::Quick,
            Effort::Normal => trimtab_core::Effort::Normal,
            Effort::Thorough => trimtab_core::Effort::Thorough,
        };
        options.repair_only = self.repair_only;
        options.end_state_only = self.end_state_only;
        if let Some(limit) = self.time_limit {
            options = options.pace_by(move || start.elapsed().div_duration_f64(limit));
        }
        options.threads = self.threads;
        options
    }
}
