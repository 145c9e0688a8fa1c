//! A checked plan's tasks may run in any order that their prerequisites allow.
//!
//! The judge is the replay of waves, which knows nothing of prerequisites. Whatever has finished and whatever is
//! running at some moment of a free order is, to it, some earlier waves and the present one.

use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use trimtab_core::{CheckedPlan, Cluster, Departure, Host, Options, Planner, Step, Workload};

use crate::common::rng::Rng;
use crate::common::{random, script, with};
use crate::properties::{for_every_seed, plan, planner};

const ORDERS: usize = 8;

#[test]
fn every_order_that_the_prerequisites_allow_is_safe_and_ends_as_planned() {
    let reordered = AtomicUsize::new(0);
    for_every_plan(|checked, rng| {
        for _ in 0..ORDERS {
            let waves = random_order(checked, rng);
            reordered.fetch_add(usize::from(waves != checked.waves()), Ordering::Relaxed);
            run(checked, &waves)?;
        }
        Ok(())
    });
    assert!(reordered.into_inner() > random::seeds().count());
}

#[test]
fn a_plan_without_one_of_its_prerequisites_is_refused_unless_it_is_still_safe() {
    let (damaged, caught) = (AtomicUsize::new(0), AtomicUsize::new(0));
    for_every_plan(|checked, rng| {
        let mut waiting = checked.tasks().iter().positions(|task| !task.waits_for.is_empty()).collect_vec();
        rng.shuffle(&mut waiting);
        for index in waiting.into_iter().take(3) {
            let mut tasks = checked.tasks().to_vec();
            rng.shuffle(&mut tasks[index].waits_for);
            tasks[index].waits_for.pop();
            damaged.fetch_add(1, Ordering::Relaxed);
            match checked.with_tasks(tasks) {
                Ok(looser) => (0..ORDERS).try_for_each(|_| run(&looser, &random_order(&looser, rng)))?,
                Err(fault) if fault.rule == "prerequisite" => _ = caught.fetch_add(1, Ordering::Relaxed),
                Err(fault) => return Err(fault.to_string()),
            }
        }
        Ok(())
    });
    let (damaged, caught) = (damaged.into_inner(), caught.into_inner());
    assert!(caught > 0 && caught * 10 >= damaged * 9, "only {caught} of {damaged} prerequisites were needed");
}

#[test]
fn a_move_into_a_full_host_waits_for_the_move_that_makes_room_and_for_no_other() {
    let cluster = one_replica_on_each_host("w/0: a; w/1: b; w/2: d");
    let plan = script::honest_plan(&cluster, script::waves("move w/1 b c, move w/2 d e | move w/0 a b"));
    let planner = Planner::new(cluster).unwrap();
    let checked = planner.check_plan(&plan).unwrap();
    assert_eq!(checked.tasks().iter().map(|task| &task.waits_for[..]).collect_vec(), [&[][..], &[], &[0]]);

    let fault = checked.with_tasks(with(checked.tasks().to_vec(), |tasks| tasks[2].waits_for = vec![1])).unwrap_err();
    assert_eq!((fault.rule.as_str(), fault.wave, fault.step), ("prerequisite", Some(2), Some(1)));
    assert!(fault.message.ends_with("waits for too few steps to be sure of its disk on host b"), "{fault}");
}

#[test]
fn a_move_waits_for_a_replica_that_is_still_leaving_its_target() {
    let cluster = one_replica_on_each_host("w/0: a; w/1: c; w/2: d");
    let plan = script::honest_plan(&cluster, script::waves("move w/0 a b, move w/2 d e"));
    let resources = cluster.workloads[0].resources.clone();
    let departures =
        [Departure { partition: "0".into(), workload: "w".into(), host: "b".into(), resources, address: None }];
    let planner = Planner::new(cluster).unwrap();
    let checked = planner.check_plan_during(&plan, &departures).unwrap();
    assert_eq!(checked.tasks().iter().map(|task| &task.departures[..]).collect_vec(), [&[0][..], &[]]);
    assert!(checked.with_tasks(with(checked.tasks().to_vec(), |tasks| tasks[0].departures.clear())).is_err());
}

fn one_replica_on_each_host(assignment: &str) -> Cluster {
    let hosts = ["a", "b", "c", "d", "e"].map(|name| Host::new(name).with_capacity("disk", 1));
    let cluster = Cluster::new(hosts, [Workload::new("w").with_partitions(3).with_resource("disk", 1)]);
    with(cluster, |cluster| cluster.assignment = script::assignment(assignment))
}

/// The plans are made under the throttle, and checked without it, since an executor applies that as it goes.
fn for_every_plan(property: impl Fn(&CheckedPlan, &mut Rng) -> Result<(), String> + std::panic::RefUnwindSafe) {
    for_every_seed(|seed| {
        for mut cluster in [random::cluster(seed), random::restricted(seed)] {
            let plan = plan(&cluster, &Options::default())?;
            (cluster.policy.throttle.per_host, cluster.policy.throttle.per_wave) = (1_000_000, None);
            let planner = planner(&cluster)?;
            property(&planner.check_plan(&plan).map_err(|fault| fault.to_string())?, &mut Rng::new(seed))?;
        }
        Ok(())
    });
}

/// Each wave is some of the tasks that are free to start. Later tasks are often put first, which is the hardest.
fn random_order(checked: &CheckedPlan, rng: &mut Rng) -> Vec<Vec<Step>> {
    let (tasks, mut waves) = (checked.tasks(), Vec::new());
    let mut is_over = vec![false; tasks.len()];
    loop {
        let is_free = |&index: &usize| !is_over[index] && tasks[index].waits_for.iter().all(|&other| is_over[other]);
        let mut free = (0..tasks.len()).rev().filter(is_free).collect_vec();
        if free.is_empty() {
            return waves;
        } else if rng.chance(50) {
            rng.shuffle(&mut free);
        }
        let count = rng.roll(1..=free.len() as u32) as usize;
        free.truncate(rng.pick(&[1, count, free.len()]));
        free.iter().for_each(|&index| is_over[index] = true);
        waves.push(free.iter().flat_map(|&index| &tasks[index].steps).map(|&at| checked.step(at).clone()).collect());
    }
}

fn run(checked: &CheckedPlan, waves: &[Vec<Step>]) -> Result<(), String> {
    let other = checked.with_waves(waves).map_err(|fault| fault.to_string())?;
    (other.assignment() == checked.assignment()).then_some(()).ok_or("it ends elsewhere".into())
}
