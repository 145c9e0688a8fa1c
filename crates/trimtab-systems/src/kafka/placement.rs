//! A topic's `confluent.placement.constraints`: how many replicas it keeps in each rack.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Cluster, Name, Rule, Spread, Workload};
use trimtab_format::Source;
use trimtab_format::document::Node;

use super::{RACK, note};
use crate::common::Notes;

const KEY: &str = "confluent.placement.constraints=";

/// The count for each rack; `None` if they ask for more than that, such as observers.
pub(super) struct Constraints(Option<BTreeMap<Name, u32>>);

impl Constraints {
    /// Those on a topic's line of `--describe`, if it has any.
    pub fn in_configs(line: &str) -> Option<Self> {
        Self::at_start_of(line.split_once(KEY)?.1)
    }

    /// Those of the setting's value, which other settings may follow.
    pub fn at_start_of(rest: &str) -> Option<Self> {
        if rest.is_empty() || rest.starts_with(',') {
            return None;
        }
        let mut depth = 0;
        let end = rest.find(|it| {
            depth += i32::from(it == '{') - i32::from(it == '}');
            depth == 0
        });
        let source = end.and_then(|end| Source::new("constraints.json", rest.get(..=end)?).ok());
        Some(Self(source.and_then(|source| counts(source.document().ok()?.root()))))
    }

    /// They replace the usual spread over racks.
    pub fn apply(&self, topic: &mut Workload, cluster: &mut Cluster, notes: &mut Notes) {
        let spreads = topic.spread.insert(Vec::new());
        let is_known = |rack: &Name| cluster.hosts.iter().any(|host| host.label(RACK) == Some(rack));
        let is_plain = |counts: &&BTreeMap<Name, u32>| {
            let total: u64 = counts.values().copied().map(u64::from).sum();
            counts.keys().all(is_known) && total == u64::from(topic.replicas)
        };
        let Some(counts) = self.0.as_ref().filter(is_plain) else {
            topic.pinned = true;
            return notes.about(note::placement_constraint(), &topic.name);
        };
        if !counts.values().all_equal() {
            counts.iter().for_each(|(rack, &count)| limit_rack(&mut cluster.rules, &topic.name, rack, count));
        } else if counts.len() > 1 {
            let mut per_rack = Spread::by(RACK);
            per_rack.max = counts.values().next().copied();
            spreads.push(per_rack);
        }
        topic.require.insert(RACK.into(), counts.keys().cloned().collect());
    }
}

/// The counts come to the topic's replicas, so at most so many in each rack is exactly so many. Topics share the rules.
fn limit_rack(rules: &mut Vec<Rule>, topic: &Name, rack: &Name, count: u32) {
    let name = format!("placement-{count}-in-{rack}");
    let index = rules.iter().position(|rule| rule.name == *name).unwrap_or_else(|| {
        let mut rule = Rule::new(name);
        (rule.each, rule.by, rule.max) = (Some("partition".into()), RACK.into(), Some(u64::from(count).into()));
        rule.within.insert(RACK.into(), vec![rack.clone()]);
        rules.push(rule);
        rules.len() - 1
    });
    rules[index].r#match.entry("workload".into()).or_default().push(topic.clone());
}

fn counts(root: Node) -> Option<BTreeMap<Name, u32>> {
    if root.get("observers").is_some_and(|list| list.children().next().is_some()) {
        return None;
    }
    let mut counts = BTreeMap::new();
    for entry in root.get("replicas")?.children() {
        let constraints = entry.get("constraints").filter(|map| map.children().count() == 2)?;
        let count = entry.get("count")?.as_text()?.parse().ok()?;
        counts.insert(constraints.get(RACK)?.as_text()?.into(), count).is_none().then_some(())?;
    }
    Some(counts)
}
