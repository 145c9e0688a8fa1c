//! Resources as workloads, with where their replicas are.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Cluster, Name, Partitions, Replica, ReplicaState, Rule, Scope, Spread, Workload};
use trimtab_format::Diagnostic;

use super::instances::tag_label;
use super::record::{Map, Record};
use super::replies::{Replies, Resource};
use super::states::{DROPPED, OFFLINE, States, mode};
use super::{CUSTOMIZED, MODE, SEMI_AUTO, note, weights};
use crate::common::{Note, Notes};

pub(super) const ANY_INSTANCE: &str = "ANY_LIVEINSTANCE";

/// The most partitions that are made up from a count alone.
const MOST_UNLISTED: u32 = 1_000_000;

type Lists = BTreeMap<Name, Vec<Replica>>;

pub(super) fn add(
    resource: &Resource,
    replies: &Replies,
    cluster: &mut Cluster,
    notes: &mut Notes,
) -> Result<(), Diagnostic> {
    let Some(main) = resource.ideal.as_ref().or(resource.view.as_ref()) else { return Ok(()) };
    let model = main.text("STATE_MODEL_DEF_REF");
    if mode(main) == "TASK" || model == Some("Task") {
        notes.about(note::task_framework_job(), &main.id);
        return Ok(());
    }
    let seen = resource.ideal.iter().chain(&resource.view).flat_map(|it| it.maps.values().flat_map(Map::values));
    let states = States::of_model(model, seen, resource.ideal.is_some() && mode(main) == CUSTOMIZED);
    if states.replica.is_none() {
        notes.about(note::unknown_state_model(), &main.id);
    }
    let workload = model.into_iter().fold(Workload::new(&main.id), |it, model| it.with_label("state_model", model));
    let mut reader = Reader { resource, main, mode: mode(main), states, workload, notes };
    states.annotate(&mut reader.workload);
    reader.workload.annotations.insert(MODE.into(), reader.mode.into());

    let mut lists = reader.lists()?;
    reader.compare_with_view(&mut lists, cluster);
    reader.count_replicas(&lists)?;
    reader.rules(&lists, replies, cluster)?;
    reader.disabled_partitions(&lists, replies, cluster);
    let mut workload = reader.workload;
    let names = lists.keys().cloned().sorted_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    workload.partitions = Partitions::Named(names.collect());
    weights::weigh(&mut workload, resource.config.as_ref(), replies.cluster.as_ref())?;
    cluster.assignment.set_workload(&workload.name, lists.into_iter().filter(|(_, list)| !list.is_empty()));
    cluster.workloads.push(workload);
    Ok(())
}

struct Reader<'a> {
    resource: &'a Resource<'a>,
    /// The IdealState, or else the view, which copies its settings.
    main: &'a Record<'a>,
    mode: &'a str,
    states: States<'a>,
    workload: Workload,
    notes: &'a mut Notes,
}

impl<'a> Reader<'a> {
    /// The IdealState, if it is what places the replicas.
    fn placing_ideal_state(&self) -> Option<&'a Record<'a>> {
        self.resource.ideal.as_ref().filter(|_| matches!(self.mode, SEMI_AUTO | CUSTOMIZED))
    }

    /// The record that a setting is taken from. Only Helix's own rebalancers put the config first.
    fn holder(&self, key: &str) -> &'a Record<'a> {
        let config = self.resource.config.as_ref().filter(|config| config.text(key).is_some());
        config.filter(|_| self.placing_ideal_state().is_none() || self.main.text(key).is_none()).unwrap_or(self.main)
    }

    fn lists(&mut self) -> Result<Lists, Diagnostic> {
        let (main, states) = (self.main, self.states);
        let facts = self.resource.view.as_ref().unwrap_or(main);
        let by_states = |record: &Record| -> Lists {
            record.maps.iter().map(|(partition, map)| (partition.clone(), replicas_in(map, states))).collect()
        };
        let mut lists = Lists::new();
        match self.placing_ideal_state() {
            Some(ideal) if self.mode == CUSTOMIZED => lists = by_states(ideal),
            Some(ideal) => {
                for (partition, hosts) in &ideal.lists {
                    if let Some(host) = hosts.iter().duplicates().next() {
                        return Err(ideal.mistake(partition, format!("`{host}` is in the list twice")));
                    }
                    let list = match hosts.iter().any(|host| *host == ANY_INSTANCE) {
                        true => self.view_of(partition).map(|map| replicas_in(map, states)).unwrap_or_default(),
                        false => hosts.iter().map(Replica::on).collect(),
                    };
                    lists.insert(partition.clone(), list);
                }
            }
            None => {
                lists.extend(main.lists.keys().map(|partition| (partition.clone(), Vec::new())));
                lists.extend(by_states(facts));
                match self.resource.ideal {
                    Some(_) => self.note(note::advice_only()),
                    None => self.note(note::view_without_ideal_state()),
                }
                if self.resource.view.is_none() {
                    self.note(note::no_external_view());
                }
            }
        }
        let stated = main.count("NUM_PARTITIONS")?.unwrap_or(0);
        if lists.is_empty() && stated > MOST_UNLISTED {
            return Err(main.mistake("NUM_PARTITIONS", format!("{stated} is past the limit of {MOST_UNLISTED}")));
        } else if lists.is_empty() && stated > 0 {
            self.note(note::generated_partition_names());
            lists.extend((0..stated).map(|number| (format!("{}_{number}", main.id).into(), Vec::new())));
        } else if lists.len() < stated as usize {
            self.note(note::unlisted_partitions());
        }
        Ok(lists)
    }

    fn view_of(&self, partition: &str) -> Option<&'a Map> {
        self.resource.view.as_ref()?.maps.get(partition)
    }

    /// A replica that the IdealState asks for, but doesn't serve, holds its place and is not live.
    fn compare_with_view(&mut self, lists: &mut Lists, cluster: &Cluster) {
        let (Some(_), Some(_)) = (self.placing_ideal_state(), &self.resource.view) else { return };
        let away = cluster.hosts.iter().filter(|host| host.state.is_away()).map(|host| &host.name).collect_vec();
        let (states, nothing) = (self.states, Map::new());
        for (partition, list) in lists {
            let facts = self.view_of(partition).unwrap_or(&nothing);
            let mut differs = |how: &str| self.notes.about(note::view_differs(how), partition);
            for replica in list.iter_mut().filter(|replica| replica.state == ReplicaState::Active) {
                if !facts.get(&replica.host).is_some_and(|state| states.serves(state)) {
                    replica.lagging = !away.contains(&&replica.host);
                    differs("a replica of the IdealState doesn't serve in the ExternalView");
                }
            }
            for (host, state) in facts.iter().filter(|(_, state)| **state != DROPPED) {
                match list.iter().position(|replica| replica.host == *host) {
                    None => {
                        differs("a replica of the ExternalView is not in the IdealState, and its room isn't counted")
                    }
                    Some(1..) if states.leads(state) => differs("the ExternalView's leader is not the IdealState's"),
                    Some(_) => {}
                }
            }
        }
    }

    fn count_replicas(&mut self, lists: &Lists) -> Result<(), Diagnostic> {
        let active = |list: &[Replica]| list.iter().filter(|it| it.state == ReplicaState::Active).count() as u32;
        let holder = self.holder("REPLICAS");
        let is_everywhere = holder.text("REPLICAS") == Some(ANY_INSTANCE)
            || self.main.lists.values().flatten().any(|host| *host == ANY_INSTANCE);
        let stated = if is_everywhere { None } else { holder.limit("REPLICAS")? };
        let replicas = stated.or_else(|| lists.values().map(|list| active(list)).max()).unwrap_or(1).max(1);
        self.workload.replicas = replicas;
        if is_everywhere {
            self.pin("a resource that runs on every live instance");
        }
        // Pinning keeps replicas in place, but would not keep a plan from adding or dropping some.
        let is_fixed = is_everywhere || self.main.flag("HELIX_ENABLED")? == Some(false);
        if is_fixed && !is_everywhere {
            self.pin("a resource that is disabled");
        }
        for (partition, list) in lists.iter().filter(|(_, list)| active(list) != replicas) {
            if is_fixed {
                self.workload.overrides.entry(partition.clone()).or_default().replicas = Some(active(list));
            } else if self.placing_ideal_state().is_some() && active(list) > replicas {
                // Helix follows the list, whatever REPLICAS says.
                self.workload.overrides.entry(partition.clone()).or_default().replicas = Some(active(list));
                self.notes.about(note::more_replicas_than_wanted(), partition);
            } else if self.placing_ideal_state().is_some() {
                self.notes.about(note::too_few_replicas(), partition);
            }
        }
        self.workload.min_active = self.holder("MIN_ACTIVE_REPLICAS").count("MIN_ACTIVE_REPLICAS")?;
        Ok(())
    }

    fn rules(&mut self, lists: &Lists, replies: &Replies, cluster: &Cluster) -> Result<(), Diagnostic> {
        if let Some(most) = self.holder("MAX_PARTITIONS_PER_INSTANCE").limit("MAX_PARTITIONS_PER_INSTANCE")? {
            let mut per_host = Spread::by("host");
            (per_host.of, per_host.max) = (Scope::Workload, Some(most));
            // A spread of its own replaces the policy's.
            self.workload.spread = Some(cluster.policy.spread.iter().cloned().chain([per_host]).collect());
        }
        if let Some(tag) = self.holder("INSTANCE_GROUP_TAG").text("INSTANCE_GROUP_TAG") {
            let has_config = |replica: &Replica| replies.instances.get(&replica.host).is_some_and(Option::is_some);
            if lists.values().flatten().all(has_config) {
                self.workload.require.insert(tag_label(tag), vec!["true".into()]);
            } else {
                self.pin("a resource that needs a tag, on an instance with no config given");
            }
        }

        if self.placing_ideal_state().is_some() && self.main.flag("EXTERNAL_VIEW_DISABLED")? == Some(true) {
            self.pin("a resource with no ExternalView, so that no move could be seen to end");
        }
        if let Some(ideal) = self.placing_ideal_state().filter(|_| self.mode == CUSTOMIZED) {
            for (partition, _) in ideal.maps.iter().filter(|(_, map)| !can_be_written(map, self.states)).collect_vec() {
                self.pin_partition(partition, "a partition whose states aren't a leader's and one for the rest");
            }
        }
        Ok(())
    }

    /// A rule keeps a partition off an instance where it is disabled. If it is there already, it stays as it is.
    fn disabled_partitions(&mut self, lists: &Lists, replies: &Replies, cluster: &mut Cluster) {
        const DISABLED: &str = "HELIX_DISABLED_PARTITION";
        for (instance, config) in replies.instances.iter().filter_map(|(name, config)| Some((name, config.as_ref()?))) {
            let joined = config.maps.get(DISABLED).and_then(|by_resource| by_resource.get(&self.main.id));
            let named = joined.into_iter().flat_map(|names| names.split(',')).map(str::trim);
            let named = named.chain(config.list(DISABLED).iter().map(Name::as_str));
            let mut rule =
                Rule::new(format!("disabled/{}/{instance}", self.main.id)).matching("workload", &self.main.id);
            for (partition, list) in named.filter_map(|name| lists.get_key_value(name)) {
                if list.iter().all(|replica| replica.host != *instance) {
                    rule = rule.matching("partition", partition);
                    continue;
                }
                self.pin_partition(partition, "a partition that is disabled on one of its instances");
                // A replica that it lacks might be started on that very instance.
                let active = list.iter().filter(|it| it.state == ReplicaState::Active).count() as u32;
                if (1..self.workload.replicas).contains(&active) {
                    self.workload.overrides.entry(partition.clone()).or_default().replicas = Some(active);
                }
            }
            rule.avoid.insert("host".into(), vec![instance.clone()]);
            cluster.rules.extend(rule.r#match.contains_key("partition").then_some(rule));
        }
    }

    fn note(&mut self, note: Note) {
        self.notes.about(note, &self.workload.name);
    }

    fn pin(&mut self, reason: &str) {
        self.workload.pinned = true;
        self.note(note::pinned_resource(reason));
    }

    fn pin_partition(&mut self, partition: &str, reason: &str) {
        self.workload.overrides.entry(partition.into()).or_default().pinned = Some(true);
        self.notes.about(note::pinned_partition(reason), partition);
    }
}

/// The leader, the others that serve, and then those that don't.
fn replicas_in(map: &Map, states: States) -> Vec<Replica> {
    let present = map.iter().filter(|(_, state)| **state != DROPPED);
    let ranked = present.sorted_by_key(|(_, state)| (!states.leads(state), !states.serves(state)));
    let replica = |(host, state): (&Name, &Name)| {
        let mut replica = Replica::on(host);
        match state.as_str() {
            OFFLINE | "ERROR" => replica.state = ReplicaState::Inactive,
            state => replica.lagging = !states.serves(state),
        }
        replica
    };
    ranked.map(replica).collect()
}

/// Whether an export would give these states back.
fn can_be_written(map: &Map, states: States) -> bool {
    let active = map.values().filter(|state| **state != OFFLINE && **state != DROPPED).collect_vec();
    let leaders = active.iter().filter(|state| states.leads(state)).count();
    leaders == usize::from(states.leader.is_some() && !active.is_empty())
        && states.replica.is_some()
        && active.iter().all(|state| states.serves(state))
}
