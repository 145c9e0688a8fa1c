use std::fmt;

use tonic::codegen::http::uri::Authority;

use crate::Error;

/// How to reach the managers. The default is [`Settings::DEFAULT_SERVER`], with no token.
#[derive(Clone)]
pub struct Settings {
    servers: Vec<String>,
    token: Option<String>,
}

impl Settings {
    /// Where a manager listens unless it is told otherwise.
    pub const DEFAULT_SERVER: &str = "127.0.0.1:7070";

    /// Managers at these addresses, each `HOST:PORT` or `http://HOST:PORT`. There must be at least one.
    pub fn new(servers: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let servers = servers.into_iter().map(|server| address(server.as_ref())).collect::<Result<Vec<_>, _>>()?;
        if servers.is_empty() { Err(Error::Address(String::new())) } else { Ok(Self { servers, token: None }) }
    }

    /// Sends a bearer token with every request. Space around it, such as a file's last newline, is left out.
    pub fn with_token(self, token: &str) -> Result<Self, Error> {
        let token = token.trim_start_matches('\u{feff}').trim();
        let is_word = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        if is_word { Ok(Self { token: Some(token.into()), ..self }) } else { Err(Error::Token) }
    }

    /// The managers' addresses, each `HOST:PORT`.
    pub fn servers(&self) -> &[String] {
        &self.servers
    }

    /// The bearer token.
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self { servers: vec![Self::DEFAULT_SERVER.into()], token: None }
    }
}

/// Leaves the token out.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").field("servers", &self.servers).finish_non_exhaustive()
    }
}

/// An address as `HOST:PORT`.
pub(crate) fn address(text: &str) -> Result<String, Error> {
    let bare = text.trim().trim_start_matches("http://").trim_end_matches('/');
    match bare.parse::<Authority>() {
        Ok(parts) if parts.port().is_some() && !parts.host().is_empty() && !bare.contains('@') => Ok(bare.into()),
        _ => Err(Error::Address(text.into())),
    }
}
