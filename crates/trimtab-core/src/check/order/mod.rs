//! From waves to prerequisites, and the proof that every order which those allow is safe.
//!
//! As the waves are replayed, each guard notes what its rule needs of the order: that two steps start together, that
//! one waits for another, or that a step takes or frees some of a counter. No rule is written a second time here.

mod constraints;
mod derive;
mod prove;
mod task;

pub(super) use constraints::{Constraints, Counter, Leaving, Source};
pub(super) use derive::derive;
pub(super) use prove::prove;
pub use task::{Departure, Task};
