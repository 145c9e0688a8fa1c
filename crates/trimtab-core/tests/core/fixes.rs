//! What holds for every fix that `explain` offers, on seeded random clusters. Each is applied by its flags, as a user
//! would apply it, and judged from the plan that this gives.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Cluster, Fate, Name, Options, Plan, Planner, Quantity, Question, Status, WhatIf};
use trimtab_format::what_if::{self, from_flags};

use crate::common::{random, with};

/// Each explanation is dozens of plans, so this takes every so many of the seeds, and only small clusters.
const STRIDE: usize = 5;
const MOST_HOSTS: usize = 8;

#[test]
fn every_fix_mends_what_was_asked_harms_nothing_and_is_no_larger_than_it_must_be() {
    let (mut failures, mut fixes, mut numbers) = (Vec::new(), 0, 0);
    for (seed, cluster) in small_clusters() {
        let before = plan(&cluster, &[]).unwrap();
        let Some(lacking) = before.unplaced.get(seed as usize % before.unplaced.len().max(1)) else { continue };
        let asked = Asked { workload: &lacking.workload, partition: (seed % 2 == 0).then_some(&lacking.partition) };
        let explanation = explain(&cluster, &asked.question());
        assert_eq!(explanation.status, Status::Partial, "seed {seed}");
        for fix in &explanation.fixes {
            fixes += 1;
            let after = plan(&cluster, &what_if::flags(&fix.edits())).unwrap();
            if let Err(fault) = judge(&before, &after, &asked) {
                failures.push(format!("seed {seed}: {fix:?} {fault}"));
            }
            for smaller in one_smaller(&what_if::flags(&fix.edits())) {
                numbers += 1;
                let is_mended = || explain(&edited(&cluster, &smaller), &asked.question()).status == Status::Ok;
                let is_enough = |after| judge(&before, &after, &asked).is_ok() && breaks_nothing_new(&before, &after);
                if plan(&cluster, &smaller).is_some_and(is_enough) && is_mended() {
                    failures.push(format!("seed {seed}: {fix:?} works as {smaller:?}"));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(random::seeds().count() < 200 || (fixes > 5 && numbers > 2), "only {fixes} fixes and {numbers} numbers");
}

#[test]
fn an_explanation_tells_of_the_plan_that_plan_gives() {
    for (seed, cluster) in small_clusters() {
        let plan = plan(&cluster, &[]).unwrap();
        if plan.status != Status::Ok {
            continue;
        }
        for workload in &cluster.workloads {
            let explanation = explain(&cluster, &Question::about(workload.name.as_str()));
            let told = explanation.replicas.iter().filter(|account| account.fate != Fate::Dropped);
            let told = told.map(|account| (&account.partition, account.host.as_ref().unwrap()));
            let planned = plan.assignment.partitions(&workload.name);
            let planned = planned.flat_map(|(partition, list)| list.iter().map(move |it| (partition, &it.host)));
            assert_eq!(told.sorted().collect_vec(), planned.sorted().collect_vec(), "seed {seed}");
            assert_eq!((explanation.status, explanation.fixes.len()), (Status::Ok, 0), "seed {seed}");
        }
    }
}

#[test]
fn replacing_a_host_gives_a_safe_plan_with_no_move_for_a_preference() {
    for (seed, mut cluster) in small_clusters() {
        let old = cluster.hosts[seed as usize % cluster.hosts.len()].name.clone();
        let add = WhatIf::AddHosts { count: 1, like: old.clone(), labels: BTreeMap::new() };
        what_if::apply(&mut cluster, &[add, WhatIf::Replace { old, new: "new-1".into() }]).unwrap();
        let Ok(mut planner) = Planner::new(cluster) else { continue };
        let plan = planner.plan(&Options::default()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(planner.check_plan(&plan).map(drop), Ok(()), "seed {seed}");
        assert!(plan.steps().all(|step| step.op.as_str() != "move" || step.why != "prefer"), "seed {seed}");
    }
}

struct Asked<'a> {
    workload: &'a Name,
    partition: Option<&'a Name>,
}

impl Asked<'_> {
    fn question(&self) -> Question {
        Question::about([Some(self.workload), self.partition].into_iter().flatten().join("/"))
    }
}

fn small_clusters() -> impl Iterator<Item = (u64, Cluster)> {
    let clusters = random::seeds().step_by(STRIDE).map(|seed| (seed, random::cluster(seed)));
    clusters.filter(|(_, cluster)| cluster.hosts.len() <= MOST_HOSTS)
}

fn edited(cluster: &Cluster, flags: &[String]) -> Cluster {
    with(cluster.clone(), |cluster| what_if::apply(cluster, &from_flags(flags).unwrap()).unwrap())
}

fn plan(cluster: &Cluster, flags: &[String]) -> Option<Plan> {
    Some(Planner::new(edited(cluster, flags)).ok()?.plan(&Options::default()).unwrap())
}

fn explain(cluster: &Cluster, question: &Question) -> trimtab_core::Explanation {
    Planner::new(cluster.clone()).unwrap().explain(question, &Options::default()).unwrap()
}

fn judge(before: &Plan, after: &Plan, asked: &Asked) -> Result<(), String> {
    for now in &after.unplaced {
        let was = before.unplaced.iter().find(|was| (&was.workload, &was.partition) == (&now.workload, &now.partition));
        let is_asked = now.workload == *asked.workload && asked.partition.is_none_or(|it| *it == now.partition);
        if is_asked || was.is_none_or(|was| was.count < now.count) {
            return Err(format!("leaves {} of {}/{} unplaced", now.count, now.workload, now.partition));
        }
    }
    let (was, now) =
        (before.violations.iter().counts_by(|it| &it.rule), after.violations.iter().counts_by(|it| &it.rule));
    let worse = now.iter().find(|&(rule, count)| was.get(rule).is_none_or(|was| was < count));
    worse.map_or(Ok(()), |(rule, _)| Err(format!("breaks {rule} in more places")))
}

fn breaks_nothing_new(before: &Plan, after: &Plan) -> bool {
    after.violations.iter().all(|violation| before.violations.contains(violation))
}

/// The same flags, with each number in turn one step nearer to no change.
fn one_smaller(flags: &[String]) -> Vec<Vec<String>> {
    let lessened = |value: &str| {
        if let Some((count, rest)) = value.split_once(",like=") {
            return Some(format!("{},like={rest}", count.parse::<u32>().ok()? - 1));
        }
        let (path, number) = value.rsplit_once('=')?;
        let thousandths = number.parse::<Quantity>().ok()?.thousandths();
        let stepped = match path.rsplit('.').next()? {
            _ if path.contains(".quota.") => thousandths - 1,
            "max_hosts" | "max" => thousandths - 1000,
            "replicas" | "partitions" | "spare_hosts" | "isolated_hosts" => thousandths + 1000,
            _ => return None,
        };
        Some(format!("{path}={}", Quantity::from_thousandths(stepped)?))
    };
    let changed = flags.iter().enumerate().filter_map(|(index, value)| Some((index, lessened(value)?)));
    changed.map(|(index, value)| with(flags.to_vec(), |flags| flags[index] = value)).collect()
}
