//! Moves pods: it closes every node but the planned one, evicts the pod, and reopens them once its replacement has
//! landed.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use itertools::Itertools;
use trimtab_core::text::counted;
use trimtab_core::{CheckedPlan, Name};
use trimtab_format::Error;
use trimtab_run::{Adapted, Change, Driver, Failure, Observation, Partition};

use super::client::Client;
use super::journey::{Eviction, Journeys, on};
use super::lock::{Lease, Lock, Steered};
use super::steering::{Outcome, Steering};
use super::view::View;
use super::{Connection, hazards, nodes, steps};
use crate::kubernetes::nodes::UID;
use crate::kubernetes::pod::{Id, Pod};

/// The scheduler learns of nodes and of pods apart, and must have seen the taints by the time it sees the replacement.
const TAINT_DELAY: Duration = Duration::from_millis(500);
/// The scheduler's longest backoff. Others' new pods get so long between two moves.
const OTHERS_TURN: Duration = Duration::from_secs(10);
/// How often nodes are closed for one step, if its eviction is refused each time.
const MOST_TRIES: u32 = 3;

/// Carries plans out on a running Kubernetes cluster.
pub struct KubernetesDriver {
    client: Client,
    scheduling_timeout: Duration,
    run: RunState,
}

#[derive(Default)]
struct RunState {
    journeys: Journeys,
    /// Those of the nodes that the plan changes, as they were imported.
    node_uids: BTreeMap<Name, String>,
    view: View,
    lock: Option<Lock>,
    /// What the Lease of another run said when it was last read.
    inherited: Option<Steered>,
    steering: Option<Steering>,
    /// Whether any node may have the taint.
    has_closed: bool,
    reopened: Option<Instant>,
    /// Others' pods that have had their turn, and still have no node.
    unschedulable: BTreeSet<Id>,
    /// Why no change could start, when that was last tried.
    holdup: Option<Failure>,
    news: Vec<String>,
}

impl KubernetesDriver {
    /// A replacement gets `scheduling_timeout` to land, once the old pod has gone. Nothing is sent yet.
    pub fn new(connection: &Connection, scheduling_timeout: Duration) -> Result<Self, Error> {
        Ok(Self { client: Client::new(connection)?, scheduling_timeout, run: RunState::default() })
    }

    /// Brings the view up to date, and the journeys and the steering with it.
    fn look(&mut self) -> Result<(), Failure> {
        let run = &mut self.run;
        if run.lock.is_none() || (run.steering.is_none() && run.view.is_due()) {
            run.view = View::read(&self.client)?;
            run.view.refuse_other_nodes(&run.node_uids)?;
            run.has_closed = !run.view.closed_nodes.is_empty();
        } else {
            let steered = run.steering.as_ref().map(|steering| &run.journeys.of[&steering.partition]);
            let under_way = run.journeys.of.values().filter(|journey| journey.eviction.is_some()).chain(steered);
            run.view.refresh(&self.client, under_way.map(|journey| &journey.pod.namespace).unique())?;
        }
        run.journeys.follow(&run.view.pods, run.steering.as_ref());
        run.check_steering(self.scheduling_timeout)
    }

    fn steer(&mut self, partition: &Partition, pod: &Pod, to: &Name) -> Result<(), Failure> {
        let run = &mut self.run;
        run.lock()?;
        let journey = run.journeys.of.get_mut(partition).expect("only a pod of the plan waits");
        let tries = journey.tries.entry((pod.node.clone(), to.clone())).or_default();
        if *tries >= MOST_TRIES {
            return Err(Failure::Refused(format!("{} has not gone to {to}, and is not tried again", pod.id)));
        }
        (*tries, run.has_closed) = (*tries + 1, true);
        let older = journey.siblings(&run.view.pods).map(|pod| pod.uid.clone()).collect();
        let out_of_reach = run.view.admission.out_of_reach(&pod.id);
        nodes::close_only(&self.client, |node| node != to.as_str() && !out_of_reach.contains(node))?;
        std::thread::sleep(TAINT_DELAY);
        let (Partition { workload, name }, evicted) = (partition.clone(), pod.node.is_some().then(|| pod.uid.clone()));
        let steered = Steered { workload, partition: name, evicted, to: to.clone() };
        run.lock()?.record(&self.client, Some(&steered))?;
        // An eviction that gets no answer may have worked. The next look tells.
        run.begin(Steering::new(steered, Some(older)));
        let Some(from) = &pod.node else { return Ok(()) };
        steps::evict(&self.client, pod, false)?;
        run.journeys
            .of
            .entry(partition.clone())
            .and_modify(|it| _ = it.tries.insert((pod.node.clone(), to.clone()), MOST_TRIES));
        run.news.push(format!("Evicted {} from {from}. Only {to} is open until its replacement has a node", pod.id));
        Ok(())
    }

    /// Starts the first change that passes the rules, and a trial of its eviction.
    fn start_one(&mut self, running: &[&Change]) -> Result<(), Failure> {
        let mut first_failure = None;
        for (change, (pod, to)) in running.iter().filter_map(|change| Some((change, self.run.waiting(change)?))) {
            let trial = match self.objection(change, running) {
                Some(objection) => Err(Failure::Temporary(objection)),
                None if pod.node.is_some() => steps::evict(&self.client, pod, true),
                None => Ok(()),
            };
            match trial {
                Ok(()) => return self.steer(&change.partition, &pod.clone(), &to.clone()),
                Err(failure @ Failure::Refused(_)) => return Err(failure),
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
        self.run.holdup.clone_from(&first_failure);
        first_failure.map_or(Ok(()), Err)
    }
}

impl RunState {
    fn lock(&self) -> Result<&Lock, Failure> {
        let lock = self.lock.as_ref().ok_or(Failure::Refused("the cluster has not been claimed".into()))?;
        lock.check().map(|()| lock)
    }

    fn begin(&mut self, steering: Steering) {
        if let (Some(journey), Some(uid)) = (self.journeys.of.get_mut(&steering.partition), &steering.evicted) {
            journey.eviction = Some(Eviction { uid: uid.clone(), to: steering.to.clone() });
        }
        (self.steering, self.holdup) = (Some(steering), None);
    }

    /// Takes up the move that another run was steering, if that is news, and one of this plan's.
    fn inherit(&mut self, steered: Option<Steered>) {
        if steered == self.inherited {
            return;
        }
        (self.inherited, self.steering) = (steered.clone(), None);
        let is_own = |it: &Steering| self.journeys.of.get(&it.partition).is_some_and(|journey| journey.passes(&it.to));
        if let Some(steering) = steered.map(|steered| Steering::new(steered, None)).filter(is_own) {
            self.begin(steering);
        }
    }

    /// Ends the steering once the replacement has a node, and fails if that is another, or if it takes too long.
    fn check_steering(&mut self, timeout: Duration) -> Result<(), Failure> {
        let Some(mut steering) = self.steering.take() else { return Ok(()) };
        let journey = self.journeys.of.get_mut(&steering.partition).expect("only a pod of the plan is steered");
        match steering.outcome(journey, &self.view.pods, timeout) {
            Outcome::OnItsWay => self.steering = Some(steering),
            Outcome::Landed => self.news.push(format!("{} has landed on {}", journey.pod, steering.to)),
            Outcome::Failed(trouble) if self.lock.is_some() => return Err(Failure::Refused(trouble)),
            // Before the claim, that is the killed run's trouble. This one goes by where the pod is.
            Outcome::Failed(_) | Outcome::NotEvicted => journey.eviction = None,
        }
        Ok(())
    }

    /// The pod of a change that has yet to be sent on its way, and the node that it is to go to.
    fn waiting<'a>(&'a self, change: &'a Change) -> Option<(&'a Pod, &'a Name)> {
        let (journey, to) = (self.journeys.of.get(&change.partition)?, &change.after.first()?.host);
        Some((journey.live(&self.view.pods).filter(|pod| pod.node.as_ref() != Some(to))?, to))
    }

    /// Whether others' pods have come to wait for a node, perhaps because of the last move.
    fn gives_others_a_turn(&mut self) -> bool {
        let is_own = |id: &Id| self.journeys.partition_of(id).is_some_and(|it| self.journeys.of.contains_key(it));
        let mut pending = self.view.pods.values().filter(|it| it.node.is_none() && !is_own(&it.id)).map(|it| &it.id);
        if self.reopened.is_none_or(|time| time.elapsed() > OTHERS_TURN) {
            self.unschedulable = pending.cloned().collect();
            return false;
        }
        pending.any(|id| !self.unschedulable.contains(id))
    }
}

impl Driver for KubernetesDriver {
    fn rate_limit(&self) -> Option<NonZeroU64> {
        None
    }

    fn adapt(&mut self, checked: &CheckedPlan) -> Result<Adapted, Failure> {
        let mut adapted = steps::adapt(checked)?;
        adapted.warnings.insert(0, format!("this is {}", self.client.title()));
        let named: BTreeSet<_> = adapted.waves.iter().flatten().map(|step| step.op.host()).collect();
        let changed = checked.cluster().hosts.iter().filter(|it| it.state.must_empty() || named.contains(&it.name));
        let node_uids = changed.filter_map(|it| Some((it.name.clone(), it.annotations.get(UID)?.clone()))).collect();
        let journeys = Journeys::new(checked.cluster(), &adapted.waves)?;
        self.run = RunState { journeys, node_uids, ..RunState::default() };
        Ok(adapted)
    }

    fn observe(&mut self) -> Result<Observation, Failure> {
        let mut observation = Observation::default();
        if self.run.lock.is_none() {
            let lease = Lease::read(&self.client)?;
            observation.has_leftovers = lease.is_some();
            self.run.inherit(lease.and_then(|lease| lease.steered()));
        }
        self.look()?;
        let RunState { journeys, view, steering, .. } = &mut self.run;
        let mut gone = Vec::new();
        for (partition, journey) in &mut journeys.of {
            let steered_to = steering.as_ref().filter(|it| it.partition == *partition).map(|it| &it.to);
            match journey.observe(&view.pods, steered_to) {
                Some(observed) => _ = observation.partitions.insert(partition.clone(), observed),
                None => gone.push(journey.pod.clone()),
            }
        }
        for (pod, node) in
            view.pods.values().filter(|it| !it.is_terminating).filter_map(|it| Some((it, it.node.as_ref()?)))
        {
            let named = || Some(Partition::new(view.admission.workload(&pod.id)?.name.clone(), pod.id.name.clone()));
            if let Some(partition) = journeys.partition_of(&pod.id).cloned().or_else(named) {
                observation.partitions.entry(partition).or_insert_with(|| on(node));
            }
        }
        observation.shortfalls.extend(gone.first().map(|first| {
            let pods = counted(gone.len(), "pod");
            format!(
                "{pods} of the plan, such as {first}, can't be found, nor a replacement. Was its workload scaled down?"
            )
        }));
        observation.warnings.extend(view.closed_nodes_warning());
        observation.has_leftovers |= !view.closed_nodes.is_empty();
        Ok(Observation { hosts: view.ready_nodes.clone(), open_hosts: view.uncordoned_nodes.clone(), ..observation })
    }

    fn claim(&mut self) -> Result<(), Failure> {
        // The other run may have gone on while this one waited for its user, or for the Lease.
        let (lock, steered) = Lock::take(&self.client)?;
        self.run.inherit(steered);
        self.run.steering.iter_mut().for_each(Steering::restart_clock);
        (self.run.lock, self.run.has_closed) = (Some(lock), true);
        self.run.view.expire();
        Ok(())
    }

    fn close(&mut self, hosts: &[Name]) -> Result<(), Failure> {
        self.run.lock()?;
        self.run.view.expire();
        for host in hosts {
            nodes::cordon(&self.client, host)?;
            self.run.view.uncordoned_nodes.remove(host);
            self.run.news.push(format!("Cordoned {host}"));
        }
        Ok(())
    }

    fn objection(&self, change: &Change, _: &[&Change]) -> Option<String> {
        let ((pod, to), RunState { journeys, view, .. }) = (self.run.waiting(change)?, &self.run);
        let journey = &journeys.of[&change.partition];
        let cause = (!view.uncordoned_nodes.contains(to))
            .then(|| format!("that node is cordoned. To open it: kubectl uncordon {to}"))
            .or_else(|| hazards::objection(journey, pod, to, &view.pods, journeys.is_sibling_moving(journey)))
            .or_else(|| view.admission.objection(pod, to))?;
        Some(format!("{} can't go to {to} now: {cause}", pod.id))
    }

    fn awaited(&self, change: &Change) -> Option<String> {
        self.run.journeys.of.get(&change.partition)?.awaited(&self.run.view.pods)
    }

    fn advance(&mut self, running: &[&Change]) -> Result<(), Failure> {
        let run = &mut self.run;
        if let Some(change) = running.iter().find(|change| change.after.is_empty()) {
            return Err(Failure::Refused(format!("{} was pending, and can't be made so again", change.partition)));
        }
        if run.steering.is_some() {
            return Ok(());
        }
        if run.has_closed {
            run.lock()?;
            nodes::close_only(&self.client, |_| false)?;
            (run.has_closed, run.reopened) = (false, Some(Instant::now()));
            run.view.expire();
            return run.lock()?.record(&self.client, None);
        }
        match &run.holdup {
            _ if !running.iter().any(|change| run.waiting(change).is_some()) => run.holdup = None,
            _ if run.view.is_fresh() => {
                return if run.gives_others_a_turn() { Ok(()) } else { self.start_one(running) };
            }
            // It is tried again at the next reading that is due.
            Some(holdup) => return Err(holdup.clone()),
            None => run.view.expire(),
        }
        Ok(())
    }

    fn news(&mut self) -> Vec<String> {
        std::mem::take(&mut self.run.news)
    }

    /// An eviction can't be undone, so this only keeps the nodes closed a little longer for a replacement.
    fn cancel(&mut self, _: &[&Change]) -> Result<(), Failure> {
        if self.run.steering.is_some() {
            self.look()?;
        }
        let Some(steering) = &self.run.steering else { return Ok(()) };
        let pod = &self.run.journeys.of[&steering.partition].pod;
        Err(Failure::Temporary(format!("{pod} has no node yet, and once the nodes are open it may land on any")))
    }

    fn release(&mut self) -> Result<(), Failure> {
        let Some(lock) = &self.run.lock else { return Ok(()) };
        let still_closed =
            |failure: Failure| failure.map(|it| format!("{it}. Nodes may still be closed. {}", nodes::TO_REOPEN));
        if lock.is_held(&self.client).map_err(still_closed)? {
            nodes::close_only(&self.client, |_| false).map_err(still_closed)?;
            lock.release(&self.client)?;
        }
        (self.run.lock, self.run.steering) = (None, None);
        Ok(())
    }
}
