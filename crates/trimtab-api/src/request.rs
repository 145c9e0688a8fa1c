//! A question, and the terms on which it is asked.

use std::num::NonZeroUsize;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use trimtab_core::{Effort, Options, Planner, Quantity, WhatIf};

use crate::error::Error;
use crate::input::Input;
use crate::response::{Answer, Response};

/// One of the [questions](crate::question). Its type decides the type of the answer.
pub trait Question {
    /// What answers it.
    type Answer: Answer;

    /// Works the answer out. [`Input::ask`] calls this.
    fn answer(&self, context: Context) -> Result<Response<Self::Answer>, Error>;
}

/// A question about a cluster. As JSON it refuses unknown keys, since a misspelt what-if would change the answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Request<Q = crate::question::Any> {
    /// What is asked.
    pub question: Q,
    /// Changes to suppose first, in order.
    #[serde(default)]
    pub what_if: Vec<WhatIf>,
    /// Whether to accept partitions that their workload no longer has, so that a plan deletes their data.
    #[serde(default)]
    pub allow_delete: bool,
    /// How plans are searched for.
    #[serde(default)]
    pub search: Search,
}

impl<Q> Request<Q> {
    /// The question about the cluster as it is.
    pub fn new(question: Q) -> Self {
        Self { question, what_if: Vec::new(), allow_delete: false, search: Search::default() }
    }

    /// The same with one more what-if.
    #[must_use]
    pub fn with(mut self, what_if: WhatIf) -> Self {
        self.what_if.push(what_if);
        self
    }
}

/// How plans are searched for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Search {
    /// How much work to spend on finding fewer moves.
    pub effort: Effort,
    /// Whether to make no move for the goal or a soft rule.
    pub repair_only: bool,
    /// After so many seconds, the best safe plan so far is the result. Under the goal `cost`, the search takes them all.
    pub time_limit: Option<f64>,
    /// The most threads to use. The answer is the same for any number.
    pub threads: Option<NonZeroUsize>,
}

impl Search {
    fn apply_to(&self, mut options: Options) -> Options {
        (options.effort, options.repair_only, options.threads) = (self.effort, self.repair_only, self.threads);
        let Some(limit) = self.time_limit else { return options };
        let start = Instant::now();
        let used = move || start.elapsed().as_secs_f64() / limit.max(f64::MIN_POSITIVE);
        options.stop_when(move || used() >= 1.0).pace_by(used)
    }
}

/// Reads a number of bytes, such as `500Gi`.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    text.parse::<Quantity>().map(|bytes| bytes.to_f64() as u64).map_err(|error| error.to_string())
}

/// All of a request but its question.
#[derive(Debug)]
pub struct Context {
    pub(crate) input: Input,
    pub(crate) what_if: Vec<WhatIf>,
    pub(crate) allow_delete: bool,
    pub(crate) options: Options,
}

impl Context {
    /// Builds the cluster, and has `work` answer for it.
    pub(crate) fn respond<A, E>(
        self,
        work: impl FnOnce(&mut Planner, &Options) -> Result<A, E>,
    ) -> Result<Response<A>, Error>
    where
        Error: From<E>,
    {
        let Self { input, what_if, allow_delete, options } = self;
        let mut planner = input.planner(&what_if, allow_delete)?;
        // A large file would otherwise stay in memory throughout the search.
        drop(input);
        let answer = work(&mut planner, &options)?;
        Ok(Response { answer, unchecked: planner.cluster().policy.unchecked.clone(), what_if, planner })
    }
}

impl Input {
    /// Answers a request. Nothing is written, and no real system is touched.
    pub fn ask<Q: Question>(self, request: &Request<Q>) -> Result<Response<Q::Answer>, Error> {
        self.ask_with(request, Options::default())
    }

    /// The same for a caller that [watches](Options::on_progress) the search, or may [stop](Options::stop_when) it.
    /// The request's [`Search`] replaces the other options.
    pub fn ask_with<Q: Question>(self, request: &Request<Q>, options: Options) -> Result<Response<Q::Answer>, Error> {
        let (what_if, allow_delete) = (request.what_if.clone(), request.allow_delete);
        request.question.answer(Context {
            input: self,
            what_if,
            allow_delete,
            options: request.search.apply_to(options),
        })
    }
}
