//! Load as a moving average, so that a peak or a noisy sample moves nothing.

use std::collections::HashMap;
use std::time::Duration;

use trimtab_core::{Cluster, Name, Resources};

/// A workload, one of its partitions or all of them, whether it is the leader's extra, and a resource.
type Key = (Name, Option<Name>, bool, &'static str);

#[derive(Clone, Copy, Default)]
struct Average {
    value: f64,
    samples: u32,
}

pub(super) struct Smoothing {
    resources: &'static [&'static str],
    period: Duration,
    averages: HashMap<Key, Average>,
    last_sample: Duration,
    shortest_gap: Duration,
    /// The resources that some reading has asked to balance.
    balanced: Vec<Name>,
}

impl Smoothing {
    pub fn new(resources: &'static [&'static str], period: Duration) -> Self {
        Self {
            resources,
            period,
            averages: HashMap::new(),
            last_sample: Duration::ZERO,
            shortest_gap: Duration::MAX,
            balanced: Vec::new(),
        }
    }

    /// Takes a cluster's load as one more sample, and puts the averages in its place.
    pub fn apply(&mut self, cluster: &mut Cluster, now: Duration) {
        let gap = now - std::mem::replace(&mut self.last_sample, now);
        if !self.averages.is_empty() {
            self.shortest_gap = self.shortest_gap.min(gap);
        }
        // One sample can't speak for the hours that a run or an outage has taken.
        let gap = gap.min(self.shortest_gap.saturating_mul(3));
        let weight = 1.0 - (-gap.as_secs_f64() / self.period.as_secs_f64().max(1e-9)).exp();
        let earlier = std::mem::take(&mut self.averages);
        let mut smooth = |workload: &Name, partition: Option<&Name>, is_extra: bool, amounts: &mut Resources| {
            for &resource in self.resources {
                let key = (workload.clone(), partition.cloned(), is_extra, resource);
                let Average { value, samples } = earlier.get(&key).copied().unwrap_or_default();
                let sample = amounts.get(resource);
                // Until a whole period has been seen, it is the plain mean.
                let weight = weight.max(1.0 / f64::from(samples + 1));
                let value = value + weight * (sample.map_or(0.0, |sample| sample.to_f64()) - value);
                if sample.is_some() || value >= 1.0 {
                    amounts.set(resource, value.round() as u64);
                }
                self.averages.insert(key, Average { value, samples: samples + 1 });
            }
        };
        for workload in &mut cluster.workloads {
            smooth(&workload.name, None, false, &mut workload.resources);
            smooth(&workload.name, None, true, &mut workload.leader_resources);
            for (partition, own) in &mut workload.overrides {
                smooth(&workload.name, Some(partition), false, &mut own.resources);
                smooth(&workload.name, Some(partition), true, &mut own.leader_resources);
            }
        }
        self.keep_balancing(cluster);
    }

    /// An import leaves a load out of the balance while there is next to none, as at night. Its average still counts.
    fn keep_balancing(&mut self, cluster: &mut Cluster) {
        let Some(balance) = &mut cluster.policy.balance else { return };
        for resource in self.resources.iter().map(|&resource| Name::from(resource)) {
            match (balance.contains(&resource), self.balanced.contains(&resource)) {
                (true, false) => self.balanced.push(resource),
                (false, true) => balance.push(resource),
                _ => {}
            }
        }
    }
}
