//! One judge for the end assignment of every solver.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use trimtab_core::{Assignment, Cluster, Planner};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// The replicas that are no longer on the host where they began.
    pub moves: usize,
    pub unplaced: u32,
    pub broken: usize,
    pub imbalance: f64,
    pub is_balanced: bool,
}

impl Verdict {
    pub fn of(cluster: &Cluster, end: Assignment) -> Result<Self> {
        let moves = cluster.assignment.iter().map(|(workload, partition, before)| {
            let after = end.get(workload, partition);
            before.iter().filter(|old| after.iter().all(|new| new.host != old.host)).count()
        });
        let (moves, mut ended) = (moves.sum(), cluster.clone());
        ended.assignment = end;
        let planner = Planner::new(ended)?;
        let (findings, hosts) = (planner.check(), planner.utilization(&planner.cluster().assignment));
        let uses = || hosts.iter().flat_map(|host| &host.resources);
        Ok(Self {
            moves,
            unplaced: findings.unplaced.iter().map(|unplaced| unplaced.count).sum(),
            broken: findings.violations.len(),
            imbalance: uses()
                .filter_map(|used| used.share_of_mean)
                .map(|share| (share - 1.0).abs())
                .fold(0.0, f64::max),
            is_balanced: uses().all(|used| used.within_tolerance),
        })
    }

    /// What is wrong with the result, if anything.
    pub fn flaw(&self) -> Option<String> {
        if self.unplaced > 0 || self.broken > 0 {
            return Some(format!("{} unplaced, {} broken", self.unplaced, self.broken));
        }
        (!self.is_balanced).then(|| "out of tolerance".into())
    }
}

#[cfg(test)]
mod tests {
    use trimtab_core::{Host, Workload};

    use super::*;

    /// Two partitions that both start on a and b, of four hosts.
    fn verdict(first: &[&str], second: &[&str]) -> Verdict {
        let hosts = ["a", "b", "c", "d"].map(|name| Host::new(name).with_capacity("cpu", 3));
        let workload = Workload::new("w").with_partitions(2).with_replicas(2).with_resource("cpu", 2);
        let (mut cluster, mut end) = (Cluster::new(hosts, [workload]), Assignment::default());
        for (partition, hosts) in [("0", first), ("1", second)] {
            cluster.assignment.set("w", partition, ["a", "b"]);
            end.set("w", partition, hosts.iter().copied());
        }
        Verdict::of(&cluster, end).unwrap()
    }

    #[test]
    fn another_order_of_the_same_hosts_is_no_move() {
        assert_eq!(verdict(&["b", "a"], &["c", "d"]), Verdict { moves: 2, is_balanced: true, ..Verdict::default() });
    }

    #[test]
    fn a_lost_replica_and_an_overfull_host_are_flaws() {
        assert_eq!(verdict(&["a", "b"], &["a"]).flaw().unwrap(), "1 unplaced, 1 broken");
    }
}
