//! The what-if flags, as the command line takes them and a plan file records them.

use std::collections::BTreeMap;

use trimtab_core::{Cluster, Name, WhatIf};

use crate::error::Diagnostic;
use crate::{Error, set};

/// Applies what-if flags in order, given one argument each: `["--drain", "a1", "--set", "policy.goal=fit"]`.
///
/// They may be a [`Fix`](trimtab_core::Fix)'s, or those that a [`Plan`](trimtab_core::Plan) records.
pub fn pretend(cluster: &mut Cluster, flags: &[String]) -> Result<(), Error> {
    for pair in flags.chunks(2) {
        let [flag, value] = pair else { return Err(Diagnostic::new(format!("{} lacks its value", pair[0])).into()) };
        match flag.as_str() {
            "--set" => set::apply(cluster, value)?,
            "--max-moves" => set::apply(cluster, &format!("policy.max_moves={value}"))?,
            _ if value.split([',', '=']).any(|name| name.len() > Name::MAX_BYTES) => {
                let message = format!("{flag} has a name that is past the limit of {} bytes", Name::MAX_BYTES);
                return Err(Diagnostic::new(message).into());
            }
            _ => {
                let unreadable = |expected| Diagnostic::new(format!("{flag} {value}: expected {expected}"));
                let what_if = read(cluster, flag, value).map_err(unreadable)?;
                what_if.apply(cluster).map_err(|invalid| Error::locate(&invalid, &[]))?;
            }
        }
    }
    Ok(())
}

/// The error is what was expected.
fn read(cluster: &Cluster, flag: &str, value: &str) -> Result<WhatIf, &'static str> {
    match flag {
        "--drain" => Ok(WhatIf::Drain(value.into())),
        "--fail" => Ok(WhatIf::Fail(value.into())),
        "--add-hosts" => add_hosts(value).ok_or("N,like=HOST[,label=value...], such as `2,like=a1,zone=b`"),
        "--replace" => replace(cluster, value).ok_or("OLD=NEW, the names of two hosts"),
        "--scale" => scale(value).ok_or("RESOURCE=FACTOR, such as `cpu=1.2`"),
        _ => Err("a what-if flag that this release knows"),
    }
}

fn add_hosts(value: &str) -> Option<WhatIf> {
    let (count, rest) = value.split_once(',')?;
    let mut terms: Vec<(&str, String)> = Vec::new();
    for piece in rest.split(',') {
        match piece.split_once('=') {
            Some((key, value)) => terms.push((key.trim(), value.into())),
            // A comma within a name.
            None => terms.last_mut()?.1.extend([",", piece]),
        }
    }
    let like = terms.remove(terms.iter().position(|&(key, _)| key == "like")?).1.into();
    let labels: BTreeMap<Name, Name> = terms.into_iter().map(|(label, value)| (label.into(), value.into())).collect();
    Some(WhatIf::AddHosts { count: count.trim().parse().ok()?, like, labels })
}

/// A name may hold an `=` too, so the first that follows a host's name divides the two.
fn replace(cluster: &Cluster, value: &str) -> Option<WhatIf> {
    let mut divisions = value.match_indices('=').map(|(at, _)| (&value[..at], &value[at + 1..]));
    let known = divisions.find(|(old, _)| cluster.hosts.iter().any(|host| host.name == *old));
    let (old, new) = known.or(value.split_once('='))?;
    Some(WhatIf::Replace { old: old.into(), new: new.into() })
}

fn scale(value: &str) -> Option<WhatIf> {
    let (resource, factor) = value.rsplit_once('=')?;
    Some(WhatIf::Scale { resource: resource.into(), factor: factor.trim().parse().ok()? })
}
