//! Reads a manager's status, and gives it commands, over HTTP.
//!
//! ```no_run
//! use trimtab_client::Settings;
//! use trimtab_client::admin::{Admin, call};
//!
//! # async fn drain() -> Result<(), trimtab_client::admin::Error> {
//! let mut admin = Admin::new(Settings::default());
//! println!("{}", admin.send(&call::drain("a1")).await?.message);
//! println!("{} steps wait", admin.send(&call::progress()).await?.steps_waiting);
//! # Ok(())
//! # }
//! ```

pub mod call;
mod client;
mod error;

pub use call::Call;
pub use client::Admin;
pub use error::Error;
pub use trimtab_control::routes::Routes;
pub use trimtab_status as status;
