//! TLS, with a broker's certificate judged as Kafka's own clients judge it.

use std::io;
use std::net::TcpStream;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConnection, DigitallySignedStruct, Error, RootCertStore, SignatureScheme, StreamOwned,
};
use trimtab_format::Diagnostic;
use trimtab_run::Failure;

use super::config::Properties;
use super::key_store;

#[derive(Clone)]
pub(super) struct Tls(Arc<rustls::ClientConfig>);

impl Tls {
    pub fn of(properties: &Properties) -> Result<Self, Diagnostic> {
        let trusted = key_store::trusted(properties)?.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but it builds with nothing but a C compiler"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let checks_name = !properties.is_set_to_nothing("ssl.endpoint.identification.algorithm");
        let verifier = Verifier { roots, trusted, checks_name, algorithms: provider.signature_verification_algorithms };
        let builder =
            rustls::ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
        let builder =
            builder.expect("ring has both versions").dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let config = match key_store::identity(properties)? {
            None => builder.with_no_client_auth(),
            Some((chain, key)) => builder.with_client_auth_cert(chain, key).map_err(|cause| {
                properties.mistake("ssl.keystore.location", format_args!("has a key that can't be used: {cause}"))
            })?,
        };
        Ok(Self(config.into()))
    }

    pub fn handshake(
        &self,
        address: &str,
        mut socket: TcpStream,
    ) -> Result<StreamOwned<ClientConnection, TcpStream>, Failure> {
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned())
            .map_err(|_| Failure::Refused(format!("`{host}` is no name for TLS")))?;
        let mut connection =
            ClientConnection::new(self.0.clone(), name).map_err(|it| refusal(address, &io::Error::other(it)))?;
        match connection.complete_io(&mut socket) {
            Ok(_) => Ok(StreamOwned::new(connection, socket)),
            Err(cause) if is_refusal(&cause) => Err(refusal(address, &cause)),
            Err(cause) => Err(Failure::Temporary(format!(
                "{address} broke off the TLS handshake ({cause}). If it doesn't use TLS, check `security.protocol` in --command-config"
            ))),
        }
    }
}

fn tls_error(cause: &io::Error) -> Option<&Error> {
    cause.get_ref()?.downcast_ref()
}

pub(super) fn is_refusal(cause: &io::Error) -> bool {
    tls_error(cause).is_some()
}

pub(super) fn refusal(address: &str, cause: &io::Error) -> Failure {
    let advice = match tls_error(cause) {
        Some(Error::InvalidCertificate(
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
        )) => "Its certificate must list that name among its subject alternative names",
        Some(Error::InvalidCertificate(_)) => {
            "Check that `ssl.truststore.location` holds the authority that signed its certificate"
        }
        Some(Error::AlertReceived(_)) => "If it wants a client certificate, check `ssl.keystore.location`",
        _ => "Check `security.protocol` in --command-config",
    };
    Failure::Refused(format!("TLS with {address} has failed: {cause}. {advice}"))
}

/// The usual checks, but the properties may switch off that of the name, and may trust a broker's own certificate.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    trusted: key_store::Certificates,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (is_trusted, certificate) = (self.trusted.contains(certificate), ParsedCertificate::try_from(certificate)?);
        if !is_trusted {
            verify_server_cert_signed_by_trust_anchor(
                &certificate,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        if self.checks_name {
            verify_server_name(&certificate, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
