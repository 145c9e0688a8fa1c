//! Relax one rule.

use itertools::Itertools;

use super::{Candidate, Case};
use crate::answers::explain::trials::Variable;
use crate::{Host, HostState, Name, Remedy, Spread};

/// How many of the nearest misses have their own taints, reservation or state put in question.
const HOSTS_TRIED: usize = 3;

impl<'a> Case<'a> {
    pub(super) fn relaxed_rules(&self) -> Vec<Candidate<'a>> {
        let candidates = [
            ("pinned", self.unpin()),
            ("taint", self.tolerate()),
            ("selector", self.drop_terms()),
            ("spread", self.soften_spreads()),
            ("group", self.soften_groups()),
            ("reservation", self.unreserve()),
            ("state", self.reopen()),
        ];
        let relevant = candidates
            .into_iter()
            .filter(|(rule, _)| self.host_objections.meet(*rule))
            .flat_map(|(_, candidates)| candidates);
        let candidates =
            self.make_room().into_iter().chain(self.softened_rules()).chain(relevant).chain(self.share_hosts());
        candidates.map(|remedy| vec![Variable::switch(remedy)]).collect()
    }

    fn make_room(&self) -> Option<Remedy> {
        (!self.would_help.is_empty()).then(|| Remedy::AllowMoves { moves: self.would_help.to_vec() })
    }

    pub(super) fn hard_spreads(&self) -> impl Iterator<Item = (usize, &'a Spread)> + use<'a> {
        let is_in_the_way = self.host_objections.meet("spread");
        let spreads = self.row().spreads.iter().map(|spread| &spread.spec).enumerate();
        spreads.filter(move |(_, spread)| is_in_the_way && !spread.soft)
    }

    fn nearest(&self, rule: &'static str) -> impl Iterator<Item = &'a Host> {
        let misses = self.host_objections.hosts.iter().filter(move |miss| miss.is_by(rule));
        misses.map(|miss| &self.end.model().hosts[miss.host])
    }

    fn unpin(&self) -> Vec<Remedy> {
        let partition = self.end.placement.partition_name(self.host_objections.replica);
        let mut candidates =
            vec![Remedy::UnpinWorkload { workload: self.row().called() }, Remedy::UnpinPartition { partition }];
        if self.row().partitions().count() > 1 {
            candidates.reverse();
        }
        candidates
    }

    fn tolerate(&self) -> Vec<Remedy> {
        let row = self.row();
        let untolerated =
            |host: &Host| host.taints.iter().filter(|it| !row.tolerate.contains(it)).cloned().sorted().collect();
        let candidate = |more: Vec<Name>| Remedy::Tolerate {
            workload: row.called(),
            all: [&row.tolerate[..], &more].concat(),
            more,
        };
        self.nearest("taint").map(untolerated).unique().take(HOSTS_TRIED).map(candidate).collect()
    }

    fn drop_terms(&self) -> Vec<Remedy> {
        let row = self.row();
        let required = row.require.keys().cloned().map(|label| Remedy::DropRequire { workload: row.called(), label });
        let avoided = row.avoid.keys().cloned().map(|label| Remedy::DropAvoid { workload: row.called(), label });
        required.chain(avoided).collect()
    }

    fn soften_spreads(&self) -> Vec<Remedy> {
        let candidate = |(index, spread): (usize, &Spread)| Remedy::SoftenSpread {
            workload: self.row().called(),
            index,
            label: spread.by.clone(),
        };
        self.hard_spreads().map(candidate).collect()
    }

    fn soften_groups(&self) -> Vec<Remedy> {
        let groups = self.row().groups.iter().map(|&group| &self.end.model().groups[group].spec);
        groups.filter(|group| !group.soft).map(|group| Remedy::SoftenGroup { group: group.name.clone() }).collect()
    }

    fn unreserve(&self) -> Vec<Remedy> {
        self.nearest("reservation")
            .take(HOSTS_TRIED)
            .map(|host| Remedy::EndReservation { host: host.name.clone() })
            .collect()
    }

    /// A host that is merely closed to new replicas, or one that is away with the partition's data.
    fn reopen(&self) -> Vec<Remedy> {
        let (placement, model) = (&self.end.placement, self.end.model());
        let spots = placement.spots_of(placement.partition(self.host_objections.replica)).iter();
        let away =
            spots.filter(|spot| spot.active).map(|spot| &model.hosts[spot.host]).filter(|host| host.state.is_away());
        let closed =
            self.nearest("state").filter(|host| matches!(host.state, HostState::Cordoned | HostState::Retiring));
        let candidate = |host: &Host| Remedy::Reopen { host: host.name.clone(), state: host.state };
        closed.take(HOSTS_TRIED).chain(away).map(candidate).collect()
    }

    fn share_hosts(&self) -> Option<Remedy> {
        self.row().isolated_hosts.map(|_| Remedy::ShareHosts { workload: self.row().called() })
    }
}
