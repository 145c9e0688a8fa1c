//! Relax a written rule: ease one of its bounds, or make it soft.

use super::{Candidate, Case};
use crate::answers::explain::trials::Variable;
use crate::model::{Amount, ONE, RuleName};
use crate::{Limit, Quantity, Remedy, Rule};

impl<'a> Case<'a> {
    /// The hard rules that keep the replica off some host.
    fn written_rules_in_the_way(&self) -> impl Iterator<Item = &'a Rule> {
        let rules = self.end.model().written_rules.iter().zip(0..);
        rules.filter(|&(rule, index)| !rule.soft && self.host_objections.meet(RuleName::Written(index))).map(|it| it.0)
    }

    pub(super) fn eased_bounds(&self) -> impl Iterator<Item = Candidate<'a>> {
        let model = self.end.model();
        let demand = &self.end.placement.replica_index.demand;
        self.written_rules_in_the_way().flat_map(move |rule| {
            // A resource is eased by whole units, or by as many as it takes to keep the number of steps within a million.
            let all = model.resource_id(&rule.sum).map_or(0, |resource| demand[resource]);
            let step =
                ONE * (10 as Amount).pow((all / ONE / 1_000_000).checked_ilog10().map_or(0, |digits| digits + 1));
            let hosts = Amount::from(model.hosts.len() as u32) * ONE;
            let bounds = [
                (Limit::Max, rule.max, step, all),
                (Limit::Skew, rule.skew, step, all),
                (Limit::MaxDomains, rule.max_domains.map(|most| u64::from(most).into()), ONE, hosts),
                (Limit::Min, rule.min, -step, 0),
                (Limit::MinDomains, rule.min_domains.map(|least| u64::from(least).into()), -ONE, ONE),
            ];
            bounds.into_iter().filter_map(move |(limit, from, step, furthest)| {
                let from: Quantity = from?;
                let steps = u64::try_from((furthest - from.0 + step.max(0)) / step).ok()?;
                let to = move |steps: u64| Quantity(from.0 + step * Amount::from(steps));
                Some(vec![Variable::new(steps, move |steps| Remedy::EaseRule {
                    rule: rule.name.clone(),
                    limit,
                    from,
                    to: to(steps),
                })])
            })
        })
    }

    pub(super) fn softened_rules(&self) -> impl Iterator<Item = Remedy> {
        self.written_rules_in_the_way().map(|rule| Remedy::SoftenRule { rule: rule.name.clone() })
    }
}
