//! Written rules, spreads and groups, as they stand in a layout.

use itertools::Itertools;

use super::admission::label_refusal;
use super::evenness::{AbleHosts, judge_evenness};
use super::shares::judge_shares;
use crate::Cause;
use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::sets::{Measured, chosen, open_domains};
use crate::model::{Amount, Bound, Id, Layout, Model, RuleRow};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for (id, rule) in model.rules.entries().filter(|(_, rule)| !rule.is_soft && !rule.evens_only_arrivals(model)) {
        match rule.bound {
            Bound::Hosts { .. } => judge_hosts(model, layout, rule, breaches),
            Bound::MaxMoving(_) | Bound::Pinned => {}
            _ => {
                let (mut able, open) = (AbleHosts::default(), std::cell::LazyCell::new(|| open_domains(model, rule)));
                for set in rule.selection.all_sets(model) {
                    let set = Measured::new(model, layout, id, set);
                    match rule.bound {
                        Bound::Max(max) => judge_max(&set, max, breaches),
                        Bound::Min(min) => judge_min(&set, min, &open, breaches),
                        Bound::Even(evenness) => judge_evenness(&set, evenness, &mut able, breaches),
                        Bound::Shares(ref weights) => judge_shares(&set, weights, &mut able, breaches),
                        _ => judge_domains(&set, breaches),
                    }
                }
            }
        }
    }
}

fn judge_max(set: &Measured, max: Amount, breaches: &mut Breaches) {
    for &(domain, amount) in &set.domains {
        breaches.report(set.site(Aspect::Domain(domain)), amount - max, || Cause::OverMax {
            set: set.name(),
            domain: set.domain_name(domain),
            measure: set.measure(amount),
            max: set.rule.quantity(max),
        });
    }
}

fn judge_min(set: &Measured, min: Amount, open: &[crate::model::DomainId], breaches: &mut Breaches) {
    let covered = set.domains.iter().filter(|(domain, _)| open.binary_search(domain).is_ok());
    let lacking = min * open.len() as Amount - covered.map(|&(_, amount)| amount.min(min)).sum::<Amount>();
    let short = || open.iter().copied().filter(|&domain| set.amount_in(domain) < min);
    if let Some(domain) = (lacking > 0 && set.is_wanted()).then(|| short().next()).flatten() {
        breaches.report(set.site(Aspect::Whole), lacking, || Cause::UnderMin {
            set: set.name(),
            domain: set.domain_name(domain),
            measure: set.measure(set.amount_in(domain)),
            min: set.rule.quantity(min),
            others: short().count() - 1,
        });
    }
}

fn judge_domains(set: &Measured, breaches: &mut Breaches) {
    let (site, label) = (set.site(Aspect::Whole), || set.model.labels[set.rule.label].name.clone());
    if let Bound::MinDomains(least) = set.rule.bound {
        let (needed, domains) = ((set.in_domains() + set.unlabelled).min(least.into()) as usize, set.domains.len());
        let cause = || Cause::TooFewDomains { set: set.name(), label: label(), domains, needed };
        breaches.report(site, needed.saturating_sub(domains) as u64, cause);
    } else if let Bound::MaxDomains(most) = set.rule.bound {
        // Hosts without the label aren't known to be with the rest.
        let (domains, max) = (set.domains.len() + usize::from(set.unlabelled > 0), most as usize);
        let cause = || Cause::TooManyDomains { set: set.name(), label: label(), domains, max };
        breaches.report(site, domains.saturating_sub(max) as u64, cause);
    }
}

fn judge_hosts(model: &Model, layout: &Layout, rule: &RuleRow, breaches: &mut Breaches) {
    let Bound::Hosts { allowed, require, avoid } = &rule.bound else { return };
    for partition in rule.selection.workloads.iter().flat_map(|&workload| model.workloads[workload].partitions()) {
        let hosts = chosen(model, rule, partition, layout.of(partition)).map(|(host, _)| host);
        for host in hosts.filter(|host| !model.host_sets[*allowed].contains(host.index())).collect_vec() {
            let Some(refusal) = label_refusal(&model.hosts[host], require, avoid) else { continue };
            let is_for_leading = !rule.selection.roles_in(partition).followers;
            breaches.report((rule.name, Subject::Partition(partition), Aspect::Host(host)), 1, || {
                let (partition, host) = (model.partition_name(partition), model.host_name(host));
                match is_for_leading {
                    true => Cause::NotAdmittedToLead { partition, host, refusal },
                    false => Cause::NotAdmitted { partition, host, refusal },
                }
            });
        }
    }
}
