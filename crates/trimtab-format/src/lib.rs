//! Reads and writes trimtab's cluster and plan files.
//!
//! The readers and writers of other systems' files build on [`document`], [`value`] and [`writer`].
//!
//! ```
//! use trimtab_core::Planner;
//! use trimtab_format::{Error, Source, read_cluster};
//!
//! let sources = [
//!     Source::new("imported.json", r#"{"hosts": [{"name": "a", "capacity": {"memory": "4Gi"}}]}"#)?,
//!     Source::new("mine.yaml", "workloads: [{name: web, resources: {memroy: 1Gi}}]")?,
//! ];
//! let planner = Planner::new(read_cluster(&sources)?).map_err(|invalid| Error::locate(&invalid, &sources));
//! assert!(planner.is_err_and(|error| error.to_string().contains("mine.yaml:1:37")));
//! # Ok::<(), Error>(())
//! ```

mod amendments;
mod atomic;
mod cluster_file;
pub mod document;
mod drafts;
mod error;
mod locate;
mod other_files;
mod plan_file;
mod schema;
mod set;
mod source;
pub mod text;
pub mod tokens;
pub mod value;
pub mod what_if;
pub mod writer;

pub use atomic::write_atomically;
pub use cluster_file::{Syntax, read_cluster, write_cluster, write_cluster_schema};
pub use drafts::DraftFolder;
pub use error::{Diagnostic, Error};
pub use plan_file::{is_plan, read_plan, write_plan, write_plan_schema};
pub use source::{STANDARD_STREAM, Source, read_bytes, refuse_stdin_twice};
