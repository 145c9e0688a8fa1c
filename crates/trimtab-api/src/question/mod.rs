//! The questions, each with the JSON of its answer.

mod check;
mod diff;
mod explain;
mod headroom;
mod maintenance;
mod plan;
mod usage;

pub use check::{Check, CheckPlan, Safety};
pub use diff::{Diff, File};
pub use explain::Explain;
pub use headroom::{Buy, Fit, Shrink, Survive};
pub use maintenance::Maintenance;
pub use plan::{Plan, TimeBound};
use serde::{Deserialize, Serialize, Serializer};
pub use usage::Usage;

use crate::error::Error;
use crate::request::{Context, Question};
use crate::response::{Answer, Response, Unchecked};

macro_rules! questions {
    ($($name:ident),*) => {
        /// Any of the questions, for a request that is read from JSON: `{"survive": {"label": "zone"}}`.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Any {
            $(#[doc = concat!("[`", stringify!($name), "`].")] $name(Box<$name>),)*
        }

        /// The answer to [`Any`] question.
        #[non_exhaustive]
        pub enum AnyAnswer {
            $(#[doc = concat!("That to [`", stringify!($name), "`].")] $name(Box<<$name as Question>::Answer>),)*
        }

        impl Question for Any {
            type Answer = AnyAnswer;

            fn answer(&self, context: Context) -> Result<Response<AnyAnswer>, Error> {
                match self {
                    $(Self::$name(question) => Ok(question.answer(context)?.map(|it| AnyAnswer::$name(it.into()))),)*
                }
            }
        }

        impl Answer for AnyAnswer {
            fn is_yes(&self) -> bool {
                match self {
                    $(Self::$name(answer) => answer.is_yes(),)*
                }
            }

            fn serialize_with<S: Serializer>(&self, unchecked: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$name(answer) => answer.serialize_with(unchecked, serializer),)*
                }
            }
        }
    };
}

questions!(Plan, Check, CheckPlan, Explain, Survive, Fit, Shrink, Buy, Maintenance, Usage, Diff);
