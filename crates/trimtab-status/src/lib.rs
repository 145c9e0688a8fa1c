//! What a manager tells its callers over HTTP. Each type here is also the shape of a JSON body.
//!
//! The manager fills them in, and the admin client, the command line and the dashboard read them. A later release may
//! add fields, so end each struct expression with `..Default::default()`.

mod event;
mod key;
mod outcome;
mod status;
mod trouble;

pub use event::{Event, Events};
pub use key::Key;
pub use outcome::{ApplyPreview, LossPreview, Outcome};
pub use status::{HostStatus, Progress, Status, StepStatus, WorkloadHealth, WorkloadStatus};
pub use trouble::Trouble;

/// The most bytes in the body of a request.
pub const BODY_LIMIT: usize = 64 << 20;
/// The media type of a request that holds several cluster files: `{"files": [{"name": ..., "text": ...}]}`.
pub const FILES_MEDIA_TYPE: &str = "application/vnd.trimtab.files+json";
