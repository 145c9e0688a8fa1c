//! A plan as IdealState records.
//!
//! Helix drops a replica as soon as it leaves the list, so a wave has two stages. The first lists the new hosts
//! beside the old. The second, which waits until they serve, gives the lists that the wave ends with.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use trimtab_core::{CheckedPlan, Cluster, Name, Op, Plan, Replica, ReplicaState, Step, Workload};
use trimtab_format::writer::{Layout, Style, Writer};
use trimtab_format::{Diagnostic, Error};

use super::states::{DROPPED, OFFLINE, States};
use super::{CUSTOMIZED, MODE, SEMI_AUTO, note};
use crate::common::{Exported, check_as_exported, refuse_added_hosts, waves};

const SCRIPT: &str = include_str!("run.py");
const LONGEST_IN_FILE_NAME: usize = 80;

/// Names a resource that the plan has steps for, though Helix places its replicas itself.
pub(super) fn placed_by_helix(cluster: &Cluster, plan: &Plan) -> Option<String> {
    let automatic = automatic(cluster);
    let name = &plan.steps().find(|step| automatic.contains(&step.workload))?.workload;
    Some(format!(
        "Helix places the replicas of {name} itself, so its steps are only advice, and an export leaves them out"
    ))
}

fn automatic(cluster: &Cluster) -> FxHashSet<&Name> {
    let automatic = cluster.workloads.iter().filter(|it| !matches!(mode(it), "" | SEMI_AUTO | CUSTOMIZED));
    automatic.map(|workload| &workload.name).collect()
}

/// The plan's other steps may count on the room that those left out would have made.
fn check_without_automatic(checked: &CheckedPlan) -> Result<(), Error> {
    let (automatic, waves) = (automatic(checked.cluster()), checked.waves());
    let rest =
        waves.iter().map(|wave| wave.iter().filter(|step| !automatic.contains(&step.workload)).cloned().collect_vec());
    let help = "set `pinned: true` on the resources that Helix places itself, and plan again";
    check_as_exported(checked, &rest.filter(|wave| !wave.is_empty()).collect_vec(), help)
}

/// Gives the records, `order.json`, which says what to wait for around each, and `run.py`, which posts them so.
pub fn export(checked: &CheckedPlan) -> Result<Exported, Error> {
    let (cluster, plan) = (checked.cluster(), checked.plan());
    refuse_added_hosts(plan)?;
    let (mut exported, waves) = (Exported::of(checked), waves(checked)?);
    if placed_by_helix(cluster, plan).is_some() {
        check_without_automatic(checked)?;
        exported.falls_short = true;
    }
    let workloads: FxHashMap<_, _> = cluster.workloads.iter().map(|workload| (&workload.name, workload)).collect();
    let away = cluster.hosts.iter().filter(|host| host.state.is_away()).map(|host| &host.name).collect();
    let (mut resources, mut stages) = (BTreeMap::<&Name, Resource>::new(), Vec::new());
    for (steps, wave) in waves.iter().zip(1..) {
        let mut by_resource = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for step @ Step { workload, partition, op, .. } in steps {
            let refusal = |cause, help| Diagnostic::new(format!("can't export `{step}`: {cause}")).help(help).into();
            let Some(workload) = workloads.get(workload).filter(|it| it.annotations.contains_key(MODE)) else {
                let help = "the cluster must come from `trimtab import helix`";
                return Err(refusal("its workload has no annotation `rebalance_mode`", help));
            };
            if matches!(op, Op::Resize(_)) {
                return Err(refusal("an IdealState holds no weights", "change them in Helix, and import again"));
            }
            if !matches!(mode(workload), SEMI_AUTO | CUSTOMIZED) {
                exported.notes.about(note::placed_by_helix(), &workload.name);
                continue;
            }
            if !resources.contains_key(&workload.name) {
                resources.insert(&workload.name, Resource::new(workload, resources.len() + 1)?);
            }
            by_resource.entry(&workload.name).or_default().entry(partition).or_default().push(op);
        }
        let mut halves = [Vec::new(), Vec::new()];
        for (name, partitions) in by_resource {
            let Some(resource) = resources.get_mut(name) else { continue };
            for (half, changes) in halves.iter_mut().zip(resource.advance(partitions, cluster, &away)) {
                half.extend((!changes.is_empty()).then_some((name, changes)));
            }
        }
        let digits = waves.len().to_string().len();
        let titles = ["add", "final"].map(|half| format!("wave-{wave:0digits$}-{half}"));
        stages.extend(titles.into_iter().zip(halves).filter(|(_, records)| !records.is_empty()));
    }
    if stages.is_empty() {
        exported.notes.add(note::no_changes());
        return Ok(exported);
    }

    for (title, records) in &stages {
        for (name, changes) in records {
            exported.add(
                resources[name].file_name(title),
                Writer::text_of(Style::Json, |out| resources[name].write_record(changes, out)),
            );
        }
    }
    let order = Writer::text_of(Style::Json, |out| {
        write_order(&resources, &stages, out);
        out.key("falls_short").literal(exported.falls_short);
    });
    exported.add("order.json", order);
    exported.add("run.py", SCRIPT);
    exported.notes.add(note::how_to_post());
    Ok(exported)
}

/// A title, and the changes to each resource, which may be posted at once.
type Stage<'a> = (String, Vec<(&'a Name, Vec<Change<'a>>)>);

/// One partition of a record.
struct Change<'a> {
    partition: &'a Name,
    list: Vec<Replica>,
    /// Before it is posted.
    needed: BTreeMap<Name, Awaited>,
    /// After it is posted.
    awaited: BTreeMap<Name, Awaited>,
}

/// What the ExternalView must show of a replica.
#[derive(Clone, Copy)]
enum Awaited {
    Serving,
    Leading,
    Gone,
}

struct Resource<'a> {
    workload: &'a Workload,
    states: States<'a>,
    /// What stands for it in file names.
    stem: String,
    /// The lists of the partitions that the plan has touched: as they began, and as they are by now.
    lists: BTreeMap<&'a Name, (&'a [Replica], Vec<Replica>)>,
}

fn mode(workload: &Workload) -> &str {
    workload.annotations.get(MODE).map_or("", String::as_str)
}

impl<'a> Resource<'a> {
    fn new(workload: &'a Workload, number: usize) -> Result<Self, Diagnostic> {
        let (name, states) = (&workload.name, States::of_workload(workload));
        if states.replica.is_none() || workload.leader && states.leader.is_none() {
            let message = format!("the states in which the replicas of `{name}` serve aren't known");
            let help = "give it the annotation `replica_state`, and `leader_state` if its model has a leader";
            return Err(Diagnostic::new(message).help(help));
        }
        // The number keeps apart names that differ only in case, or in what a file name can't hold.
        let safe = |it: char| if it.is_ascii_alphanumeric() || "-_.".contains(it) { it } else { '_' };
        let stem = format!("{number}-{}", name.chars().take(LONGEST_IN_FILE_NAME).map(safe).collect::<String>());
        Ok(Self { workload, states, stem, lists: BTreeMap::new() })
    }

    fn file_name(&self, stage: &str) -> String {
        format!("{stage}-{}.json", self.stem)
    }

    /// Takes one wave's steps, and gives the changes of its two stages.
    fn advance(
        &mut self,
        steps: BTreeMap<&'a Name, Vec<&Op>>,
        cluster: &'a Cluster,
        away: &FxHashSet<&Name>,
    ) -> [Vec<Change<'a>>; 2] {
        let (mut adds, mut finals) = (Vec::new(), Vec::new());
        for (partition, ops) in steps {
            let start = cluster.assignment.get(&self.workload.name, partition);
            let (_, list) = self.lists.entry(partition).or_insert_with(|| (start, start.to_vec()));
            let arrivals = ops.iter().filter(|op| matches!(op, Op::Add(_) | Op::Activate(_) | Op::Move { .. }));
            let mut awaited = BTreeMap::new();
            for host in arrivals.map(|op| op.host()) {
                list.retain(|replica| replica.host != *host);
                list.push(Replica::on(host));
                awaited.insert(host.clone(), Awaited::Serving);
            }
            if !awaited.is_empty() {
                adds.push(Change { partition, list: list.clone(), needed: BTreeMap::new(), awaited });
            }

            let (before, mut awaited) = (list.clone(), BTreeMap::new());
            for op in ops {
                awaited.extend(settle(list, op).map(|host| (host.clone(), Awaited::Gone)));
            }
            if let Some(first) = leader(list).filter(|first| Some(*first) != leader(&before) && !first.lagging) {
                awaited.extend(self.states.leader.map(|_| (first.host.clone(), Awaited::Leading)));
            }
            awaited.retain(|host, _| !away.contains(host));
            if *list != before {
                // A replica may have failed since the import, and left the one that goes as the only good copy.
                let stay = list.iter().filter(|it| it.state == ReplicaState::Active && !away.contains(&it.host));
                let needed = stay.filter(|_| list.len() < before.len()).map(|it| (it.host.clone(), Awaited::Serving));
                finals.push(Change { partition, list: list.clone(), needed: needed.collect(), awaited });
            }
        }
        [adds, finals]
    }

    fn field(&self) -> &'static str {
        if mode(self.workload) == CUSTOMIZED { "mapFields" } else { "listFields" }
    }

    fn write_record(&self, changes: &[Change], out: &mut Writer) {
        out.key("id").text(&self.workload.name);
        for field in ["simpleFields", "listFields", "mapFields"] {
            let own = changes.iter().filter(|_| field == self.field());
            out.key(field)
                .map(Layout::Lines, |out| own.for_each(|it| self.write_list(&it.list, out.key(it.partition))));
        }
    }

    /// A preference list, or a map of states.
    fn write_list(&self, list: &[Replica], out: &mut Writer) {
        if mode(self.workload) != CUSTOMIZED {
            // Helix has the first in the list lead, whether it is ready or not.
            let hosts = list.iter().sorted_by_key(|replica| replica.state != ReplicaState::Active);
            return out.list(Layout::Inline, hosts, |replica, out| out.text(&replica.host));
        }
        out.map(Layout::Inline, |out| {
            for replica in list {
                let serving = self.states.leader.filter(|_| leader(list) == Some(replica)).or(self.states.replica);
                out.key(&replica.host)
                    .text(serving.filter(|_| replica.state == ReplicaState::Active).unwrap_or(OFFLINE));
            }
        });
    }

    /// For each partition and host, the states that will do.
    fn write_awaited<'b>(
        &self,
        waits: impl Iterator<Item = (&'b Name, &'b BTreeMap<Name, Awaited>)>,
        out: &mut Writer,
    ) {
        let States { leader, replica } = self.states;
        for (partition, awaited) in waits.filter(|(_, awaited)| !awaited.is_empty()) {
            out.key(partition).map(Layout::Inline, |out| {
                for (host, awaited) in awaited {
                    let states = match awaited {
                        Awaited::Serving => [replica, leader],
                        Awaited::Leading => [leader, None],
                        Awaited::Gone => [Some(DROPPED), None],
                    };
                    out.key(host).list(Layout::Inline, states.into_iter().flatten(), |state, out| out.text(state));
                }
            });
        }
    }
}

fn leader(list: &[Replica]) -> Option<&Replica> {
    list.iter().find(|replica| replica.state == ReplicaState::Active)
}

/// Finishes a step whose new host, if it has one, is in the list already. Gives the host that leaves.
fn settle<'a>(list: &mut Vec<Replica>, op: &'a Op) -> Option<&'a Name> {
    let position = |list: &[Replica], host: &Name| list.iter().position(|replica| replica.host == *host);
    let own = position(list, op.host())?;
    match op {
        Op::Move { from, .. } => {
            let old = position(list, from)?;
            list.swap(old, own);
            list.remove(own);
            Some(from)
        }
        Op::Drop(host) => {
            list.remove(own);
            Some(host)
        }
        Op::Lead(_) => {
            list[..=own].rotate_right(1);
            None
        }
        _ => None,
    }
}

fn write_order(resources: &BTreeMap<&Name, Resource>, stages: &[Stage], out: &mut Writer) {
    out.key("before").list(Layout::Lines, resources.values(), |resource, out| {
        out.map(Layout::Lines, |out| {
            out.key("id").text(&resource.workload.name);
            out.key(resource.field()).map(Layout::Lines, |out| {
                resource
                    .lists
                    .iter()
                    .for_each(|(partition, (start, _))| resource.write_list(start, out.key(partition)));
            });
        });
    });
    out.key("stages").map(Layout::Lines, |out| {
        for (title, records) in stages {
            out.key(title).list(Layout::Lines, records, |(name, changes), out| {
                out.map(Layout::Lines, |out| {
                    let needed = changes.iter().map(|change| (change.partition, &change.needed));
                    let awaited = changes.iter().map(|change| (change.partition, &change.awaited));
                    out.key("needs").map(Layout::Lines, |out| resources[name].write_awaited(needed, out));
                    out.key("post").text(&resources[name].file_name(title));
                    out.key("await").map(Layout::Lines, |out| resources[name].write_awaited(awaited, out));
                });
            });
        }
    });
}
