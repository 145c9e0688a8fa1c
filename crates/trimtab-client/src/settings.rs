use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::{fmt, fs, io};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{self, CertificateError, ClientConfig};
use tonic::codegen::http::uri::Authority;

use crate::{Error, tls};

/// How to reach the managers. The default is [`Settings::DEFAULT_SERVER`], with no token and no TLS.
///
/// All are reached in one way, those that are learnt of later too: no manager can talk a client out of TLS.
#[derive(Clone)]
pub struct Settings {
    servers: Vec<String>,
    token: Option<String>,
    security: Security,
}

#[derive(Clone)]
enum Security {
    /// No address has a scheme.
    Unsaid,
    Plain,
    /// Until a CA file says whom to trust, the system's roots are read at the first need.
    Tls(Arc<OnceLock<Result<Arc<ClientConfig>, String>>>),
}

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

impl Settings {
    /// Where a manager listens unless it is told otherwise.
    pub const DEFAULT_SERVER: &str = "127.0.0.1:7070";

    /// Managers at these addresses, each `HOST:PORT`, with `http://` or `https://` or neither. There must be at least
    /// one. If one has `https://`, all are reached with TLS.
    pub fn new(servers: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let given = Vec::from_iter(servers);
        let any_has = |scheme| given.iter().any(|server| server.as_ref().trim().starts_with(scheme));
        let security = match (any_has("http://"), any_has("https://")) {
            (true, true) => return Err(Error::MixedSecurity),
            (true, false) => Security::Plain,
            (false, true) => Security::Tls(Arc::default()),
            (false, false) => Security::Unsaid,
        };
        let servers = given.iter().map(|server| address(server.as_ref())).collect::<Result<Vec<_>, _>>()?;
        if servers.is_empty() {
            Err(Error::Address(String::new()))
        } else {
            Ok(Self { servers, token: None, security })
        }
    }

    /// Sends a bearer token with every request. Space around it, such as a file's last newline, is left out.
    pub fn with_token(self, token: &str) -> Result<Self, Error> {
        let token = token.trim_start_matches('\u{feff}').trim();
        let is_word = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        if is_word { Ok(Self { token: Some(token.into()), ..self }) } else { Err(Error::Token) }
    }

    /// The same, with the token that a file holds.
    pub fn with_token_file(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let token = fs::read_to_string(path).map_err(|cause| unusable(path, cause))?;
        self.with_token(&token).map_err(|cause| unusable(path, cause))
    }

    /// Uses TLS, and trusts the certificates in this PEM file in place of the system's.
    pub fn with_ca_file(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        if matches!(self.security, Security::Plain) {
            return Err(Error::MixedSecurity);
        }
        let path = path.as_ref();
        let pem = fs::read(path).map_err(|cause| unusable(path, cause))?;
        let config = tls::trusting(&pem).map_err(|cause| unusable(path, cause))?;
        Ok(Self { security: Security::Tls(Arc::new(Ok(config).into())), ..self })
    }

    /// The managers' addresses, each `HOST:PORT`.
    pub fn servers(&self) -> &[String] {
        &self.servers
    }

    /// The bearer token.
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    pub(crate) async fn connect_for(&self, protocol: &str, address: &str) -> io::Result<Box<dyn Stream>> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let Security::Tls(config) = &self.security else { return Ok(Box::new(stream)) };
        let config = config.get_or_init(tls::trusting_the_system).as_deref();
        let mut config = config.map_err(|cause| io::Error::other(cause.clone()))?.clone();
        config.alpn_protocols = vec![protocol.into()];
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        Ok(Box::new(TlsConnector::from(Arc::new(config)).connect(name, stream).await.map_err(explain)?))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self { servers: vec![Self::DEFAULT_SERVER.into()], token: None, security: Security::Unsaid }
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
    let bare = text.trim().trim_start_matches("http://").trim_start_matches("https://").trim_end_matches('/');
    match bare.parse::<Authority>() {
        Ok(parts) if parts.port().is_some() && !parts.host().is_empty() && !bare.contains('@') => Ok(bare.into()),
        _ => Err(Error::Address(text.into())),
    }
}

fn unusable(path: &Path, cause: impl ToString) -> Error {
    let is_token = path.to_str().is_some_and(|text| text.starts_with("trimtab_") && text.len() > 64);
    let path = if is_token { Path::new("a token in place of its file's name") } else { path };
    Error::File { path: path.into(), cause: cause.to_string() }
}

/// The usual failures of a handshake, in words that say what to do.
fn explain(error: io::Error) -> io::Error {
    io::Error::other(match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidMessage(_)) => "it doesn't speak TLS",
        Some(rustls::Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature | CertificateError::Other(_),
        )) => "its certificate is not from a trusted authority; name that authority's with --ca-file",
        _ => return error,
    })
}
