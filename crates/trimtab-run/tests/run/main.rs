//! The runner and the watch, on a simulated system.

mod runs;
mod system;
mod watches;
