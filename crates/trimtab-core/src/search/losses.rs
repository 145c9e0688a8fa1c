//! Loses each host or domain in turn, and really places its replicas on the rest.

use std::sync::Arc;

use itertools::Itertools;

use super::crowding::could_be_crowded_out;
use super::placing::{Need, Placing, Stuck};
use super::workers;
use crate::model::{HostId, Layout, Model, PartitionId, ReplicaId};
use crate::placement::{Placement, Spot};
use crate::state::{Mark, State};
use crate::{Goal, HostState, Name, Obstacle};

/// Hosts that are lost together.
#[derive(Clone)]
pub(crate) struct Domain {
    pub name: Name,
    pub hosts: Vec<HostId>,
}

impl Domain {
    /// The domains of a label that could still be lost, by name. A host without the label is one of its own.
    pub fn all(model: &Model, label: &str) -> Vec<Self> {
        let standing = model.hosts.entries().filter(|(_, host)| host.state != HostState::Down);
        let keyed = standing.map(|(id, host)| (host.label(label).ok_or(&host.name), id)).sorted().collect_vec();
        let domain = |hosts: &[(Result<&Name, &Name>, HostId)]| Self {
            name: hosts[0].0.unwrap_or_else(|host| host).clone(),
            hosts: hosts.iter().map(|&(_, host)| host).collect(),
        };
        keyed.chunk_by(|left, right| left.0 == right.0).map(domain).collect()
    }

    /// Runs `work` while the domain's hosts are down.
    fn while_lost<T>(&self, state: &mut State, work: impl FnOnce(&mut State) -> T) -> T {
        let before = self.hosts.iter().map(|&host| (host, state.model().state(host))).collect_vec();
        state.set_host_states(&self.hosts.iter().map(|&host| (host, HostState::Down)).collect_vec());
        let result = work(state);
        state.set_host_states(&before);
        result
    }

    fn residents(&self, state: &State) -> impl Iterator<Item = ReplicaId> + use<> {
        self.hosts.iter().flat_map(|&host| state.placement.residents(host)).copied().sorted()
    }

    pub fn contains(&self, host: HostId) -> bool {
        self.hosts.binary_search(&host).is_ok()
    }
}

/// One assignment, kept for trying losses on.
pub(crate) struct Losses {
    state: State,
    dormant: Vec<ReplicaId>,
    budget: usize,
}

/// A loss that is not survived, as the best attempt at rebuilding left it.
pub(crate) struct FailedRebuild<'a> {
    state: &'a mut State,
    pub stuck: Stuck,
    placing: Placing<'a>,
    lost: Vec<ReplicaId>,
    needs: Vec<Need>,
    dormant: &'a [ReplicaId],
}

impl Losses {
    /// The budget under `policy.survive`. No answer uses less, so what a plan has made safe is found to be so.
    pub const LEAST_BUDGET: usize = 5_000;

    /// `budget` is the most hosts that the exhaustive search of one loss may look at.
    pub fn new(model: &Model, layout: &Layout, spares: &[HostId], budget: usize) -> Self {
        let mut model = model.clone();
        // The goal plays no part, and aiming at it after each loss would take longer than the placing.
        model.policy.goal = Goal::Fit;
        model.forget_soft_rules();
        let state = State::new(Arc::new(model), layout, spares);
        let is_dormant = |&replica: &ReplicaId| state.spot(replica).is_placed() && !state.spot(replica).active;
        Self { dormant: state.spots().ids().filter(is_dormant).collect(), state, budget }
    }

    /// For each domain, what `describe` makes of its loss; `None` if that is survived.
    pub fn try_each<T: Send>(
        &mut self,
        domains: &[&Domain],
        describe: impl Fn(FailedRebuild) -> T + Sync,
    ) -> Vec<Option<T>> {
        const WORTH_THREADS: usize = 2000;
        let (ceiling, dormant, budget) = (self.state.score(), &self.dormant, self.budget);
        let lose = |state: &mut State, domain: &&Domain| {
            let lost = domain.residents(state).filter(|&replica| state.spot(replica).active).collect_vec();
            if lost.is_empty() {
                return None;
            }
            domain.while_lost(state, |state| {
                let hosts = state.model().hosts.ids().filter(|&host| state.model().state(host).is_open()).collect_vec();
                let placing = Placing { hosts: &hosts, ceiling: Some(ceiling), budget };
                let needs = Need::lifting(state, &lost);
                let stuck = rebuild(state, &placing, &needs, dormant).err();
                stuck.map(|stuck| describe(FailedRebuild { state, stuck, placing, lost, needs, dormant }))
            })
        };
        if self.state.spots().len() < WORTH_THREADS {
            return domains.iter().map(|domain| lose(&mut self.state, domain)).collect();
        }
        workers::run_each(&mut self.state, domains, lose)
    }

    /// Names a replica that another scheduler might leave without a host after one of the losses.
    pub fn crowded_out(&mut self, domains: &[Domain]) -> Option<String> {
        let state = &mut self.state;
        domains.iter().find_map(|domain| {
            let lost = domain.residents(state).collect_vec();
            let doubt = domain.while_lost(state, |state| could_be_crowded_out(state, &lost));
            Some(format!("if {} is lost, {}", domain.name, doubt?))
        })
    }
}

impl FailedRebuild<'_> {
    pub fn reason(&self) -> Obstacle {
        self.placing.limit(self.state, &self.needs, &self.stuck).obstacle
    }

    /// Whether every partition would still have a live replica and a leader, or restart.
    pub fn keeps_serving(self) -> bool {
        let Self { state, placing, lost, dormant, .. } = self;
        state.rollback(Mark::START);
        let placement = &state.placement;
        let is_dark = |&partition: &PartitionId| {
            let is_live = |replica| placement.is_live(replica, placement.spots[replica]);
            placement.model.partitions[partition].wanted > 0 && !placement.replicas(partition).any(is_live)
        };
        let firsts = lost.chunk_by(|&left, &right| placement.partition(left) == placement.partition(right));
        let firsts = firsts.filter_map(|siblings| siblings.iter().copied().max_by_key(|&id| placement.spots[id].leads));
        let restarting = firsts.filter(|&replica| is_dark(&placement.partition(replica))).collect_vec();
        let failing_over =
            lost.iter().copied().filter(|&id| placement.spots[id].leads && !is_dark(&placement.partition(id)));
        let failing_over = failing_over.filter(|&id| placement.row(id).wanted > 0).collect_vec();
        failing_over.iter().for_each(|&replica| state.set(replica, state.spot(replica).leading(false)));
        let needs = failing_over.into_iter().map(Need::Leader).chain(Need::lifting(state, &restarting)).collect_vec();
        rebuild(state, &Placing { ceiling: None, ..placing }, &needs, dormant).is_ok()
    }

    /// The replicas that found no place, each as its partition and the host that it was on. There is at least one.
    pub fn stranded(&self) -> Vec<(PartitionId, HostId)> {
        let placement = &self.state.placement;
        let unmet = self.stuck.unmet.iter().map(|need| need.replica()).pad_using(1, |_| self.lost[0]);
        unmet.unique().map(|replica| (placement.partition(replica), placement.origin(replica).host)).collect()
    }
}

/// Whether no move and no new host could let a partition survive the loss of one of its hosts.
pub(crate) fn is_doomed(model: &Model, partition: PartitionId) -> bool {
    let row = &model.partitions[partition];
    row.pinned || (row.wanted == 1 && !model.workload_of(partition).restarts())
}

/// Meets the needs, if need be in the room of other partitions' dormant copies.
fn rebuild(state: &mut State, placing: &Placing, needs: &[Need], dormant: &[ReplicaId]) -> Result<(), Stuck> {
    let start = state.mark();
    let outcome = placing.meet(state, needs);
    if outcome.is_ok() || dormant.is_empty() {
        return outcome;
    }
    state.rollback(start);
    let needy = needs.iter().map(|need| state.placement.partition(need.replica())).sorted().collect_vec();
    let mut kept_any = false;
    for &copy in dormant {
        if !is_on_open_host(&state.placement, copy) {
            continue;
        }
        let is_needy = needy.binary_search(&state.placement.partition(copy)).is_ok();
        let forbidden = state.score().forbidden;
        if !is_needy && state.score_after(|state| state.set(copy, Spot::NOWHERE)).forbidden <= forbidden {
            state.set(copy, Spot::NOWHERE);
        } else {
            kept_any = true;
        }
    }
    let is_contested = kept_any && needy.first() != needy.last();
    placing.meet(state, needs).map_err(|stuck| Stuck { proven: stuck.proven && !is_contested, ..stuck })
}

fn is_on_open_host(placement: &Placement, replica: ReplicaId) -> bool {
    placement.state_at(placement.spots[replica]).is_open()
}
