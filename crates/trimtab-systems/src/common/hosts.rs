//! What a user knows of the hosts, and a tool's output doesn't tell.

use trimtab_core::{Host, HostState, Mistake, Name, Resources};
use trimtab_format::Diagnostic;

/// What the input doesn't tell of its hosts.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct HostOptions {
    /// What a host has, where the input doesn't say.
    pub capacity: Resources,
    /// The hosts that won't come back.
    pub down: Vec<Name>,
}

impl HostOptions {
    pub(crate) fn mark_down(&self, hosts: &mut [Host]) -> Result<(), Diagnostic> {
        for name in &self.down {
            let Some(position) = hosts.iter().position(|host| host.name == *name) else {
                let unknown = Diagnostic::new(format!("--down names `{name}`, which the input does not have"));
                return Err(match Mistake::nearest(name, hosts.iter().map(|host| host.name.as_str())) {
                    Some(nearest) => unknown.help(&format!("did you mean `{nearest}`?")),
                    None => unknown,
                });
            };
            hosts[position].state = HostState::Down;
        }
        Ok(())
    }
}
