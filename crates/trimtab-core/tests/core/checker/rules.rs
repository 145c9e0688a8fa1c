//! One damaged plan, or more, for each hard rule.

use super::*;

#[test]
fn a_host_takes_no_more_than_its_ceiling() {
    Scene::new("w/0: a1; w/1: a2; w/2: b1")
        .cpus("w", 4)
        .accepts("move w/0 a1 b1, move w/1 a2 b2")
        .refuses("move w/0 a1 b1, move w/1 a2 b1", "capacity", (1, 2))
        .policy(|policy| _ = policy.max_utilization.insert("cpu".into(), 0.75))
        .refuses("move w/0 a1 b1", "capacity", (1, 1));
}

#[test]
fn a_leader_needs_room_for_its_extra() {
    Scene::new("w/0: a1 b1 c1; big/0: b1")
        .cpus("big", 8)
        .workload("w", |w| (w.leader, w.leader_resources) = (true, Resources::from_iter([("cpu", 2)])))
        .accepts("lead w/0 c1")
        .refuses("lead w/0 b1", "capacity", (1, 1));
}

#[test]
fn an_overfull_host_may_stay_so_but_gains_nothing() {
    Scene::new("w/0: a1; w/1: a1; w/2: a1; v/0: b1").cpus("w", 6).accepts("").accepts("move w/0 a1 a2").refuses(
        "move w/0 a1 a2 | move v/0 b1 a1",
        "capacity",
        (2, 1),
    );
}

#[test]
fn replicas_of_a_partition_never_share_a_host() {
    Scene::new("w/0: a1 b1 c1:inactive")
        .accepts("move w/0 a1 a2")
        .refuses("move w/0 a1 b1", "distinct_hosts", (1, 1))
        .refuses("move w/0 a1 c1", "distinct_hosts", (1, 1));
}

#[test]
fn only_open_hosts_take_replicas() {
    for &state in HostState::ALL {
        let scene = Scene::new("w/0: a1").state("b1", state);
        match state.is_open() {
            true => scene.accepts("move w/0 a1 b1"),
            false => scene.refuses("move w/0 a1 b1", "state", (1, 1)),
        };
    }
}

#[test]
fn a_replica_on_an_offline_host_stays_as_it_is() {
    Scene::new("w/0: a1 b1")
        .state("a1", HostState::Offline)
        .accepts("move w/0 b1 b2")
        .refuses("move w/0 a1 a2", "state", (1, 1))
        .refuses("resize w/0 a1", "state", (1, 1));
}

#[test]
fn selectors_keep_replicas_off() {
    Scene::new("w/0: a1")
        .workload("w", |w| _ = w.require.insert("zone".into(), vec!["a".into(), "b".into()]))
        .workload("w", |w| _ = w.avoid.insert("host".into(), vec!["b2".into()]))
        .accepts("move w/0 a1 b1")
        .refuses("move w/0 a1 c1", "selector", (1, 1))
        .refuses("move w/0 a1 b2", "selector", (1, 1));
}

#[test]
fn a_taint_must_be_tolerated() {
    Scene::new("w/0: a1; v/0: a1")
        .host("b1", |host| host.taints.push("gpu".into()))
        .workload("w", |w| w.tolerate.push("gpu".into()))
        .accepts("move w/0 a1 b1")
        .refuses("move w/0 a1 b1, move v/0 a1 b1", "taint", (1, 2));
}

#[test]
fn a_reserved_host_runs_only_its_tenant() {
    Scene::new("w/0: a1; v/0: a1")
        .tenant("w", |_| {})
        .host("b1", |host| host.reserved_for = Some("t".into()))
        .accepts("move w/0 a1 b1")
        .refuses("move v/0 a1 b1", "reservation", (1, 1));
}

#[test]
fn a_cap_per_domain_holds_after_every_wave() {
    Scene::new("w/0: a1 b1")
        .spread("w", "zone", |spread| spread.max = Some(1))
        .accepts("move w/0 a1 a2 | move w/0 b1 c1")
        .refuses("move w/0 b1 a2 | move w/0 a2 c1", "spread", (1, 1));
}

#[test]
fn a_workloads_cap_per_zone_allows_a_trade_within_one_wave() {
    Scene::new("w/0: a1; w/1: b1")
        .spread("w", "zone", |spread| (spread.of, spread.max) = (Scope::Workload, Some(1)))
        .accepts("move w/0 a1 b2, move w/1 b1 a2")
        .refuses("move w/0 a1 b2 | move w/1 b1 a2", "spread", (1, 1));
}

#[test]
fn an_even_spread_holds_at_the_end() {
    Scene::new("w/0: a1 b1 c1")
        .spread("w", "zone", |_| {})
        .accepts("move w/0 c1 c2")
        .refuses_the_end_of("move w/0 c1 a2", "spread")
        .state("c1", HostState::Draining)
        .state("c2", HostState::Cordoned)
        .accepts("move w/0 c1 a2");
}

#[test]
fn a_soft_spread_binds_nothing() {
    Scene::new("w/0: a1 b1")
        .spread("w", "zone", |spread| (spread.soft, spread.max) = (true, Some(1)))
        .accepts("move w/0 b1 a2");
}

#[test]
fn a_least_number_of_domains_holds_at_the_end() {
    Scene::new("w/0: a1 b1")
        .spread("w", "zone", |spread| spread.min_domains = Some(2))
        .accepts("move w/0 b1 c1")
        .refuses_the_end_of("move w/0 b1 a2", "spread");
}

#[test]
fn a_group_keeps_apart_even_while_one_member_leaves() {
    Scene::new("w/0: a1; v/0: b1").group(&["w", "v"], |_| {}).accepts("move v/0 b1 b2 | move w/0 a1 b1").refuses(
        "move v/0 b1 b2, move w/0 a1 b1",
        "group",
        (1, 2),
    );
}

#[test]
fn a_group_that_keeps_together_may_part_on_the_way() {
    Scene::new("w/0: a1; v/0: a1")
        .group(&["w", "v"], |group| group.together = true)
        .accepts("move w/0 a1 b1 | move v/0 a1 b1")
        .refuses_the_end_of("move w/0 a1 b1", "group");
}

#[test]
fn a_pool_takes_a_host_only_once_it_is_clear() {
    Scene::new("w/0: a1; v/0: b1")
        .tenant("w", |tenant| tenant.max_hosts = Some(1))
        .accepts("move v/0 b1 b2 | move w/0 a1 b1")
        .refuses("move v/0 b1 b2, move w/0 a1 b1", "isolation", (1, 2))
        .refuses("move w/0 a1 c1, move v/0 b1 c1", "isolation", (1, 2));
}

#[test]
fn an_isolated_workload_fills_all_its_hosts_evenly_or_takes_none() {
    Scene::new("")
        .workload("w", |w| (w.partitions, w.isolated_hosts) = (Partitions::Count(4), Some(2)))
        .accepts("")
        .accepts("add w/0 a1, add w/1 a1, add w/2 b1, add w/3 b1")
        .refuses_the_end_of("add w/0 a1", "isolation")
        .refuses_the_end_of("add w/0 a1, add w/1 a1, add w/2 a1, add w/3 b1", "isolation")
        .refuses_the_end_of("add w/0 a1, add w/1 a1, add w/2 b1, add w/3 c1", "isolation");
}

#[test]
fn a_pool_ends_within_its_hosts() {
    Scene::new("w/0: a1; w/1: a1")
        .tenant("w", |tenant| tenant.max_hosts = Some(1))
        .accepts("move w/0 a1 b1 | move w/1 a1 b1")
        .refuses_the_end_of("move w/0 a1 b1", "max_hosts");
}

#[test]
fn a_tenant_ends_within_its_quota() {
    Scene::new("")
        .workload("w", |w| w.replicas = 2)
        .tenant("w", |tenant| _ = tenant.quota.set("cpu", 1))
        .accepts("add w/0 a1")
        .refuses_the_end_of("add w/0 a1, add w/0 b1", "quota");
}

#[test]
fn the_roomiest_host_is_kept_for_replicas_that_lose_theirs() {
    Scene::new("w/0: a1 b1")
        .policy(|policy| policy.spare_hosts = 1)
        .state("b1", HostState::Draining)
        .accepts("move w/0 b1 a2 | move w/0 a1 b2")
        .refuses("move w/0 a1 a2", "spare", (1, 1));
}

#[test]
fn an_address_is_the_hosts_own_and_free_when_the_wave_begins() {
    Scene::new("w/0: a1@192.0.2.1; w/1: b1@192.0.2.2")
        .host("a1", |host| host.addresses.push("192.0.2.1".into()))
        .host("b1", |host| host.addresses.push("192.0.2.2".into()))
        .host("c1", |host| host.addresses.push("192.0.2.3".into()))
        .workload("w", |w| w.needs_address = true)
        .accepts("move w/0 a1 c1@192.0.2.3 | move w/1 b1 a1@192.0.2.1")
        .refuses("move w/0 a1 c1@192.0.2.3, move w/1 b1 a1@192.0.2.1", "address", (1, 2))
        .refuses("move w/0 a1 c1@192.0.2.3, move w/1 b1 c1@192.0.2.3", "address", (1, 2))
        .refuses("move w/0 a1 c1@192.0.2.1", "address", (1, 1))
        .refuses("move w/0 a1 c1", "address", (1, 1));
}

#[test]
fn a_replica_grows_in_place_only_where_it_fits() {
    Scene::new("w/0: a1; v/0: a1")
        .cpus("w", 10)
        .running_with("w", 5)
        .accepts("move v/0 a1 b1 | resize w/0 a1")
        .accepts("move w/0 a1 b1")
        .refuses("move v/0 a1 b1, resize w/0 a1", "capacity", (1, 2));
}

#[test]
fn a_pinned_replica_leaves_by_no_means() {
    Scene::new("w/0: a1 b1:inactive")
        .workload("w", |w| (w.pinned, w.stateless) = (true, true))
        .accepts("drop w/0 b1")
        .refuses("move w/0 a1 a2", "pinned", (1, 1))
        .refuses("drop w/0 a1", "pinned", (1, 1))
        .refuses("activate w/0 b1 | drop w/0 a1", "pinned", (1, 1));
}

#[test]
fn move_caps_bind_optional_moves_only() {
    let both = "move w/0 a1 b1, move w/1 a1 b2";
    let scene = Scene::new("w/0: a1; w/1: a1").cpus("w", 3);
    let by_count = scene.clone().policy(|policy| policy.max_moves = Some(1));
    by_count
        .accepts("move w/0 a1 b1")
        .refuses_the_end_of(both, "max_moves")
        .state("a1", HostState::Draining)
        .accepts(both);
    let by_cost = scene.policy(|policy| (policy.move_cost, policy.max_move_cost) = ("cpu".into(), Some(5.into())));
    by_cost.accepts("move w/0 a1 b1").refuses_the_end_of(both, "max_move_cost");
}
