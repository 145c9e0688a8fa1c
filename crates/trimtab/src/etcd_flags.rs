//! The flags of a manager that shares its store with others.

use std::path::PathBuf;

use trimtab_server::EtcdSettings;

#[derive(clap::Args)]
pub struct EtcdFlags {
    /// Share a store with other managers, on these members of etcd, with commas. One manager leads
    #[arg(long, value_name = "URL", value_delimiter = ',', conflicts_with = "data")]
    etcd: Vec<String>,
    /// What its keys in etcd start with, so that several fleets can share one [default: trimtab]
    #[arg(long, value_name = "NAME", requires = "etcd")]
    etcd_prefix: Option<String>,
    /// The authority that signed etcd's certificates, as PEM [default: the system's]
    #[arg(long, value_name = "FILE", requires = "etcd")]
    etcd_ca: Option<PathBuf>,
    /// A certificate to show to etcd, as PEM
    #[arg(long, value_name = "FILE", requires = "etcd", requires = "etcd_key")]
    etcd_cert: Option<PathBuf>,
    /// That certificate's key, as PEM
    #[arg(long, value_name = "FILE", requires = "etcd_cert")]
    etcd_key: Option<PathBuf>,
    /// Leave etcd's history alone, since others read it. Something else must then compact it, or etcd fills up
    #[arg(long, requires = "etcd")]
    etcd_no_compaction: bool,
}

impl EtcdFlags {
    pub fn settings(self) -> Option<EtcdSettings> {
        let mut settings = EtcdSettings::new(self.etcd.iter().map(|url| url.trim()).filter(|url| !url.is_empty()));
        settings.prefix = self.etcd_prefix.unwrap_or(settings.prefix);
        (settings.ca, settings.identity) = (self.etcd_ca, self.etcd_cert.zip(self.etcd_key));
        settings.compacts = !self.etcd_no_compaction;
        (!self.etcd.is_empty()).then_some(settings)
    }
}
