//! Ends a search early, at Ctrl-C.

use std::io::{self, Write};
use std::process;
use std::sync::atomic::{AtomicBool, Ordering};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// What a shell reports for a process that SIGINT ended.
const INTERRUPTED_STATUS: i32 = 130;

/// From now on the first Ctrl-C asks the search to stop, and the second quits. Gives the search's question.
pub fn watch() -> impl Fn() -> bool {
    // Without a handler, Ctrl-C just quits.
    let _ = ctrlc::set_handler(|| {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            process::exit(INTERRUPTED_STATUS);
        }
        let _ = writeln!(io::stderr(), "\nFinishing the best safe plan so far. Press Ctrl-C again to quit.");
    });
    was_interrupted
}

/// What stopped a search that was cut short.
pub fn cause() -> &'static str {
    if was_interrupted() { "Ctrl-C" } else { "the time limit" }
}

fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
