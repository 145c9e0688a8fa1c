//! Twenty rules, with every kind of bound among them, for a generated cluster.

use anyhow::Result;
use trimtab_core::Cluster;
use trimtab_format::{Source, read_cluster};

const RULES: &str = r#"
rules:
  - {name: few-on-a-host, each: workload, max: 2}
  - {name: few-in-a-zone, each: workload, by: zone, max: 10}
  - {name: in-many-zones, each: workload, by: zone, min_domains: 3}
  - {name: gently, each: workload, max_moving: 2}
  - {name: few-leaders, match: {role: leader}, each: workload, max: 1}
  - {name: team-apart, each: team, max: 4}
  - {name: noisy, match: {tags: noisy}, max: 6}
  - {name: noisy-cpu, match: {tags: noisy}, sum: cpu, max: 24}
  - {name: pairs, match: {tags: "pair*"}, each: tags, max: 1}
  - {name: licence, match: {workload: w1}, max_domains: 20}
  - {name: one-in-z0, match: {workload: w2}, each: partition, by: zone, within: {zone: z0}, min: 1}
  - {name: most-in-z1, match: {workload: w3}, by: zone, shares: {z0: 1, z1: 2, z2: 1, z3: 1, z4: 1}}
  - {name: not-in-z4, match: {workload: w4}, avoid: {zone: z4}}
  - {name: in-three-zones, match: {workload: w5}, require: {zone: [z0, z1, z2]}}
  - {name: fixed, match: {workload: w0, partition: "0"}, pinned: true}
  - {name: zone-memory, by: zone, sum: memory, max: 1000000}
  - {name: team-in-zones, match: {team: t7}, by: zone, skew: 4}
  - {name: even-replicas, each: workload, skew: 1, soft: true}
  - {name: even-leaders, match: {role: leader}, each: workload, skew: 1, soft: true}
  - {name: leaders-near-clients, match: {role: leader, workload: w6}, prefer: {zone: z0}}
"#;

pub fn add(cluster: &mut Cluster) -> Result<()> {
    for (workload, index) in cluster.workloads.iter_mut().zip(0_usize..) {
        let tag = if index % 20 == 10 { "noisy".into() } else { format!("pair{}", index / 2) };
        workload.labels.insert("team".into(), vec![format!("t{}", index % 50).into()]);
        workload.labels.extend((index % 20 >= 10 && index % 20 < 14).then(|| ("tags".into(), vec![tag.into()])));
    }
    cluster.rules = read_cluster(&[Source::new("rules.yaml", RULES)?])?.rules;
    // A small cluster lacks some of the workloads.
    cluster.rules.iter_mut().for_each(|rule| rule.optional = true);
    Ok(())
}
