//! The figures that steer a walk: its temperatures, and how fast its weights change. They were found by trial, on
//! clusters of many shapes.

use std::ops::Range;
use std::sync::LazyLock;

use crate::search::rng::Rng;

/// The temperature, in moves, at which next to no needless move is made.
const COLD: f32 = 0.04;

/// Draws how many temperatures a change may cost.
#[derive(Clone, Copy)]
pub(in crate::search) struct Acceptance(&'static [f32; 1024]);

impl Acceptance {
    pub fn new() -> Self {
        /// Evenly spaced quantiles of the exponential distribution.
        static QUANTILES: LazyLock<[f32; 1024]> =
            LazyLock::new(|| std::array::from_fn(|index| -libm::logf((index as f32 + 0.5) / 1024.0)));
        Self(&QUANTILES)
    }

    #[inline]
    pub fn draw(self, rng: &mut Rng) -> f32 {
        self.0[rng.below(self.0.len())]
    }
}

/// The value so far along a geometric way from one to another.
pub(super) fn between((first, last): (f32, f32), along: f32) -> f32 {
    first * libm::powf(last / first, along)
}

/// One cooling, to do as well with fewer moves.
#[derive(Clone)]
pub(in crate::search) struct Trim {
    pub trials_per_move: usize,
    /// Trials are made for at least so many moves, however few there are at first.
    pub expected_moves: usize,
    /// The stretch of the cooling to run, from 0 to 1. Before its end, hosts may be left out of range, or overfilled.
    pub part: Range<f32>,
    pub(super) temperatures: (f32, f32),
    /// Of 16 trials, how many go to troubled hosts.
    pub(super) mending: usize,
    /// What is left of a weight after a stretch within range.
    pub(super) decay: f32,
}

impl Trim {
    pub fn first(trials_per_move: usize) -> Self {
        Self {
            trials_per_move,
            expected_moves: 0,
            part: 0.0..1.0,
            temperatures: (0.125, 0.025),
            mending: 4,
            decay: 0.995,
        }
    }

    pub fn part(self, part: Range<f32>) -> Self {
        Self { part, ..self }
    }

    /// Among few hosts, all must be within range at once for a state to count, so it mends more and forgets less.
    pub fn again(trials_per_move: usize) -> Self {
        Self { temperatures: (0.6, 0.2), mending: 8, decay: 0.999, ..Self::first(trials_per_move) }
    }
}

/// How hosts are weighed. A weight is in moves, for each average replica that a host is out of range by.
pub(super) struct Weighing {
    /// The first and last least weight.
    pub floors: (f32, f32),
    /// What a weight is multiplied by after a stretch out of range.
    pub rise: f32,
    /// The share of a host's slack in which it is penalised already.
    pub margin: f32,
}

impl Weighing {
    /// For when a share of the loose replicas cost the same anywhere. Low weights let costly moves be undone, but
    /// would only scatter those.
    pub fn with_homeless(self, share: f32) -> Self {
        let (first, last) = self.floors;
        Self { floors: (first * (1.0 + share), last), rise: 1.0 + (self.rise - 1.0) * (1.0 + 1.8 * share), ..self }
    }
}

/// What depends on the number of resources, and of replicas on a host.
pub(super) struct Schedule {
    pub reach: Weighing,
    pub reach_decay: f32,
    /// What mends the hosts that a trim ends with out of range.
    pub last_rise: f32,
    pub mending_temperature: f32,
    /// How often a reach that is getting nearer may double its trials.
    pub most_doublings: usize,
    /// Whether a reach that ends with hosts overfilled goes on to mend that alone.
    pub relieves_overfilled: bool,
    pub trim: Weighing,
    /// What a trim's temperatures are multiplied by.
    pub heat: f32,
}

impl Schedule {
    /// For so many vectors of four lanes.
    pub fn of(vectors: usize, items_per_bin: usize) -> Self {
        /// With fewer on a host, their shapes can't cancel out, and only the right ones fit.
        const MANY_ITEMS: usize = 6;
        // One move shifts all resources at once, so a miss in each of many is no dearer than one in each of a few.
        let floors = |first: f32, last: f32| {
            if vectors > 2 { (first / vectors as f32, last / vectors as f32) } else { (first, last) }
        };
        if vectors <= 2 || items_per_bin < MANY_ITEMS {
            return Self {
                // The floor is high enough that no host is put out of range to save a move.
                reach: Weighing { floors: (16.0, 16.0), rise: 1.3, margin: 0.0 },
                reach_decay: 0.98,
                last_rise: 1.1,
                mending_temperature: COLD,
                most_doublings: 0,
                relieves_overfilled: false,
                trim: Weighing { floors: floors(0.14, 2.2), rise: 1.03, margin: 0.03 },
                heat: 1.0,
            };
        }
        // With many resources, a host at the edge of its range in some is put out of it by any change. So hosts are
        // drawn inward, and nearly all are out of range for long, which fast weights would turn into noise.
        Self {
            reach: Weighing { floors: (2.0, 2.0), rise: 1.03, margin: 0.5 },
            reach_decay: 0.999,
            last_rise: 1.03,
            mending_temperature: 0.1,
            most_doublings: 8,
            relieves_overfilled: true,
            trim: Weighing { floors: floors(0.5, 3.0), rise: 1.02, margin: 0.8 },
            heat: 3.5,
        }
    }
}
