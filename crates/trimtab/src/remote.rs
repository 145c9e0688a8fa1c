//! The admin client, for commands that wait for each answer.

use std::env;

use serde::de::DeserializeOwned;
use tokio::runtime::{self, Runtime};
use trimtab_client::admin::{Admin, Call, Error, call};
use trimtab_core::Name;
use trimtab_format::Source;

use crate::failure::Failure;
use crate::server_flags::ServerFlags;

pub struct Remote {
    admin: Admin,
    runtime: Runtime,
}

impl Remote {
    pub fn new(flags: &ServerFlags) -> Result<Self, Failure> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Failure::Usage(format!("can't use the network: {error}")))?;
        Ok(Self { admin: Admin::new(flags.settings()?).with_user(&env::var("USER").unwrap_or_default()), runtime })
    }

    pub fn cluster_file(&mut self, measured: bool) -> Result<Source, Failure> {
        Ok(Source::new("the manager's snapshot", self.send_raw(&call::cluster(measured))?)?.stored())
    }

    pub fn send<T: DeserializeOwned>(&mut self, call: &Call<T>) -> Result<T, Failure> {
        Ok(call.parse(&self.send_raw(call)?)?)
    }

    pub fn send_raw<T>(&mut self, call: &Call<T>) -> Result<Vec<u8>, Failure> {
        self.runtime.block_on(self.admin.send_raw(call)).map_err(|error| match error {
            Error::Unreachable { was_heard: true, .. } if call.is_command() => {
                Failure::Usage(format!("{error}. The command may have taken effect: `trimtab events` will show"))
            }
            error => error.into(),
        })
    }

    pub fn send_once<T: DeserializeOwned>(&mut self, call: &Call<T>) -> Result<T, Error> {
        self.runtime.block_on(self.admin.send_once(call))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused { message, is_bug } => Self::Refused { message, is_bug },
            Error::LongName => Self::Usage(format!("a name is past the limit of {} bytes", Name::MAX_BYTES)),
            Error::Unreachable { .. } => Self::Usage(format!(
                "{error}. `trimtab serve` runs one, and --server or TRIMTAB_SERVER says where it is"
            )),
            error => Self::Usage(error.to_string()),
        }
    }
}
