//! What every system's folder builds on.

mod export;
mod host_flags;
mod hosts;
mod import;
pub mod note;
mod notes;
mod rate;
mod system;

pub use export::{Exported, ExportedFile};
pub(crate) use export::{check_as_exported, refuse_added_hosts, waves, waves_with_devices};
pub(crate) use host_flags::HostFlags;
pub use hosts::HostOptions;
pub use import::{Imported, Inputs};
pub(crate) use notes::notes;
pub use notes::{Note, NoteKind, Notes};
pub use rate::parse_rate;
pub(crate) use system::{Connector, Exporter, Importer, Watched};
pub use system::{Live, LiveCommand, System};
