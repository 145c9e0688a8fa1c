//! `group`, together: all replicas of a group's workloads in one domain.

use itertools::Itertools;

use super::counting::{Counts, Histogram, tier};
use super::{Draft, Eligibility, Kind, Regrouping, Rule, Tier};
use crate::Objection;
use crate::model::{Amount, DomainId, GroupId, GroupRow, HOST_LABEL, HostId, ReplicaId, WorkloadId};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    for (group, row) in draft.placement.model.groups.entries().filter(|(_, row)| row.spec.together) {
        let (held, counts, eligibility) = (Counts::default(), Histogram::default(), draft.eligibility.clone());
        let kind = Kind::new("group", tier(row.spec.soft, Tier::Shared)).non_monotonic().regroups();
        draft.add(kind, Together { group, eligibility, held, counts, inherited_domains: 0 }, row.members.clone());
    }
}

#[derive(Clone)]
struct Together {
    group: GroupId,
    eligibility: std::sync::Arc<Eligibility>,
    /// The hosts that lack the label count as one more domain.
    held: Counts<Option<DomainId>>,
    counts: Histogram,
    inherited_domains: i64,
}

impl Together {
    fn row<'a>(&self, placement: &'a Placement) -> &'a GroupRow {
        &placement.model.groups[self.group]
    }

    fn domain(&self, placement: &Placement, host: HostId) -> Option<DomainId> {
        placement.model.domain(self.row(placement).label, host)
    }

    /// Its total is the replicas outside the fullest domain, so that each one brought in is a gain.
    fn breach(&self, counts: &Histogram) -> Breach {
        let new = (counts.domains() - self.inherited_domains.max(1)).max(0);
        Breach { new, total: counts.replicas() - counts.highest() }
    }

    fn members<'a>(&self, placement: &'a Placement) -> impl Iterator<Item = ReplicaId> + Clone + use<'a> {
        self.row(placement).members.iter().flat_map(|&member| placement.replicas_of(member))
    }

    /// The whole group on some hosts, which are of one domain.
    fn regrouping(&self, placement: &Placement, hosts: Vec<HostId>) -> Regrouping {
        let domain = self.domain(placement, hosts[0]);
        let is_outside = |spot: Spot| {
            spot.active
                && (self.domain(placement, spot.host) != domain || placement.model.state(spot.host).must_empty())
        };
        let lift = self.members(placement).filter(|&member| is_outside(placement.spots[member])).collect();
        Regrouping { lift, hosts: Some(hosts), workloads: self.row(placement).members.clone() }
    }

    /// How many resources the hosts would lack, between them, with the whole group on them.
    fn shortages(&self, placement: &Placement, hosts: &[HostId]) -> usize {
        let model = &placement.model;
        let incomers = self.members(placement).filter(|&member| !hosts.contains(&placement.spots[member].host));
        let lacks = |&resource: &usize| {
            let needed: Amount = incomers.clone().map(|member| model.sizes[placement.row(member).size][resource]).sum();
            hosts
                .iter()
                .map(|&host| needed.min(model.limit[host][resource] - placement.load[host][resource]))
                .sum::<Amount>()
                < needed
        };
        (0..model.resources.len()).filter(lacks).count()
    }
}

impl Rule for Together {
    fn count(&mut self, placement: &Placement, _: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let before = self.breach(&self.counts);
        if placement.counts(spot) {
            let held = self.held.add(self.domain(placement, spot.host), sign);
            self.counts.shift(held, held + sign);
        }
        self.breach(&self.counts) - before
    }

    fn rebase(&mut self, _: &Placement) {
        self.inherited_domains = self.held.len();
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        if !placement.counts(to) {
            return Breach::NONE;
        }
        let (now, domain) = (placement.spots[replica], self.domain(placement, to.host));
        let (mut counts, mut there) = (self.counts.clone(), self.held.get(domain));
        if placement.counts(now) {
            let left = self.domain(placement, now.host);
            counts.shift(self.held.get(left), self.held.get(left) - 1);
            there -= i64::from(left == domain);
        }
        let without = self.breach(&counts);
        counts.shift(there, there + 1);
        self.breach(&counts) - without
    }

    fn objection(&self, placement: &Placement, _: ReplicaId, to: Spot) -> Objection {
        let row = self.row(placement);
        Objection::GroupIsElsewhere {
            group: row.spec.name.clone(),
            domain: placement.model.domain_of_host(row.label, to.host),
        }
    }

    /// The whole group in one domain: those that have room first, and of them those that it is in already.
    fn regroupings(&self, placement: &Placement, _: WorkloadId) -> Vec<Regrouping> {
        const DOMAINS_TRIED: usize = 6;
        let members = &self.row(placement).members;
        if self.held.len() == 0 && self.members(placement).all(|member| !placement.spots[member].active) {
            return Vec::new();
        }
        let is_usable = |&host: &HostId| {
            placement.model.state(host).is_open() && members.iter().any(|&member| self.eligibility.allows(member, host))
        };
        let usable = placement.model.hosts.ids().filter(is_usable);
        let domains = usable.into_group_map_by(|&host| self.domain(placement, host)).into_iter();
        let best = domains.sorted_by_cached_key(|(domain, hosts)| {
            let suits = |&member: &WorkloadId| hosts.iter().any(|&host| self.eligibility.allows(member, host));
            (!members.iter().all(suits), self.shortages(placement, hosts), -self.held.get(*domain), *domain)
        });
        best.take(DOMAINS_TRIED).map(|(_, hosts)| self.regrouping(placement, hosts)).collect()
    }

    fn companions(&self, placement: &Placement, _: ReplicaId, host: HostId) -> Option<Regrouping> {
        let is_beside = |&other: &HostId| {
            placement.model.state(other).is_open() && self.domain(placement, other) == self.domain(placement, host)
        };
        let hosts = if self.row(placement).label == HOST_LABEL {
            vec![host]
        } else {
            placement.model.hosts.ids().filter(is_beside).collect()
        };
        Some(self.regrouping(placement, hosts))
    }
}
