//! A replicated key-value store, to show what a real service on `trimtab-client` looks like.
//!
//! The manager lets a replica lead only if every leader has had it among its peers since its last copy began. On that,
//! three rules keep every acknowledged write:
//!
//! 1. A leader stores a write itself, and acknowledges it once all who are its peers *by then* have stored it too. So
//!    a replica that joins is either sent the write, or finds it in its copy.
//! 2. Each value has a version, and the higher wins. So a copy and the writes that race with it merge in any order.
//! 3. A replica refuses writes from an epoch before the latest that it knows. So a deposed leader, whose successor is
//!    one of its peers, can have none acknowledged.
//!
//! Start reading at `node.rs`, which has the verbs. Then `replica.rs` has rule 1, and `log.rs` the other two.
//!
//! It is small at a price. All values are in memory too, logs are never compacted, nothing is deleted, nobody is asked
//! for a password, and the number of partitions can't change. A write that was not acknowledged may show, or vanish.

mod api;
mod client;
mod http;
mod log;
mod node;
mod replica;

pub use api::api;
pub use client::Client;
pub use http::Http;
pub use node::Node;

/// The name of the store's workload.
pub const WORKLOAD: &str = "kv";

/// Makes any name safe as a part of a URL or of a path.
fn escape(name: &str) -> String {
    percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC).to_string()
}
