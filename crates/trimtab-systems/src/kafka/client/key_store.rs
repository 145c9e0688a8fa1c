//! Certificates and keys, from the three kinds of store that Kafka's clients read: JKS, PKCS12 and PEM.

use p12_keystore::{KeyStore, Pkcs12Archive, Pkcs12ImportPolicy};
use pkcs8::{EncryptedPrivateKeyInfoRef, SecretDocument};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use trimtab_format::Diagnostic;

use super::config::Properties;

pub(super) type Certificates = Vec<CertificateDer<'static>>;

/// The authorities to trust, if the properties name any.
pub(super) fn trusted(properties: &Properties) -> Result<Option<Certificates>, Diagnostic> {
    let Some(store) = Store::of(properties, "truststore", &["ssl.truststore.certificates"])? else { return Ok(None) };
    let certificates = match store.format() {
        Format::Jks => {
            let jks = store.jks()?;
            let entries = jks.aliases().into_iter().filter_map(|alias| jks.get_trusted_certificate_entry(&alias).ok());
            entries.map(|entry| entry.certificate.content.into()).collect()
        }
        Format::Pkcs12 => {
            let archive = Pkcs12Archive::from_pkcs12(&store.bytes, store.password()).map_err(|_| store.locked())?;
            archive.certs.iter().map(|bag| bag.cert.as_der().to_vec().into()).collect()
        }
        Format::Pem => store.pem_certificates(),
    };
    if certificates.is_empty() { Err(store.mistake("holds no certificate")) } else { Ok(Some(certificates)) }
}

/// The client's own certificate with its chain, and its key, if the properties name them.
pub(super) fn identity(properties: &Properties) -> Result<Option<(Certificates, PrivateKeyDer<'static>)>, Diagnostic> {
    let inline = ["ssl.keystore.key", "ssl.keystore.certificate.chain"];
    let Some(store) = Store::of(properties, "keystore", &inline)? else { return Ok(None) };
    let key_password = properties.get("ssl.key.password").unwrap_or(store.password());
    let wrong_password = || properties.mistake("ssl.key.password", "doesn't unlock the private key");
    let pkcs8 = |der: &[u8]| PrivateKeyDer::from(PrivatePkcs8KeyDer::from(der.to_vec()));
    let identity = match store.format() {
        Format::Jks => {
            let jks = store.jks()?;
            let alias = jks.aliases().into_iter().filter(|alias| jks.is_private_key_entry(alias)).min();
            let entry = alias.map(|alias| jks.get_private_key_entry(&alias, key_password.as_bytes())).transpose();
            let entry = entry.map_err(|_| wrong_password())?;
            entry.map(|it| {
                (it.certificate_chain.into_iter().map(|one| one.content.into()).collect(), pkcs8(&it.private_key))
            })
        }
        Format::Pkcs12 => {
            let keys = KeyStore::from_pkcs12(&store.bytes, store.password(), Pkcs12ImportPolicy::Strict);
            keys.map_err(|_| store.locked())?.private_key_chain().map(|(_, chain)| {
                (chain.certs().iter().map(|it| it.as_der().to_vec().into()).collect(), pkcs8(chain.key().as_der()))
            })
        }
        Format::Pem => {
            let text = store.pem();
            let key = match text
                .find("-----BEGIN ENCRYPTED")
                .zip(text.find(ENCRYPTED_END))
                .filter(|(start, end)| start < end)
            {
                Some((start, end)) => {
                    let key = decrypt(&text[start..end + ENCRYPTED_END.len()], key_password);
                    Some(pkcs8(key.ok_or_else(wrong_password)?.as_bytes()))
                }
                None => PrivateKeyDer::from_pem_slice(text.as_bytes()).ok(),
            };
            key.map(|key| (store.pem_certificates(), key))
        }
    };
    let identity = identity.filter(|(chain, _): &(Certificates, _)| !chain.is_empty());
    identity.map(Some).ok_or_else(|| store.mistake("holds no private key with its certificate"))
}

const ENCRYPTED_END: &str = "-----END ENCRYPTED PRIVATE KEY-----";

fn decrypt(pem: &str, password: &str) -> Option<SecretDocument> {
    let (_, encrypted) = SecretDocument::from_pem(pem).ok()?;
    EncryptedPrivateKeyInfoRef::try_from(encrypted.as_bytes()).ok()?.decrypt(password).ok()
}

enum Format {
    Jks,
    Pkcs12,
    Pem,
}

struct Store<'a> {
    properties: &'a Properties<'a>,
    /// `truststore` or `keystore`.
    kind: &'a str,
    /// The property that gives it.
    key: String,
    bytes: Vec<u8>,
}

impl<'a> Store<'a> {
    /// From the properties that hold it, or else from its file.
    fn of(properties: &'a Properties, kind: &'a str, inline: &[&str]) -> Result<Option<Self>, Diagnostic> {
        if properties.get(inline[0]).is_some() {
            let bytes = inline.iter().filter_map(|key| properties.get(key)).flat_map(str::bytes).collect();
            return Ok(Some(Self { properties, kind, key: inline[0].into(), bytes }));
        }
        let key = format!("ssl.{kind}.location");
        let Some(path) = properties.get(&key) else { return Ok(None) };
        let bytes = std::fs::read(path)
            .map_err(|cause| properties.mistake(&key, format_args!("can't be read: {path}: {cause}")))?;
        Ok(Some(Self { properties, kind, key, bytes }))
    }

    /// Java too reads a PKCS12 file whose type is given as JKS, which is the default.
    fn format(&self) -> Format {
        match self.bytes[..] {
            [0xFE, 0xED, 0xFE, 0xED, ..] => Format::Jks,
            [0x30, 0x80..=0x84, ..] => Format::Pkcs12,
            _ => Format::Pem,
        }
    }

    fn password_key(&self) -> String {
        format!("ssl.{}.password", self.kind)
    }

    fn password(&self) -> &'a str {
        self.properties.get(&self.password_key()).unwrap_or_default()
    }

    fn jks(&self) -> Result<jks::KeyStore, Diagnostic> {
        let mut store = jks::KeyStore::new();
        match store.load(&self.bytes[..], self.password().as_bytes()) {
            // The password of such a store only guards its checksum, and Java lets it be left out.
            Err(jks::KeyStoreError::InvalidDigest) if self.password().is_empty() => Ok(store),
            outcome => outcome.map(|()| store).map_err(|_| self.locked()),
        }
    }

    /// With lines of the usual length. A property that is continued over several lines has lost their ends.
    fn pem(&self) -> String {
        let text = String::from_utf8_lossy(&self.bytes);
        let parts = text.split("-----").enumerate().map(|(index, part)| match index % 4 {
            0 => String::new(),
            2 => {
                let base64: Vec<char> = part.split_whitespace().flat_map(str::chars).collect();
                base64.chunks(64).flat_map(|line| line.iter().chain(&['\n'])).collect()
            }
            _ => format!("-----{part}-----\n"),
        });
        parts.collect()
    }

    fn pem_certificates(&self) -> Certificates {
        CertificateDer::pem_slice_iter(self.pem().as_bytes()).map_while(Result::ok).collect()
    }

    fn locked(&self) -> Diagnostic {
        self.mistake(&format!("can't be opened: `{}` is wrong, or the file is damaged", self.password_key()))
    }

    fn mistake(&self, problem: &str) -> Diagnostic {
        self.properties.mistake(&self.key, problem)
    }
}
