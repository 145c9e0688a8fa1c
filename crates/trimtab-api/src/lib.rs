//! One entry for every question about a cluster. The command line, Python and the manager's `/v1/ask` all call it.
//!
//! From a file to a plan:
//!
//! ```
//! use trimtab_api::{Input, Request, WhatIf, question};
//!
//! let input = Input::read(["../../examples/grow.yaml"])?;
//! let request = Request::new(question::Plan::default()).with(WhatIf::Drain("a1".into()));
//! let plan = input.ask(&request)?.answer;
//! plan.steps().for_each(|step| println!("{step}"));
//! # assert!(plan.summary.moves > 0);
//! # Ok::<(), trimtab_api::Error>(())
//! ```
//!
//! A request can also be read from JSON, and a response written as the JSON that `--format json` prints:
//!
//! ```
//! use trimtab_api::{Input, Request};
//!
//! let request: Request = serde_json::from_str(r#"{"question": {"check": {}}, "what_if": [{"fail": "a1"}]}"#)?;
//! let response = serde_json::to_value(Input::read(["../../examples/grow.yaml"])?.ask(&request)?)?;
//! assert_eq!(response["violations"][0]["host"], "a1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod destination;
mod error;
mod export;
mod import;
mod input;
mod json;
pub mod question;
mod request;
mod response;

pub use error::Error;
pub use export::Export;
pub use import::{Import, write_with_notes};
pub use input::Input;
pub use json::files_and_notes;
pub use request::{Context, Question, Request, Search, parse_bytes};
pub use response::{Answer, Response};
pub use trimtab_core::{Effort, Options, WhatIf};
pub use trimtab_format::Source;
