//! Anneals for the goal `cost`.
//!
//! Every price on a host's load is a hinge: nothing up to some point, and so much a unit beyond it. A limit is the
//! same with a price that rises for as long as it is exceeded. So a few vector operations price any change.

mod priced_state;
mod terms;
mod trades;
mod walk;

use priced_state::PricedState;
use walk::Walk;

use crate::Options;
use crate::goals::GoalTracker;
use crate::state::State;

/// How long a cooling takes.
#[derive(Clone, Copy)]
pub(in crate::search) enum Length {
    Trials(usize),
    /// From one share of the caller's time to another.
    Time(f64, f64),
}

pub(in crate::search) struct Cooling<'a> {
    pub seed: u64,
    pub length: Length,
    pub options: &'a Options,
}

impl Cooling<'_> {
    /// Leaves the state at the best feasible assignment seen, which may be the first.
    pub fn run(&self, state: &mut State) {
        let terms = terms::of(&state.placement);
        // The priced state keeps the cost meanwhile, and faster.
        state.goal_tracker = GoalTracker::idle(&state.placement);
        match terms.len().div_ceil(4) {
            0 | 1 => Walk::new(PricedState::<1>::new(state, &terms), self).run(),
            2 => Walk::new(PricedState::<2>::new(state, &terms), self).run(),
            3 => Walk::new(PricedState::<3>::new(state, &terms), self).run(),
            4 => Walk::new(PricedState::<4>::new(state, &terms), self).run(),
            _ => Walk::new(PricedState::<{ terms::MOST / 4 }>::new(state, &terms), self).run(),
        }
        state.track_goal();
    }
}
