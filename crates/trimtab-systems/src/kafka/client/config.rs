//! The properties file that Kafka's own tools take as `--command-config`. No message quotes a line of it.

use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use trimtab_format::{Diagnostic, Error, Source};

use super::sasl::Sasl;
use super::tls::Tls;

/// How to connect to brokers, and to sign in. By default there is neither TLS nor SASL.
#[derive(Clone)]
pub struct ClientConfig {
    pub(super) tls: Option<Tls>,
    pub(super) sasl: Option<Sasl>,
    pub(super) timeout: Duration,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self { tls: None, sasl: None, timeout: Duration::from_secs(30) }
    }
}

impl ClientConfig {
    /// Reads the properties, and the key stores that they name.
    pub fn read(source: &Source) -> Result<Self, Error> {
        let properties = Properties::of(source)?;
        let protocol = properties.get("security.protocol").map(str::to_ascii_uppercase);
        let (uses_tls, uses_sasl) = match protocol.as_deref() {
            None if properties.values.keys().any(|key| key.starts_with("ssl.") || key.starts_with("sasl.")) => {
                return Err(properties
                    .mistake("security.protocol", "is missing, so the `ssl.` and `sasl.` settings would not be used")
                    .into());
            }
            None | Some("PLAINTEXT") => (false, false),
            Some("SSL") => (true, false),
            Some("SASL_PLAINTEXT") => (false, true),
            Some("SASL_SSL") => (true, true),
            Some(_) => {
                return Err(properties
                    .mistake("security.protocol", "must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
                    .into());
            }
        };
        if properties.get("config.providers").is_some() {
            return Err(properties
                .mistake("config.providers", "is not supported. Write the values into the file")
                .into());
        }
        let timeout = properties.get("request.timeout.ms").map(|text| {
            let milliseconds = text.parse().ok().filter(|&it| it > 0);
            milliseconds.ok_or_else(|| properties.mistake("request.timeout.ms", "must be a number above 0"))
        });
        Ok(Self {
            tls: uses_tls.then(|| Tls::of(&properties)).transpose()?,
            sasl: uses_sasl.then(|| Sasl::of(&properties)).transpose()?,
            timeout: timeout.transpose()?.map_or(Self::default().timeout, Duration::from_millis),
        })
    }
}

pub(super) struct Properties<'a> {
    file: &'a str,
    values: HashMap<String, String>,
}

impl<'a> Properties<'a> {
    fn of(source: &'a Source) -> Result<Self, Diagnostic> {
        let (file, mut values) = (source.name(), HashMap::new());
        let mut lines =
            java_properties::PropertiesIter::new_with_encoding(source.text().as_bytes(), encoding_rs::UTF_8);
        lines.read_into(|key, value| _ = values.insert(key, value)).map_err(|error| {
            let line = error.line_number().map_or(String::new(), |number| format!(", line {number}"));
            Diagnostic::new(format!("{file}{line}: this is not a Java property")).help("write a backslash as two")
        })?;
        Ok(Self { file, values })
    }

    /// An empty value counts as none.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn is_set_to_nothing(&self, key: &str) -> bool {
        self.values.contains_key(key) && self.get(key).is_none()
    }

    pub fn mistake(&self, key: &str, problem: impl Display) -> Diagnostic {
        Diagnostic::new(format!("{}: `{key}` {problem}", self.file))
    }
}
