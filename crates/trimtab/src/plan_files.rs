//! A plan with the files that it was made from, for the commands that carry one out.

use std::path::PathBuf;

use itertools::Itertools;
use trimtab_api::Input;
use trimtab_core::CheckedPlan;
use trimtab_format::{Source, read_plan, refuse_stdin_twice};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::{output, render};

#[derive(clap::Args)]
pub struct PlanFiles {
    /// The cluster files that the plan was made from
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The plan file
    plan: PathBuf,
    /// Accept partitions that their workload no longer has, as the plan did
    #[arg(long)]
    allow_delete: bool,
    /// Take the risk of what the import could not check, such as racks or disk
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',')]
    accept_unchecked: Vec<String>,
}

impl PlanFiles {
    pub fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().chain([&self.plan]).cloned().collect()
    }

    /// Gives `act` the checked plan, and the unchecked facts that were accepted. If it isn't safe, that is the answer.
    pub fn with_checked(
        &self,
        act: impl FnOnce(&CheckedPlan, &[&String]) -> Result<Answer, Failure>,
    ) -> Result<Answer, Failure> {
        refuse_stdin_twice(self.paths())?;
        let (input, plan) = (Input::read(&self.files)?, read_plan(&Source::read(&self.plan)?)?);
        let planner = input.planner(&plan.what_if, self.allow_delete)?;
        let mut checked = match planner.check_plan(&plan) {
            Ok(checked) => checked,
            Err(fault) => {
                let mut page = render::safety(&plan, Some(&fault), false);
                page.line(render::Text::plain(
                    "Give every file that the plan was made from, in the same order, or plan again.",
                ));
                return output::print_page(&page).map(|()| Answer::No);
            }
        };
        let accepted = self.accept_unchecked.iter().filter(|fact| checked.accept_unchecked(fact)).collect_vec();
        act(&checked, &accepted)
    }
}
