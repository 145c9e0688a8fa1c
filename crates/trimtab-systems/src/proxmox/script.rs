//! A plan as `run.sh`. Only letters, digits and a few marks that no shell reads go into it.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{CheckedPlan, Cluster, Name, Op, Plan, Workload};
use trimtab_format::{Diagnostic, Error};

use super::storage::LOCAL_DISK;
use super::{FAILBACK, HA_RULES, HA_STATE, MEMORY, STATUS, note};
use crate::common::{Exported, refuse_added_hosts, waves};

const TEMPLATE: &str = include_str!("run.sh");
const PLACE_OF_MOVES: &str = "  : moves\n";

/// How guests migrate.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// `qm` also copies the local disks of a VM that the import took to have none.
    pub with_local_disks: bool,
}

/// Gives `run.sh`, to run as root on any node. It only migrates: it never creates, resizes or destroys a guest.
pub fn export(checked: &CheckedPlan, options: &ExportOptions) -> Result<Exported, Error> {
    let (cluster, plan) = (checked.cluster(), checked.plan());
    refuse_added_hosts(plan)?;
    let guests: FxHashMap<_, _> = cluster.workloads.iter().map(|guest| (&guest.name, guest)).collect();
    let is_away = |node: &Name| cluster.hosts.iter().any(|host| host.name == *node && host.state.is_away());
    let (mut exported, mut lines, mut migrations) = (Exported::of(checked), Vec::new(), Vec::new());
    let notes = &mut exported.notes;
    for (steps, wave) in waves(checked)?.iter().zip(1..) {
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
            migrations.push(Migration::new(guest, [from, to])?);
        }
        if let own @ [_, ..] = &migrations[first..] {
            lines.push(format!("  wave {wave}\n"));
            lines.extend(own.iter().map(|migration| migration.line(options)));
            let bytes = own.iter().map(|it| it.guest.resources.get(MEMORY).unwrap_or_default().to_f64());
            let (count, gibibytes) = (own.len(), bytes.sum::<f64>() / f64::from(1 << 30));
            notes.add(note::wave(wave, count, format_args!("{gibibytes:.1}")));
        }
    }
    if migrations.is_empty() {
        notes.add(note::no_migrations());
        return Ok(exported);
    }
    if let Some(objection) = failback(cluster, plan) {
        let help = "`ha-manager crm-command node-maintenance enable NODE` puts a node in maintenance";
        return Err(Diagnostic::new(objection).help(help).into());
    }
    refuse_split_groups(cluster, plan, &migrations)?;
    for Migration { guest, .. } in
        migrations.iter().filter(|it| it.is_container && it.annotation(STATUS) != Some("stopped"))
    {
        notes.about(note::container_restart(), guest.title());
    }
    lines.extend(facts(cluster, &migrations, exported.falls_short));
    exported.add("run.sh", TEMPLATE.replacen(PLACE_OF_MOVES, &lines.concat(), 1));
    Ok(exported)
}

/// Names a guest that the plan moves to a node which HA would not leave it on.
pub(super) fn failback(cluster: &Cluster, plan: &Plan) -> Option<String> {
    let fails_back = |guest: &&Workload| {
        guest.annotations.contains_key(HA_STATE) && guest.annotations.get(FAILBACK).is_none_or(|it| it != "0")
    };
    let guests = cluster.workloads.iter().filter(fails_back);
    let homes: FxHashMap<_, _> =
        guests.filter_map(|guest| Some((&guest.name, (guest, guest.prefer.get("host")?)))).collect();
    plan.steps().find_map(|step| {
        let (Op::Move { to, .. }, (guest, homes)) = (&step.op, homes.get(&step.workload)?) else { return None };
        let (title, nodes) = (guest.title(), homes.iter().join(" or "));
        (!homes.contains(to)).then(|| {
            format!(
                "HA would take {title} from {to} straight back to {nodes}. Put that node in maintenance, \
                 or turn the guest's failback off, and import again"
            )
        })
    })
}

/// HA would bring the rest of a positive rule along with the one that moves.
fn refuse_split_groups(cluster: &Cluster, plan: &Plan, migrations: &[Migration]) -> Result<(), Diagnostic> {
    let is_moved = |group: &Name| migrations.iter().any(|migration| migration.guest.groups.contains(group));
    for group in cluster.groups.iter().filter(|group| group.at_once && is_moved(&group.name)) {
        let members = cluster.workloads.iter().filter(|guest| guest.groups.contains(&group.name));
        if !members.flat_map(|guest| plan.assignment.get(&guest.name, "0")).map(|replica| &replica.host).all_equal() {
            let message =
                format!("HA moves all guests of the rule {} together, and the plan leaves them apart", group.name);
            return Err(Diagnostic::new(message).help("make room for all of them on one node, and import again"));
        }
    }
    Ok(())
}

/// The lines that follow the moves: what guests are called, and what the script must check.
fn facts(cluster: &Cluster, migrations: &[Migration], is_partial: bool) -> impl Iterator<Item = String> {
    let is_plain = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    let named = migrations
        .iter()
        .unique_by(|it| it.id)
        .filter(move |it| it.guest.familiar_name().is_some_and(|name| is_plain(&name)));
    let titles = named.map(|Migration { id, guest, .. }| format!("  titles[{id}]='{}'\n", guest.title()));
    let emptied =
        cluster.hosts.iter().filter(|host| host.state.must_empty() && is_node(&host.name)).map(|host| &host.name);
    let facts = [
        Some(format!("  emptied='{}'\n", emptied.sorted().format(" "))),
        is_partial.then(|| "  is_partial=yes\n".into()),
        migrations.iter().any(|it| it.annotation(HA_RULES).is_some()).then(|| "  expects_no_ha_rules=yes\n".into()),
    ];
    titles.chain(facts.into_iter().flatten())
}

fn is_node(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

struct Migration<'a> {
    guest: &'a Workload,
    id: &'a str,
    is_container: bool,
    from: &'a Name,
    to: &'a Name,
}

impl<'a> Migration<'a> {
    fn new(guest: &'a Workload, [from, to]: [&'a Name; 2]) -> Result<Self, Diagnostic> {
        let foreign = |what: String| Diagnostic::new(what).help("the cluster must come from `trimtab import proxmox`");
        let is_id = |id: &str| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit());
        let is_single = guest.partitions.count() == 1 && guest.replicas == 1;
        let (kind, id) = match guest.name.split_once('/') {
            Some((kind @ ("qemu" | "lxc"), id)) if is_id(id) && is_single => (kind, id),
            _ => return Err(foreign(format!("`{}` is not one guest, named like qemu/100 or lxc/100", guest.name))),
        };
        match [from, to].into_iter().find(|name| !is_node(name)) {
            Some(name) => {
                Err(foreign(format!("`{name}` is not a node's name, which has only letters, digits and `-`")))
            }
            None => Ok(Self { guest, id, is_container: kind == "lxc", from, to }),
        }
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.guest.annotations.get(key).map(String::as_str)
    }

    fn line(&self, options: &ExportOptions) -> String {
        let Self { id, from, to, .. } = self;
        let has_local_disks = self.guest.resources.iter().any(|(resource, _)| resource.starts_with(LOCAL_DISK));
        let command = match (self.annotation(HA_STATE).is_some(), self.is_container) {
            (true, false) => format!("ha-manager migrate 'vm:{id}' '{to}'"),
            (true, true) => format!("ha-manager migrate 'ct:{id}' '{to}'"),
            (false, true) => format!("pct migrate '{id}' '{to}' --restart"),
            (false, false) if options.with_local_disks || has_local_disks => {
                format!("qm migrate '{id}' '{to}' --online --with-local-disks")
            }
            (false, false) => format!("qm migrate '{id}' '{to}' --online"),
        };
        format!("  move '{id}' '{from}' '{to}' {command}\n")
    }
}
