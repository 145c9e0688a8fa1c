//! Batches whose hosts first hand over the replicas that can't be spared.

use itertools::Itertools;

use super::batching::Quorums;
use super::outage::{Outages, survives_without};
use super::{Batch, Maintenance};
use crate::answers::grow::grow;
use crate::model::{Amount, HostId, ReplicaId, Table};
use crate::placement::Placement;
use crate::search::placing::{Need, Placing, Stuck};
use crate::state::{Mark, State};
use crate::{AnswerError, Change, Obstacle, Options, Plan, Planner};

/// The hosts that one exhaustive search may look at.
const BUDGET: usize = 50_000;

pub(super) fn in_batches(
    mut planner: Planner,
    hosts: &[HostId],
    options: &Options,
) -> Result<Maintenance, AnswerError> {
    // Only partitions with nothing to spare are moved, so the batches that the others need stay as they are.
    let (plain, is_least) = Quorums::new(planner.model(), planner.layout()).fewest_batches(planner.model(), hosts);
    let (mut waiting, mut batches) = (plain.concat(), Vec::new());
    let mut is_done = Table::filled(planner.model().hosts.len(), false);
    let keeps_survive = survives_without(planner.model(), planner.layout(), &[]);
    loop {
        options.report("evacuating", hosts.len() - waiting.len(), hosts.len());
        let quorums = Quorums::new(planner.model(), planner.layout());
        let mut movers = Movers { state: planner.state().clone(), quorums: &quorums, is_done: &is_done, keeps_survive };
        let Some((batch, plan)) = movers.next_batch(&planner, &waiting)? else {
            let blocked = waiting.iter().sorted().map(|&host| {
                let obstacle = movers.obstacle(&[host]).unwrap_or(Obstacle::NoSafeOrder);
                planner.blocked(&quorums, host, Some(obstacle))
            });
            let proven = batches.len() <= 1 || (is_least && waiting.is_empty() && batches.len() == plain.len());
            return Ok(Maintenance { blocked: blocked.collect(), batches, proven });
        };
        batch.iter().for_each(|&host| is_done[host] = true);
        waiting.retain(|&host| !is_done[host]);
        if !plan.waves.is_empty() {
            planner.apply(Change::Assign(plan.assignment.clone()))?;
        }
        batches.push(Batch::new(planner.model(), &batch, Some(plan)));
    }
}

struct Movers<'a> {
    state: State,
    quorums: &'a Quorums,
    is_done: &'a Table<HostId, bool>,
    /// Whether the cluster kept `policy.survive` before any host was away.
    keeps_survive: bool,
}

impl Movers<'_> {
    /// As many hosts as may be away together and can be cleared together, with the plan that clears them.
    fn next_batch(
        &mut self,
        planner: &Planner,
        waiting: &[HostId],
    ) -> Result<Option<(Vec<HostId>, Plan)>, AnswerError> {
        let mut eligible = waiting.iter().copied().filter(|&host| self.can_clear(&[host])).collect_vec();
        let trials = (400_000 / (self.state.spots().len() + 1)).clamp(14, 1_000);
        while let Some(mut candidates) = self.quorums.first_fit(eligible.iter().copied()).into_iter().next() {
            candidates.sort_by_key(|&host| self.quorums.needing(host).len());
            let clears = |hosts: &[HostId]| Ok::<_, AnswerError>(self.can_clear(hosts));
            let mut batch = grow(&candidates, candidates.len(), trials, clears)?;
            while !batch.is_empty() {
                if self.obstacle(&batch).is_none()
                    && let Some(plan) = planner.plan_of_changes(&mut self.state, "maintenance")?
                {
                    return Ok(Some((batch, plan)));
                }
                batch.truncate(batch.len() / 2);
            }
            eligible.retain(|&host| host != candidates[0]);
        }
        Ok(None)
    }

    /// Clears a batch, and says what still keeps it from being away.
    fn obstacle(&mut self, batch: &[HostId]) -> Option<Obstacle> {
        let uncleared = self.clear(batch, |placing, state, needs, stuck| placing.limit(state, needs, stuck).obstacle);
        let model = self.state.model();
        if uncleared.is_some() || !Outages::matter(model) {
            return uncleared;
        }
        let layout = self.state.layout();
        let first = Outages::new(model, &layout)?.objections(batch).into_iter().next().map(|(_, obstacle)| obstacle);
        let is_exposed = || self.keeps_survive && !survives_without(model, &layout, batch);
        first.or_else(|| is_exposed().then_some(Obstacle::OutageNotSurvived))
    }

    fn can_clear(&mut self, batch: &[HostId]) -> bool {
        self.state.rollback(Mark::START);
        has_room(&self.state.placement, &self.takers(batch), &self.needed_on(batch))
            && self.clear(batch, |_, _, _, _| ()).is_none()
    }

    /// The replicas on some hosts that can't be spared.
    fn needed_on(&self, batch: &[HostId]) -> Vec<ReplicaId> {
        let needed = |&host: &HostId| self.quorums.needing(host).iter().map(move |&partition| (partition, host));
        batch
            .iter()
            .flat_map(needed)
            .filter_map(|(partition, host)| self.state.placement.native(partition, host))
            .collect()
    }

    /// The hosts in service outside a batch.
    fn takers(&self, batch: &[HostId]) -> Vec<HostId> {
        let (placement, batch) = (&self.state.placement, batch.iter().sorted().collect_vec());
        let may_take = |host: &HostId| placement.is_in_service(*host) && batch.binary_search(&host).is_err();
        placement.model.hosts.ids().filter(may_take).collect()
    }

    /// Moves off the hosts what can't be spared: to hosts that are done if they can take it all, so that it need not
    /// move again. If it can't be moved, returns what `describe` makes of that.
    fn clear<T>(&mut self, batch: &[HostId], describe: impl Fn(&Placing, &State, &[Need], &Stuck) -> T) -> Option<T> {
        self.state.rollback(Mark::START);
        let (ceiling, replicas) = (Some(self.state.score()), self.needed_on(batch));
        if replicas.is_empty() {
            return None;
        }
        let (others, state) = (self.takers(batch), &mut self.state);
        let done = others.iter().copied().filter(|&host| self.is_done[host]).collect_vec();
        let may_suffice = has_room(&state.placement, &done, &replicas);
        let needs = Need::lifting(state, &replicas);
        let lifted = state.mark();
        if may_suffice && (Placing { hosts: &done, ceiling, budget: BUDGET / 16 }).meet(state, &needs).is_ok() {
            return None;
        }
        state.rollback(lifted);
        let placing = Placing { hosts: &others, ceiling, budget: BUDGET };
        let stuck = placing.meet(state, &needs).err()?;
        Some(describe(&placing, state, &needs, &stuck))
    }
}

/// Whether the room on some hosts adds up to what some replicas use. It takes far less time to tell than to place them.
fn has_room(placement: &Placement, hosts: &[HostId], replicas: &[ReplicaId]) -> bool {
    let model = &placement.model;
    // A dormant copy's room may be taken over, so only what is surely used counts.
    let is_certain = |&&replica: &&ReplicaId| {
        let (row, spots) = (placement.row(replica), placement.spots_of(placement.partition(replica)));
        spots.iter().all(|spot| spot.active == spot.is_placed())
            && spots.iter().filter(|spot| spot.active).count() <= row.wanted as usize
    };
    let sizes =
        replicas.iter().filter(is_certain).map(|&replica| &model.sizes[placement.row(replica).size]).collect_vec();
    let mut free = placement.free_room(hosts).into_iter().enumerate();
    free.all(|(resource, free)| free >= sizes.iter().map(|size| size[resource]).sum::<Amount>())
}
