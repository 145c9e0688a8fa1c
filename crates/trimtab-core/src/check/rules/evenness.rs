//! `skew`: no domain holds much more of a set than the emptiest that could take some.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::admission::{label_refusal, refusal};
use crate::check::breaches::{Aspect, Breaches};
use crate::check::definitions::{Tally, counted_hosts, tally};
use crate::check::sets::Measured;
use crate::model::{Amount, DomainId, Evenness, HostId, HostSetId, Model, TenantId, WorkloadRow};
use crate::{Cause, Domains, Name, Selector};

pub(super) fn judge_evenness<'a>(
    set: &Measured<'a>,
    evenness: Evenness,
    able: &mut AbleHosts<'a>,
    breaches: &mut Breaches,
) {
    if let Some(&(fullest, _)) = set.domains.iter().filter(|it| it.1 > evenness.skew).max_by_key(|it| it.1)
        && let Some(emptiest @ (_, least)) = emptiest_with_room(set, evenness, able)
    {
        let excess: Amount = set.domains.iter().map(|&(_, amount)| (amount - least - evenness.skew).max(0)).sum();
        breaches.report(set.site(Aspect::Whole), excess, || unevenness(set, evenness, fullest, emptiest));
    }
}

/// A domain and what it holds. It has no name if it is one that the spread expects, and the cluster lacks.
type Emptiest = (Option<DomainId>, Amount);

pub(super) fn unevenness(set: &Measured, evenness: Evenness, domain: DomainId, (emptiest, least): Emptiest) -> Cause {
    Cause::Uneven {
        set: set.name(),
        domain: set.domain_name(domain),
        measure: set.measure(set.amount_in(domain)),
        emptiest: emptiest.map(|domain| (set.domain_name(domain).value, set.rule.quantity(least))),
        among: evenness.among,
    }
}

/// Of the domains with a host able to take one more replica, the first that has the least.
pub(super) fn emptiest_with_room<'a>(
    set: &Measured<'a>,
    evenness: Evenness,
    able: &mut AbleHosts<'a>,
) -> Option<Emptiest> {
    let (model, domains) = (set.model, able.by_domain(set, evenness.among));
    if domains.len() < evenness.expected_domains as usize {
        return Some((None, 0));
    }
    // A partition has no second replica on a host.
    let own = set.partitions().take_while(|_| set.rule.is_partition_spread()).flat_map(|partition| {
        let hosts = counted_hosts(model, set.layout.of(partition));
        hosts.filter(move |&host| is_able(model, model.workload_of(partition), host))
    });
    let taken = tally(model, set.rule.label, own);
    let mut emptiest = None;
    for &(domain, hosts) in domains {
        let (amount, taken) = (set.amount_in(domain), taken.iter().find(|it| it.0 == domain).map_or(0, |it| it.1));
        if hosts > taken && emptiest.is_none_or(|(_, least)| amount < least) {
            emptiest = Some((Some(domain), amount));
        }
        // None can be emptier. Stopping here keeps the cost to the domains in use, however many there are.
        if amount == 0 {
            break;
        }
    }
    emptiest
}

/// All that decides which hosts a workload may use.
type Terms<'a> = (&'a Selector, &'a Selector, &'a [Name], Option<TenantId>, &'a [HostSetId]);

/// For one rule: how many hosts of each domain could take a replica, shared by the sets with the same terms.
#[derive(Default)]
pub(super) struct AbleHosts<'a> {
    by_terms: FxHashMap<smallvec::SmallVec<[Terms<'a>; 1]>, Tally>,
    standing: Option<Tally>,
}

impl<'a> AbleHosts<'a> {
    fn by_domain(&mut self, set: &Measured<'a>, among: Domains) -> &Tally {
        let (model, rule) = (set.model, set.rule);
        let terms = |it: &'a WorkloadRow| (&it.require, &it.avoid, &it.tolerate[..], it.tenant, &it.confined_to[..]);
        let all = || rule.selection.workloads_in(model, set.set).map(|id| &model.workloads[id]);
        let is_alone = all().nth(1).is_none();
        let unlike: smallvec::SmallVec<[_; 1]> =
            if is_alone { all().collect() } else { all().unique_by(|it| terms(it)).collect() };
        let suits = |workload: &WorkloadRow, host| match among {
            Domains::Able => is_able(model, workload, host),
            Domains::Selected => label_refusal(&model.hosts[host], &workload.require, &workload.avoid).is_none(),
            Domains::All => true,
        };
        let hosts =
            model.hosts.ids().filter(|&host| rule.selection.covers(host) && unlike.iter().any(|it| suits(it, host)));
        self.by_terms
            .entry(unlike.iter().map(|it| terms(it)).collect())
            .or_insert_with(|| tally(model, rule.label, hosts))
    }

    /// The domains that have a host which replicas may stay on.
    pub fn standing(&mut self, Measured { model, rule, .. }: &Measured) -> &Tally {
        let hosts = model.hosts.ids().filter(|&host| rule.selection.covers(host) && !model.state(host).must_empty());
        self.standing.get_or_insert_with(|| tally(model, rule.label, hosts))
    }
}

fn is_able(model: &Model, workload: &WorkloadRow, host: HostId) -> bool {
    model.state(host).is_open() && refusal(model, workload, host).is_none() && model.rules_allow(workload, host)
}
