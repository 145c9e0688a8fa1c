//! Under `stay_put` a domain may be over its `max`, or uneven, as long as nothing arrives in it, even from within.

use super::evenness::{AbleHosts, emptiest_with_room, unevenness};
use crate::Fault;
use crate::check::definitions::{counted_hosts, tally};
use crate::check::sets::{Measured, chosen};
use crate::model::{Bound, Layout, Model};

pub(in crate::check) fn check(model: &Model, start: &Layout, end: &Layout) -> Result<(), Fault> {
    let hard =
        model.rules.entries().filter(|(_, rule)| model.stays_put && !rule.is_soft && !rule.is_partition_spread());
    for (id, rule) in hard.filter(|(_, rule)| matches!(rule.bound, Bound::Max(_) | Bound::Even(_))) {
        let (name, mut able) = (model.rule_name(rule.name), AbleHosts::default());
        for set in rule.selection.all_sets(model) {
            let arrivals = rule.selection.partitions_in(model, set).flat_map(|partition| {
                let hosts = chosen(model, rule, partition, end.of(partition)).map(|(host, _)| host);
                hosts.filter(move |&host| counted_hosts(model, start.of(partition)).all(|was| was != host))
            });
            let entered = tally(model, rule.label, arrivals.filter(|&host| rule.selection.covers(host)));
            let Some(set) = (!entered.is_empty()).then(|| Measured::new(model, end, id, set)) else { continue };
            for (domain, amount) in entered.into_iter().map(|(domain, _)| (domain, set.amount_in(domain))) {
                if let Bound::Max(max) = rule.bound {
                    ensure!(
                        amount <= max,
                        name,
                        "a replica arrives in {}, where {} ends with {}, over the limit of {}",
                        set.domain_name(domain),
                        set.name(),
                        set.measure(amount),
                        rule.quantity(max).rounded()
                    );
                } else if let Bound::Even(even) = rule.bound
                    && let Some(emptiest @ (_, least)) = emptiest_with_room(&set, even, &mut able)
                {
                    ensure!(
                        amount - least <= even.skew,
                        name,
                        "at the plan's end, {}",
                        unevenness(&set, even, domain, emptiest)
                    );
                }
            }
        }
    }
    Ok(())
}
