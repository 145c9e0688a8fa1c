use crate::Fault;

/// Where a step is in a plan's waves, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// Its wave.
    pub wave: usize,
    /// Its place in that wave.
    pub step: usize,
}

impl Position {
    /// Runs a check, and reports its fault at this step.
    pub(super) fn blame<T>(self, check: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        check().map_err(|fault| Fault { wave: Some(self.wave + 1), step: Some(self.step + 1), ..fault })
    }
}
