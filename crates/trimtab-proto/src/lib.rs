//! The gRPC protocol of trimtab's manager: messages, client and server, and the conventions around them.
//!
//! Each message converts to and from its namesake in [`trimtab_control`]. Outward that is `From`. Inward it is
//! `TryFrom` for a heartbeat or an answer, which may be [`Malformed`], and `From` for routes.
//!
//! A later release may add fields to a message, so end each struct expression with `..Default::default()`.

mod convert;

pub use convert::Malformed;
use tonic::metadata::MetadataMap;
use tonic::{Code, Status};

/// The package `trimtab.v1`, generated from `proto/`. It is committed, so that a build needs no `protoc`.
#[allow(missing_docs, clippy::all)]
pub mod v1 {
    include!("generated/trimtab.v1.rs");
}

/// The encoded `FileDescriptorSet` of [`v1`], for gRPC reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!("generated/descriptors.binpb");

/// The most bytes in a heartbeat or an answer. Each side must raise tonic's limit of 4 MiB to it.
pub const LINK_LIMIT: usize = 64 << 20;
/// The most bytes in a set of routes: room for some millions of replicas.
pub const ROUTES_LIMIT: usize = 512 << 20;

/// The key of the metadata that holds [`BEARER`] and then a token.
pub const AUTHORIZATION_KEY: &str = "authorization";
/// What comes before a token.
pub const BEARER: &str = "Bearer ";
/// The key of the metadata in which a standby names the leader.
pub const LEADER_KEY: &str = "trimtab-leader";
/// The key of the metadata in which a caller lists, with commas, the managers that have just failed it. A standby
/// then waits a moment for another to lead, so that a whole fleet doesn't call round and round during an election.
pub const FAILED_KEY: &str = "trimtab-failed";

/// A standby's reply: `UNAVAILABLE`, with the leader's address under [`LEADER_KEY`].
pub fn redirect(leader: &str) -> Status {
    let mut metadata = MetadataMap::new();
    if let Ok(address) = leader.parse() {
        metadata.insert(LEADER_KEY, address);
    }
    Status::with_metadata(Code::Unavailable, format!("this is a standby; the leader is at {leader}"), metadata)
}

/// The leader's address, if the status is a [`redirect`].
pub fn redirected_to(status: &Status) -> Option<&str> {
    let leader = status.metadata().get(LEADER_KEY)?.to_str().ok()?;
    (status.code() == Code::Unavailable && !leader.is_empty()).then_some(leader)
}
