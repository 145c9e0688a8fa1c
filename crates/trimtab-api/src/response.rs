use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use trimtab_core::{Name, Planner, WhatIf};

/// Facts that could not be checked, each with the reason.
pub(crate) type Unchecked = BTreeMap<Name, String>;

/// What a [question](crate::question) is answered with.
pub trait Answer {
    /// Whether all is well. If not, the command line exits with 1.
    fn is_yes(&self) -> bool;

    /// Writes it with the response's `unchecked`. Its keys are a contract: a release may add some, and renames none.
    fn serialize_with<S: Serializer>(&self, unchecked: &Unchecked, serializer: S) -> Result<S::Ok, S::Error>;
}

/// An answer, and what it rests on. With `serde_json`, it serialises as what `--format json` prints.
#[non_exhaustive]
pub struct Response<A> {
    /// The answer.
    pub answer: A,
    /// What the answer can't vouch for, each with the reason.
    pub unchecked: Unchecked,
    /// The what-ifs that were applied: any that a plan in the question records, and then the request's.
    pub what_if: Vec<WhatIf>,
    /// The cluster that it is about, with those applied.
    pub planner: Planner,
}

impl<A> Response<A> {
    pub(crate) fn map<B>(self, convert: impl FnOnce(A) -> B) -> Response<B> {
        Response {
            answer: convert(self.answer),
            unchecked: self.unchecked,
            what_if: self.what_if,
            planner: self.planner,
        }
    }
}

impl<A: Answer> Serialize for Response<A> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.answer.serialize_with(&self.unchecked, serializer)
    }
}
