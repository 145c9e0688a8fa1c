//! Users' own rules, against a search of every assignment of tiny clusters.

mod oracle;

use std::collections::{BTreeSet, HashMap, VecDeque};

use itertools::Itertools;
use oracle::{Excesses, Lists, Tiny};
use trimtab_core::{Op, Options, Question, Status, Step};

use crate::common::rng::Rng;
use crate::common::script::honest_plan;
use crate::common::with;
use crate::properties::{for_every_seed, plan, planner};

#[test]
fn the_checker_finds_the_rules_broken_that_brute_force_does() {
    for_every_seed(|seed| {
        let (tiny, mut rng) = (Tiny::draw(seed), Rng::new(!seed));
        for _ in 0..30 {
            let lists = (0..tiny.partitions.len()).map(|partition| rng.pick(&tiny.choices(partition))).collect();
            let findings = planner(&with(tiny.cluster.clone(), |it| it.assignment = tiny.assignment(&lists)))?.check();
            let found = findings.violations.iter().filter_map(|it| it.rule.strip_prefix('r')?.parse().ok());
            let (found, expected) = (BTreeSet::from_iter(found), tiny.excesses(&lists, false));
            if found != expected.keys().map(|key| key.0).collect() {
                return Err(format!(
                    "on {lists:?} the checker finds {found:?}, not {expected:?}, of {:?}",
                    tiny.cluster.rules
                ));
            }
        }
        Ok(())
    });
}

#[test]
fn no_wave_makes_a_hard_rule_worse() {
    for_every_seed(|seed| {
        let tiny = Tiny::draw(seed);
        let waves = plan(&tiny.cluster, &Options::default())?.waves;
        let after =
            |count| tiny.excesses(&tiny.read(&honest_plan(&tiny.cluster, waves[..count].to_vec()).assignment), true);
        let worsening =
            (0..=waves.len()).map(after).tuple_windows().position(|(before, after)| is_worse(&after, &before));
        worsening.map_or(Ok(()), |wave| Err(format!("wave {} does", wave + 1)))
    });
}

#[test]
fn explain_finds_trouble_wherever_the_plan_is_partial() {
    for_every_seed(|seed| {
        let (cluster, options) = (Tiny::draw(seed).cluster, Options::default());
        let status = plan(&cluster, &options)?.status;

        let trouble = planner(&cluster)?.explain(&Question::default(), &options).map_err(|error| error.to_string())?;
        (trouble.status == status).then_some(()).ok_or(format!("the plan is {status:?} under {:?}", cluster.rules))
    });
}

#[test]
fn a_plan_is_partial_only_where_brute_force_finds_no_complete_one() {
    for_every_seed(|seed| {
        let tiny = Tiny::draw(seed);
        if plan(&tiny.cluster, &Options::default())?.status == Status::Ok {
            return Ok(());
        }
        let (is_new, planner) = (tiny.start[0].is_empty(), planner(&tiny.cluster)?);
        let ways = if is_new { ways_to_create(&tiny) } else { ways_to_mend(&tiny) };
        let complete =
            ways.into_iter().find(|waves| planner.check_plan(&honest_plan(&tiny.cluster, waves.clone())).is_ok());
        complete.map_or(Ok(()), |waves| Err(format!("{} mends {:?}", waves.concat().iter().join(", "), tiny.start)))
    });
}

fn is_worse(now: &Excesses, before: &Excesses) -> bool {
    now.iter().any(|(key, excess)| before.get(key) < Some(excess))
}

/// The one wave of adds to some sound assignment, if there is one.
fn ways_to_create(tiny: &Tiny) -> Vec<Vec<Vec<Step>>> {
    let mut all = (0..tiny.partitions.len()).map(|partition| tiny.choices(partition)).multi_cartesian_product();
    let adds = |(partition, list): (usize, Vec<usize>)| {
        list.into_iter().map(move |host| tiny.step(partition, Op::Add(format!("h{host}").into())))
    };
    Vec::from_iter(
        all.find(|lists| tiny.is_sound(lists))
            .map(|lists| vec![lists.into_iter().enumerate().flat_map(adds).collect()]),
    )
}

/// The shortest way to each of the nearest sound assignments, by single steps that make nothing worse.
fn ways_to_mend(tiny: &Tiny) -> Vec<Vec<Vec<Step>>> {
    const MOST_WAYS: usize = 20;
    let mut ways = HashMap::<Lists, Vec<Vec<Step>>>::from([(tiny.start.clone(), Vec::new())]);
    let (mut queue, mut found) = (VecDeque::from([tiny.start.clone()]), Vec::new());
    while let Some(lists) = queue.pop_front().filter(|_| found.len() < MOST_WAYS) {
        found.extend(tiny.is_sound(&lists).then(|| ways[&lists].clone()));
        let before = tiny.excesses(&lists, true);
        for (partition, (list, op)) in
            (0..lists.len()).flat_map(|at| tiny.steps(at, &lists[at]).into_iter().map(move |it| (at, it)))
        {
            let arrival = list.iter().copied().find(|host| !lists[partition].contains(host));
            let next = with(lists.clone(), |lists| lists[partition] = list);
            if !ways.contains_key(&next)
                && arrival.is_none_or(|host| tiny.has_room(&next, host))
                && !is_worse(&tiny.excesses(&next, true), &before)
            {
                ways.insert(next.clone(), with(ways[&lists].clone(), |way| way.push(vec![tiny.step(partition, op)])));
                queue.push_back(next);
            }
        }
    }
    found
}
