//! `spread`: a cap on each domain, a least number of domains, or evenness over them.

use rustc_hash::FxHashMap;

use super::admission::refusal;
use super::arrivals;
use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::definitions::{Tally, all_counted, counted_hosts, hard_spreads, tally};
use crate::model::{DomainId, HostId, LabelId, Layout, Model, SpreadRow, TenantId, WorkloadRow};
use crate::{Cause, Domains, Fault, Name, Refusal, ReplicaSet, Scope, Selector};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    let mut eligible = EligibleHosts::default();
    for (id, workload) in model.workloads.entries() {
        for (index, spread) in hard_spreads(workload, Scope::Partition) {
            for partition in workload.partitions() {
                let rule = Rule { model, workload, spread, index, subject: Subject::Partition(partition) };
                rule.judge(counted_hosts(model, layout.of(partition)), &mut eligible, breaches);
            }
        }
        for (index, spread) in
            hard_spreads(workload, Scope::Workload).filter(|(_, it)| !model.evens_only_arrivals(&it.spec))
        {
            let rule = Rule { model, workload, spread, index, subject: Subject::Workload(id) };
            rule.judge(all_counted(model, layout, workload), &mut eligible, breaches);
        }
    }
}

/// The spreads that bind only arrivals: no domain that has gained a replica ends too far above the emptiest.
pub(in crate::check) fn check_arrivals(model: &Model, start: &Layout, end: &Layout) -> Result<(), Fault> {
    let mut eligible = EligibleHosts::default();
    for (id, workload) in model.workloads.entries() {
        for (index, spread) in
            hard_spreads(workload, Scope::Workload).filter(|(_, it)| model.evens_only_arrivals(&it.spec))
        {
            let entered = tally(model, spread.label, arrivals::hosts(model, workload, start, end));
            if entered.is_empty() {
                continue;
            }
            let rule = Rule { model, workload, spread, index, subject: Subject::Workload(id) };
            let hosts = all_counted(model, end, workload);
            let counts = tally(model, spread.label, hosts.clone());
            let Some((emptiest, fewest)) = rule.emptiest_with_room(hosts, &counts, &mut eligible) else { continue };
            for (domain, count) in entered.into_iter().map(|(domain, _)| (domain, count_in(&counts, domain))) {
                let is_even = count.saturating_sub(fewest) <= spread.spec.skew;
                ensure!(is_even, "spread", "at the plan's end, {}", rule.unevenness((domain, count), emptiest, fewest));
            }
        }
    }
    Ok(())
}

/// One spread, on one partition or one whole workload.
struct Rule<'a> {
    model: &'a Model,
    workload: &'a WorkloadRow,
    spread: &'a SpreadRow,
    index: usize,
    subject: Subject,
}

impl<'a> Rule<'a> {
    fn judge(
        &self,
        hosts: impl Iterator<Item = HostId> + Clone,
        eligible: &mut EligibleHosts<'a>,
        breaches: &mut Breaches,
    ) {
        let spec = &self.spread.spec;
        let site = |domain| ("spread", self.subject, Aspect::Spread(self.index, domain));
        let counts = tally(self.model, self.spread.label, hosts.clone());
        if let Some(max) = spec.max {
            for &(domain, count) in &counts {
                breaches.report(site(Some(domain)), count.saturating_sub(max), || Cause::OverMax {
                    set: self.set(),
                    domain: self.model.domain_name(self.spread.label, domain),
                    count: count as usize,
                    max: max as usize,
                });
            }
        }
        if let Some(least) = spec.min_domains {
            let (due, has) = (least.min(hosts.count() as u32), counts.len() as u32);
            breaches.report(site(None), due.saturating_sub(has), || Cause::TooFewDomains {
                set: self.set(),
                label: spec.by.clone(),
                domains: has as usize,
                needed: due as usize,
            });
        } else if spec.max.is_none()
            && let Some(&(fullest, most)) =
                counts.iter().filter(|&&(_, count)| count > spec.skew).max_by_key(|entry| entry.1)
            && let Some((emptiest, fewest)) = self.emptiest_with_room(hosts, &counts, eligible)
        {
            let excess: u32 =
                counts.iter().map(|&(_, count)| count.saturating_sub(fewest).saturating_sub(spec.skew)).sum();
            breaches.report(site(None), excess, || self.unevenness((fullest, most), emptiest, fewest));
        }
    }

    fn unevenness(&self, (domain, count): (DomainId, u32), emptiest: Option<DomainId>, fewest: u32) -> Cause {
        let name = |domain| self.model.domain_name(self.spread.label, domain);
        let emptiest = emptiest.map(|domain| (name(domain).value, fewest as usize));
        Cause::Uneven {
            set: self.set(),
            domain: name(domain),
            count: count as usize,
            emptiest,
            among: self.spread.spec.among,
        }
    }

    /// Of the domains with a host able to take one more replica, the first that has the fewest. It has no name if it
    /// is one that the spread expects, and the cluster lacks.
    fn emptiest_with_room(
        &self,
        hosts: impl Iterator<Item = HostId>,
        counts: &Tally,
        eligible: &mut EligibleHosts<'a>,
    ) -> Option<(Option<DomainId>, u32)> {
        let (model, label, spec) = (self.model, self.spread.label, &self.spread.spec);
        let domains = eligible.by_domain(model, self.workload, label, spec.among);
        if Some(domains.len() as u32) < spec.expected_domains {
            return Some((None, 0));
        }
        let taken = match self.subject {
            Subject::Partition(_) => tally(model, label, hosts.filter(|&host| is_eligible(model, self.workload, host))),
            _ => Tally::new(),
        };
        let mut emptiest = None;
        for &(domain, hosts) in domains {
            let count = count_in(counts, domain);
            if hosts > count_in(&taken, domain) && emptiest.is_none_or(|(_, fewest)| count < fewest) {
                emptiest = Some((Some(domain), count));
            }
            // None can be emptier. Stopping here keeps the cost to the domains in use, however many there are.
            if count == 0 {
                break;
            }
        }
        emptiest
    }

    fn set(&self) -> ReplicaSet {
        match self.subject {
            Subject::Partition(partition) => ReplicaSet::Partition(self.model.partition_name(partition)),
            _ => ReplicaSet::Workload(self.workload.called()),
        }
    }
}

/// All that decides which hosts a workload may use.
type Terms<'a> = (&'a Selector, &'a Selector, &'a [Name], Option<TenantId>);

/// How many hosts of each domain are able to take a replica, shared by the workloads with the same terms.
#[derive(Default)]
struct EligibleHosts<'a>(FxHashMap<(Terms<'a>, LabelId, Domains), Tally>);

impl<'a> EligibleHosts<'a> {
    fn by_domain(&mut self, model: &Model, workload: &'a WorkloadRow, label: LabelId, among: Domains) -> &Tally {
        let terms = (&workload.require, &workload.avoid, &workload.tolerate[..], workload.tenant);
        let eligible = model.hosts.ids().filter(|&host| match among {
            Domains::Able => is_eligible(model, workload, host),
            Domains::Selected => {
                !matches!(refusal(model, workload, host), Some(Refusal::Required { .. } | Refusal::Avoided { .. }))
            }
            Domains::All => true,
        });
        self.0.entry((terms, label, among)).or_insert_with(|| tally(model, label, eligible))
    }
}

fn is_eligible(model: &Model, workload: &WorkloadRow, host: HostId) -> bool {
    model.state(host).is_open() && refusal(model, workload, host).is_none()
}

fn count_in(tally: &Tally, domain: DomainId) -> u32 {
    tally.binary_search_by_key(&domain, |entry| entry.0).map_or(0, |at| tally[at].1)
}
