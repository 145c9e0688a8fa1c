//! What each host has against one replica. The rulebook is asked, so a new rule is explained with no change here.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Explanation, Prospect};
use crate::Quantity;
use crate::model::{HostId, LEADERS, ReplicaId, UNLIMITED};
use crate::rules::{Census, Tier};
use crate::state::State;

pub(super) struct Prospects {
    pub replica: ReplicaId,
    /// The nearest miss first.
    pub hosts: Vec<Miss>,
}

pub(super) struct Miss {
    pub host: HostId,
    /// Each rule in the way with its objection, the most basic first: a lack of room is the easiest to mend.
    objections: Vec<(&'static str, String)>,
    /// The resources that it has too little of.
    pub short_of: Vec<usize>,
}

impl Miss {
    pub fn is_by(&self, rule: &str) -> bool {
        self.objections.iter().any(|&(name, _)| name == rule)
    }
}

impl Prospects {
    pub fn of(state: &State, replica: ReplicaId) -> Self {
        let (placement, model) = (&state.placement, state.model());
        let now = state.spot(replica);
        let mut everywhere =
            Vec::from_iter(Census::objection(placement, placement.partition(replica)).map(|it| ("state", it)));
        if !now.is_placed() {
            everywhere.extend(state.rules.verdicts(placement, placement.row(replica).workload));
        }
        let miss = |host| {
            let to = placement.spot_on(replica, host);
            let objectors =
                state.rules.objectors(placement, replica, to).sorted_by_key(|(kind, ..)| kind.tier == Tier::Room);
            let (mut objections, mut strength) = (Vec::new(), 0);
            for (kind, rule, how_strongly) in objectors {
                // On its own host nothing would change, which leaves a rule nothing to say of the change.
                let stays = || format!("it is on {} now, in breach of this rule", model.hosts[host].name);
                let is_own = now == to && kind.name != "state";
                objections.push((kind.name, if is_own { stays() } else { rule.objection(placement, replica, to) }));
                strength += how_strongly;
            }
            let objections = everywhere.iter().cloned().chain(objections).unique_by(|&(rule, _)| rule).collect_vec();
            let is_short = |&(resource, growth): &(usize, _)| {
                let is_used = placement.footprint(replica, to).of(resource) > 0;
                is_used && placement.load[host][resource] + growth > model.limit[host][resource]
            };
            let short_of = placement.growth(replica, to).enumerate().filter(is_short).map(|(resource, _)| resource);
            let miss = Miss { host, objections, short_of: short_of.collect() };
            let is_hopeless = !model.state(host).is_open() || miss.is_by("distinct_hosts");
            let is_own = now.host == host && !miss.objections.is_empty();
            ((is_hopeless || is_own, miss.objections.len(), miss.short_of.is_empty(), strength, host), miss)
        };
        let hosts = model.hosts.ids().map(miss).sorted_by_key(|&(distance, _)| distance).map(|(_, miss)| miss);
        Self { replica, hosts: hosts.collect() }
    }

    /// Whether a rule keeps the replica off some host.
    pub fn meet(&self, rule: &str) -> bool {
        self.hosts.iter().any(|miss| miss.is_by(rule))
    }

    pub fn report(&self, state: &State, only: Option<HostId>, explanation: &mut Explanation) {
        let shown = self.hosts.iter().filter(|miss| only.is_none_or(|host| host == miss.host));
        let prospect = |miss: &Miss| {
            let (rules, messages) =
                miss.objections.iter().map(|(rule, message)| ((*rule).into(), message.clone())).unzip();
            Prospect { host: state.model().hosts[miss.host].name.clone(), rules, messages }
        };
        explanation.hosts = shown.map(prospect).collect();
        explanation.example = Some(state.model().path(state.placement.partition(self.replica)));
        explanation.tally = self.tally(state);
    }

    /// Each host counts once, for its most basic objection.
    fn tally(&self, state: &State) -> String {
        let counts = self.hosts.iter().filter_map(|miss| fault(state, miss)).counts();
        let fit = self.hosts.len() - counts.values().sum::<usize>();
        let most_first = counts.into_iter().map(|(words, count)| (Reverse(count), words)).sorted();
        let faults =
            most_first.map(|(Reverse(count), (verb, rest))| format!("{count} {} {rest}", verb[usize::from(count > 1)]));
        let head = format!("{fit} of {} hosts {}", self.hosts.len(), if fit == 1 { "fits" } else { "fit" });
        if fit == self.hosts.len() { head } else { format!("{head}: {}", faults.format(", ")) }
    }
}

/// What is wrong with a host: a verb for one and for several, and the rest of the clause.
fn fault(state: &State, miss: &Miss) -> Option<([&'static str; 2], String)> {
    const BE: [&str; 2] = ["is", "are"];
    const LACK: [&str; 2] = ["lacks", "lack"];
    const WOULD: [&str; 2] = ["would", "would"];
    let (model, host_state) = (state.model(), state.model().state(miss.host));
    let room = |&resource: &usize| {
        format!("{}{}", if resource > LEADERS { "" } else { "room for " }, model.resources[resource])
    };
    Some(match miss.objections.first()?.0 {
        "capacity" => (LACK, miss.short_of.iter().map(room).join(" and ")),
        "state" if !host_state.is_open() => (BE, host_state.as_str().into()),
        "state" => (LACK, "a live replica to copy".into()),
        "distinct_hosts" => (["holds", "hold"], "another of its replicas".into()),
        "selector" => (["fails", "fail"], "its `require` or `avoid`".into()),
        "taint" => (BE, "tainted".into()),
        "reservation" => (BE, "reserved for another tenant".into()),
        "spare" => (BE, "kept spare".into()),
        "address" => (LACK, "a free address".into()),
        "quota" => (WOULD, "exceed its tenant's quota".into()),
        "max_hosts" => (WOULD, "take its pool past `max_hosts`".into()),
        "pinned" => (WOULD, "move a pinned replica".into()),
        "stay_put" => (WOULD, "move a replica that stays put".into()),
        "largest_replica" => (["takes", "take"], "no replica so large".into()),
        "blocked" => (BE, format!("ruled out, since {}", miss.objections[0].1)),
        rule => (WOULD, format!("break the rule `{rule}`")),
    })
}

/// What a host carries, against its limits.
pub(super) fn load(state: &State, host: HostId) -> String {
    let (model, load) = (state.model(), &state.placement.load[host]);
    let limited = model.limit[host].iter().enumerate().filter(|&(_, &limit)| limit > 0 && limit < UNLIMITED);
    let amounts = limited.map(|(resource, &limit)| {
        format!("{} {} of {}", model.resources[resource], Quantity(load[resource]).rounded(), Quantity(limit).rounded())
    });
    let amounts = amounts.format(", ").to_string();
    if amounts.is_empty() { "It has no limit on any resource".into() } else { format!("Afterwards it uses {amounts}") }
}
