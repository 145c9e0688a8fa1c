use trimtab_core::Quantity;

use super::hosts::HostOptions;

// What the input doesn't tell of its hosts. A doc comment would replace that of the command.
#[derive(clap::Args)]
pub(crate) struct HostFlags {
    /// What a host has, where the files don't say
    #[arg(long, value_name = "RESOURCE=AMOUNT,...", value_delimiter = ',', value_parser = amount)]
    capacity: Vec<(String, Quantity)>,
    /// This host won't come back [default: one that is away is offline, and keeps its replicas]
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    down: Vec<String>,
}

impl HostFlags {
    pub fn options(&self) -> HostOptions {
        let mut options = HostOptions::default();
        options.capacity.extend(self.capacity.iter().cloned());
        options.down.extend(self.down.iter().map(|host| host.as_str().into()));
        options
    }
}

fn amount(text: &str) -> Result<(String, Quantity), String> {
    let pair = text.split_once('=').filter(|(resource, _)| !resource.trim().is_empty());
    let (resource, amount) = pair.ok_or("expected RESOURCE=AMOUNT, as in memory=256Gi")?;
    Ok((resource.trim().into(), amount.parse::<Quantity>().map_err(|cause| cause.to_string())?))
}
