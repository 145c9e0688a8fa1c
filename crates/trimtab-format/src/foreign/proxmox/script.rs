//! A plan as `run.sh`. Only digits and node names go into it, and never a guest's name.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Cluster, Name, Op, Plan, Workload};

use super::{FAILBACK, HA_STATE, MEMORY, STATUS};
use crate::Error;
use crate::error::Diagnostic;
use crate::foreign::{Exported, NoteKind, Notes, refuse_pretend_hosts, waves};

const TEMPLATE: &str = include_str!("run.sh");
const PLACE_OF_MOVES: &str = "  : moves\n";

/// How guests migrate.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// `qm` also copies a running VM's local disks.
    pub with_local_disks: bool,
}

/// Gives `run.sh`, to run as root on any node. It only migrates: it never creates, resizes or destroys a guest.
pub fn export(cluster: &Cluster, plan: &Plan, options: &ExportOptions) -> Result<Exported, Error> {
    refuse_pretend_hosts(plan)?;
    let guests: FxHashMap<_, _> = cluster.workloads.iter().map(|guest| (&guest.name, guest)).collect();
    let is_away = |node: &Name| cluster.hosts.iter().any(|host| host.name == *node && host.state.is_away());
    let (mut exported, mut lines, mut migrations) = (Exported::default(), Vec::new(), Vec::new());
    let notes = &mut exported.notes;
    for (steps, wave) in waves(plan)?.iter().zip(1..) {
        let first = migrations.len();
        for step in steps {
            let refusal = |cause, help| Diagnostic::new(format!("can't export `{step}`: {cause}")).help(help).into();
            let (Op::Move { from, to }, Some(guest)) = (&step.op, guests.get(&step.workload)) else {
                return Err(refusal("the script only migrates", "make that change in Proxmox, and import again"));
            };
            if is_away(from) {
                let help = "let HA recover its guests, which it puts where it likes, and import again";
                return Err(refusal("a guest can't migrate from a node that is down", help));
            }
            migrations.push(Migration::new(wave, guest, [from, to])?);
        }
        if let own @ [_, ..] = &migrations[first..] {
            lines.push(format!("  wave {wave}\n"));
            lines.extend(own.iter().map(|migration| migration.line(options)));
            let bytes = own.iter().map(|it| it.guest.resources.get(MEMORY).unwrap_or_default().to_f64());
            let (count, gibibytes) = (own.len(), bytes.sum::<f64>() / f64::from(1 << 30));
            notes.add(NoteKind::Info, format!("wave {wave}: {count} to migrate, with {gibibytes:.1} GiB of memory"));
        }
    }
    if migrations.is_empty() {
        notes.add(NoteKind::Info, "no guest migrates");
    } else {
        warn(cluster, &migrations, notes);
        exported.add("run.sh", TEMPLATE.replacen(PLACE_OF_MOVES, &lines.concat(), 1));
    }
    Ok(exported)
}

struct Migration<'a> {
    wave: usize,
    guest: &'a Workload,
    id: &'a str,
    is_container: bool,
    from: &'a Name,
    to: &'a Name,
}

impl<'a> Migration<'a> {
    fn new(wave: usize, guest: &'a Workload, [from, to]: [&'a Name; 2]) -> Result<Self, Diagnostic> {
        let foreign = |what: String| Diagnostic::new(what).help("the cluster must come from `trimtab import proxmox`");
        let is_id = |id: &str| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit());
        let is_single = guest.partitions.count() == 1 && guest.replicas == 1;
        let (kind, id) = match guest.name.split_once('/') {
            Some((kind @ ("qemu" | "lxc"), id)) if is_id(id) && is_single => (kind, id),
            _ => return Err(foreign(format!("`{}` is not one guest, named like qemu/100 or lxc/100", guest.name))),
        };
        let is_node = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        match [from, to].into_iter().find(|name| !is_node(name)) {
            Some(name) => {
                Err(foreign(format!("`{name}` is not a node's name, which has only letters, digits and `-`")))
            }
            None => Ok(Self { wave, guest, id, is_container: kind == "lxc", from, to }),
        }
    }

    fn is_under_ha(&self) -> bool {
        self.guest.annotations.contains_key(HA_STATE)
    }

    fn line(&self, options: &ExportOptions) -> String {
        let Self { id, from, to, .. } = self;
        let command = match (self.is_under_ha(), self.is_container) {
            (true, false) => format!("ha-manager migrate 'vm:{id}' '{to}'"),
            (true, true) => format!("ha-manager migrate 'ct:{id}' '{to}'"),
            (false, true) => format!("pct migrate '{id}' '{to}' --restart"),
            (false, false) if options.with_local_disks => {
                format!("qm migrate '{id}' '{to}' --online --with-local-disks")
            }
            (false, false) => format!("qm migrate '{id}' '{to}' --online"),
        };
        format!("  move '{id}' '{from}' '{to}' {command}\n")
    }
}

/// Tells where Proxmox will do more than the plan says.
fn warn(cluster: &Cluster, migrations: &[Migration], notes: &mut Notes) {
    notes.add(NoteKind::Warning, "disk space, and whether each guest's storage is on its new node, are unchecked");
    let mut waves_of_sets: BTreeMap<&Name, BTreeMap<&str, BTreeSet<usize>>> =
        cluster.groups.iter().filter(|group| group.together).map(|group| (&group.name, BTreeMap::new())).collect();
    for migration @ Migration { guest, .. } in migrations {
        let annotation = |key: &str| guest.annotations.get(key).map(String::as_str);
        if migration.is_container && annotation(STATUS) != Some("stopped") {
            notes.about(NoteKind::Warning, "a running container is stopped while it moves", &guest.name);
        }
        if !migration.is_under_ha() {
            continue;
        }
        let is_unwanted = |nodes: &Vec<Name>| !nodes.contains(migration.to);
        if annotation(FAILBACK) != Some("0") && guest.prefer.get("host").is_some_and(is_unwanted) {
            let message = "HA may refuse this move or undo it, unless failback is off or the nodes that it prefers \
                           are in maintenance";
            notes.about(NoteKind::Warning, message, &guest.name);
        }
        for group in &guest.groups {
            waves_of_sets
                .entry(group)
                .and_modify(|set| _ = set.entry(migration.id).or_default().insert(migration.wave));
        }
    }
    for (name, _) in waves_of_sets.iter().filter(|(_, set)| !set.values().all_equal()) {
        let message = "HA moves all of a rule's guests with the first, which may be before the plan has made room";
        notes.about(NoteKind::Warning, message, name);
    }
}
