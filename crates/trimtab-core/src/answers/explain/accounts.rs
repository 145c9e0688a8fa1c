//! What the plan does with each replica, read off its steps.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::ending::Ending;
use super::{Account, Fate, choice};
use crate::check::Ledger;
use crate::model::{HostId, PartitionId, ReplicaId};
use crate::rules::Tier;
use crate::state::State;
use crate::{Name, Op, Planner, Step, Titles};

/// Comparing a host with every other takes time, and nobody reads more.
const MOST_COMPARED: usize = 24;

pub(super) struct Narrator<'a> {
    /// The plan's result, as a change to the cluster that was found.
    pub change: State,
    ending: &'a Ending,
    end: &'a State,
    broken_before: Ledger,
    titles: Titles,
    steps: FxHashMap<(&'a Name, &'a Name), Vec<&'a Step>>,
}

impl<'a> Narrator<'a> {
    pub fn new(planner: &mut Planner, ending: &'a Ending, end: &'a State) -> Self {
        let mut change = planner.state().clone();
        ending.model.partitions.ids().for_each(|partition| change.adopt(partition, ending.layout.of(partition)));
        change.aim();
        let mut steps = FxHashMap::<_, Vec<_>>::default();
        ending.steps.iter().for_each(|step| steps.entry((&step.workload, &step.partition)).or_default().push(step));
        let titles = Titles::of(planner.cluster());
        Self { change, ending, end, titles, broken_before: Ledger::new(&ending.model, planner.layout()), steps }
    }

    /// The replicas of some partitions; with a host, only those that are on it before or after.
    pub fn accounts(&mut self, partitions: &[PartitionId], only: Option<HostId>) -> Vec<Account> {
        let model = &self.ending.model;
        let only = only.map(|host| model.hosts[host].name.clone());
        let all =
            partitions.iter().flat_map(|&partition| self.of(partition).into_iter().map(move |it| (partition, it)));
        let asked = all.filter(|(_, account)| only.is_none() || account.host == only || account.from == only);
        let mut accounts = asked.sorted_by_key(|(_, account)| account.fate).collect_vec();
        let placed = accounts.iter_mut().filter(|(_, it)| matches!(it.fate, Fate::Moved | Fate::Added | Fate::Stays));
        for (partition, account) in placed.take(MOST_COMPARED) {
            let host = account.host.as_ref().and_then(|host| model.host_id(host));
            let is_there = |&replica: &ReplicaId| {
                let spot = self.change.spot(replica);
                spot.active && Some(spot.host) == host
            };
            if let Some(replica) = self.change.placement.replicas(*partition).find(is_there) {
                account.reasons.extend(choice::of_host(&mut self.change, replica));
            }
        }
        accounts.into_iter().map(|(_, account)| account).collect()
    }

    fn of(&self, partition: PartitionId) -> Vec<Account> {
        let (model, placement) = (&*self.ending.model, &self.end.placement);
        let names = (&model.workload_of(partition).name, &model.partition_names[partition]);
        let steps = self.steps.get(&names).map_or(&[][..], Vec::as_slice);
        let account = |fate, from: Option<&Name>, host: Option<&Name>, reasons| {
            let (workload, partition) = (names.0.clone(), names.1.clone());
            Account { workload, partition, fate, from: from.cloned(), host: host.cloned(), reasons }
        };
        let mut accounts = Vec::new();
        if let missing @ 1.. = placement.shortfall(partition) {
            let reason = format!("no place was found for {missing} of {} wanted", model.partitions[partition].wanted);
            accounts.push(account(Fate::Unplaced, None, None, vec![reason]));
        }
        for replica in placement.replicas(partition).filter(|&replica| placement.spots[replica].is_placed()) {
            let id = placement.spots[replica].host;
            let (host, first) = (&model.hosts[id].name, first_step(steps, &model.hosts[id].name));
            let (mut fate, from) = match first.map(|step| &step.op) {
                Some(Op::Move { from, .. }) => (Fate::Moved, Some(from)),
                Some(_) => (Fate::Added, None),
                None => (Fate::Stays, None),
            };
            let in_place = steps.iter().filter(|step| matches!(&step.op, Op::Lead(on) | Op::Resize(on) if on == host));
            let mut reasons = first.iter().chain(in_place).map(|step| self.motive(partition, step)).collect_vec();
            if let Some(rule) = self.end.rules.offence(placement, replica, Tier::is_hard) {
                let message = self.ending.broken.message(model, rule.name, partition, id);
                reasons.push(format!("it breaks `{}`{}", rule.name, detail(message)));
                fate = Fate::Stuck;
            } else if fate == Fate::Stays {
                reasons.insert(0, self.why_it_stays(replica));
            }
            accounts.push(account(fate, from, Some(host), reasons));
        }
        let drops = steps.iter().filter(|step| matches!(step.op, Op::Drop(_)));
        accounts.extend(
            drops.map(|step| account(Fate::Dropped, Some(step.op.host()), None, vec![self.motive(partition, step)])),
        );
        accounts
    }

    fn why_it_stays(&self, replica: ReplicaId) -> String {
        let placement = &self.end.placement;
        let state = placement.model.state(placement.spots[replica].host);
        match () {
            () if !placement.spots[replica].active => {
                format!("this {} copy is left alone", placement.found(replica).state.as_str())
            }
            () if placement.row(replica).pinned => "it is already there, and pinned".into(),
            () if !state.is_open() => format!("it is already there, on a host that is {}", state.as_str()),
            () => "it is already there, and the plan has no need to move it".into(),
        }
    }

    fn motive(&self, partition: PartitionId, step: &Step) -> String {
        let model = &self.ending.model;
        let (deed, source) = match &step.op {
            Op::Move { from, .. } => ("it moves", from),
            Op::Add(host) => ("it is added", host),
            Op::Activate(host) => ("its dormant copy is started", host),
            Op::Drop(host) => ("it is dropped", host),
            Op::Lead(host) => ("it becomes the leader", host),
            Op::Resize(host) => ("it is resized", host),
        };
        match (step.makes_room_for.as_ref().map(|path| self.titles.path(path)), step.why.as_str()) {
            (Some(other), "priority") => format!("it is evicted for the stronger claim of {other}"),
            (Some(other), _) => format!("{deed} to make room for {other}"),
            (None, "room") => format!("{deed} to make room"),
            (None, "replicas") => format!("{deed} because the partition wants {}", model.partitions[partition].wanted),
            (None, why) if why == model.policy.goal.as_str() => format!("{deed} for the goal, `{why}`"),
            (None, why) => {
                let message =
                    model.host_id(source).and_then(|host| self.broken_before.message(model, why, partition, host));
                format!("{deed} for the rule `{why}`{}", detail(message))
            }
        }
    }
}

fn detail(message: Option<&str>) -> String {
    message.map(|message| format!(": {message}")).unwrap_or_default()
}

/// The first step on the way of the replica that ends on a host. It may go by way of others.
fn first_step<'a>(steps: &[&'a Step], host: &Name) -> Option<&'a Step> {
    let (mut at, mut first) = (host, None);
    for &step in steps.iter().rev() {
        match &step.op {
            Op::Move { from, to } if to == at => (at, first) = (from, Some(step)),
            Op::Add(on) | Op::Activate(on) if on == at => return Some(step),
            _ => {}
        }
    }
    first.filter(|_| at != host)
}
