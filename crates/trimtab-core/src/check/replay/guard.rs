use super::wave::Wave;
use crate::Fault;
use crate::check::order::{Constraints, Leaving};
use crate::model::Layout;

/// One concern of safety. A wave must cost it no more than the wave's own size.
pub(super) trait Guard {
    /// Notes what a replica that is still leaving its host holds until it has gone.
    fn departure(&mut self, _leaving: &Leaving, _order: &mut Constraints) {}

    /// Judges a wave whose steps have been applied to the lists.
    ///
    /// If the verdict on one partition's step depends on the steps of others, the guard notes that in `order`.
    /// Otherwise an executor may run them in any order.
    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault>;

    /// Judges what only the plan's end can show.
    fn end(&self, _end: &Layout) -> Result<(), Fault> {
        Ok(())
    }
}
