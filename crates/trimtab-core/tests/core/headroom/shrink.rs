use super::survive::fatal_losses;
use super::*;

/// Whether any assignment on the other hosts is sound, and `is_good`.
fn can_do_without(cluster: &Cluster, hosts: &[Name], is_good: &dyn Fn(&Cluster) -> bool) -> bool {
    can_reassign(&in_state(cluster, hosts, HostState::Draining), is_good)
}

fn drained(cluster: &Cluster, shrink: &Shrink) -> Option<Cluster> {
    let (draining, plan) = (in_state(cluster, &shrink.removable, HostState::Draining), shrink.plan.as_ref()?);
    assert_eq!((planner(&draining).check_plan(plan).map(drop), plan.status), (Ok(()), Status::Ok));
    Some(with(draining, |cluster| cluster.assignment = plan.assignment.clone()))
}

#[test]
fn the_hosts_can_go_and_no_larger_set_could() {
    both_ways(|seed, cluster| {
        let shrink = planner(cluster).shrink(None, &Options::default()).unwrap();
        assert_eq!(drained(cluster, &shrink).is_some(), !shrink.removable.is_empty(), "seed {seed}");
        let mut larger = host_names(cluster).into_iter().combinations(shrink.removable.len() + 1);
        assert_eq!(larger.find(|hosts| can_do_without(cluster, hosts, &|_| true)), None, "seed {seed}");
        shrink.removable.is_empty()
    });
}

#[test]
fn what_is_left_survives_and_the_bound_holds() {
    both_ways(|seed, cluster| {
        let shrink = planner(cluster).shrink(Some("host"), &Options::default()).unwrap();
        let survives = |cluster: &Cluster| fatal_losses(cluster, "host").is_empty();
        assert!(drained(cluster, &shrink).iter().all(survives), "seed {seed}");
        if seed % 4 == 0 {
            let mut larger = host_names(cluster).into_iter().combinations(shrink.bound + 1);
            assert_eq!(larger.find(|hosts| can_do_without(cluster, hosts, &survives)), None, "seed {seed}");
        }
        shrink.removable.is_empty()
    });
}
