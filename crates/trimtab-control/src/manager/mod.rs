//! The manager: holds what is intended, learns what is so, and gives the orders that close the gap.
//!
//! After any calls, and at least every [`TICK`], the shell takes [`Manager::effects`]. It stores `writes` as one, and
//! only then does the rest or replies to a command. If that fails, it starts a new manager from the store.
//!
//! Whatever takes long works on a [`Survey`], on another thread.
