//! Run a sharded service under trimtab's manager, and route requests to it.
//!
//! Each host implements [`Service`] and runs an [`Agent`]. Callers find a key's replicas with a [`Router`]. Both reach
//! a manager through a [`Connection`], which chooses one with a [`Picker`]. All but the picker need a Tokio runtime.
//! An operator's program reads a manager's status and gives it commands through [`admin`].
//!
//! ```no_run
//! use trimtab_client::{Agent, Config, Outcome, Service, Settings, Task};
//!
//! struct Cache;
//!
//! impl Service for Cache {
//!     async fn add(&self, task: &Task) -> Outcome {
//!         println!("warming {} from {:?}", task.key, task.peers);
//!         Ok(())
//!     }
//!
//!     async fn drop(&self, task: &Task) -> Outcome {
//!         println!("forgetting {}", task.key);
//!         Ok(())
//!     }
//! }
//!
//! # async fn serve(shutdown: impl Future<Output = ()>) -> Result<(), trimtab_client::Error> {
//! let agent = Agent::open(Config::new("a1"), &Settings::default(), "./a1")?;
//! agent.run(Cache.into(), shutdown).await
//! # }
//! ```

pub mod admin;
mod agent;
mod clock;
mod connection;
mod error;
mod lease;
mod picker;
mod router;
mod service;
mod settings;
mod tls;

pub use agent::Agent;
pub use connection::{Connection, State};
pub use error::Error;
pub use lease::Lease;
pub use picker::{NoneLeft, Peer, Picker};
pub use router::{Router, partition_of};
pub use service::{Health, Outcome, Service, Task};
pub use settings::Settings;
pub use trimtab_control::Key;
pub use trimtab_control::agent::Config;
pub use trimtab_control::routes::{Member, Route};
pub use trimtab_control::wire::{Registration, Verb};

/// Every holder of these locks leaves the value whole, even if it panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
