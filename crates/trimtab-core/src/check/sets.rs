//! A rule's sets, measured from scratch.

use itertools::Itertools;
use smallvec::SmallVec;

use super::breaches::{Aspect, Site, Subject};
use super::definitions::is_counted;
use crate::model::{Amount, DomainId, Held, HostId, Layout, Model, PartitionId, RuleId, RuleRow, SetId};
use crate::{DomainName, Measure, ReplicaSet};

/// The host of each replica in a list that counts for a rule, with what it adds there.
pub(super) fn chosen<'a>(
    model: &'a Model,
    rule: &'a RuleRow,
    partition: PartitionId,
    list: &'a [Held],
) -> impl Iterator<Item = (HostId, Amount)> + Clone + use<'a> {
    let leader = crate::measures::leader(model, partition, list);
    let counted = list.iter().filter(|held| is_counted(model, held));
    let amounts = counted.map(move |it| (it.host, rule.amount(model, partition, it.size, leader == Some(it.host))));
    amounts.filter(|&(_, amount)| amount > 0)
}

/// The domain in which a rule measures a host's replicas, if it does.
pub(super) fn measured_domain(model: &Model, rule: &RuleRow, host: HostId) -> Option<DomainId> {
    model.domain(rule.label, host).filter(|_| rule.selection.covers(host))
}

/// The domains to which a `min` applies, in order.
pub(super) fn open_domains(model: &Model, rule: &RuleRow) -> Vec<DomainId> {
    let open = model.hosts.ids().filter(|&host| model.state(host).is_open());
    open.filter_map(|host| measured_domain(model, rule, host)).sorted().dedup().collect()
}

/// One set of one rule, in one layout.
pub(super) struct Measured<'a> {
    pub model: &'a Model,
    pub layout: &'a Layout,
    pub rule: &'a RuleRow,
    id: RuleId,
    pub set: SetId,
    /// What each domain has of it, where that is anything, in order of domain.
    pub domains: SmallVec<[(DomainId, Amount); 4]>,
    /// What is on hosts that lack the label.
    pub unlabelled: Amount,
    /// What is on hosts that are not `within`.
    pub outside: Amount,
}

impl<'a> Measured<'a> {
    pub fn new(model: &'a Model, layout: &'a Layout, id: RuleId, set: SetId) -> Self {
        let rule = &*model.rules[id];
        let mut measured = Self { model, layout, rule, id, set, domains: SmallVec::new(), unlabelled: 0, outside: 0 };
        for partition in rule.selection.partitions_in(model, set) {
            for (host, amount) in chosen(model, rule, partition, layout.of(partition)) {
                match model.domain(rule.label, host) {
                    _ if !rule.selection.covers(host) => measured.outside += amount,
                    Some(domain) => measured.domains.push((domain, amount)),
                    None => measured.unlabelled += amount,
                }
            }
        }
        measured.domains.sort_unstable_by_key(|&(domain, _)| domain);
        measured.domains.dedup_by(|next, first| {
            first.1 += if next.0 == first.0 { next.1 } else { 0 };
            next.0 == first.0
        });
        measured
    }

    pub fn amount_in(&self, domain: DomainId) -> Amount {
        self.domains.binary_search_by_key(&domain, |entry| entry.0).map_or(0, |at| self.domains[at].1)
    }

    pub fn in_domains(&self) -> Amount {
        self.domains.iter().map(|&(_, amount)| amount).sum()
    }

    pub fn partitions(&self) -> impl Iterator<Item = PartitionId> {
        self.rule.selection.partitions_in(self.model, self.set)
    }

    /// Whether it should have any replica at all.
    pub fn is_wanted(&self) -> bool {
        self.rule.selection.wanted_in(self.model, self.set).next().is_some()
    }

    pub fn site(&self, aspect: Aspect) -> Site {
        (self.rule.name, Subject::Set(self.id, self.set), aspect)
    }

    pub fn name(&self) -> ReplicaSet {
        self.rule.selection.set_name(self.model, self.set)
    }

    pub fn domain_name(&self, domain: DomainId) -> DomainName {
        self.model.domain_name(self.rule.label, domain)
    }

    pub fn measure(&self, amount: Amount) -> Measure {
        self.rule.measure(self.model, amount)
    }
}
