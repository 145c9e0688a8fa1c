use super::*;

fn options() -> Options {
    Options::default()
}

/// Whether the replicas on some hosts can all be rebuilt elsewhere, with nothing else moving.
fn rebuilds(cluster: &Cluster, lost: &[Name]) -> bool {
    let mut open = Vec::new();
    for (workload, partition, replicas) in cluster.assignment.iter() {
        let workload = cluster.workloads.iter().find(|known| known.name == *workload).unwrap().clone();
        let kept = replicas.iter().map(|it| it.host.clone()).filter(|host| !lost.contains(host)).collect_vec();
        if kept.is_empty() && !workload.stateless {
            return false;
        }
        if kept.len() < replicas.len() {
            let keeps_leader = !lost.contains(&replicas[0].host);
            open.push(Open { workload, partition: partition.clone(), kept, keeps_leader });
        }
    }
    can_complete(&in_state(cluster, lost, HostState::Down), &open, &|_| true)
}

/// The values of a label whose loss is not survived.
pub fn fatal_losses(cluster: &Cluster, label: &str) -> Vec<Name> {
    let standing = cluster.hosts.iter().map(|host| (host.label(label).unwrap().clone(), host.name.clone()));
    let domains = standing.into_group_map().into_iter().sorted();
    domains.filter(|(_, hosts)| !rebuilds(cluster, hosts)).map(|(domain, _)| domain).collect()
}

fn under_policy(cluster: &Cluster, label: &str) -> (Plan, Cluster) {
    let cluster = with(cluster.clone(), |cluster| cluster.policy.survive = vec![label.into()]);
    let plan = planner(&cluster).plan(&options()).unwrap();
    (plan.clone(), with(cluster, |cluster| cluster.assignment = plan.assignment))
}

fn label(seed: u64) -> &'static str {
    ["host", "host", "zone"][seed as usize % 3]
}

#[test]
fn the_failures_are_those_of_an_exhaustive_search() {
    both_ways(|seed, cluster| {
        let survival = planner(cluster).survival(label(seed), &options()).unwrap();
        let failures = survival.failures.iter().map(|loss| loss.domain.clone()).sorted().collect_vec();
        assert_eq!(failures, fatal_losses(cluster, label(seed)), "seed {seed}");
        assert!(survival.failures.iter().all(|loss| loss.proven), "seed {seed}");
        survival.survives()
    });
}

#[test]
fn every_fix_holds_and_no_fewer_hosts_would_do() {
    both_ways(|seed, cluster| {
        let (label, fixes) = (label(seed), planner(cluster).survival(label(seed), &options()).unwrap().fixes);
        for fix in &fixes {
            let Some(WhatIf::AddHosts { count, like, labels }) = fix.edits().into_iter().next() else {
                assert!(fatal_losses(&under_policy(cluster, label).1, label).is_empty(), "seed {seed}");
                continue;
            };
            let survives_with = |count| {
                let more = WhatIf::AddHosts { count, like: like.clone(), labels: labels.clone() };
                let mut grown =
                    with(cluster.clone(), |cluster| trimtab_format::what_if::apply(cluster, &[more]).unwrap());
                let repairs = planner(&grown).plan(&with(options(), |options| options.repair_only = true)).unwrap();
                grown.assignment = repairs.assignment;
                fatal_losses(&grown, label).is_empty()
            };
            assert!(survives_with(count) && !survives_with(count - 1), "seed {seed}: {fix:?}");
        }
        fixes.is_empty()
    });
}

#[test]
fn the_policy_keeps_a_cluster_surviving_and_is_settled() {
    both_ways(|seed, cluster| {
        let (plan, after) = under_policy(cluster, label(seed));
        if fatal_losses(cluster, label(seed)).is_empty() {
            assert!(fatal_losses(&after, label(seed)).is_empty(), "seed {seed}");
            assert!(plan.steps().all(|step| step.why != "survive"), "seed {seed}");
        }
        assert_eq!(under_policy(&after, label(seed)).0.waves, [[]; 0], "seed {seed}");
        let capped = with(cluster.clone(), |cluster| cluster.policy.max_moves = Some(1));
        assert!(under_policy(&capped, label(seed)).0.summary.moves <= 1, "seed {seed}");
        plan.steps().any(|step| step.why == "survive")
    });
}

#[test]
fn a_loss_that_leaves_a_live_replica_is_served_though_not_rebuilt() {
    let mut cluster = Cluster::new(["a", "b"].map(Host::new), [Workload::new("db").with_replicas(2)]);
    cluster.assignment = crate::common::script::assignment("db/0: a b:lagging");
    let failures = planner(&cluster).survival("host", &options()).unwrap().failures;
    assert_eq!(failures.iter().map(|loss| (&*loss.domain, loss.served)).collect_vec(), [("a", false), ("b", true)]);
}

#[test]
fn a_stopped_copy_is_started_and_another_gives_up_its_room() {
    let hosts = ["a", "b", "c"].map(|name| Host::new(name).with_capacity("cpu", 2));
    let [db, web] = ["db", "web"].map(|name| Workload::new(name).with_resource("cpu", 2));
    let mut cluster = Cluster::new(hosts, [db, with(web, |web| web.stateless = true)]);
    cluster.assignment = crate::common::script::assignment("db/0: a c:inactive; web/0: b");
    assert_eq!(planner(&cluster).survival("host", &options()).unwrap().failures, []);
}
