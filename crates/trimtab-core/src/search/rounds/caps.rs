//! `max_moves` and `max_move_cost`, which hold for all rounds together and leave repairs out.

use crate::Policy;
use crate::model::Amount;
use crate::placement::{Allowance, Score};

/// What is left of the caps on optional moves.
#[derive(Clone, Copy)]
pub(super) struct Caps {
    moves: Option<i64>,
    move_cost: Option<Amount>,
    leads: Option<i64>,
}

impl Caps {
    pub const NOTHING: Self = Self { moves: Some(0), move_cost: Some(0), leads: Some(0) };

    pub fn of(policy: &Policy) -> Self {
        /// More than any plan makes, and few enough to add to.
        const MOST_MOVES: u64 = 1 << 40;
        let moves = policy.max_moves.map(|moves| moves.min(MOST_MOVES) as i64);
        Self { moves, move_cost: policy.max_move_cost.map(|cost| cost.0), leads: None }
    }

    /// What may be spent in all, once repairs have spent `repaired`.
    pub fn on_top_of(self, repaired: &Score) -> Allowance {
        Allowance {
            moves: self.moves.map_or(i64::MAX, |moves| moves.saturating_add(repaired.moves)),
            move_cost: self.move_cost.map_or(Amount::MAX, |cost| cost + repaired.move_cost),
            leads: self.leads.map_or(i64::MAX, |leads| leads + repaired.leads),
            discards: repaired.discards,
        }
    }

    /// A rest of the cost that is too small to look for moves with is given up.
    pub fn less(self, spent: &Score) -> Self {
        let has_room = self.on_top_of(&Score::default()).has_room(&Score { moves: 0, ..*spent });
        Self {
            moves: self.moves.map(|moves| (moves - spent.moves.max(0)).max(0)),
            move_cost: self.move_cost.map(|cost| if has_room { cost - spent.move_cost.max(0) } else { 0 }),
            ..self
        }
    }
}
