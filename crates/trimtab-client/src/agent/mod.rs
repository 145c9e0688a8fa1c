//! The shell around the agent's state machine: a disk, a manager, a clock and a service.

mod checks;
mod journal;
mod link;
mod shell;
mod verbs;
mod writer;

use std::path::Path;
use std::sync::Arc;

use journal::{Journal, Records};
use shell::Shell;
use trimtab_control::agent::Agent as Machine;
use trimtab_control::wire::Session;
use writer::Writer;

use crate::{Config, Connection, Error, Service, Settings};

/// The agent of one host: keeps its lease, and runs the manager's orders on a [`Service`].
#[derive(Debug)]
pub struct Agent {
    machine: Machine,
    journal: Option<Journal>,
    connection: Connection,
}

impl Agent {
    /// Locks a state directory, which is made if need be, and reads what earlier runs stored there. It blocks briefly.
    pub fn open(config: Config, settings: &Settings, directory: impl AsRef<Path>) -> Result<Self, Error> {
        let journal = Journal::open(directory.as_ref(), &config.host)?;
        let machine = Machine::new(config, journal.session(), journal.records().clone());
        Ok(Self { machine, journal: Some(journal), connection: Connection::new(settings) })
    }

    /// An agent that stores nothing, and so starts with no replicas. It needs no file or thread: a process can run many.
    pub fn in_memory(config: Config, settings: &Settings) -> Self {
        let machine = Machine::new(config, Session::new(random(), 1, random()), Records::new());
        Self { machine, journal: None, connection: Connection::new(settings) }
    }

    /// Its connection to the managers. Clone it before the agent runs.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Runs until `shutdown` returns, and then hands its leaderships over. The replicas stay.
    ///
    /// If a manager refuses it or its disk fails, it steps down and gives the error. To drop this future is to crash.
    pub async fn run<S: Service>(self, service: Arc<S>, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        Shell::new(self.machine, Writer::new(self.journal), self.connection, service).run(shutdown).await
    }
}

/// From the system's randomness, by way of the keys of the standard hasher: machines cloned from one image must differ.
fn random() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()).max(1)
}
