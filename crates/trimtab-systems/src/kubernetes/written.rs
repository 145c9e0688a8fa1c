//! Rules between pods, and the rules between their workloads that a cluster file gets for them.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Name, Rule, Selector};

use super::affinity::Affinities;
use super::pod::Pod;
use super::relations::Names;
use super::rules::PinReason;

/// Half of what a cluster may have, which leaves room for the user's own.
const MOST_RULES: usize = 5_000;

/// Pods go by their positions.
pub(super) struct PodRule {
    pub demand: Demand,
    pub by: Name,
    pub chosen: Vec<usize>,
    pub others: Vec<usize>,
    /// The nodes that count.
    pub within: FixedBitSet,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Demand {
    Near,
    Apart,
    Even { skew: u32, min_domains: Option<u32>, open_hosts_only: bool },
}

/// Those that differ only in the pods that they bind are one.
#[derive(Default)]
pub(super) struct PodRules(FxHashMap<Terms, Vec<usize>>);

#[derive(PartialEq, Eq, Hash)]
struct Terms {
    demand: Demand,
    by: Name,
    others: Vec<usize>,
    within: FixedBitSet,
}

impl PodRules {
    pub fn add(&mut self, PodRule { demand, by, chosen, others, within }: PodRule) -> Result<(), PinReason> {
        let terms = Terms { demand, by, others, within };
        if self.0.len() >= MOST_RULES && !self.0.contains_key(&terms) {
            return Err(PinReason::TooManyRules);
        }
        self.0.entry(terms).or_default().extend(chosen);
        Ok(())
    }

    /// `workloads` has the workload of each pod.
    pub fn into_rules(self, pods: &[Pod], workloads: &[Name], affinities: &mut Affinities) -> Vec<Rule> {
        let choosing = |positions: &[usize]| {
            let names = positions.iter().map(|&position| workloads[position].clone()).sorted().dedup();
            Selector::from([("workload".into(), names.collect())])
        };
        let mut names = Names::default();
        let in_order = self.0.into_iter().sorted_by_cached_key(|(terms, chosen)| {
            (chosen.iter().min().copied(), terms.by.clone(), terms.others.clone(), terms.demand, terms.within.clone())
        });
        let rule = |(Terms { demand, by, others, within }, chosen): (Terms, Vec<usize>)| {
            let first = &pods[chosen[0]];
            let kind = match demand {
                Demand::Near => "affinity",
                Demand::Apart => "anti-affinity",
                Demand::Even { .. } => "spread",
            };
            let mut rule = Rule::new(names.unique(format!("{kind}/{}", first.id.sibling(first.family_name()))));
            (rule.r#match, rule.by, rule.within) = (choosing(&chosen), by, affinities.selector_of(within));
            // A later file may remove a workload.
            rule.optional = true;
            match demand {
                Demand::Near => rule.near = choosing(&others),
                Demand::Apart => rule.apart_from = choosing(&others),
                Demand::Even { skew, min_domains, open_hosts_only } => {
                    (rule.even_with, rule.skew) = (choosing(&others), Some(u64::from(skew).into()));
                    (rule.expected_domains, rule.open_hosts_only) = (min_domains, open_hosts_only);
                }
            }
            rule
        };
        in_order.map(rule).collect()
    }
}
