//! Where a manager keeps what must outlive it.

mod embedded;
#[cfg(test)]
mod tests;

use std::time::Instant;

pub use embedded::Embedded;

/// Every key, with its value.
pub type Entries = Vec<(String, Vec<u8>)>;
/// A key's new value. `None` deletes it.
pub type Write = (String, Option<Vec<u8>>);

/// A map that one manager at a time is in charge of. Its methods may block.
pub trait Store: Send + 'static {
    /// What messages call it.
    fn name(&self) -> String;

    /// Takes charge, and reads everything. It changes nothing that is stored.
    ///
    /// This comes first, and again after any error.
    fn load(&mut self) -> Result<Entries, StoreError>;

    /// Makes all of the writes durable, in order. After an error, either all or none are.
    fn commit(&mut self, writes: &[Write]) -> Result<(), StoreError>;

    /// Until when no other manager can be in charge, for a store that can change hands. It is asked often.
    fn confirmed_until(&mut self) -> Result<Option<Instant>, StoreError> {
        Ok(None)
    }
}

/// Why a store can't be used. Each message names the store.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another manager is in charge of a store that they share: this one was never elected, or is deposed.
    #[error("this manager is a standby")]
    Standby {
        /// The address of the one that leads, if any does.
        leader: Option<String>,
    },
    /// Another manager has it open, and it can't be shared.
    #[error("{0} is in use by another manager")]
    InUse(String),
    /// There is no room to write.
    #[error("{0} can't be written: the disk is full")]
    Full(String),
    /// It doesn't hold what was written.
    #[error("{0} is damaged ({1}), and is left as it is; restore a snapshot into an empty store")]
    Damaged(String, String),
    /// It is whole, but this release doesn't understand it.
    #[error("{0} can't be read, and is left as it is: {1}")]
    Unreadable(String, String),
    /// Any other failure to read or write.
    #[error("can't use {0}: {1}")]
    Io(String, String),
}
