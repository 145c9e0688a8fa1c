//! One connection to one broker.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, OffsetFetchRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};
use trimtab_run::Failure;

use super::{ClientConfig, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A length above this is not one. The first bytes of a TLS alert or of HTTP read as more.
const LONGEST_RESPONSE: u32 = 256 << 20;

trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

pub(super) struct Connection {
    pub address: String,
    stream: Box<dyn Stream>,
    /// The oldest and the newest version of each request that the broker takes.
    versions: HashMap<i16, (i16, i16)>,
    requests_sent: i32,
    uses_sasl: bool,
}

impl Connection {
    /// Connects, and signs in.
    pub fn open(address: &str, config: &ClientConfig) -> Result<Self, Failure> {
        let socket = connect(address, config.timeout)
            .map_err(|cause| Failure::Temporary(format!("can't connect to {address}: {cause}")))?;
        let stream: Box<dyn Stream> = match &config.tls {
            Some(tls) => Box::new(tls.handshake(address, socket)?),
            None => Box::new(socket),
        };
        let (versions, uses_sasl) = (HashMap::from([(ApiVersionsRequest::KEY, (0, 0))]), config.sasl.is_some());
        let mut connection = Self { address: address.into(), stream, versions, requests_sent: 0, uses_sasl };
        let offered = connection.send(&ApiVersionsRequest::default())?.api_keys;
        connection.versions.extend(offered.iter().map(|api| (api.api_key, (api.min_version, api.max_version))));
        config.sasl.iter().try_for_each(|sasl| sasl.sign_in(&mut connection))?;
        Ok(connection)
    }

    pub fn send<R: Request>(&mut self, request: &R) -> Result<R::Response, Failure> {
        let version = self.version::<R>()?;
        self.requests_sent = self.requests_sent.wrapping_add(1);
        let header = RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
        let header = header.with_correlation_id(self.requests_sent).with_client_id(Some(text("trimtab")));
        let mut frame = vec![0; 4];
        (header.encode(&mut frame, R::header_version(version)).and_then(|()| request.encode(&mut frame, version)))
            .map_err(|cause| Failure::Refused(format!("can't put {} to {}: {cause}", name::<R>(), self.address)))?;
        let length = frame.len() as u32 - 4;
        frame[..4].copy_from_slice(&length.to_be_bytes());

        let mut body = self.exchange(&frame).map_err(|cause| self.explain(&cause))?;
        let header = ResponseHeader::decode(&mut body, R::Response::header_version(version)).ok();
        let header = header.filter(|header| header.correlation_id == self.requests_sent);
        let response = header.and_then(|_| R::Response::decode(&mut body, version).ok());
        response.ok_or_else(|| self.explain(&ErrorKind::InvalidData.into()))
    }

    fn version<R: Request>(&self) -> Result<i16, Failure> {
        // Later versions of these two want other fields.
        let newest = match R::KEY {
            ApiVersionsRequest::KEY => 0,
            OffsetFetchRequest::KEY => 7,
            _ => R::VERSIONS.max,
        };
        let shared = self.versions.get(&R::KEY).map(|&(min, max)| (min.max(R::VERSIONS.min), max.min(newest)));
        shared.filter(|(min, max)| min <= max).map(|(_, max)| max).ok_or_else(|| {
            Failure::Refused(format!(
                "{} doesn't take the request {}. It must be a broker of Kafka 2.7 or later",
                self.address,
                name::<R>()
            ))
        })
    }

    fn exchange(&mut self, frame: &[u8]) -> io::Result<Bytes> {
        let mut length = [0; 4];
        self.stream.write_all(frame).and_then(|()| self.stream.flush())?;
        self.stream.read_exact(&mut length)?;
        let length =
            Some(u32::from_be_bytes(length)).filter(|&it| it <= LONGEST_RESPONSE).ok_or(ErrorKind::InvalidData)?;
        let mut body = vec![0; length as usize];
        self.stream.read_exact(&mut body).map(|()| body.into())
    }

    /// A broker that expects another kind of security says nothing of that, so this guesses from how far it came.
    fn explain(&self, cause: &io::Error) -> Failure {
        let address = &self.address;
        let advice = "check `security.protocol` in --command-config";
        match cause.kind() {
            _ if super::tls::is_refusal(cause) => super::tls::refusal(address, cause),
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                Failure::Temporary(format!("{address} didn't answer in time"))
            }
            ErrorKind::InvalidData => Failure::Refused(format!(
                "{address} doesn't answer as a Kafka broker does. If it expects TLS, {advice}"
            )),
            _ if self.requests_sent == 1 => Failure::Temporary(format!(
                "{address} closed the connection. If it expects TLS or a client certificate, {advice}"
            )),
            _ if self.requests_sent == 2 && !self.uses_sasl => {
                Failure::Temporary(format!("{address} closed the connection. If it expects SASL, {advice}"))
            }
            _ => Failure::Temporary(format!("the connection to {address} was lost: {cause}")),
        }
    }
}

fn connect(address: &str, timeout: Duration) -> io::Result<TcpStream> {
    let mut outcome = Err(io::Error::other("the name has no address"));
    for address in address.to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT.min(timeout)));
    }
    let socket = outcome?;
    socket
        .set_nodelay(true)
        .and(socket.set_read_timeout(Some(timeout)))
        .and(socket.set_write_timeout(Some(timeout)))?;
    Ok(socket)
}

fn name<R: Request>() -> String {
    ApiKey::try_from(R::KEY).map_or_else(|_| R::KEY.to_string(), |key| format!("{key:?}"))
}
