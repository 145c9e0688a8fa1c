//! What each kind of affinity asks, in terms of what the domains hold.

use crate::model::Side;
use crate::rules::counting::Histogram;

/// How a replica comes to be where it is.
#[derive(Clone, Copy)]
pub(super) enum Presence {
    Stays,
    /// It is where it was found, on a host that must be emptied.
    Leaves,
    Arrives,
}

/// The replicas in one domain, by [`Side`] and [`Presence`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Held {
    counts: [[i64; 3]; 3],
    /// Whether any of the others were here at the start.
    pub had_others: bool,
}

impl Held {
    pub fn with(mut self, side: Side, presence: Presence, change: i64) -> Self {
        self.counts[side as usize][presence as usize] += change;
        self
    }

    fn of(&self, side: Side, presence: Presence) -> i64 {
        self.counts[side as usize][presence as usize]
    }

    fn all(&self, side: Side) -> i64 {
        self.counts[side as usize].iter().sum()
    }

    pub fn others(&self) -> i64 {
        self.all(Side::Other) + self.all(Side::Both)
    }

    fn chosen_arrivals(&self) -> i64 {
        self.of(Side::Chosen, Presence::Arrives) + self.of(Side::Both, Presence::Arrives)
    }

    /// The others that will be here at the end, and that needed none here before them.
    fn anchors(&self) -> i64 {
        self.others() - self.of(Side::Both, Presence::Arrives) - self.leaving_others()
    }

    fn leaving_others(&self) -> i64 {
        self.of(Side::Other, Presence::Leaves) + self.of(Side::Both, Presence::Leaves)
    }
}

/// Running totals over the domains, for one kind of affinity.
pub(super) trait Condition: Clone + Send + Sync {
    /// Follows a change in what one domain holds.
    fn shift(&mut self, from: &Held, to: &Held);

    /// How far the arrivals are from meeting it, once all have arrived.
    fn breach(&self) -> i64;

    /// Whether one replica may arrive in a domain now. Neither `there` nor the totals include it.
    fn admits(&self, side: Side, there: &Held) -> bool;
}

/// The first replicas of workloads that are to be near themselves may start in any one domain.
#[derive(Clone, Default)]
pub(super) struct Near {
    others: i64,
    /// The others that were there first, so that no arrival is.
    earlier: i64,
    /// The chosen arrivals in domains with no anchor.
    unanchored: i64,
    /// Those of them in domains where none could be the first.
    alone: i64,
    /// The domains with no anchor where one could be.
    starts: i64,
}

impl Condition for Near {
    fn shift(&mut self, from: &Held, to: &Held) {
        for (held, sign) in [(from, -1), (to, 1)] {
            self.others += sign * held.others();
            self.earlier += sign * (held.anchors() + held.leaving_others());
            if held.anchors() == 0 {
                self.unanchored += sign * held.chosen_arrivals();
                match held.of(Side::Both, Presence::Arrives) {
                    0 => self.alone += sign * held.chosen_arrivals(),
                    _ => self.starts += sign,
                }
            }
        }
    }

    fn breach(&self) -> i64 {
        if self.earlier == 0 { self.alone + (self.starts - 1).max(0) } else { self.unanchored }
    }

    fn admits(&self, side: Side, there: &Held) -> bool {
        side == Side::Other || there.others() > 0 || (side == Side::Both && self.others == 0)
    }
}

/// The replicas that stay in a domain while the last that they were near leaves it.
#[derive(Clone, Default)]
pub(super) struct Abandoned(i64);

impl Condition for Abandoned {
    fn shift(&mut self, from: &Held, to: &Held) {
        let count =
            |it: &Held| if it.had_others && it.others() == 0 { it.of(Side::Chosen, Presence::Stays) } else { 0 };
        self.0 += count(to) - count(from);
    }

    fn breach(&self) -> i64 {
        self.0
    }

    fn admits(&self, _: Side, _: &Held) -> bool {
        true
    }
}

/// The pairs that share a domain, and of which at least one has arrived there.
#[derive(Clone, Default)]
pub(super) struct Apart(i64);

impl Condition for Apart {
    fn shift(&mut self, from: &Held, to: &Held) {
        let pairs = |[chosen, other, both]: [i64; 3]| chosen * other + (chosen + other) * both + both * (both - 1) / 2;
        let sides = [Side::Chosen, Side::Other, Side::Both];
        let new_pairs = |held: &Held| {
            pairs(sides.map(|it| held.all(it))) - pairs(sides.map(|it| held.all(it) - held.of(it, Presence::Arrives)))
        };
        self.0 += new_pairs(to) - new_pairs(from);
    }

    fn breach(&self) -> i64 {
        self.0
    }

    fn admits(&self, side: Side, there: &Held) -> bool {
        let unless = |own: Side| if side == own { 0 } else { there.all(own) };
        unless(Side::Chosen) + unless(Side::Other) + there.all(Side::Both) == 0
    }
}

#[derive(Clone)]
pub(super) struct Even {
    skew: i64,
    /// `None` if there are fewer than expected.
    domains: Option<i64>,
    all: Histogram,
    /// The domains where a chosen replica has arrived.
    entered: Histogram,
}

impl Even {
    pub fn new(skew: i64, domains: i64, expected_domains: i64) -> Self {
        let domains = (domains >= expected_domains).then_some(domains);
        Self { skew, domains, all: Histogram::default(), entered: Histogram::default() }
    }

    fn ceiling(&self) -> i64 {
        self.domains.map_or(0, |domains| self.all.lowest_of(domains)) + self.skew
    }
}

impl Condition for Even {
    fn shift(&mut self, from: &Held, to: &Held) {
        let entered = |held: &Held| if held.chosen_arrivals() > 0 { held.others() } else { 0 };
        self.all.shift(from.others(), to.others());
        self.entered.shift(entered(from), entered(to));
    }

    fn breach(&self) -> i64 {
        let ceiling = self.ceiling();
        self.entered.iter().map(|(count, domains)| domains * (count - ceiling).max(0)).sum()
    }

    fn admits(&self, side: Side, there: &Held) -> bool {
        side == Side::Other || there.others() + i64::from(side == Side::Both) <= self.ceiling()
    }
}
