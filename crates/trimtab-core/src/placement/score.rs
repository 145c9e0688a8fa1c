//! How good an assignment is, and how far it is from the one that was found.

use std::ops::{Add, AddAssign, Mul, Sub};

use crate::model::Amount;

macro_rules! score {
    ($($(#[$doc:meta])* $field:ident: $kind:ty,)*) => {
        /// Lower is better, and the first difference decides.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) struct Score {
            $($(#[$doc])* pub $field: $kind,)*
        }

        impl Add for Score {
            type Output = Self;

            #[inline]
            fn add(self, other: Self) -> Self {
                Self { $($field: self.$field + other.$field,)* }
            }
        }

        impl Sub for Score {
            type Output = Self;

            #[inline]
            fn sub(self, other: Self) -> Self {
                Self { $($field: self.$field - other.$field,)* }
            }
        }
    };
}

score! {
    /// What no plan may do: break a hard rule, or make a broken one worse.
    forbidden: i64,
    /// The same for room alone, which the search overdraws on its way.
    overfilled: i64,
    /// Replicas beyond those wanted.
    surplus: i64,
    /// Replicas that are missing or misplaced, weighted so that a higher priority outweighs all weaker ones.
    unmet: i128,
    /// Breaches of the hard rules that workloads share.
    breach: i64,
    /// Load beyond capacity.
    overload: i64,
    /// What only a hard rule justifies, such as using a spare.
    last_resorts: i64,
    /// Breaches of soft rules, weighted so that an earlier rule outweighs the later ones.
    soft: i128,
    /// The distance from the goal.
    goal: i128,
    /// From here on, what the plan has spent.
    move_cost: Amount,
    steps: i64,
    moves: i64,
    /// Dormant copies dropped for their room.
    discards: i64,
    /// Leaders changed.
    leads: i64,
}

impl Score {
    /// Whether a plan could end here.
    pub fn is_feasible(&self) -> bool {
        self.forbidden == 0 && self.overfilled == 0
    }

    pub fn needs_repair(&self) -> bool {
        self.surplus > 0 || self.unmet > 0 || self.breach > 0 || self.overload > 0
    }

    /// Whether no more is missing or broken, of any kind, than in `other`.
    pub fn is_as_sound_as(&self, other: &Self) -> bool {
        self.unmet <= other.unmet && self.breach <= other.breach && self.overload <= other.overload
    }

    /// The assignment's own quality, however it was reached.
    pub fn quality(&self) -> impl Ord + use<> {
        (self.surplus, self.unmet, self.breach, self.overload, self.soft, self.goal)
    }

    /// All that ranks above the goal, room aside.
    #[inline]
    pub fn rules(&self) -> impl Ord + Copy + use<> {
        (self.forbidden, self.surplus, self.unmet, self.breach, self.last_resorts, self.soft)
    }

    /// As a repair sees it: soft rules and the goal are worth no step.
    pub fn for_repair(self) -> Self {
        Self { soft: 0, goal: 0, ..self }
    }

    pub fn without_goal(self) -> Self {
        Self { goal: 0, ..self }
    }
}

/// The most that a plan may spend. Going beyond it is forbidden.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub moves: i64,
    pub move_cost: Amount,
    pub discards: i64,
    pub leads: i64,
}

impl Allowance {
    pub const UNLIMITED: Self = Self { moves: i64::MAX, move_cost: Amount::MAX, discards: i64::MAX, leads: i64::MAX };

    /// No more than `score` has spent.
    pub fn spent_by(score: &Score) -> Self {
        Self { moves: score.moves, move_cost: score.move_cost, discards: score.discards, leads: score.leads }
    }

    #[inline]
    pub fn covers(&self, score: &Score) -> bool {
        score.moves <= self.moves
            && score.move_cost <= self.move_cost
            && score.discards <= self.discards
            && score.leads <= self.leads
    }

    /// Whether enough is left to look for one more move. A cap on cost is seldom spent to the last unit.
    pub fn has_room(&self, score: &Score) -> bool {
        score.moves < self.moves && score.move_cost < self.move_cost - self.move_cost / 200
    }

    pub fn caps_moves(&self) -> bool {
        self.moves < i64::MAX || self.move_cost < Amount::MAX
    }
}

/// How far one rule is broken, or a change in that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Breach {
    /// The part that the cluster did not come with.
    pub new: i64,
    pub total: i64,
}

impl Breach {
    pub const NONE: Self = Self { new: 0, total: 0 };

    /// A breach of `total`, in a place where the cluster came with `inherited`.
    pub fn beyond(total: i64, inherited: i64) -> Self {
        Self { new: (total - inherited.max(0)).max(0), total: total.max(0) }
    }

    /// Something that the plan did, and must not.
    pub fn forbidden(is_forbidden: bool) -> Self {
        Self { new: is_forbidden.into(), total: 0 }
    }

    pub fn of(total: impl Into<i64>) -> Self {
        Self { new: 0, total: total.into() }
    }

    pub fn is_some(self) -> bool {
        self.new > 0 || self.total > 0
    }
}

impl Add for Breach {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { new: self.new + other.new, total: self.total + other.total }
    }
}

impl AddAssign for Breach {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Breach {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1
    }
}

impl Mul<i64> for Breach {
    type Output = Self;

    fn mul(self, factor: i64) -> Self {
        Self { new: self.new * factor, total: self.total * factor }
    }
}

impl std::iter::Sum for Breach {
    fn sum<I: Iterator<Item = Self>>(breaches: I) -> Self {
        breaches.fold(Self::NONE, Add::add)
    }
}
