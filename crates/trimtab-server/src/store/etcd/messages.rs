//! The messages of etcd's v3 API that the store uses, with only the fields that it needs.

use prost::{Message, Oneof};

#[derive(Clone, PartialEq, Message)]
pub struct KeyValue {
    #[prost(bytes = "vec", tag = "1")]
    pub key: Vec<u8>,
    #[prost(int64, tag = "2")]
    pub create_revision: i64,
    #[prost(int64, tag = "3")]
    pub mod_revision: i64,
    #[prost(bytes = "vec", tag = "5")]
    pub value: Vec<u8>,
    #[prost(int64, tag = "6")]
    pub lease: i64,
}

/// Keys to read or to delete.
#[derive(Clone, PartialEq, Message)]
pub struct Range {
    #[prost(bytes = "vec", tag = "1")]
    key: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    end: Vec<u8>,
    #[prost(bool, tag = "9")]
    count_only: bool,
}

impl Range {
    pub fn one(key: impl Into<Vec<u8>>) -> Self {
        Self::between(key, [])
    }

    /// From `key` up to but not including `end`.
    pub fn between(key: impl Into<Vec<u8>>, end: impl Into<Vec<u8>>) -> Self {
        Self { key: key.into(), end: end.into(), count_only: false }
    }

    pub fn with_prefix(prefix: &str) -> Self {
        // No byte of UTF-8 is this high.
        Self::between(prefix, [prefix.as_bytes(), &[0xff]].concat())
    }

    pub fn count_only(self) -> Self {
        Self { count_only: true, ..self }
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct Found {
    #[prost(message, repeated, tag = "2")]
    pub entries: Vec<KeyValue>,
    #[prost(int64, tag = "4")]
    pub count: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Put {
    #[prost(bytes = "vec", tag = "1")]
    key: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    value: Vec<u8>,
    #[prost(int64, tag = "3")]
    lease: i64,
}

impl Put {
    pub fn new(key: impl Into<Vec<u8>>, value: impl Into<Vec<u8>>) -> Self {
        Self { key: key.into(), value: value.into(), lease: 0 }
    }

    pub fn with_lease(self, lease: i64) -> Self {
        Self { lease, ..self }
    }
}

/// That one of a key's revisions equals a number. Each is 0 for a key that doesn't exist.
#[derive(Clone, PartialEq, Message)]
pub struct Compare {
    #[prost(int32, tag = "2")]
    target: i32,
    #[prost(bytes = "vec", tag = "3")]
    key: Vec<u8>,
    #[prost(int64, optional, tag = "5")]
    create_revision: Option<i64>,
    #[prost(int64, optional, tag = "6")]
    mod_revision: Option<i64>,
}

impl Compare {
    const CREATE: i32 = 1;
    const MOD: i32 = 2;

    pub fn created_at(key: impl Into<Vec<u8>>, revision: i64) -> Self {
        Self { target: Self::CREATE, key: key.into(), create_revision: Some(revision), mod_revision: None }
    }

    pub fn modified_at(key: impl Into<Vec<u8>>, revision: i64) -> Self {
        Self { target: Self::MOD, key: key.into(), create_revision: None, mod_revision: Some(revision) }
    }
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Op {
    #[prost(message, tag = "1")]
    Get(Range),
    #[prost(message, tag = "2")]
    Put(Put),
    #[prost(message, tag = "3")]
    Delete(Range),
}

#[derive(Clone, PartialEq, Message)]
struct RequestOp {
    #[prost(oneof = "Op", tags = "1, 2, 3")]
    op: Option<Op>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Txn {
    #[prost(message, repeated, tag = "1")]
    conditions: Vec<Compare>,
    #[prost(message, repeated, tag = "2")]
    then: Vec<RequestOp>,
    #[prost(message, repeated, tag = "3")]
    otherwise: Vec<RequestOp>,
}

impl Txn {
    pub fn new(conditions: Vec<Compare>, then: Vec<Op>, otherwise: Vec<Op>) -> Self {
        let wrap = |ops: Vec<Op>| ops.into_iter().map(|op| RequestOp { op: Some(op) }).collect();
        Self { conditions, then: wrap(then), otherwise: wrap(otherwise) }
    }
}

#[derive(Clone, PartialEq, Message)]
struct ResponseOp {
    #[prost(message, optional, tag = "1")]
    found: Option<Found>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TxnResponse {
    #[prost(bool, tag = "2")]
    pub succeeded: bool,
    #[prost(message, repeated, tag = "3")]
    responses: Vec<ResponseOp>,
}

impl TxnResponse {
    /// What its last operation found, if that was a read.
    pub fn last_read(mut self) -> Option<Found> {
        self.responses.pop()?.found
    }
}

/// A request that is one number: a lease's id, its length in seconds, or the revision to compact.
#[derive(Clone, PartialEq, Message)]
pub struct Number {
    #[prost(int64, tag = "1")]
    pub value: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Lease {
    #[prost(int64, tag = "2")]
    pub id: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct MemberStatus {
    #[prost(int64, tag = "3")]
    pub database_bytes: i64,
}
