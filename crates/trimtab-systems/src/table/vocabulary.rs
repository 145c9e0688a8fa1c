//! The words that tables use, and what they mean.

use std::fmt;

use itertools::Itertools;
use trimtab_core::{HostState, Name};

use super::numbers::Unit;

/// What a table lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Hosts,
    Replicas,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Hosts, Self::Replicas];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Hosts => "hosts",
            Self::Replicas => "replicas",
        }
    }

    /// What the name of a file or a sheet says, if it speaks of just one kind.
    pub fn in_title(title: &str) -> Option<Self> {
        let title = title.rsplit(['/', '\\']).next().unwrap_or(title).to_lowercase();
        let kinds = title.split(|it: char| !it.is_alphabetic()).filter_map(|word| match word.trim_end_matches('s') {
            "host" | "node" | "server" | "broker" | "hypervisor" => Some(Self::Hosts),
            "vm" | "workload" | "replica" | "pod" | "guest" | "shard" | "service" => Some(Self::Replicas),
            _ => None,
        });
        kinds.dedup().exactly_one().ok()
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// What a column holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// Of whatever the table lists. Once that is known, it becomes `Host` or `Workload`.
    Name,
    Host,
    Workload,
    /// It goes before the workload's name.
    Namespace,
    Partition,
    Replicas,
    /// An empty name stands for the header's own.
    Resource(Name),
    State,
    Cost,
    Taints,
    Label,
    Pinned,
    Tenant,
    Group,
    Tolerate,
    Power,
    Require,
    Ignored,
    /// A host that says yes here is in this state.
    Mode(HostState),
    /// A VM that says anything but no here is pinned, for this reason.
    Tie(&'static str),
    /// Whether vCenter is in touch with a host or a VM.
    Connection,
    /// A host that says yes here runs two threads on a core.
    Hyperthreading,
}

/// Each role's word in `--column`, and the other headers that have it.
const ROLES: &[(Role, &str, &[&str])] = &[
    (Role::Name, "name", &[]),
    (
        Role::Host,
        "host",
        &[
            "hostname",
            "node",
            "nodename",
            "server",
            "servername",
            "vmhost",
            "currenthost",
            "esxhost",
            "esxihost",
            "computername",
        ],
    ),
    (Role::Workload, "workload", &["workloadname", "vm", "vmname", "virtualmachine", "pod", "podname"]),
    (Role::Namespace, "namespace", &[]),
    (Role::Partition, "partition", &["shard"]),
    (Role::Replicas, "replicas", &[]),
    (Role::State, "state", &["connectionstate"]),
    (Role::Cost, "cost", &[]),
    (Role::Taints, "taints", &["taint"]),
    (Role::Pinned, "pinned", &[]),
    (Role::Tenant, "tenant", &[]),
    (Role::Group, "group", &["groups"]),
    (Role::Tolerate, "tolerate", &["tolerations"]),
    (Role::Power, "power_state", &[]),
];
/// No header has these by itself.
const CHOSEN_ROLES: &[(Role, &str)] = &[
    (Role::Mode(HostState::Draining), "maintenance"),
    (Role::Label, "label"),
    (Role::Require, "require"),
    (Role::Ignored, "ignore"),
];

const RESOURCES: &[(&str, &[&str])] = &[
    ("cpu", &["cpu", "cpus", "vcpu", "vcpus", "cores", "cpucores", "cpucount"]),
    ("memory", &["memory", "mem", "ram"]),
    ("disk", &["disk", "diskspace"]),
];

impl Role {
    /// The role that `--column` calls by this word.
    pub fn named(word: &str) -> Option<Self> {
        let chosen = CHOSEN_ROLES.iter().find(|(_, own)| *own == word).map(|(role, _)| role.clone());
        chosen.or_else(|| Self::of_key(&key(word)))
    }

    pub fn words() -> String {
        let resources = RESOURCES.iter().map(|(name, _)| name);
        ROLES
            .iter()
            .map(|(_, word, _)| word)
            .chain(resources)
            .chain(CHOSEN_ROLES.iter().map(|(_, word)| word))
            .join(", ")
    }

    pub fn of_header(header: &str) -> Option<Self> {
        let (stem, unit) = split_unit(header);
        let measured = || unit.and_then(|_| Self::of_key(&key(stem))).filter(|role| matches!(role, Self::Resource(_)));
        let role = Self::of_key(&key(header)).or_else(measured);
        // A currency or a period may follow a cost.
        role.or_else(|| Self::of_key(&key(header.split(['(', '[']).next()?)).filter(|role| *role == Self::Cost))
    }

    /// That of a column which has no other.
    pub fn of_unknown(kind: Kind, label: &str) -> Self {
        let is_label =
            if kind == Kind::Hosts { !label.is_empty() } else { matches!(label, "tags" | "pool" | "folder") };
        if is_label { Self::Label } else { Self::Ignored }
    }

    fn of_key(key: &str) -> Option<Self> {
        let key = key.trim_start_matches('#');
        let is_word = |word: &str| word.chars().filter(|&it| it != '_').eq(key.chars());
        let field = ROLES.iter().find(|(_, word, others)| is_word(word) || others.contains(&key));
        let bare = ["total", "num"].iter().find_map(|word| key.strip_prefix(word));
        let bare =
            bare.or_else(|| ["total", "size", "request", "requests"].iter().find_map(|word| key.strip_suffix(word)));
        let resource = || RESOURCES.iter().find(|(_, headers)| headers.contains(&bare.unwrap_or(key)));
        field.map(|(role, ..)| role.clone()).or_else(|| resource().map(|&(name, _)| Self::Resource(name.into())))
    }

    /// The role as a table of this kind has it, if it can.
    pub fn in_table(self, kind: Kind) -> Option<Self> {
        match (kind, &self) {
            (Kind::Hosts, Self::Name) => Some(Self::Host),
            (Kind::Replicas, Self::Name) => Some(Self::Workload),
            (_, Self::Host | Self::Resource(_) | Self::Ignored | Self::Connection | Self::Label) => Some(self),
            (_, Self::State | Self::Cost | Self::Taints | Self::Mode(_) | Self::Hyperthreading) => {
                (kind == Kind::Hosts).then_some(self)
            }
            _ => (kind == Kind::Replicas).then_some(self),
        }
    }

    /// Whether `none` in such a column is no name.
    pub fn may_be_none(&self) -> bool {
        matches!(self, Self::Taints | Self::Tolerate | Self::Group | Self::Tenant)
    }

    /// Whether a table may have several such columns.
    pub fn may_repeat(&self) -> bool {
        matches!(self, Self::Label | Self::Require | Self::Ignored | Self::Tie(_) | Self::State | Self::Mode(_))
    }
}

/// It reads well after "is".
impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource(name) => f.write_str(name),
            Self::Mode(state) => write!(f, "whether a host is {}", state.as_str()),
            Self::Tie(_) | Self::Pinned => f.write_str("whether a replica is pinned"),
            Self::Connection => f.write_str("whether vCenter is in touch with it"),
            Self::Hyperthreading => f.write_str("whether a core runs two threads"),
            Self::Require => f.write_str("a label that a replica's host must have"),
            Self::Replicas => f.write_str("the number of replicas"),
            Self::Tolerate => f.write_str("the taints that are tolerated"),
            _ => {
                let word = ROLES.iter().find(|(role, ..)| role == self).map_or("label", |(_, word, _)| word);
                write!(f, "the {}", word.replace('_', " "))
            }
        }
    }
}

/// A header or a word, without what people vary: case, spaces and punctuation.
pub(super) fn key(text: &str) -> String {
    text.chars().filter(|&it| it.is_alphanumeric() || matches!(it, '#' | '%')).flat_map(char::to_lowercase).collect()
}

/// A header as the name of a label or a resource: `OS version` is `os_version`.
pub(super) fn identifier(header: &str) -> Name {
    let words = header.split(|it: char| !it.is_alphanumeric() && !"./-".contains(it)).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).join("_").into()
}

/// Takes the unit off `Memory (GiB)`, `memory_mib`, `RAM in GB` or `MemoryGB`.
pub(super) fn split_unit(header: &str) -> (&str, Option<Unit>) {
    let text = header.trim_end_matches(|it: char| !it.is_alphanumeric() && it != '%');
    let near_end =
        |&(at, first): &(usize, char)| at > 0 && text.len() - at <= Unit::LONGEST_WORD && first.is_alphabetic();
    let split = text.char_indices().filter(near_end).find_map(|(at, _)| {
        let (stem, word) = text.split_at(at);
        let is_word = stem.ends_with(|it: char| !it.is_alphanumeric())
            || (word.len() > 1 && matches!(Role::of_key(&key(stem)), Some(Role::Resource(_))));
        Some((stem.trim_end_matches(|it: char| !it.is_alphanumeric()), Unit::named(&key(word)).filter(|_| is_word)?))
    });
    split
        .filter(|(stem, _)| !stem.is_empty())
        .map_or((header, None), |(stem, unit)| (stem.strip_suffix(" in").unwrap_or(stem), Some(unit)))
}

/// The resource that one word of a header speaks of, as in `RAM used`. A clock rate is no amount of one.
pub(super) fn resource_in(header: &str) -> Option<&'static str> {
    let has_word = |words: &[&str]| header.split(|it: char| !it.is_alphabetic()).any(|it| words.contains(&&*key(it)));
    let is_rate = key(header).ends_with("hz") || has_word(&["mhz", "ghz", "speed", "clock", "frequency"]);
    RESOURCES.iter().find(|(_, headers)| has_word(headers) && !is_rate).map(|&(name, _)| name)
}

/// Whether a header could as well mean a VM's own name as its host's.
pub(super) fn is_machine_name(header: &str) -> bool {
    matches!(key(header).as_str(), "hostname" | "servername" | "computername")
}

pub(super) fn flag(text: &str) -> Option<bool> {
    match key(text).as_str() {
        "yes" | "y" | "true" | "1" | "x" | "pinned" | "ja" | "wahr" | "oui" | "vrai" => Some(true),
        "no" | "n" | "false" | "0" | "nein" | "falsch" | "non" | "faux" => Some(false),
        _ => matches!(text, "✓" | "✔").then_some(true),
    }
}

pub(super) fn is_running(text: &str) -> Option<bool> {
    match key(text).as_str() {
        "poweredon" | "on" | "running" => Some(true),
        "poweredoff" | "off" | "stopped" | "suspended" => Some(false),
        _ => None,
    }
}

pub(super) fn host_state(text: &str) -> Option<HostState> {
    match key(text).as_str() {
        "up" | "online" | "connected" | "poweredon" | "on" | "running" => Some(HostState::Active),
        "schedulingdisabled" | "readyschedulingdisabled" => Some(HostState::Cordoned),
        "maintenance" | "maintenancemode" | "inmaintenance" => Some(HostState::Draining),
        "disconnected" | "notresponding" | "notready" | "notreadyschedulingdisabled" => Some(HostState::Offline),
        "poweredoff" | "off" | "stopped" | "standby" => Some(HostState::Offline),
        word => HostState::ALL.iter().copied().find(|state| state.as_str() == word),
    }
}
