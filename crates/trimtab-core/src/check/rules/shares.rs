//! `shares`: each domain is less than one replica from its share of a set. Missing replicas count toward the whole,
//! and may yet make up for what a domain lacks.

use itertools::Itertools;

use super::evenness::AbleHosts;
use crate::Cause;
use crate::check::breaches::{Aspect, Breaches};
use crate::check::sets::Measured;
use crate::model::{Amount, DomainId};

pub(super) fn judge_shares(
    set: &Measured,
    weights: &[(DomainId, Amount)],
    able: &mut AbleHosts,
    breaches: &mut Breaches,
) {
    let (model, rule, standing) = (set.model, set.rule, able.standing(set));
    let is_standing = |domain| standing.binary_search_by_key(&domain, |it| it.0).is_ok();
    let weights = weights.iter().copied().filter(|&(domain, weight)| weight > 0 && is_standing(domain)).collect_vec();
    let total_weight: Amount = weights.iter().map(|it| it.1).sum();
    if total_weight == 0 {
        return;
    }
    let (mut wanted, mut largest) = (0, 1);
    for (partition, leads, count) in rule.selection.wanted_in(model, set.set) {
        let amount = rule.amount(model, partition, model.partitions[partition].size, leads);
        (wanted, largest) = (wanted + amount * Amount::from(count), amount.max(largest));
    }
    let missing = (wanted - set.in_domains() - set.unlabelled - set.outside).max(0);
    let whole = set.in_domains() + missing;
    // The nearest amount that would do, for each domain that has a weight or holds anything.
    let nearest = |domain: DomainId| {
        let Ok(index) = weights.binary_search_by_key(&domain, |it| it.0) else { return 0 };
        let due = whole.saturating_mul(weights[index].1);
        let (below, above) = (due / total_weight, due.saturating_add(total_weight - 1) / total_weight);
        set.amount_in(domain).clamp(below - (largest - 1), above + (largest - 1))
    };
    let domains = weights.iter().chain(&set.domains).map(|it| it.0).sorted().dedup();
    let gaps = domains.map(|domain| (set.amount_in(domain) - nearest(domain), domain)).collect_vec();
    let (over, under): (Amount, Amount) =
        (gaps.iter().map(|it| it.0.max(0)).sum(), gaps.iter().map(|it| (-it.0).max(0)).sum());
    let Some(&(_, worst)) = (if over > 0 { gaps.iter().max() } else { gaps.iter().min() }) else { return };
    breaches.report(set.site(Aspect::Whole), over + (under - missing).max(0), || Cause::OffShare {
        set: set.name(),
        domain: set.domain_name(worst),
        measure: set.measure(set.amount_in(worst)),
        share: rule.quantity(nearest(worst)),
    });
}
