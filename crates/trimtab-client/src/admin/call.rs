//! The calls that a manager takes. A selector is a host's name, or `label=value`. A file is its name and its text.

use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;
use std::time::Duration;

use hyper::body::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use trimtab_control::routes::Routes;
use trimtab_status::{ApplyPreview, Events, LossPreview, Outcome, Progress, Status};

use super::error::Error;

/// Longer than a manager's own limits, and than a long poll.
const READ_LIMIT: Duration = Duration::from_secs(60);
/// A dry run plans.
const COMMAND_LIMIT: Duration = Duration::from_secs(600);

/// One request, whose answer is a `T`. A command takes effect once, however often the same `Call` is sent.
#[derive(Clone, Debug)]
pub struct Call<T> {
    pub(super) target: String,
    /// Only a command has one.
    pub(super) key: Option<String>,
    pub(super) files: Bytes,
    pub(super) limit: Duration,
    answer: PhantomData<fn() -> T>,
}

impl<T> Call<T> {
    /// The same call with another time limit for each try.
    #[must_use]
    pub fn within(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    /// Whether it may change something.
    pub fn is_command(&self) -> bool {
        self.key.is_some()
    }

    /// Reads the body of its answer.
    pub fn parse(&self, body: &[u8]) -> Result<T, Error>
    where
        T: DeserializeOwned,
    {
        serde_json::from_slice(body).map_err(|error| Error::Malformed(error.to_string()))
    }

    pub(super) fn get(path: &str) -> Self {
        Self { target: path.into(), key: None, files: Bytes::new(), limit: READ_LIMIT, answer: PhantomData }
    }

    fn post(path: &str) -> Self {
        let random = || RandomState::new().hash_one(());
        Self { key: Some(format!("{:016x}{:016x}", random(), random())), limit: COMMAND_LIMIT, ..Self::get(path) }
    }

    /// A parameter that is `None` is left out.
    fn with(mut self, name: &str, value: impl Serialize) -> Self {
        let pair = serde_urlencoded::to_string([(name, value)]).expect("parameters are text, numbers or flags");
        if !pair.is_empty() {
            self.target.push(if self.target.contains('?') { '&' } else { '?' });
            self.target += &pair;
        }
        self
    }

    /// The files keep their names, so that the manager's errors name them.
    fn sending(self, files: &[(&str, &str)]) -> Self {
        let files = Vec::from_iter(files.iter().map(|(name, text)| json!({"name": name, "text": text})));
        Self { files: json!({"files": files}).to_string().into(), ..self }
    }
}

/// What is running, waiting or stuck, and why.
pub fn status() -> Call<Status> {
    Call::get("/v1/status")
}

/// Whether the cluster has converged. It is cheap enough to poll.
pub fn progress() -> Call<Progress> {
    Call::get("/v1/progress")
}

/// The cluster file, with today's assignment. With `measured`, replicas have their measured use, as in plans.
pub fn cluster(measured: bool) -> Call<Value> {
    Call::get("/v1/cluster").with("measured", measured.then_some(true))
}

/// Where a workload's partitions are served.
pub fn routes(workload: &str) -> Call<Routes> {
    Call::get("/v1/routes").with("workload", workload)
}

/// The latest events. Given an event's id, it waits up to 30 seconds for later ones.
pub fn events(since: Option<u64>) -> Call<Events> {
    Call::get("/v1/events").with("since", since)
}

/// Cluster files to store, all or nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Apply<'a> {
    /// They amend what is stored, in order.
    pub files: &'a [(&'a str, &'a str)],
    /// Whether they may delete data.
    pub allow_delete: bool,
    /// Whether a workload with data may gain partitions.
    pub allow_repartition: bool,
}

impl Apply<'_> {
    /// Says what would change and what would move.
    pub fn preview(&self) -> Call<ApplyPreview> {
        self.call(true)
    }

    /// Stores them.
    pub fn commit(&self) -> Call<Outcome> {
        self.call(false)
    }

    fn call<T>(&self, dry_run: bool) -> Call<T> {
        let call = Call::post("/v1/apply").with("allow_delete", self.allow_delete).with("dry_run", dry_run);
        call.with("allow_repartition", self.allow_repartition.then_some(true)).sending(self.files)
    }
}

/// Fills an empty store from a snapshot, and pauses.
pub fn restore(file: (&str, &str)) -> Call<Outcome> {
    Call::post("/v1/restore").sending(&[file])
}

/// Moves every replica off some hosts.
pub fn drain(selector: &str) -> Call<Outcome> {
    Call::post("/v1/drain").with("selector", selector)
}

/// Keeps new replicas off some hosts.
pub fn cordon(selector: &str) -> Call<Outcome> {
    Call::post("/v1/cordon").with("selector", selector)
}

/// Opens some hosts again, and cancels their drain.
pub fn uncordon(selector: &str) -> Call<Outcome> {
    Call::post("/v1/uncordon").with("selector", selector)
}

/// Declares silent hosts lost.
pub fn down(selector: &str) -> Call<Outcome> {
    Call::post("/v1/down").with("selector", selector)
}

/// Forgets some hosts. Without `allow_delete`, it is refused while one has the last copy of a partition.
pub fn remove(selector: &str, allow_delete: bool) -> Call<Outcome> {
    Call::post("/v1/remove").with("allow_delete", allow_delete).with("selector", selector)
}

/// Starts no more moves. Leaders still fail over.
pub fn pause() -> Call<Outcome> {
    Call::post("/v1/pause")
}

/// Lets moves start again.
pub fn resume() -> Call<Outcome> {
    Call::post("/v1/resume")
}

/// Ends a workload's running steps, or only those of one partition or on one host.
pub fn cancel(workload: &str, partition: Option<&str>, host: Option<&str>) -> Call<Outcome> {
    Call::post("/v1/cancel").with("workload", workload).with("partition", partition).with("host", host)
}

/// Partitions that wait for their data, and are to go on without it.
#[derive(Clone, Copy, Debug, Default)]
pub struct AcceptLoss<'a> {
    /// Their workload.
    pub workload: &'a str,
    /// One of them. By default it is all that wait.
    pub partition: Option<&'a str>,
    /// The host whose copy to go on from. By default it is the best copy that is left.
    pub from: Option<&'a str>,
}

impl AcceptLoss<'_> {
    /// Says what would be given up.
    pub fn preview(&self) -> Call<LossPreview> {
        self.call().with("dry_run", true)
    }

    /// Gives up just what the preview showed, and is refused if that has changed.
    pub fn commit(&self, preview: &LossPreview) -> Call<Outcome> {
        self.call().with("fingerprint", &preview.fingerprint)
    }

    fn call<T>(&self) -> Call<T> {
        let call = Call::post("/v1/accept-loss").with("workload", self.workload);
        call.with("partition", self.partition).with("from", self.from)
    }
}
