//! Proxmox VE: the reply of `/cluster/resources` and the HA manager's files in, and a script of migrations out.
//!
//! A node becomes a host, and guest 100 the workload `qemu/100` or `lxc/100`.

mod affinity;
mod listing;
mod script;
mod sections;

use std::collections::BTreeMap;

use trimtab_core::{Cluster, Host, HostState, Name, Quantity, Resources, Workload};

use self::listing::{Guest, Listing, Node};
pub use self::script::{ExportOptions, export};
use super::{HostOptions, Imported, NoteKind, Notes};
use crate::document::Pasted;
use crate::error::Diagnostic;
use crate::{Error, Source};

const CPU: &str = "cpu";
const MEMORY: &str = "memory";

/// The annotations that an export reads.
const HA_STATE: &str = "hastate";
const FAILBACK: &str = "failback";
const STATUS: &str = "status";

const HOW_TO_LIST: &str = "save the output of `pvesh get /cluster/resources --output-format json`";

/// What the listing doesn't tell.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// Its capacity lies under each node's own.
    pub hosts: HostOptions,
    /// A guest with one of these tags never moves.
    pub pin_tags: Vec<String>,
    /// Every guest can restart on another node, and not only those under HA.
    pub shared_storage: bool,
}

/// Reads the listing, with `rules.cfg`, `groups.cfg` and `resources.cfg` if they are there, in any order.
pub fn import(sources: &[Source], options: &ImportOptions) -> Result<Imported, Error> {
    let (mut listing, mut sections, mut notes) = (Listing::default(), Vec::new(), Notes::default());
    for source in sources {
        let pasted = Pasted::find(source)?;
        pasted.read_each(|reply| listing.read(reply))?;
        sections.extend(sections::read(source, &pasted)?);
    }
    sections.sort_by_key(|section| (section.kind, section.id));
    for kind in &listing.unknown_types {
        notes.about(NoteKind::LeftOut, "rows of an unknown type", kind);
    }
    if listing.nodes.is_empty() {
        return Err(Diagnostic::new("no file lists a node or a guest").help(HOW_TO_LIST).into());
    }
    let has_rules = sections.iter().any(|section| !matches!(section.kind, "vm" | "ct"));
    if !has_rules && listing.guests.values().any(|guest| guest.ha_state.is_some()) {
        let message = "HA has no placement rules. If it has, import rules.cfg, or groups.cfg and resources.cfg, too";
        notes.add(NoteKind::Assumed, message);
    }
    for tag in options.pin_tags.iter().filter(|tag| !listing.guests.values().any(|guest| guest.has_tag(tag))) {
        notes.about(NoteKind::Warning, "no guest has the tag to pin by", tag);
    }

    let mut cluster = Cluster::default();
    cluster.policy.move_cost = MEMORY.into();
    cluster.hosts = hosts(&listing, &options.hosts, &mut notes)?;
    let mut guests: BTreeMap<_, _> =
        listing.guests.iter().map(|(&id, guest)| (id, workload(guest, options, &mut notes))).collect();
    cluster.groups = affinity::apply(&sections, &cluster.hosts, &mut guests, &mut notes)?;
    cluster.workloads = guests.into_values().collect();
    for guest in listing.guests.values() {
        cluster.assignment.set(&guest.title, "0", [&guest.node]);
    }
    if !cluster.workloads.is_empty() {
        let message = "the listing shows neither disks nor passed-through devices. Disk space is unchecked, and a \
                       guest that can't move needs a tag and --pin-tag";
        notes.add(NoteKind::Warning, message);
    }
    Ok(Imported { cluster, notes })
}

fn hosts(listing: &Listing, options: &HostOptions, notes: &mut Notes) -> Result<Vec<Host>, Diagnostic> {
    let mut used: BTreeMap<(&Name, &str), u128> = BTreeMap::new();
    for guest in listing.guests.values() {
        for (resource, amount) in guest.uses.iter().flat_map(Resources::iter) {
            *used.entry((&guest.node, resource)).or_default() += amount.thousandths();
        }
    }
    let host = |(name, node): (&Name, &Option<Node>)| {
        let Node { mut state, capacity: listed } = node.clone().unwrap_or_default();
        let mut capacity = options.capacity.clone();
        capacity.extend(listed.iter());
        let unsized_resources = Vec::from_iter([CPU, MEMORY].into_iter().filter(|it| capacity.get(it).is_none()));
        let used = |resource: &str| {
            Quantity::from_thousandths(used.get(&(name, resource)).copied().unwrap_or(0)).unwrap_or(Quantity::MAX)
        };
        if !unsized_resources.is_empty() && state.is_open() {
            let message = "a node of unknown size is full, and is cordoned. Give --capacity for cpu and memory, \
                           or list all types as a user with Sys.Audit";
            notes.about(NoteKind::Assumed, message, name);
            state = HostState::Cordoned;
        }
        let mut host = Host::new(name).with_state(state);
        capacity.extend(unsized_resources.into_iter().map(|it| (it, used(it))));
        host.capacity = capacity;
        if !state.is_away() && listing.guests.values().any(|guest| guest.node == *name && guest.uses.is_none()) {
            let message = "a node with a guest of unknown size seems emptier than it is, so a plan may overfill it";
            notes.about(NoteKind::Warning, message, name);
        }
        if host.capacity.get(MEMORY) < Some(used(MEMORY)) {
            let message = "guests have more memory than their node. To allow that, set policy.max_utilization.memory";
            notes.about(NoteKind::Warning, message, name);
        }
        match state {
            _ if options.down.contains(name) => {}
            HostState::Offline => notes.about(NoteKind::Assumed, "without --down, an offline node will be back", name),
            HostState::Draining => notes.about(NoteKind::Info, "a node in maintenance is draining", name),
            _ => {}
        }
        host
    };
    let mut hosts = Vec::from_iter(listing.nodes.iter().map(host));
    options.mark_down(&mut hosts)?;
    Ok(hosts)
}

fn workload(guest: &Guest, options: &ImportOptions, notes: &mut Notes) -> Workload {
    let mut workload = Workload::new(&guest.title);
    workload.resources = guest.uses.clone().unwrap_or_default();
    workload.shared_storage = options.shared_storage || guest.ha_state.is_some();
    let status = Some(&guest.status).filter(|status| *status != "running");
    let annotations = [("name", guest.name.as_ref()), (STATUS, status), (HA_STATE, guest.ha_state.as_ref())];
    workload.annotations.extend(annotations.into_iter().filter_map(|(key, text)| Some((key.into(), text?.clone()))));

    let is_ha_busy = |state| matches!(state, "error" | "fence" | "recovery" | "freeze" | "migrate" | "relocate");
    let pins = [
        (guest.is_template, "a template"),
        (guest.is_locked, "a guest that is locked"),
        (guest.uses.is_none(), "a guest of unknown size"),
        (guest.status == "unknown", "a guest of unknown status"),
        (guest.ha_state.as_deref().is_some_and(is_ha_busy), "a guest that HA is moving, or has frozen or given up on"),
        (options.pin_tags.iter().any(|tag| guest.has_tag(tag)), "a guest with a tag to pin by"),
    ];
    if let Some((_, reason)) = pins.into_iter().find(|(applies, _)| *applies) {
        pin(&mut workload, reason, notes);
    } else if guest.status == "stopped" {
        notes.about(NoteKind::Assumed, "a stopped guest stays stopped, and needs no room", &guest.title);
    }
    if workload.resources.get(MEMORY).is_some() && workload.resources.get(CPU).is_none() {
        notes.about(NoteKind::Assumed, "a guest with no figure for cpu uses none", &guest.title);
    }
    workload
}

fn pin(workload: &mut Workload, reason: impl Into<String>, notes: &mut Notes) {
    workload.pinned = true;
    notes.about(NoteKind::Pinned, reason, &workload.name);
}
