use std::f64::consts::TAU;
use std::time::Duration;

use itertools::Itertools;
use trimtab_run::{Operator, Round, RunOptions, Verdict, WatchOptions, Watcher, Window};

use crate::system::{System, World};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: u64 = 24 * 3600;

fn watcher(adjust: impl FnOnce(&mut WatchOptions)) -> Watcher {
    let mut options = WatchOptions::default();
    (options.run, options.search.effort) = (Some(RunOptions::default()), trimtab_core::Effort::Quick);
    adjust(&mut options);
    Watcher::new(options, &["load"])
}

fn round(watcher: &mut Watcher, system: &System, pause: Duration) -> Round {
    system.clone().wait(pause);
    let time_of_day = Duration::from_secs(system.now().as_secs() % DAY);
    watcher.round(system.import(), time_of_day, &mut system.clone(), &mut system.clone()).unwrap()
}

/// 120 logs of two replicas, spread evenly over `used` of six hosts.
fn fleet(used: usize) -> System {
    System::new(6, 1_000_000, (0..120).map(|it| (10, vec![it % used, (it + 1 + it / used % (used - 1)) % used])))
}

/// Gives each log its load times noise of 40% either way.
fn sample(world: &mut World, rng: &mut fastrand::Rng, load: impl Fn(usize) -> f64) {
    (0..world.logs.len()).for_each(|it| world.log(it).load = (load(it) * (0.6 + 0.8 * rng.f64())) as u64);
}

#[test]
fn a_steady_cluster_gets_no_move_in_100_rounds() {
    let (system, mut watcher, mut rng) = (fleet(6), watcher(|_| {}), fastrand::Rng::with_seed(1));
    let start = system.lists();
    for _ in 0..100 {
        sample(&mut system.world(), &mut rng, |_| 1e6);
        round(&mut watcher, &system, 5 * MINUTE);
    }
    assert_eq!(system.lists(), start);
}

/// Each log peaks at an hour of its own, and from the third day those of `h0` are three times as busy.
fn week(adjust: impl FnOnce(&mut WatchOptions)) -> (usize, usize, f64) {
    let (system, mut watcher, mut rng) = (fleet(6), watcher(adjust), fastrand::Rng::with_seed(2));
    let habits = (0..120).map(|_| (1e6 * (0.2 + 3.0 * rng.f64() * rng.f64()), rng.f64())).collect_vec();
    let mut imbalance = 0.0;
    while system.now().as_secs() < 7 * DAY {
        let day = system.now().as_secs_f64() / DAY as f64;
        let growth = |log: usize| if day > 2.0 && log.is_multiple_of(6) { 3.0 } else { 1.0 };
        let load = |log: usize| habits[log].0 * growth(log) * (1.0 + 0.7 * (TAU * (day + habits[log].1)).sin());
        sample(&mut system.world(), &mut rng, load);
        imbalance = round(&mut watcher, &system, HOUR).plan.summary.imbalance_before["load"];
    }
    let moves = system.world().copies.iter().map(|(_, partition)| partition.clone()).counts();
    (moves.values().sum(), moves.into_values().max().unwrap_or(0), imbalance)
}

#[test]
fn in_a_week_of_noisy_daily_load_no_partition_moves_twice() {
    let (moves, most, imbalance) = week(|_| {});
    assert!(most == 1 && moves <= 30 && imbalance <= 0.1, "{moves} moves, at most {most} each, leave {imbalance}");
}

#[test]
fn smoothing_alone_saves_most_moves() {
    let (smoothed, ..) = week(|options| options.cooldown = Duration::ZERO);
    let (raw, most, _) = week(|options| (options.cooldown, options.smoothing, options.lasting) = Default::default());
    assert!(most > 2 && raw > 5 * smoothed, "{raw} moves against {smoothed}");
}

#[test]
fn it_only_reports_unless_it_is_to_run() {
    let (system, mut watcher) = (fleet(4), watcher(|options| options.run = None));
    let verdicts = (0..20).map(|_| round(&mut watcher, &system, 5 * MINUTE).verdict.code()).dedup().collect_vec();
    assert_eq!(verdicts, ["unsettled", "not_lasting", "ready"]);
    assert!(system.world().copies.is_empty());
}

#[test]
fn it_stays_still_through_a_rolling_restart_even_if_no_round_sees_a_host_away() {
    let (system, mut watcher) = (fleet(4), watcher(|options| options.lasting = Duration::ZERO));
    for number in 0..24 {
        if number % 2 == 0 {
            system.world().log(number).epoch += 1;
        }
        assert!(matches!(round(&mut watcher, &system, 5 * MINUTE).verdict, Verdict::Unsettled(_)));
    }
    assert!(matches!(round(&mut watcher, &system, 10 * MINUTE).verdict, Verdict::Ran(_)));
}

#[test]
fn it_stays_still_while_a_host_is_away_however_short_the_time_to_settle() {
    let (system, mut watcher) = (fleet(4), watcher(|options| (options.lasting, options.settle) = Default::default()));
    system.world().stopped.insert("h5".into());
    assert!(matches!(round(&mut watcher, &system, MINUTE).verdict, Verdict::Unsettled(_)));
}

#[test]
fn two_watchers_keep_to_one_budget_and_to_the_window() {
    let limits = |options: &mut WatchOptions| {
        (options.budget, options.window) = (Some(300), Some(Window { from: 22 * HOUR, to: 6 * HOUR }))
    };
    let (system, mut watchers) = (fleet(4), [watcher(limits), watcher(limits)]);
    let mut last = None;
    for turn in 0..4 * 48 {
        last = Some(round(&mut watchers[turn % 2], &system, 30 * MINUTE));
    }
    let starts = system.world().copies.iter().map(|(time, _)| time.as_secs()).collect_vec();
    assert!(starts.iter().all(|start| !(6..22).contains(&(start % DAY / 3600))));
    assert!(starts.windows(31).all(|copies| copies[30] - copies[0] >= DAY));
    assert!(starts.len() > 60 && last.unwrap().plan.summary.imbalance_before["disk"] <= 0.1);
}
