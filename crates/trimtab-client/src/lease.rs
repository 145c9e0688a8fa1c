use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use trimtab_control::Moment;

use crate::clock;

/// A live view of a lease, which is cheap to clone and to read. Each heartbeat that is answered extends it.
///
/// A leadership's lease is over for good once the agent gives that leadership up, even before `follow` starts.
/// A process may freeze just after it has looked, so only fencing by epoch is sure.
#[derive(Clone, Debug)]
pub struct Lease {
    /// The host's, in nanoseconds on the agent's clock.
    deadline: Arc<AtomicU64>,
    is_ended: Arc<AtomicBool>,
}

impl Lease {
    /// Whether any of it is left.
    pub fn is_held(&self) -> bool {
        !self.remaining().is_zero()
    }

    /// How much is left.
    pub fn remaining(&self) -> Duration {
        // In this order, an ended lease can't be seen with a later deadline.
        let deadline = Moment::from_nanos(self.deadline.load(Ordering::SeqCst));
        if self.is_ended.load(Ordering::SeqCst) { Duration::ZERO } else { deadline.saturating_sub(clock::now()) }
    }

    /// When it runs out unless it is extended, or `None` if it has. An `Instant` may not count a suspend: ask anew.
    pub fn deadline(&self) -> Option<Instant> {
        let (now, remaining) = (Instant::now(), self.remaining());
        (!remaining.is_zero()).then(|| now + remaining)
    }

    pub(crate) fn new() -> Self {
        Self { deadline: Arc::default(), is_ended: Arc::default() }
    }

    /// One with the same deadline, that can end by itself.
    pub(crate) fn child(&self) -> Self {
        Self { deadline: self.deadline.clone(), is_ended: Arc::default() }
    }

    pub(crate) fn extend_to(&self, deadline: Moment) {
        self.deadline.store(deadline.as_nanos().try_into().unwrap_or(u64::MAX), Ordering::SeqCst);
    }

    pub(crate) fn end(&self) {
        self.is_ended.store(true, Ordering::SeqCst);
    }
}
