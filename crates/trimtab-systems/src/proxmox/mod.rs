//! Proxmox VE: the reply of `/cluster/resources` and the HA manager's files in, and a script of migrations out.
//!
//! A node becomes a host, and guest 100 the workload `qemu/100` or `lxc/100`.

mod affinity;
mod command;
mod listing;
mod nodes;
mod note;
mod script;
mod sections;
mod storage;

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Cluster, Mistake, Workload};
use trimtab_format::document::Pasted;
use trimtab_format::{Diagnostic, Error, Source};

use self::listing::{Guest, Listing};
pub use self::script::{ExportOptions, export};
use crate::common::{HostOptions, Imported, Notes};

pub(crate) const SYSTEM: crate::System =
    crate::System::new::<command::Import, command::Export>("proxmox").with_objection("failback", script::failback);

const CPU: &str = "cpu";
const MEMORY: &str = "memory";

/// The annotations that an export reads.
const HA_STATE: &str = "hastate";
const FAILBACK: &str = "failback";
const STATUS: &str = "status";
/// On a guest under HA, if the import saw no rule.
const HA_RULES: &str = "ha_rules";

const HOW_TO_LIST: &str = "save the output of `pvesh get /cluster/resources --output-format json`";

/// What the listing doesn't tell.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// Its capacity lies under each node's own.
    pub hosts: HostOptions,
    /// A guest with one of these tags never moves.
    pub pin_tags: Vec<String>,
    /// Every guest has its disks on shared storage, so it needs no local room, and can restart on another node.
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
        notes.about(note::unknown_row_type(), kind);
    }
    if listing.nodes.is_empty() {
        return Err(Diagnostic::new("no file lists a node or a guest").help(HOW_TO_LIST).into());
    }
    let has_rules = sections.iter().any(|section| !matches!(section.kind, "vm" | "ct"));
    if !has_rules && listing.guests.values().any(|guest| guest.ha_state.is_some()) {
        notes.add(note::no_ha_rules());
    }
    refuse_unknown_tags(&listing, &options.pin_tags)?;

    let mut cluster = Cluster::default();
    cluster.policy.move_cost = MEMORY.into();
    cluster.hosts = nodes::hosts(&listing, &options.hosts, &mut notes)?;
    let mut guests: BTreeMap<_, _> =
        listing.guests.iter().map(|(&id, guest)| (id, workload(guest, options, &mut notes))).collect();
    for guest in guests.values_mut().filter(|guest| !has_rules && guest.annotations.contains_key(HA_STATE)) {
        guest.annotations.insert(HA_RULES.into(), "none".into());
    }
    nodes::confine(&listing, &mut cluster.hosts, &mut guests);
    storage::apply(&listing, options, &mut cluster, &mut guests, &mut notes);
    cluster.groups = affinity::apply(&sections, &mut cluster.hosts, &mut guests, &mut notes)?;
    cluster.workloads = guests.into_values().collect();
    for guest in listing.guests.values() {
        cluster.assignment.set(&guest.title, "0", [&guest.node]);
    }
    cluster.policy.optional_labels = cluster.absent_labels();
    let mut imported = Imported { cluster, notes };
    if !listing.guests.is_empty() {
        imported.notes.add(note::passthrough_devices());
    }
    let shows_storage = |guest: &Guest| {
        listing.storages.contains_key(&guest.node)
            || imported.cluster.hosts.iter().any(|it| it.name == guest.node && it.state.is_away())
    };
    if !options.shared_storage && !listing.guests.values().all(shows_storage) {
        let message = "the listing doesn't show the nodes' storage, so disks may not fit. List all types as a user with \
                       Datastore.Audit, or import with --shared-storage";
        imported.lacks("storage", message);
    }
    Ok(imported)
}

fn refuse_unknown_tags(listing: &Listing, tags: &[String]) -> Result<(), Diagnostic> {
    let Some(tag) = tags.iter().find(|tag| !listing.guests.values().any(|guest| guest.has_tag(tag))) else {
        return Ok(());
    };
    let known = listing.guests.values().flat_map(Guest::tags).sorted().dedup().collect_vec();
    let help = match Mistake::nearest(tag, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if known.is_empty() => "no guest has any tag: tag those that can't move, or leave the flag out".into(),
        None => format!("the tags are {}", known.join(", ")),
    };
    Err(Diagnostic::new(format!("--pin-tag {tag}: no guest has that tag")).help(&help))
}

fn workload(guest: &Guest, options: &ImportOptions, notes: &mut Notes) -> Workload {
    let mut workload = Workload::new(&guest.title);
    workload.resources = guest.uses.clone().unwrap_or_default();
    let single = [("name", guest.name.as_deref()), ("pool", guest.pool.as_deref())];
    let labels = single.into_iter().filter_map(|(label, value)| Some((label, value?)));
    for (label, value) in labels.chain(guest.tags().sorted().dedup().map(|tag| ("tags", tag))) {
        workload = workload.with_label(label, value);
    }
    workload.shared_storage = options.shared_storage || guest.ha_state.is_some();
    workload.restarts_to_move = guest.is_container && guest.status != "stopped";
    let status = Some(&guest.status).filter(|status| *status != "running");
    let annotations = [("name", guest.name.as_ref()), (STATUS, status), (HA_STATE, guest.ha_state.as_ref())];
    workload.annotations.extend(annotations.into_iter().filter_map(|(key, text)| Some((key.into(), text?.clone()))));

    let is_ha_busy = |state: &str| {
        matches!(state, "error" | "fence" | "recovery" | "freeze" | "migrate" | "relocate")
            || state.starts_with("request_")
    };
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
    } else if workload.resources.is_empty() {
        notes.about(note::stopped_guest(), workload.title());
    }
    if workload.resources.get(MEMORY).is_some() && workload.resources.get(CPU).is_none() {
        notes.about(note::guest_without_cpu(), workload.title());
    }
    workload
}

fn pin(workload: &mut Workload, reason: impl std::fmt::Display, notes: &mut Notes) {
    workload.pinned = true;
    notes.about(note::pinned_guest(&reason), workload.title());
}
