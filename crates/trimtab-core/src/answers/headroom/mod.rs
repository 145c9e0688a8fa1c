//! How much room is left: to lose a host, to add partitions, to give hosts up. And what to buy for more.

mod buy;
mod buy_bound;
mod fit;
mod fit_bound;
mod shrink;
mod summed_room;
mod survive;
mod survive_fixes;
mod trial;

use std::borrow::Cow;

pub use buy::{Buy, Offer, Purchase};
pub use fit::Fit;
pub use shrink::Shrink;
pub use survive::{Loss, Survival};

use crate::{AnswerError, Change, Options, Plan, Planner, Status};

/// What must be done before a cluster's headroom is as an answer says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repairs {
    /// The steps of the repair-only plan that the answer takes as done.
    pub steps: usize,
    /// Whether anything is still missing or broken after them.
    pub status: Status,
}

impl Planner {
    /// The cluster once it is repaired. Room that missing and leaving replicas are about to take is no headroom.
    fn repaired(&self, options: &Options) -> Result<(Cow<'_, Self>, Repairs), AnswerError> {
        if self.check().status == Status::Ok {
            return Ok((Cow::Borrowed(self), Repairs::default()));
        }
        let mut planner = self.clone();
        let plan = planner.repair(options)?;
        let repairs = Repairs { steps: plan.steps().count(), status: plan.status };
        planner.apply(Change::Assign(plan.assignment))?;
        Ok((Cow::Owned(planner), repairs))
    }

    fn repair(&mut self, options: &Options) -> Result<Plan, AnswerError> {
        let mut options = options.clone();
        options.repair_only = true;
        Ok(self.plan(&options)?)
    }
}
