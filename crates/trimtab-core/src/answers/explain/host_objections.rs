//! What each host has against one replica. The rule set is asked, so a new rule is explained with no change here.

use itertools::Itertools;

use super::explanation::{Exclusion, Explanation, HostExplanation, HostSummary};
use crate::model::{HostId, ReplicaId, RuleName, UNLIMITED};
use crate::rules::{ReplicaCounts, Tier};
use crate::state::State;
use crate::{Objection, Quantity};

pub(super) struct HostObjections {
    pub replica: ReplicaId,
    /// The nearest miss first.
    pub hosts: Vec<NearMiss>,
}

pub(super) struct NearMiss {
    pub host: HostId,
    /// Each rule in the way with its objection, the most basic first: a lack of room is the easiest to mend.
    objections: Vec<(RuleName, Objection)>,
    /// The resources that it has too little of.
    pub short_of: Vec<usize>,
}

impl NearMiss {
    pub fn is_by(&self, rule: impl Into<RuleName>) -> bool {
        let rule = rule.into();
        self.objections.iter().any(|&(name, _)| name == rule)
    }
}

impl HostObjections {
    pub fn of(state: &State, replica: ReplicaId) -> Self {
        let (placement, model) = (&state.placement, state.model());
        let now = state.spot(replica);
        let mut everywhere = Vec::from_iter(
            ReplicaCounts::objection(placement, placement.partition(replica)).map(|it| ("state".into(), it)),
        );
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
                let stays = || Objection::AlreadyViolates { host: model.host_name(host) };
                let is_own = now == to && kind.name != "state";
                objections.push((kind.name, if is_own { stays() } else { rule.objection(placement, replica, to) }));
                strength += how_strongly;
            }
            let objections = everywhere.iter().cloned().chain(objections).unique_by(|&(rule, _)| rule).collect_vec();
            let is_short = |&(resource, growth): &(usize, _)| {
                let is_used = placement.footprint(replica, to).of(resource) > 0;
                let lacks_device = |(_, it): &(_, Objection)| {
                    matches!(it, Objection::NoDeviceRoom { .. } | Objection::TooFewDevices { .. })
                };
                let is_on_no_device =
                    model.device_resources(host).contains(&resource) && objections.iter().any(lacks_device);
                is_used && (is_on_no_device || placement.load[host][resource] + growth > model.limit[host][resource])
            };
            let short_of = placement.growth(replica, to).enumerate().filter(is_short).map(|(resource, _)| resource);
            let miss = NearMiss { host, short_of: short_of.collect(), objections };
            let is_hopeless = !model.state(host).is_open() || miss.is_by("distinct_hosts");
            let is_own = now.host == host && !miss.objections.is_empty();
            ((is_hopeless || is_own, miss.objections.len(), miss.short_of.is_empty(), strength, host), miss)
        };
        let hosts = model.hosts.ids().map(miss).sorted_by_key(|&(distance, _)| distance).map(|(_, miss)| miss);
        Self { replica, hosts: hosts.collect() }
    }

    /// Whether a rule keeps the replica off some host.
    pub fn meet(&self, rule: impl Into<RuleName> + Copy) -> bool {
        self.hosts.iter().any(|miss| miss.is_by(rule))
    }

    pub fn report(&self, state: &State, only: Option<HostId>, explanation: &mut Explanation) {
        let shown = self.hosts.iter().filter(|miss| only.is_none_or(|host| host == miss.host));
        let host_objection = |miss: &NearMiss| {
            let objections = miss
                .objections
                .iter()
                .map(|(rule, objection)| (state.model().rule_name(*rule).into(), objection.clone()));
            HostExplanation { host: state.model().host_name(miss.host), objections: objections.collect() }
        };
        explanation.hosts = shown.map(host_objection).collect();
        explanation.example = Some(state.placement.partition_name(self.replica));
        let excluded = self.hosts.iter().filter_map(|miss| exclusion(state, miss)).counts().into_iter().sorted();
        explanation.tally = Some(HostSummary::Fit { hosts: self.hosts.len(), excluded: excluded.collect() });
    }
}

/// A host's most basic objection.
fn exclusion(state: &State, miss: &NearMiss) -> Option<Exclusion> {
    let (model, host_state) = (state.model(), state.model().state(miss.host));
    Some(match miss.objections.first()? {
        (RuleName::BuiltIn("capacity"), _) => {
            Exclusion::Lacks(miss.short_of.iter().map(|&index| model.resources[index].clone()).collect())
        }
        (RuleName::BuiltIn("state"), _) if !host_state.is_open() => Exclusion::State(host_state),
        (_, Objection::Blocked { cause }) => Exclusion::Blocked(cause.clone()),
        (rule, _) => Exclusion::Rule(model.rule_name(*rule).into()),
    })
}

/// What a host carries, against its limits.
pub(super) fn load(state: &State, host: HostId) -> HostSummary {
    let (model, load) = (state.model(), &state.placement.load[host]);
    let limited = model.limit[host].iter().enumerate().filter(|&(_, &limit)| limit > 0 && limit < UNLIMITED);
    let amounts =
        limited.map(|(index, &limit)| (model.resources[index].clone(), Quantity(load[index]), Quantity(limit)));
    HostSummary::Load(amounts.collect())
}
