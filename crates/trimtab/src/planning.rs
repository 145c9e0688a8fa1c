//! The flags that steer the search, for every command that makes a plan.

use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use trimtab_api::{Input, Options, Question, Request, WhatIf};
use trimtab_format::what_if::{flags, shell_words};

use crate::failure::Failure;
use crate::input::{Answered, InputFlags};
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
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Effort {
    Quick,
    #[default]
    Normal,
    Thorough,
}

impl Planning {
    /// Asks with these flags, and shows the search's progress. `start` is when the process began.
    pub fn ask<Q: Question>(
        &self,
        input: Input,
        mut request: Request<Q>,
        start: Instant,
    ) -> Result<Answered<Q>, Failure> {
        request.what_if.extend(self.max_moves.map(WhatIf::MaxMoves));
        let search = &mut request.search;
        search.effort = match self.effort {
            Effort::Quick => trimtab_api::Effort::Quick,
            Effort::Normal => trimtab_api::Effort::Normal,
            Effort::Thorough => trimtab_api::Effort::Thorough,
        };
        search.time_limit = self.time_limit.map(|limit| limit.saturating_sub(start.elapsed()).as_secs_f64());
        (search.repair_only, search.threads) = (self.repair_only, self.threads);
        let bar = progress::Bar::new(start, "Ctrl-C takes the best plan so far");
        let options = Options::default().stop_when(stop::watch()).on_progress(bar.reporter());
        Ok(ManuallyDrop::new(input.ask_with(&request, options)?))
    }

    /// Another command, as a shell takes it, with the same files and every flag that shapes the plan.
    pub fn command(&self, name: &str, input: &InputFlags) -> String {
        let mut words = vec!["trimtab".into(), name.into()];
        words.extend(input.arguments());
        words.extend(input.allow_delete.then(|| "--allow-delete".into()));
        words.extend(input.what_if.0.iter().cloned().chain(flags(&self.max_moves.map(WhatIf::MaxMoves))));
        words.extend(self.repair_only.then(|| "--repair-only".into()));
        let effort =
            clap::ValueEnum::to_possible_value(&self.effort).filter(|_| !matches!(self.effort, Effort::Normal));
        words.extend(effort.iter().flat_map(|effort| ["--effort".into(), effort.get_name().into()]));
        shell_words(words)
    }
}
