//! Applies [what-ifs](WhatIf), and spells them as the flags that the command line takes and a plan file records.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::text::quoted;
use trimtab_core::{Cluster, Name, Offer, Quantity, WhatIf};

use crate::error::{Diagnostic, Error};
use crate::set;

/// Changes a cluster by each what-if in turn. A [`Planner`](trimtab_core::Planner) then validates the result.
///
/// ```
/// use trimtab_core::{Cluster, Host, WhatIf};
/// use trimtab_format::what_if;
///
/// let mut cluster = Cluster::new([Host::new("a1")], []);
/// let changes = [WhatIf::set(&["hosts", "a1", "capacity", "cpu"], 64), WhatIf::Drain("a1".into())];
/// what_if::apply(&mut cluster, &changes)?;
/// assert_eq!(cluster.hosts[0].capacity.get("cpu"), Some(64.into()));
/// assert_eq!(what_if::flags(&changes), ["--set", "hosts.a1.capacity.cpu=64", "--drain", "a1"]);
/// # Ok::<(), trimtab_format::Error>(())
/// ```
pub fn apply(cluster: &mut Cluster, what_ifs: &[WhatIf]) -> Result<(), Error> {
    what_ifs.iter().try_for_each(|what_if| apply_one(cluster, what_if))
}

fn apply_one(cluster: &mut Cluster, what_if: &WhatIf) -> Result<(), Error> {
    let [flag, text] = flag(what_if);
    let typed = format!("{flag} {text}");
    let applied = match what_if {
        WhatIf::Set { path, value } => return set::apply(cluster, path, value, &typed),
        WhatIf::MaxMoves(count) => {
            cluster.policy.max_moves = Some(*count);
            Ok(())
        }
        _ if text.split([',', '=']).any(|name| name.len() > Name::MAX_BYTES) => {
            let message = format!("{flag} has a name that is past the limit of {} bytes", Name::MAX_BYTES);
            return Err(Diagnostic::new(message).into());
        }
        WhatIf::Drain(selector) => cluster.drain(selector),
        WhatIf::Fail(selector) => cluster.fail(selector),
        WhatIf::AddHosts { count, like, labels } => cluster.add_hosts(*count, like, labels),
        WhatIf::Scale { resource, factor } => cluster.scale(resource, *factor),
        WhatIf::Replace { old, new } => {
            // A name may hold an `=` too, which a flag can't show. So the first that follows a host's name divides.
            let divisions = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
            let mut divisions = [(old.as_str(), new.as_str())].into_iter().chain(divisions);
            let known = divisions.find(|(old, _)| cluster.hosts.iter().any(|host| host.name == *old));
            let (old, new) = known.unwrap_or((old, new));
            cluster.replace_host(&old.into(), &new.into())
        }
    };
    applied.map_err(|invalid| {
        Error::new(
            invalid.mistakes.iter().map(|it| Diagnostic::of_field(&[&typed], &it.message, it.suggestion.as_deref())),
        )
    })
}

/// What-ifs as flags, one argument each: `["--drain", "a1", "--set", "policy.goal=fit"]`.
pub fn flags<'a>(what_ifs: impl IntoIterator<Item = &'a WhatIf>) -> Vec<String> {
    what_ifs.into_iter().flat_map(flag).collect()
}

fn flag(what_if: &WhatIf) -> [String; 2] {
    let (flag, value) = match what_if {
        WhatIf::Drain(selector) => ("--drain", selector.clone()),
        WhatIf::Fail(selector) => ("--fail", selector.clone()),
        WhatIf::AddHosts { count, like, labels } => {
            let labels = labels.iter().map(|(label, value)| format!(",{label}={value}")).join("");
            ("--add-hosts", format!("{count},like={like}{labels}"))
        }
        WhatIf::Replace { old, new } => ("--replace", format!("{old}={new}")),
        WhatIf::Scale { resource, factor } => ("--scale", format!("{resource}={factor}")),
        WhatIf::Set { path, value } => ("--set", format!("{}={value}", path.iter().map(|key| quoted(key)).format("."))),
        WhatIf::MaxMoves(count) => ("--max-moves", count.to_string()),
    };
    [flag.into(), value]
}

/// Reads what [`flags`] gives, or what a user types.
pub fn from_flags(flags: &[String]) -> Result<Vec<WhatIf>, Error> {
    Ok(flags.chunks(2).map(|pair| from_flag(pair).map_err(Diagnostic::new)).try_collect()?)
}

pub(crate) fn from_flag(pair: &[String]) -> Result<WhatIf, String> {
    let [flag, value] = pair else { return Err(format!("{} lacks its value", pair.concat())) };
    let read = match flag.as_str() {
        "--drain" => Ok(WhatIf::Drain(value.into())),
        "--fail" => Ok(WhatIf::Fail(value.into())),
        "--add-hosts" => add_hosts(value).ok_or("N,like=HOST[,label=value...], such as `2,like=a1,zone=b`"),
        "--replace" => replace(value).ok_or("OLD=NEW, the names of two hosts"),
        "--scale" => scale(value).ok_or("RESOURCE=FACTOR, such as `cpu=1.2`"),
        "--set" => setting(value).ok_or("PATH=VALUE, such as `policy.tolerance=0.1`; `null` removes a field"),
        "--max-moves" => value.trim().parse().map(WhatIf::MaxMoves).map_err(|_| "a count"),
        _ => Err("a what-if flag that this release knows"),
    };
    read.map_err(|expected| format!("{flag} {value}: expected {expected}"))
}

fn add_hosts(value: &str) -> Option<WhatIf> {
    let (count, rest) = value.split_once(',')?;
    let (like, labels) = kind_of_host(rest)?;
    Some(WhatIf::AddHosts { count: count.trim().parse().ok()?, like, labels })
}

/// Reads a kind of host with its price, such as `like=a1,price=12000,memory=1Ti`.
pub fn offer(text: &str) -> Result<Offer, String> {
    const EXPECTED: &str = "expected like=HOST,price=N[,key=value...], such as `like=a1,price=12000,memory=1Ti`";
    let keys = text.split(',').filter_map(|term| Some(term.split_once('=')?.0.trim()));
    if let Some(key) = keys.duplicates().next() {
        return Err(format!("`{key}` is given twice; use one --buy for each kind of host"));
    }
    let (like, mut labels) = kind_of_host(text).ok_or(EXPECTED)?;
    let price = labels.remove("price").ok_or(EXPECTED)?;
    let price = price.trim().parse::<Quantity>().map_err(|cause| format!("can't use `{price}` as a price: {cause}"))?;
    Ok(Offer { like, labels, price: price.to_f64() })
}

fn kind_of_host(text: &str) -> Option<(Name, BTreeMap<Name, Name>)> {
    let mut terms: Vec<(&str, String)> = Vec::new();
    for piece in text.split(',') {
        match piece.split_once('=') {
            Some((key, value)) => terms.push((key.trim(), value.into())),
            // A comma within a name.
            None => terms.last_mut()?.1.extend([",", piece]),
        }
    }
    let like = terms.remove(terms.iter().position(|&(key, _)| key == "like")?).1.into();
    Some((like, terms.into_iter().map(|(label, value)| (label.into(), value.into())).collect()))
}

fn replace(value: &str) -> Option<WhatIf> {
    value.split_once('=').map(|(old, new)| WhatIf::Replace { old: old.into(), new: new.into() })
}

fn scale(value: &str) -> Option<WhatIf> {
    let (resource, factor) = value.rsplit_once('=')?;
    Some(WhatIf::Scale { resource: resource.into(), factor: factor.trim().parse().ok()? })
}

/// Dots divide the path. A piece in double quotes may hold any character.
fn setting(text: &str) -> Option<WhatIf> {
    let (mut path, mut piece, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = text.char_indices();
    loop {
        match characters.next()? {
            (_, '"') => is_quoted = !is_quoted,
            (_, '\\') if is_quoted => piece.push(characters.next()?.1),
            (_, '.') if !is_quoted => path.push(std::mem::take(&mut piece).into()),
            (at, '=') if !is_quoted => {
                path.push(piece.into());
                return Some(WhatIf::Set { path, value: text[at + 1..].trim().into() });
            }
            (_, character) => piece.push(character),
        }
    }
}

/// Arguments as a shell would need them typed.
pub fn shell_words(words: impl IntoIterator<Item: AsRef<str>>) -> String {
    let quoted = |word: &str| {
        let is_plain = |character: char| character.is_alphanumeric() || "-_./=,:@+".contains(character);
        if !word.is_empty() && word.chars().all(is_plain) {
            word.into()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    words.into_iter().map(|word| -> String { quoted(word.as_ref()) }).join(" ")
}
