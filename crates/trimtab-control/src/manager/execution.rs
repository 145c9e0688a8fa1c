//! How far a plan has been carried out, and whether it still holds.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;

use super::handovers::Handovers;
use super::host::HostName;
use super::partition::{Copies, Signals};
use super::schedule::Schedule;
use super::verdict::Verdict;
use crate::{Key, Moment};

#[derive(Debug, Default)]
pub(super) struct Execution {
    pub schedule: Schedule,
    pub verdict: Arc<Verdict>,
    /// Whether the schedule is that of a plan that still holds.
    pub is_current: bool,
    /// Whether to plan again, though nothing is amiss with the present plan.
    pub is_replan_requested: bool,
    /// Measured use never stops changing, so it is planned for seldom, and `converged` takes no notice of it.
    pub has_new_use: bool,
    /// Whether a plan for the goal has run to its end, and nothing has happened since but brief outages. Plans then move no
    /// data for the goal: from other leaders, the search might find a gain that it had not found before.
    pub is_at_rest: bool,
    /// Whether the end of the latest plan would be such a rest.
    pub leads_to_rest: bool,
    /// Whether the latest plan only repairs, and may itself end the brief outage that keeps balance waiting.
    pub needs_follow_up: bool,
    /// Set to tell the job that is running that its input is stale.
    pub job: Option<Arc<AtomicBool>>,
    pub invalidations: Invalidations,
    pub planned_at: Moment,
    /// The partitions that are in the middle of a step.
    pub busy: usize,
    /// Those that have a live replica, and are yet to have a leader.
    pub electing: usize,
    /// The counts of their [`Health`](super::partition::Health).
    pub unavailable: usize,
    pub read_only: usize,
    pub creating: usize,
    pub throttle: Throttle,
    pub handovers: Handovers,
}

/// When the plan was first and last upset, as far as has been noted.
#[derive(Debug, Default)]
pub(super) struct Invalidations {
    pub is_unnoted: bool,
    pub span: Option<(Moment, Moment)>,
}

/// The copies under way, whichever plan began them, and the partitions that wait for a place.
#[derive(Debug, Default)]
pub(super) struct Throttle {
    pub copies: u32,
    by_host: FxHashMap<HostName, u32>,
    /// By the host that is full. `None` is the cluster as a whole.
    waiting: FxHashMap<Option<HostName>, VecDeque<Key>>,
    /// Those that have had a place freed since they were last found full.
    freed: Vec<Option<HostName>>,
}

impl Throttle {
    pub fn copies_on(&self, host: &str) -> u32 {
        self.by_host.get(host).copied().unwrap_or(0)
    }

    pub fn recount(&mut self, before: &Copies, after: &Copies) {
        let hosts = |copies: &Copies| copies.clone().into_iter().flat_map(|(to, from)| from.into_iter().chain([to]));
        hosts(after).for_each(|host| *self.by_host.entry(host).or_default() += 1);
        for host in hosts(before) {
            self.by_host.entry(host.clone()).and_modify(|count| *count -= 1);
            self.freed.push(Some(host));
        }
        self.copies = self.copies + after.len() as u32 - before.len() as u32;
        self.freed.extend((!before.is_empty()).then_some(None));
    }

    pub fn park(&mut self, full: Option<HostName>, key: Key) {
        self.freed.retain(|freed| *freed != full);
        self.waiting.entry(full).or_default().push_back(key);
    }

    fn next_to_try(&mut self) -> Option<Key> {
        loop {
            match self.waiting.get_mut(self.freed.last()?).and_then(VecDeque::pop_front) {
                Some(key) => return Some(key),
                None => self.freed.pop(),
            };
        }
    }
}

impl Execution {
    /// The cluster has changed for good.
    pub fn invalidate(&mut self) {
        self.is_at_rest = false;
        self.interrupt();
    }

    /// Throws the plan away, and any that is being made. Steps under way go on.
    pub fn interrupt(&mut self) {
        self.leads_to_rest = false;
        self.job.iter().for_each(|is_stale| is_stale.store(true, Ordering::Relaxed));
        self.invalidations.is_unnoted = true;
        self.set_aside();
    }

    pub fn set_aside(&mut self) {
        if std::mem::take(&mut self.is_current) {
            self.schedule = Schedule::default();
            self.throttle.waiting.clear();
        }
    }

    pub fn apply_signals(&mut self, signals: &Signals) {
        self.is_replan_requested |= signals.invites_plan;
        self.has_new_use |= signals.has_new_use;
        if signals.has_new_use {
            (self.is_at_rest, self.leads_to_rest) = (false, false);
        }
        if signals.invalidates_plan {
            self.invalidate();
        } else if signals.interrupts_plan {
            self.interrupt();
        }
    }

    /// Returns whether it is at rest.
    pub fn review_rest(&mut self) -> bool {
        if self.is_current && self.schedule.steps() + self.busy == 0 {
            self.is_at_rest |= self.leads_to_rest;
            self.is_replan_requested |= std::mem::take(&mut self.needs_follow_up);
        }
        self.is_at_rest
    }

    /// A partition whose step may have become free to start.
    pub fn next_to_try(&mut self) -> Option<Key> {
        self.throttle.next_to_try().or_else(|| self.schedule.next_to_try())
    }
}
