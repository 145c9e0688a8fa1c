//! Signing in with a user's name and password.

use itertools::Itertools;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};
use trimtab_format::Diagnostic;
use trimtab_run::Failure;

use super::config::Properties;
use super::connection::Connection;
use super::text;

const MECHANISMS: [&str; 3] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"];

#[derive(Clone)]
pub(super) struct Sasl {
    mechanism: &'static str,
    user: String,
    password: String,
}

impl Sasl {
    pub fn of(properties: &Properties) -> Result<Self, Diagnostic> {
        let named = properties.get("sasl.mechanism").unwrap_or_default();
        let mechanism = MECHANISMS.into_iter().find(|known| known.eq_ignore_ascii_case(named)).ok_or_else(|| {
            properties.mistake(
                "sasl.mechanism",
                "must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512. trimtab has no Kerberos or OAuth",
            )
        })?;
        let options = properties.get("sasl.jaas.config").and_then(jaas_options).unwrap_or_default();
        let option = |key: &str| {
            let example = r#"write it as in: org.apache.kafka.common.security.scram.ScramLoginModule required username="NAME" password="SECRET";"#;
            let value = options.iter().rfind(|(known, _)| known == key).map(|(_, value)| value.clone());
            value.ok_or_else(|| properties.mistake("sasl.jaas.config", format_args!("gives no {key}")).help(example))
        };
        Ok(Self { mechanism, user: option("username")?, password: option("password")? })
    }

    pub fn sign_in(&self, connection: &mut Connection) -> Result<(), Failure> {
        let (Self { mechanism, user, .. }, address) = (self, connection.address.clone());
        let offer = connection.send(&SaslHandshakeRequest::default().with_mechanism(text(*mechanism)))?;
        if offer.error_code != 0 {
            return Err(Failure::Refused(match offer.mechanisms[..] {
                [] => format!("{address} doesn't use SASL. Check `security.protocol` in --command-config"),
                _ => format!(
                    "{address} doesn't offer the SASL mechanism {mechanism}, only {}",
                    offer.mechanisms.iter().format(", ")
                ),
            }));
        }
        // The library's errors may quote what was exchanged.
        let broken = || {
            Failure::Refused(format!(
                "signing in to {address} with {mechanism} has failed: it didn't prove that it knows the password, or that has a control character"
            ))
        };
        let config = SASLConfig::with_credentials(None, user.clone(), self.password.clone()).map_err(|_| broken())?;
        let name = Mechname::parse(mechanism.as_bytes()).map_err(|_| broken())?;
        let mut session = SASLClient::new(config).start_suggested(&[name]).map_err(|_| broken())?;
        let mut challenge = None;
        loop {
            let mut message = Vec::new();
            let state = session.step(challenge.as_deref(), &mut message).map_err(|_| broken())?;
            if state.has_sent_message() {
                let answer = connection.send(&SaslAuthenticateRequest::default().with_auth_bytes(message.into()))?;
                match ResponseError::try_from_code(answer.error_code) {
                    None => challenge = Some(answer.auth_bytes),
                    Some(ResponseError::SaslAuthenticationFailed) => {
                        return Err(Failure::Refused(format!(
                            "{address} refused the user `{user}`: the name or the password is wrong for {mechanism}"
                        )));
                    }
                    Some(error) => {
                        return Err(Failure::Refused(format!("{address} refused the user `{user}` ({error:?})")));
                    }
                }
            }
            if state.is_finished() {
                return Ok(());
            }
        }
    }
}

/// The options in `Module required key="value" key=value;`. `None` if a quote is never closed.
fn jaas_options(mut text: &str) -> Option<Vec<(String, String)>> {
    let mut options = Vec::new();
    while let Some((before, after)) = text.split_once('=') {
        let (value, rest) = jaas_value(after.trim_start())?;
        options.push((before.split_whitespace().last()?.to_owned(), value));
        text = rest;
    }
    Some(options)
}

/// The value that some text starts with, and the rest.
fn jaas_value(text: &str) -> Option<(String, &str)> {
    let Some(quote) = text.chars().next().filter(|first| matches!(first, '"' | '\'')) else {
        let (word, rest) = text.split_at(text.find(|it: char| it.is_whitespace() || it == ';').unwrap_or(text.len()));
        return Some((word.into(), rest));
    };
    let (mut characters, mut value) = (text[1..].chars(), String::new());
    loop {
        match characters.next()? {
            '\\' => value.push(characters.next()?),
            last if last == quote => return Some((value, characters.as_str())),
            other => value.push(other),
        }
    }
}
