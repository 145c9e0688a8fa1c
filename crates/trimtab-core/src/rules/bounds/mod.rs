//! Written rules, spreads and groups. The model has a row for each bound, and each kind of bound has a file here.

mod able;
mod even;
mod hosts;
mod max;
mod max_domains;
mod min;
mod min_domains;
mod moving;
mod partition;
mod per_set;
mod pinned;
mod shares;

use std::sync::Arc;

use smallvec::SmallVec;

use self::per_set::PerSet;
use super::shapes::PerPartition;
use super::{Draft, Kind, Tier};
use crate::model::{Amount, Bound, DomainId, Model, ReplicaId, RuleName, RuleRow, SetId, Sets};
use crate::placement::{Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let model = draft.placement.model.clone();
    for row in model.rules.iter() {
        let (bound, row) = (row.selection.workloads.clone(), row.clone());
        let kind = |hard: Tier| Kind::of_row(&model, &row, hard);
        // Only a spread is known to be about one workload, whose priority then says how much a breach matters.
        let counting = kind(if row.name == "spread" { Tier::Own } else { Tier::Shared });
        let (gauge, eligibility) = (Gauge::new(&model, &row), draft.eligibility.clone());
        match row.bound {
            _ if row.is_partition_spread() => {
                let spread = partition::Spread::new(draft.placement, &eligibility, gauge);
                draft.add(kind(Tier::Own), PerPartition(spread), bound);
            }
            Bound::Max(max) => draft.add(counting, max::Max::new(gauge, max), bound),
            Bound::Min(min) => draft.add(counting.non_monotonic(), min::Min::new(&model, gauge, min), bound),
            Bound::Even(evenness) => {
                let even = even::Even::new(&model, &eligibility, &row, evenness);
                let kind = Kind { regroups: !row.is_soft, ..counting.non_monotonic().evens() };
                draft.add(kind, PerSet::new(gauge, even), bound);
            }
            Bound::Shares(_) => {
                let shares = shares::Shares::new(&model, &row);
                draft.add(counting.non_monotonic().evens(), PerSet::new(gauge, shares), bound);
            }
            Bound::MinDomains(least) => {
                let kind = Kind { regroups: !row.is_soft, ..counting.non_monotonic() };
                draft.add(kind, PerSet::new(gauge, min_domains::MinDomains { least: least.into() }), bound);
            }
            Bound::MaxDomains(most) => {
                let rule = PerSet::new(gauge, max_domains::MaxDomains { most: most.into(), eligibility });
                let of_partitions = matches!(row.selection.sets, Sets::EachPartition);
                draft.add(Kind { of_partitions, ..counting.non_monotonic().with_companions() }, rule, bound);
            }
            // There is always a wave in which a move is the only one, so it needs no leave to give way.
            Bound::MaxMoving(most) => {
                draft.add(Kind::new(row.name, Tier::Own), moving::MaxMoving::new(gauge, most), bound)
            }
            Bound::Hosts { allowed, .. } => {
                let host_filter = !row.is_soft && row.selection.is_whole();
                draft.add(Kind { host_filter, ..kind(Tier::Own) }, hosts::Hosts { row, allowed }, bound);
            }
            Bound::Pinned => draft.add(kind(Tier::Own).literal(), PerPartition(pinned::Pinned { row }), bound),
        }
    }
}

impl Kind {
    fn of_row(model: &Model, row: &RuleRow, hard: Tier) -> Self {
        let goes_by_role = row.goes_by_role(model);
        let kind = Self::new(row.name, if row.is_soft { Tier::Soft } else { hard });
        Self { goes_by_role, ignores_roles: !goes_by_role && !matches!(row.bound, Bound::Pinned), ..kind }
    }
}

/// By how many bits a soft rule's breach is shifted in the score, so that it outweighs all later ones. The built-in
/// soft rules come before any written one.
pub(super) fn rank_shift(model: &Model, name: RuleName) -> u8 {
    /// What the score's 127 bits leave beside the largest sum of breaches.
    const BITS: usize = 80;
    const MOST_BITS_PER_RANK: usize = 20;
    let ranked = model.written_rules.partition_point(crate::Rule::is_ranked);
    let later = if let RuleName::Written(index) = name { ranked.saturating_sub(index as usize + 1) } else { ranked };
    (later * BITS / ranked.max(BITS / MOST_BITS_PER_RANK)) as u8
}

/// Where a replica is, as one rule sees it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place {
    Domain(DomainId),
    /// On a host that lacks the label.
    Unlabelled,
    /// On a host that is not `within`.
    Outside,
}

/// What a replica adds to each of its sets, and where.
type Part = (Place, Amount);

/// Measures replicas for one row, and turns amounts into breaches.
#[derive(Clone)]
struct Gauge {
    row: Arc<RuleRow>,
    /// The amount that counts as a breach of one. It is small beside a replica, so that each that leaves is a gain.
    unit: Amount,
}

impl Gauge {
    fn new(model: &Model, row: &Arc<RuleRow>) -> Self {
        const UNITS_PER_REPLICA: Amount = 64;
        let partitions = row.selection.workloads.iter().flat_map(|&id| model.workloads[id].partitions());
        let amounts = partitions.take_while(|_| row.resource.is_some()).map(|partition| {
            let amount = |leads| row.amount(model, partition, model.partitions[partition].size, leads);
            amount(true).max(amount(false))
        });
        let (sum, count) = amounts.filter(|&it| it > 0).fold((0, 0), |(sum, count), it| (sum + it, count + 1));
        Self { row: row.clone(), unit: (sum / (UNITS_PER_REPLICA * count).max(1)).max(1) }
    }

    #[inline]
    fn sets(&self, placement: &Placement, replica: ReplicaId) -> SmallVec<[SetId; 2]> {
        self.row.selection.sets_of(&placement.model, placement.partition(replica))
    }

    /// `None` unless the replica would be chosen there, and count for something.
    #[inline]
    fn part(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Option<Part> {
        let (row, model) = (&*self.row, &*placement.model);
        let amount =
            placement.counts(spot).then(|| row.amount(model, placement.partition(replica), spot.size, spot.leads));
        let place = || match row.selection.covers(spot.host) {
            true => model.domain(row.label, spot.host).map_or(Place::Unlabelled, Place::Domain),
            false => Place::Outside,
        };
        amount.filter(|&amount| amount > 0).map(|amount| (place(), amount))
    }

    /// The same if it is in a domain.
    #[inline]
    fn part_in_domain(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Option<(DomainId, Amount)> {
        let Some((Place::Domain(domain), amount)) = self.part(placement, replica, spot) else { return None };
        Some((domain, amount))
    }

    /// By how much a step would change each domain's measure of the replica's sets.
    fn flows(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> SmallVec<[(DomainId, Amount); 4]> {
        let mut flows = SmallVec::<[(DomainId, Amount); 4]>::new();
        for (changed, next) in effects(placement, replica, to) {
            for (spot, sign) in [(placement.spots[changed], -1), (next, 1)] {
                let Some((domain, amount)) = self.part_in_domain(placement, changed, spot) else { continue };
                match flows.iter_mut().find(|(known, _)| *known == domain) {
                    Some((_, flow)) => *flow += sign * amount,
                    None => flows.push((domain, sign * amount)),
                }
            }
        }
        flows
    }

    /// An excess as a breach. Any excess at all is one.
    #[inline]
    fn scale(&self, excess: Amount) -> i64 {
        const LARGEST: Amount = 1 << 32;
        match excess {
            ..=0 => 0,
            _ if self.unit == 1 => excess.min(LARGEST) as i64,
            _ => ((excess - 1) / self.unit + 1).min(LARGEST) as i64,
        }
    }

    /// The same for one domain. A soft count is exceeded evenly, so each further replica weighs more.
    #[inline]
    fn weigh(&self, excess: Amount) -> i64 {
        let excess = self.scale(excess);
        if self.row.is_soft && self.row.resource.is_none() { excess * (excess + 1) / 2 } else { excess }
    }

    /// The replicas of a set's partitions, placed or not.
    fn members<'a>(
        &'a self,
        placement: &'a Placement,
        set: SetId,
    ) -> impl Iterator<Item = ReplicaId> + Clone + use<'a> {
        self.row.selection.partitions_in(&placement.model, set).flat_map(|partition| placement.replicas(partition))
    }
}

/// The replicas that a step changes, each with its spot after it. One that takes the lead demotes another.
fn effects(placement: &Placement, replica: ReplicaId, to: Spot) -> impl Iterator<Item = (ReplicaId, Spot)> {
    let demoted = placement.siblings(replica).filter(move |&sibling| to.leads && placement.spots[sibling].leads);
    demoted.map(|sibling| (sibling, placement.spots[sibling].leading(false))).chain([(replica, to)])
}
