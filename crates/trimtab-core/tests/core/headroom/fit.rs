use super::*;

fn grown(cluster: &Cluster, more: u64) -> Cluster {
    let count = cluster.workloads[0].partitions.count() + more;
    with(cluster.clone(), |cluster| cluster.workloads[0].partitions = Partitions::Count(count))
}

fn fits(cluster: &Cluster, more: u64) -> bool {
    let (grown, old) = (grown(cluster, more), cluster.workloads[0].partitions.count() as usize);
    let workload = &grown.workloads[0];
    let open = |partition| Open { workload: workload.clone(), partition, kept: Vec::new(), keeps_leader: false };
    can_complete(&grown, &workload.partitions.names().skip(old).map(open).collect_vec(), &|_| true)
}

#[test]
fn so_many_fit_and_no_more() {
    both_ways(|seed, cluster| {
        let fit = planner(cluster).fit("w0", &Options::default()).unwrap();
        let (more, bound) = (fit.more.unwrap(), fit.bound.unwrap());
        if let Some(plan) = &fit.plan {
            assert_eq!(planner(&grown(cluster, more)).check_plan(plan).map(drop), Ok(()), "seed {seed}");
            assert!(plan.status == Status::Ok && plan.steps().all(|step| matches!(step.op, Op::Add(_))), "seed {seed}");
        }
        assert!(more <= bound && fit.plan.is_some() == (more > 0), "seed {seed}");
        // Beyond that, trying everything takes too long.
        if (more + 1) * u64::from(cluster.workloads[0].replicas) <= 6 {
            assert!(!fits(cluster, more + 1), "seed {seed}");
        }
        more > 0
    });
}

#[test]
fn the_limit_is_what_runs_out_where_the_next_replica_must_go() {
    let host = |name: &str, disk| Host::new(name).with_label("zone", &name[..1]).with_capacity("disk", disk);
    let hosts = [host("a1", 100), host("a2", 100), host("a3", 100), host("b1", 7)];
    let db = Workload::new("db").with_replicas(2).with_resource("disk", 1).with_spread(Spread::by("zone"));
    let mut cluster = Cluster::new(hosts, [with(db, |db| db.tenant = Some("shop".into()))]);
    cluster.tenants.push(Tenant::new("shop"));
    let answer = |cluster: &Cluster| {
        let fit = planner(cluster).fit("db", &Options::default()).unwrap();
        (fit.more, fit.bound, fit.limited_by)
    };
    assert_eq!(answer(&cluster), (Some(6), Some(6), Some("disk".into())));
    cluster.tenants[0].quota.set("disk", 9);
    assert_eq!(answer(&cluster), (Some(3), Some(3), Some("quota".into())));
}
