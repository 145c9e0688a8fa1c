//! What a manager asks of its shell.

use std::time::Duration;

use trimtab_status::Event;

use super::Manager;
use super::now::Now;
use super::planning::Job;
use crate::routes::Routes;
use crate::wire::Answer;

/// The longest that the shell may go without taking effects.
pub const TICK: Duration = Duration::from_millis(100);

/// What the shell must do. It stores `writes` first.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Effects {
    /// To store, all or none, each key once. `None` deletes.
    pub writes: Vec<(String, Option<Vec<u8>>)>,
    /// To send, each on its connection. It may take the place of any that is not sent yet.
    pub answers: Vec<(u64, Answer)>,
    /// The routes that have changed. The first are a full set.
    pub routes: Option<Routes>,
    /// What has happened.
    pub events: Vec<Event>,
    /// To run on another thread, and give back to [`Manager::planned`].
    pub job: Option<Job>,
    /// Whether there is more to do at once. Large changes come in parts, so that heartbeats get between them.
    pub has_more: bool,
}

impl Manager {
    /// Acts on all that has happened, and on the time.
    pub fn effects(&mut self, now: Now) -> Effects {
        self.now = now;
        let is_outdated = self.store.outdated().is_some();
        if now.moment >= self.last_tick + TICK / 2 && !is_outdated {
            self.tick();
        }
        let has_more = self.revise_pending();
        let job = if has_more || is_outdated { None } else { self.job() };
        self.store.set_at_rest(self.execution.review_rest());
        let (routes, answers) = (self.take_routes(), self.take_answers());
        let events = self.history.take_new(&mut self.store);
        Effects { writes: self.store.take_writes(), answers, routes, events, job, has_more }
    }
}
