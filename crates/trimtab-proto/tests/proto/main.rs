//! The protocol, as its two sides use it.

mod generated;
mod messages;
