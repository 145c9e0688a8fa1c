//! Moves pods: it closes every node but the planned one, evicts the pod, and reopens them once its replacement has landed.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::json;
use trimtab_core::text::counted;
use trimtab_core::{CheckedPlan, HostState, Name, Op, Step};
use trimtab_format::Error;
use trimtab_run::{Adapted, Change, Driver, Failure, Observation, Observed, Partition, Place};

use super::client::{Call, Client};
use super::journey::Journeys;
use super::lock::{Lease, Lock, Steered};
use super::view::View;
use super::{Connection, nodes};
use crate::common::refuse_added_hosts;
use crate::kubernetes::nodes::UID;
use crate::kubernetes::pod::{Id, Pod};

/// The scheduler learns of nodes and of pods apart, and must have seen the taints by the time it sees the replacement.
const TAINT_DELAY: Duration = Duration::from_millis(500);
/// The scheduler's longest backoff. Others' new pods get so long between two moves.
const OTHERS_TURN: Duration = Duration::from_secs(10);

/// Carries plans out on a running Kubernetes cluster.
pub struct KubernetesDriver {
    client: Client,
    scheduling_timeout: Duration,
    journeys: Journeys,
    /// Those of the nodes that the plan changes, as they were imported.
    node_uids: BTreeMap<Name, String>,
    view: View,
    lock: Option<Lock>,
    steering: Option<Steering>,
    /// The uid of the pod that each partition has evicted, while that still holds its room.
    evicted: BTreeMap<Partition, Name>,
    /// Whether any node may have the taint.
    has_closed: bool,
    reopened: Option<Instant>,
    /// Others' pods that have had their turn, and still have no node.
    unschedulable: BTreeSet<Id>,
}

/// The one replacement for which nodes are closed.
struct Steering {
    partition: Partition,
    to: Name,
    evicted: Option<Name>,
    /// The controller's pods before the eviction.
    older: BTreeSet<Id>,
    /// Since when the old pod has been gone.
    since: Instant,
}

impl KubernetesDriver {
    /// A replacement gets `scheduling_timeout` to land, once the old pod has gone. Nothing is sent yet.
    pub fn new(connection: &Connection, scheduling_timeout: Duration) -> Result<Self, Error> {
        let (journeys, node_uids, view, lock, steering, evicted, has_closed, reopened, unschedulable) =
            Default::default();
        let client = Client::new(connection)?;
        Ok(Self {
            client,
            scheduling_timeout,
            journeys,
            node_uids,
            view,
            lock,
            steering,
            evicted,
            has_closed,
            reopened,
            unschedulable,
        })
    }

    fn lock(&self) -> Result<&Lock, Failure> {
        let lock = self.lock.as_ref().ok_or(Failure::Refused("the cluster has not been claimed".into()))?;
        lock.check().map(|()| lock)
    }

    /// Brings the view up to date, and the journeys with it.
    fn look(&mut self) -> Result<(), Failure> {
        if self.lock.is_none() || (self.steering.is_none() && self.view.is_due()) {
            self.view = View::read(&self.client)?;
            self.view.refuse_other_nodes(&self.node_uids)?;
            self.has_closed = self.view.has_closed_nodes;
        } else {
            let under_way = self.evicted.keys().chain(self.steering.as_ref().map(|steering| &steering.partition));
            let namespaces = under_way.map(|partition| &self.journeys.of[partition].pod.namespace).unique();
            self.view.refresh(&self.client, namespaces)?;
        }
        let (steered, none) = (self.steering.as_ref(), BTreeSet::new());
        self.journeys.follow(
            &self.view.pods,
            steered.map(|it| (&it.partition, &it.to)),
            steered.map_or(&none, |it| &it.older),
        );
        Ok(())
    }

    /// Takes up the move that a killed run was steering, if it is one of this plan's.
    fn adopt(&mut self, lease: Option<&Lease>) {
        self.steering = lease.and_then(Lease::steered).and_then(|Steered { workload, partition, evicted, to }| {
            let partition = Partition::new(workload, partition);
            self.journeys.of.get(&partition).filter(|journey| journey.passes(&to))?;
            self.evicted.extend(evicted.clone().map(|uid| (partition.clone(), uid)));
            Some(Steering { partition, to, evicted, older: BTreeSet::new(), since: Instant::now() })
        });
    }

    /// Ends the steering once the replacement has a node, and fails if that is another, or if it takes too long.
    fn check_steering(&mut self) -> Result<(), Failure> {
        let Some(mut steering) = self.steering.take() else { return Ok(()) };
        let (journey, to) = (&self.journeys.of[&steering.partition], &steering.to);
        let pod = journey.live(&self.view.pods);
        if journey.siblings(&self.view.pods).any(|pod| Some(&pod.uid) == steering.evicted.as_ref()) {
            steering.since = Instant::now();
        }
        let trouble = match pod {
            // The eviction has not taken effect.
            Some(pod) if Some(&pod.uid) == steering.evicted.as_ref() => {
                self.evicted.remove(&steering.partition);
                return Ok(());
            }
            Some(Pod { node: Some(node), .. }) if node == to => return Ok(()),
            Some(Pod { id, node: Some(node), .. }) => format!("{id} has landed on {node}, and not on {to}"),
            _ if steering.since.elapsed() <= self.scheduling_timeout => {
                self.steering = Some(steering);
                return Ok(());
            }
            Some(Pod { id, why_unscheduled: Some(why), .. }) => {
                format!(
                    "{id} stays pending, though {to} is open to it. The scheduler says: {}",
                    why.trim_end_matches('.')
                )
            }
            Some(Pod { id, .. }) => format!("{id} stays pending, and no scheduler has said why"),
            None => format!("the controller of {} has made no replacement", journey.pod),
        };
        // Before the claim, that is the killed run's trouble. This one goes by where the pod is.
        if self.lock.is_some() { Err(Failure::Refused(trouble)) } else { Ok(()) }
    }

    /// A move is under way until its replacement is ready, and the old pod has gone.
    fn observed(&mut self, partition: &Partition) -> Option<Observed> {
        let (journey, pods) = (self.journeys.of.get_mut(partition)?, &self.view.pods);
        let steered_to = self.steering.as_ref().filter(|it| it.partition == *partition).map(|it| vec![it.to.clone()]);
        let Some(Pod { node: Some(node), is_ready, .. }) = journey.live(pods) else {
            let is_there = steered_to.is_some() || pods.contains_key(&journey.pod);
            return is_there.then(|| Observed { target: steered_to, ..Observed::default() });
        };
        let holds_room = |uid: &Name| journey.siblings(pods).any(|pod| pod.uid == *uid);
        if !journey.passes(node) || (*is_ready == Some(true) && !self.evicted.get(partition).is_some_and(holds_room)) {
            journey.settled_on = Some(node.clone());
            self.evicted.remove(partition);
        }
        let target = (journey.settled_on.as_ref() != Some(node)).then(|| vec![node.clone()]);
        Some(Observed { target, ..on(node) })
    }

    /// The pod of a change that has yet to be sent on its way, and the node that it is to go to.
    fn waiting<'a>(&'a self, change: &'a Change) -> Option<(&'a Pod, &'a Name)> {
        let (journey, to) = (self.journeys.of.get(&change.partition)?, &change.after.first()?.host);
        Some((journey.live(&self.view.pods).filter(|pod| pod.node.as_ref() != Some(to))?, to))
    }

    /// Whether others' pods have come to wait for a node, perhaps because of the last move.
    fn gives_others_a_turn(&mut self) -> bool {
        let is_own = |id: &Id| self.journeys.partition_of(id).is_some_and(|it| self.journeys.of.contains_key(it));
        let pending = self.view.pods.values().filter(|pod| pod.node.is_none() && !is_own(&pod.id)).map(|pod| &pod.id);
        if self.reopened.is_none_or(|time| time.elapsed() > OTHERS_TURN) {
            self.unschedulable = pending.cloned().collect();
            return false;
        }
        pending.into_iter().any(|id| !self.unschedulable.contains(id))
    }

    fn evict(&self, pod: &Pod, is_dry_run: bool) -> Result<(), Failure> {
        let Id { namespace, name } = &pod.id;
        let options = json!({"preconditions": {"uid": pod.uid}, "dryRun": Vec::from_iter(is_dry_run.then_some("All"))});
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}, "deleteOptions": options});
        let sent =
            self.client.json(&format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction"), Call::Create(eviction));
        sent.map(drop).map_err(|rejection| rejection.failure(&format!("evict {}", pod.id)))
    }

    /// Whether a change could start, by the rules and by a trial of its eviction.
    fn admit(&self, pod: &Pod, to: &Name) -> Result<(), Failure> {
        match self.view.admission.objection(pod, to) {
            Some(objection) => Err(Failure::Temporary(objection)),
            None if pod.node.is_some() => self.evict(pod, true),
            None => Ok(()),
        }
    }

    fn steer(&mut self, partition: &Partition, pod: &Pod, to: &Name) -> Result<(), Failure> {
        self.lock()?;
        self.has_closed = true;
        let out_of_reach = self.view.admission.out_of_reach(&pod.id);
        nodes::close_only(&self.client, |node| node != to.as_str() && !out_of_reach.contains(node))?;
        std::thread::sleep(TAINT_DELAY);
        let (to, evicted) = (to.clone(), pod.node.is_some().then(|| pod.uid.clone()));
        let Partition { workload, name } = partition.clone();
        self.lock()?.record(
            &self.client,
            Some(&Steered { workload, partition: name, evicted: evicted.clone(), to: to.clone() }),
        )?;
        let older = self.journeys.of[partition].siblings(&self.view.pods).map(|pod| pod.id.clone()).collect();
        self.evicted.extend(evicted.clone().map(|uid| (partition.clone(), uid)));
        // An eviction that gets no answer may have worked. The next look tells.
        self.steering = Some(Steering { partition: partition.clone(), to, evicted, older, since: Instant::now() });
        if pod.node.is_some() { self.evict(pod, false) } else { Ok(()) }
    }

    fn reopen(&mut self) -> Result<(), Failure> {
        nodes::close_only(&self.client, |_| false)?;
        (self.has_closed, self.reopened) = (false, Some(Instant::now()));
        self.view.expire();
        Ok(())
    }
}

impl Driver for KubernetesDriver {
    fn rate_limit(&self) -> Option<NonZeroU64> {
        None
    }

    fn adapt(&mut self, checked: &CheckedPlan) -> Result<Adapted, Failure> {
        refuse_added_hosts(checked.plan()).map_err(|it| Failure::Refused(Error::from(it).message()))?;
        let (cluster, steps) = (checked.cluster(), checked.waves().iter().flatten());
        let down: BTreeSet<_> =
            cluster.hosts.iter().filter(|it| it.state == HostState::Down).map(|it| &it.name).collect();
        steps.clone().try_for_each(|step| refuse_step(step, &down))?;
        let named: BTreeSet<_> = steps.clone().map(|step| step.op.host()).collect();
        let changed = cluster.hosts.iter().filter(|host| host.state.must_empty() || named.contains(&host.name));
        self.node_uids = changed.filter_map(|it| Some((it.name.clone(), it.annotations.get(UID)?.clone()))).collect();
        let mut adapted = Adapted { waves: checked.waves().to_vec(), ..Adapted::default() };
        adapted.warnings.push(format!("this is {}", self.client.title()));
        match steps.clone().count() {
            0 => {}
            adds if steps.clone().all(|step| matches!(step.op, Op::Add(_))) => {
                adapted.waves.clear();
                let pods = counted(adds, "pending pod");
                adapted.shortfalls.push(format!("the plan only places {pods}, which is left to the scheduler"));
            }
            _ => adapted.warnings.push(
                "each pod is evicted and starts anew. Until its replacement has a node, no other node takes new pods"
                    .into(),
            ),
        }
        let unsafe_rest = |fault| Failure::Refused(format!("the plan is not safe: {fault}"));
        self.journeys = Journeys::new(&checked.with_waves(&adapted.waves).map_err(unsafe_rest)?)?;
        Ok(adapted)
    }

    fn observe(&mut self) -> Result<Observation, Failure> {
        let lease = if self.lock.is_none() { Lease::read(&self.client)? } else { None };
        if self.lock.is_none() {
            self.adopt(lease.as_ref());
        }
        self.look()?;
        self.check_steering()?;
        let followed = self.journeys.of.keys().cloned().collect_vec();
        let mut partitions: BTreeMap<_, _> =
            followed.into_iter().filter_map(|it| Some((it.clone(), self.observed(&it)?))).collect();
        for pod in self.view.pods.values().filter(|pod| !pod.is_terminating) {
            let named =
                || Some(Partition::new(self.view.admission.workload(&pod.id)?.name.clone(), pod.id.name.clone()));
            let partition = self.journeys.partition_of(&pod.id).cloned().or_else(named);
            if let Some((partition, node)) = partition.zip(pod.node.as_ref()) {
                partitions.entry(partition).or_insert_with(|| on(node));
            }
        }
        let (hosts, open_hosts) = (self.view.ready_nodes.clone(), self.view.uncordoned_nodes.clone());
        Ok(Observation { hosts, open_hosts, partitions, has_leftovers: lease.is_some() || self.has_closed })
    }

    fn claim(&mut self) -> Result<(), Failure> {
        self.lock = Some(Lock::take(&self.client)?);
        // The other run may have gone on while this one waited for its user, or for the Lease.
        let lease = Lease::read(&self.client).ok().flatten();
        self.adopt(lease.as_ref());
        self.has_closed = true;
        self.view.expire();
        Ok(())
    }

    fn close(&mut self, hosts: &[Name]) -> Result<(), Failure> {
        self.lock()?;
        self.view.expire();
        hosts.iter().try_for_each(|host| nodes::cordon(&self.client, host))
    }

    fn objection(&self, change: &Change, _: &[&Change]) -> Option<String> {
        let (pod, to) = self.waiting(change)?;
        self.view.admission.objection(pod, to)
    }

    fn advance(&mut self, running: &[&Change]) -> Result<(), Failure> {
        if self.steering.is_some() {
            return Ok(());
        }
        if self.has_closed {
            self.lock()?;
            self.reopen()?;
            return self.lock()?.record(&self.client, None);
        }
        if !running.iter().any(|change| self.waiting(change).is_some()) {
            return Ok(());
        }
        if !self.view.is_fresh() {
            self.view.expire();
            return Ok(());
        }
        if self.gives_others_a_turn() {
            return Ok(());
        }
        let mut first_failure = None;
        for (change, (pod, to)) in running.iter().filter_map(|change| Some((change, self.waiting(change)?))) {
            match self.admit(pod, to) {
                Ok(()) => return self.steer(&change.partition, &pod.clone(), &to.clone()),
                Err(failure @ Failure::Refused(_)) => return Err(failure),
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
        first_failure.map_or(Ok(()), Err)
    }

    /// An eviction can't be undone, so this only keeps the nodes closed a little longer for a replacement.
    fn cancel(&mut self, _: &[&Change]) -> Result<(), Failure> {
        if self.steering.is_some() {
            self.look()?;
            self.check_steering()?;
        }
        let unsteered = |steering: &Steering| {
            let pod = &self.journeys.of[&steering.partition].pod;
            Failure::Temporary(format!("{pod} has no node yet, and the scheduler will now choose one freely"))
        };
        self.steering.as_ref().map(unsteered).map_or(Ok(()), Err)
    }

    fn release(&mut self) -> Result<(), Failure> {
        let Some(lock) = &self.lock else { return Ok(()) };
        let still_closed = |failure: Failure| {
            failure.map(|it| {
                format!("{it}. Nodes may still be closed: run again, or `kubectl taint nodes --all trimtab/steering-`")
            })
        };
        if lock.is_held(&self.client).map_err(still_closed)? {
            nodes::close_only(&self.client, |_| false).map_err(still_closed)?;
            lock.release(&self.client)?;
        }
        (self.lock, self.steering, self.has_closed) = (None, None, false);
        Ok(())
    }
}

fn on(node: &Name) -> Observed {
    Observed { places: vec![Place { host: node.clone(), devices: Vec::new() }], ..Observed::default() }
}

fn refuse_step(step: &Step, down: &BTreeSet<&Name>) -> Result<(), Failure> {
    let cause = match &step.op {
        Op::Move { from, .. } if down.contains(from) => "takes a node as lost. Delete that node, or plan with --drain",
        Op::Move { .. } | Op::Add(_) => return Ok(()),
        _ => "preempts a pod, which only the scheduler can do: its controller would bring it back. Make room first",
    };
    Err(Failure::Refused(format!("the step `{step}` {cause}")))
}
