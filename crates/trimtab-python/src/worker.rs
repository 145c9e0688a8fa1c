//! Runs work on other threads, so that the interpreter stays free and Ctrl-C is noticed.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use trimtab_api::Options;

use crate::error::Failure;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// As much as the command line's main thread has.
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    static SWEEP: RefCell<Sweep> = RefCell::default();
}

/// What the threads of one sweep share. Python gives signals only to its main thread, which must pass them on.
#[pyclass(frozen, module = "trimtab._native")]
#[derive(Clone, Default)]
pub struct Sweep {
    /// For each call. With 0, one for each core.
    threads: usize,
    /// Those of the sweeps that it is a case of, and then its own.
    cancellations: Vec<Arc<AtomicBool>>,
}

#[pymethods]
impl Sweep {
    #[new]
    fn new(threads: usize) -> Self {
        let mut cancellations = SWEEP.with_borrow(|outer| outer.cancellations.clone());
        cancellations.push(Arc::default());
        Self { threads, cancellations }
    }

    /// Makes this thread's later calls part of the sweep.
    fn enter(&self) {
        SWEEP.set(self.clone());
    }

    fn cancel(&self) {
        self.cancellations.last().into_iter().for_each(|own| own.store(true, Ordering::Relaxed));
    }
}

/// This thread's share of the cores. Unlike Python's own count, it heeds a container's limit.
#[pyfunction]
pub fn cores() -> usize {
    match SWEEP.with_borrow(|sweep| sweep.threads) {
        0 => std::thread::available_parallelism().map_or(1, usize::from),
        share => share,
    }
}

/// Waits for `work`, whose options stop its search if the wait ends early. It is then left to finish alone, so it must
/// change nothing.
pub fn interruptible<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(Options) -> Result<T, Failure> + Send + 'static,
) -> PyResult<T> {
    let (sweep, is_stopped) = (SWEEP.with_borrow(Sweep::clone), Arc::<AtomicBool>::default());
    let options = Options::default().stop_when({
        let is_stopped = is_stopped.clone();
        move || is_stopped.load(Ordering::Relaxed)
    });
    let (sender, receiver) = mpsc::channel();
    // The threads of a pool that outlived the call would be missing after a fork, and the child would wait for ever.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(sweep.threads).stack_size(STACK_BYTES).panic_handler(drop);
    pool.build().map_err(Failure::internal)?.spawn(move || drop(sender.send(work(options))));
    let result = py.detach(move || {
        loop {
            if sweep.cancellations.iter().any(|it| it.load(Ordering::Relaxed)) {
                return Err(PyKeyboardInterrupt::new_err("the sweep has ended"));
            }
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Disconnected) => {
                    return Ok(Err(Failure::internal("trimtab has failed, which is a bug; please report it")));
                }
                // A daemon thread may still be here while the interpreter shuts down.
                Err(RecvTimeoutError::Timeout) => Python::try_attach(|py| py.check_signals()).transpose().map(drop)?,
            }
        }
    });
    is_stopped.store(true, Ordering::Relaxed);
    Ok(result??)
}
