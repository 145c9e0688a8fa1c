//! `min`: at least so much of a set in each domain that has an open host.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Gauge;
use crate::model::{Amount, DomainId, HostId, Model, ReplicaId, RuleRow, SetId, Table};
use crate::placement::{Breach, Placement, Spot};
use crate::rules::Rule;
use crate::rules::counting::Counts;
use crate::{HostState, Objection};

type Key = (SetId, DomainId);

#[derive(Clone)]
pub(super) struct Min {
    gauge: Gauge,
    min: Amount,
    is_open: Table<DomainId, bool>,
    open_domains: i64,
    /// The sets that want any replica. One that is being deleted needs none anywhere.
    wanted: Arc<FxHashSet<SetId>>,
    /// In the open domains.
    held: Counts<Key, Amount>,
    found: Counts<Key, Amount>,
    /// In how many domains each set has its `min`.
    satisfied: Counts<SetId>,
    /// What the steps of the wave are taking away.
    under_way: Counts<Key, Amount>,
}

fn open_domains(model: &Model, row: &RuleRow) -> Table<DomainId, bool> {
    let mut is_open = Table::filled(model.labels[row.label].values.len(), false);
    let open = model.hosts.ids().filter(|&host| model.state(host).is_open() && row.selection.covers(host));
    open.filter_map(|host| model.domain(row.label, host)).for_each(|domain| is_open[domain] = true);
    is_open
}

impl Min {
    pub fn new(model: &Model, gauge: Gauge, min: Amount) -> Self {
        let (is_open, selection) = (open_domains(model, &gauge.row), &gauge.row.selection);
        let is_wanted = |&set: &SetId| min > 0 && selection.wanted_in(model, set).next().is_some();
        let wanted = Arc::new(selection.all_sets(model).into_iter().filter(is_wanted).collect());
        let (held, found, satisfied, under_way) = Default::default();
        let open_domains = is_open.iter().filter(|&&is_open| is_open).count() as i64;
        Self { gauge, min, is_open, open_domains, wanted, held, found, satisfied, under_way }
    }

    fn sets(&self, placement: &Placement, replica: ReplicaId) -> SmallVec<[SetId; 2]> {
        self.gauge.sets(placement, replica).into_iter().filter(|set| self.wanted.contains(set)).collect()
    }

    fn part(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Option<(DomainId, Amount)> {
        self.gauge.part_in_domain(placement, replica, spot).filter(|&(domain, _)| self.is_open[domain])
    }

    fn breach(&self, key: Key, held: Amount) -> Breach {
        Breach {
            new: self.gauge.scale(self.found.get(key).min(self.min) - held),
            total: self.gauge.weigh(self.min - held),
        }
    }

    /// What a domain has of a set beside one replica.
    fn held_by_others(&self, placement: &Placement, replica: ReplicaId, key: Key) -> Amount {
        let own = self.part(placement, replica, placement.spots[replica]);
        self.held.get(key) - own.filter(|&(domain, _)| domain == key.1).map_or(0, |(_, amount)| amount)
    }

    /// A replica that would go where it isn't needed, while it is needed elsewhere, is taken to be the breach. That
    /// sends a set's first replicas to the domains that lack it.
    fn penalty_in(&self, placement: &Placement, replica: ReplicaId, to: Spot, set: SetId) -> Breach {
        let [now, then] = [placement.spots[replica], to].map(|spot| self.part(placement, replica, spot));
        let others = |domain| self.held_by_others(placement, replica, (set, domain));
        let left = now.filter(|&(domain, _)| then.is_none_or(|(other, _)| other != domain));
        let abandoned = left.map_or(Breach::NONE, |(domain, _)| self.breach((set, domain), others(domain)));
        let is_needed_there = then.is_some_and(|(domain, _)| others(domain) < self.min);
        let is_needed_anywhere = self.satisfied.get(set) < self.open_domains || abandoned.total > 0;
        Breach { new: abandoned.new, total: (is_needed_anywhere && !is_needed_there).into() }
    }
}

impl Rule for Min {
    fn breach_when_empty(&self) -> i64 {
        self.wanted.len() as i64 * self.open_domains * self.gauge.weigh(self.min)
    }

    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let Some((domain, amount)) = self.part(placement, replica, spot) else { return Breach::NONE };
        let mut change = Breach::NONE;
        for key in self.sets(placement, replica).into_iter().map(|set| (set, domain)) {
            let before = self.held.add(key, Amount::from(sign) * amount);
            let after = before + Amount::from(sign) * amount;
            self.satisfied.add(key.0, i64::from(after >= self.min) - i64::from(before >= self.min));
            change += self.breach(key, after) - self.breach(key, before);
        }
        change
    }

    fn rebase(&mut self, _: &Placement) {
        self.found.clone_from(&self.held);
    }

    fn follow_host(&mut self, placement: &Placement, _: HostId, _: HostState) -> bool {
        self.is_open == open_domains(&placement.model, &self.gauge.row)
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let is_chosen = self.gauge.part(placement, replica, to).is_some();
        let sets = self.sets(placement, replica).into_iter().filter(|_| is_chosen);
        sets.map(|set| self.penalty_in(placement, replica, to, set)).sum()
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let (row, model, sets) = (&self.gauge.row, &placement.model, self.gauge.sets(placement, replica));
        let set =
            sets.iter().copied().max_by_key(|&set| self.penalty_in(placement, replica, to, set)).unwrap_or(sets[0]);
        let others = |domain| self.held_by_others(placement, replica, (set, domain));
        let emptiest = self.is_open.ids().filter(|&domain| self.is_open[domain]).min_by_key(|&domain| others(domain));
        Objection::NeededElsewhere {
            domain: emptiest
                .map_or_else(|| model.domain_of_host(row.label, to.host), |it| model.domain_name(row.label, it)),
            set: row.selection.set_name(model, set),
            measure: row.measure(model, emptiest.map_or(0, others)),
            min: row.quantity(self.min),
        }
    }

    /// If a set is too small, each of its replicas is needed where it is, and the breach is theirs all the same.
    fn violates(&self, placement: &Placement, replica: ReplicaId) -> bool {
        let is_chosen = self.gauge.part(placement, replica, placement.spots[replica]).is_some();
        is_chosen && self.sets(placement, replica).iter().any(|&set| self.satisfied.get(set) < self.open_domains)
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        let mut losses =
            self.gauge.flows(placement, replica, to).into_iter().filter(|it| it.1 < 0 && self.is_open[it.0]);
        losses.any(|(domain, flow)| {
            let mut keys = self.sets(placement, replica).into_iter().map(|set| (set, domain));
            keys.any(|key| self.held.get(key) + self.under_way.get(key) + flow < self.min)
        })
    }

    fn hold(&mut self, placement: &Placement, replica: ReplicaId, to: Spot, sign: i64) {
        for (domain, flow) in self.gauge.flows(placement, replica, to).into_iter().filter(|&(_, flow)| flow < 0) {
            for set in self.sets(placement, replica) {
                self.under_way.add((set, domain), Amount::from(sign) * flow);
            }
        }
    }
}
