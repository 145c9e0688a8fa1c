//! The flags that say who may call a manager.

use std::path::PathBuf;

use trimtab_server::{Settings, Tls};

#[derive(clap::Args)]
pub struct AccessFlags {
    /// Serve only the holders of these tokens. `trimtab token` makes the file, and changes to it apply at once
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// Speak TLS, with this certificate and any chain after it, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Listen beyond loopback without both tokens and TLS, on a network that you trust
    #[arg(long)]
    insecure: bool,
}

impl AccessFlags {
    pub fn apply_to(self, settings: &mut Settings) {
        (settings.tokens, settings.insecure) = (self.tokens, self.insecure);
        settings.tls = self.tls_cert.zip(self.tls_key).map(|(certificate, key)| Tls::new(certificate, key));
    }
}
