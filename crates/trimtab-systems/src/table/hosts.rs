//! From rows to hosts, and from a replica's word for its host to that host.

use rustc_hash::FxHashMap;
use trimtab_core::{Host, HostState, Name, Quantity};
use trimtab_format::Error;

use super::columns::Column;
use super::sheet::Row;
use super::tables::Table;
use super::vocabulary::{Role, host_state, key};
use super::{ImportOptions, note};
use crate::common::Notes;

const STATES: &str = "active, ready, provisioned, cordoned, retiring, draining, offline or down";

#[derive(Default)]
pub(super) struct Hosts {
    hosts: Vec<Host>,
    by_name: FxHashMap<Name, usize>,
    /// None where several hosts have the same loose name.
    by_loose_name: FxHashMap<String, Option<usize>>,
    /// That of a host which no table lists. If there is none, such a host is a mistake.
    state_of_missing: Option<HostState>,
    contact: FxHashMap<Name, Contact>,
}

/// What vCenter tells of its contact with a host. The later in this order is the better evidence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Contact {
    /// The host's own status is gray.
    Unknown,
    /// One of its VMs is disconnected.
    Lost,
    /// One of its VMs is connected.
    Kept,
}

pub(super) fn read<'a>(
    tables: impl Iterator<Item = &'a Table>,
    options: &ImportOptions,
    notes: &mut Notes,
) -> Result<Hosts, Error> {
    let mut hosts = Hosts { state_of_missing: Some(HostState::Active), ..Hosts::default() };
    let mut places: Vec<(&Table, u32)> = Vec::new();
    for table in tables {
        hosts.state_of_missing = options.add_missing_hosts.then_some(HostState::Offline);
        for row in &table.sheet.rows {
            let (name, column) = table.own_name(row)?;
            if let Some((first, number)) = hosts.by_name.get(name).map(|&index| places[index]) {
                let message = format!("the host `{name}` is also in {}, row {number}", first.sheet);
                let help = "list each host once; if this is no table of hosts, name that with --hosts, or this with --replicas";
                return Err(table.mistake(row, column, message).help(help).into());
            }
            hosts.add(host(name, table, row, notes)?);
            if table
                .filled(row, &Role::Connection)
                .is_some_and(|cell| matches!(key(&cell.text).as_str(), "gray" | "grey"))
            {
                hosts.hear_of(name, Contact::Unknown);
            }
            places.push((table, row.number));
        }
    }
    Ok(hosts)
}

fn host(name: &Name, table: &Table, row: &Row, notes: &mut Notes) -> Result<Host, Error> {
    let mut host = Host::new(name);
    host.capacity = table.resources(row, name, notes)?;
    for column in &table.columns {
        match column.role {
            // Of two states, the later in their order is the graver.
            Role::State => {
                let state = table.word(row, column, STATES, host_state)?;
                // Under another header, as in kubectl's STATUS, `Ready` means in service.
                let state = state.filter(|&state| state != HostState::Ready || key(&column.header) == "state");
                host.state = host.state.max(state.unwrap_or_default());
            }
            Role::Mode(state) if table.flag(row, column)? => host.state = host.state.max(state),
            Role::Hyperthreading if table.flag(row, column)? => {
                let threads =
                    host.capacity.get("cpu").and_then(|cores| Quantity::from_thousandths(2 * cores.thousandths()));
                host.largest_replica.extend(threads.map(|threads| ("cpu", threads)));
            }
            Role::Taints => host.taints = table.list(row, column)?,
            Role::Cost => match table.amount(row, column)? {
                Some(cost) => host.cost = cost,
                None => notes.about(note::default_cost(), name),
            },
            Role::Label => {
                host.labels.extend(table.cell(row, column)?.map(|it| (column.label.clone(), it.text.clone())))
            }
            _ => {}
        }
    }
    Ok(host)
}

impl Hosts {
    /// The host that a replica's row names, if it names one.
    pub fn find(
        &mut self,
        table: &Table,
        row: &Row,
        column: &Column,
        notes: &mut Notes,
    ) -> Result<Option<Name>, Error> {
        let Some(name) = table.name(row, column)? else { return Ok(None) };
        if self.by_name.contains_key(name) {
            return Ok(Some(name.clone()));
        }
        if let Some(&Some(index)) = self.by_loose_name.get(&loose(name)) {
            let own = &self.hosts[index].name;
            notes.about(note::similar_host_name(), format_args!("{name} is {own}"));
            return Ok(Some(own.clone()));
        }
        if name.eq_ignore_ascii_case("none") {
            return Ok(None);
        }
        let Some(state) = self.state_of_missing else {
            let help =
                match self.hosts.iter().find(|host| is_short_for(name, &host.name) || is_short_for(&host.name, name)) {
                    Some(close) => format!("did you mean `{}`?", close.name),
                    None => "add it there, or pass --add-missing-hosts to take such hosts to be offline".into(),
                };
            let message = format!("the host `{name}` is not in the table of hosts");
            return Err(table.mistake(row, column, message).help(&help).into());
        };
        notes.about(note::unlisted_host(state.as_str()), name);
        self.add(Host::new(name).with_state(state));
        Ok(Some(name.clone()))
    }

    pub fn hear_of(&mut self, host: &Name, contact: Contact) {
        self.contact.entry(host.clone()).and_modify(|known| *known = contact.max(*known)).or_insert(contact);
    }

    pub fn have(&self, resource: &str) -> bool {
        self.hosts.iter().any(|host| host.capacity.get(resource).is_some())
    }

    /// Closes a host that runs a replica of unknown size.
    pub fn cordon(&mut self, name: &Name, notes: &mut Notes) {
        if let Some(host) = self.by_name.get(name).map(|&index| &mut self.hosts[index]).filter(|it| it.state.is_open())
        {
            host.state = HostState::Cordoned;
            notes.about(note::host_with_unsized_replica(), name);
        }
    }

    /// By name, whatever order they came in.
    pub fn into_sorted(mut self, notes: &mut Notes) -> Vec<Host> {
        self.hosts.sort_by(|a, b| a.name.cmp(&b.name));
        for host in &mut self.hosts {
            let (state, note) = match self.contact.get(&host.name) {
                Some(Contact::Unknown) => (HostState::Cordoned, note::gray_host()),
                Some(Contact::Lost) => (HostState::Offline, note::disconnected_host()),
                _ => continue,
            };
            host.state = host.state.max(state);
            notes.about(note, &host.name);
        }
        self.hosts
    }

    fn add(&mut self, host: Host) {
        let index = self.hosts.len();
        self.by_name.insert(host.name.clone(), index);
        self.by_loose_name.entry(loose(&host.name)).and_modify(|only| *only = None).or_insert(Some(index));
        self.hosts.push(host);
    }
}

/// A spreadsheet makes 7 of `007`, and a script 7.0.
fn loose(name: &str) -> String {
    let whole = name.strip_suffix(".0").unwrap_or(name);
    if whole.bytes().all(|it| it.is_ascii_digit()) { whole.trim_start_matches('0').into() } else { name.to_lowercase() }
}

fn is_short_for(short: &str, long: &str) -> bool {
    long.split_once('.').is_some_and(|(first, _)| first.eq_ignore_ascii_case(short))
}
