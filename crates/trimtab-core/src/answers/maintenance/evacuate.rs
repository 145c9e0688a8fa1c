//! Batches whose hosts first hand over the replicas that can't be spared.

use itertools::Itertools;

use super::batching::Quorums;
use super::outage::{Outages, survives_without};
use super::{Batch, Maintenance};
use crate::answers::grow::grow;
use crate::model::{HostId, Table};
use crate::search::placing::{Need, Placing, Stuck};
use crate::state::{Mark, State};
use crate::{AnswerError, Change, Obstacle, Plan, Planner};

/// The hosts that one exhaustive search may look at.
const BUDGET: usize = 50_000;

pub(super) fn in_batches(mut planner: Planner, hosts: &[HostId]) -> Result<Maintenance, AnswerError> {
    // Only partitions with nothing to spare are moved, so the batches that the others need stay as they are.
    let (plain, is_least) = Quorums::new(planner.model(), planner.layout()).fewest_batches(planner.model(), hosts);
    let (mut waiting, mut batches) = (plain.concat(), Vec::new());
    let mut is_done = Table::filled(planner.model().hosts.len(), false);
    let keeps_survive = survives_without(planner.model(), planner.layout(), &[]);
    loop {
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
        let mut eligible =
            waiting.iter().copied().filter(|&host| self.clear(&[host], |_, _, _, _| ()).is_none()).collect_vec();
        let trials = (1_000_000 / (self.state.spots().len() + 1)).clamp(24, 1_000);
        while let Some(mut candidates) = self.quorums.first_fit(eligible.iter().copied()).into_iter().next() {
            candidates.sort_by_key(|&host| self.quorums.needing(host).len());
            let clears = |hosts: &[HostId]| Ok::<_, AnswerError>(self.clear(hosts, |_, _, _, _| ()).is_none());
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

    /// Moves off the hosts what can't be spared: to hosts that are done if they can take it all, so that it need not
    /// move again. If it can't be moved, returns what `describe` makes of that.
    fn clear<T>(&mut self, batch: &[HostId], describe: impl Fn(&Placing, &State, &[Need], &Stuck) -> T) -> Option<T> {
        let state = &mut self.state;
        state.rollback(Mark::START);
        let (ceiling, placement) = (Some(state.score()), &state.placement);
        let needed = |&host: &HostId| self.quorums.needing(host).iter().map(move |&partition| (partition, host));
        let replicas = batch.iter().flat_map(needed).filter_map(|(partition, host)| placement.native(partition, host));
        let replicas = replicas.collect_vec();
        if replicas.is_empty() {
            return None;
        }
        let batch = batch.iter().sorted().collect_vec();
        let may_take = |host: &HostId| placement.is_in_service(*host) && batch.binary_search(&host).is_err();
        let others = placement.model.hosts.ids().filter(may_take).collect_vec();
        let done = others.iter().copied().filter(|&host| self.is_done[host]).collect_vec();
        let needs = Need::lifting(state, &replicas);
        let lifted = state.mark();
        if (Placing { hosts: &done, ceiling, budget: BUDGET / 16 }).meet(state, &needs).is_ok() {
            return None;
        }
        state.rollback(lifted);
        let placing = Placing { hosts: &others, ceiling, budget: BUDGET };
        let stuck = placing.meet(state, &needs).err()?;
        Some(describe(&placing, state, &needs, &stuck))
    }
}
