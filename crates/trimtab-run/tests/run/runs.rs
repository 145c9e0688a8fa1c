use std::num::NonZeroU64;
use std::time::Duration;

use itertools::Itertools;
use trimtab_core::{Name, Options, Plan, Planner};
use trimtab_run::{Deadline, Ending, Failure, Obstacle, Operator, Report, Run, RunOptions, duration, plan_within};

use crate::system::{Log, RATE, System, partition};

struct Job {
    system: System,
    planner: Planner,
    plan: Plan,
}

impl Job {
    fn drain(system: System, host: &str) -> Self {
        let mut cluster = system.import();
        cluster.drain(host).unwrap();
        let mut planner = Planner::new(cluster).unwrap();
        Self { plan: planner.plan(&Options::default()).unwrap(), planner, system }
    }

    /// Eight logs leave `h0` for `h1` and `h2`, four at a time, in 80 seconds. Two others stay.
    fn simple() -> Self {
        let logs = (0..8).map(|_| (1_000, vec![0])).chain([(0, vec![1]), (0, vec![2])]);
        Self::drain(System::new(3, 10_000, logs), "h0")
    }

    fn run_with(&self, adjust: impl FnOnce(&mut RunOptions)) -> Report {
        let (mut options, mut driver) = (RunOptions::default(), self.system.clone());
        adjust(&mut options);
        let run = Run::new(&self.planner.check_plan(&self.plan).unwrap(), &mut driver, options).unwrap();
        run.execute(&mut self.system.clone()).unwrap()
    }

    fn run(&self) -> Ending {
        let ending = self.run_with(|_| {}).ending;
        assert!(!self.system.world().is_claimed);
        ending
    }

    fn planned(&self) -> Vec<Vec<Name>> {
        let lists =
            self.plan.assignment.iter().map(|(.., replicas)| replicas.iter().map(|it| it.host.clone()).collect());
        lists.collect()
    }
}

/// So full that many steps wait for room.
fn crowded(seed: u64) -> System {
    let mut rng = fastrand::Rng::with_seed(seed);
    let logs = (0..40).map(|_| (rng.u64(100..1_000), rng.choose_multiple(0..6, 2))).collect_vec();
    let used = |host| logs.iter().filter(|(_, hosts)| hosts.contains(&host)).map(|(size, _)| size).sum::<u64>();
    System::new(6, (0..6).map(used).max().unwrap().max((0..6).map(used).sum::<u64>() * 21 / 100), logs)
}

#[test]
fn a_run_that_is_killed_at_any_moment_resumes_or_rolls_back_without_overfilling_a_host() {
    for seed in 0..24 {
        let (job, mut rng) = (Job::drain(crowded(seed), "h0"), fastrand::Rng::with_seed(seed));
        let start = job.system.lists();
        for _ in 0..3 {
            job.system.after(rng.u64(0..30), |world| world.is_killed = true);
            job.run_with(|options| options.rollback = rng.u8(0..4) == 0);
            job.system.clone().wait(Duration::from_secs(30));
            job.system.world().is_killed = false;
        }
        let is_rollback = seed % 2 == 0;
        assert_eq!(job.run_with(|options| options.rollback = is_rollback).ending, Ending::Reached, "seed {seed}");
        assert_eq!(job.system.lists(), if is_rollback { start } else { job.planned() }, "seed {seed}");
        assert!(!job.system.world().is_claimed);
    }
}

#[test]
fn copies_in_flight_are_taken_over_or_turned_back_after_a_kill() {
    for is_rollback in [false, true] {
        let job = Job::simple();
        let start = job.system.lists();
        job.system.after(5, |world| world.is_killed = true);
        assert_eq!(job.run_with(|_| {}).progress.running, 4);
        assert_eq!(job.run_with(|options| options.rollback = is_rollback).ending, Ending::Reached);
        assert_eq!(job.system.lists(), if is_rollback { start } else { job.planned() });
        assert_eq!(job.system.world().copies.len(), if is_rollback { 4 } else { 8 });
    }
}

#[test]
fn a_step_does_not_wait_for_the_rest_of_the_wave_before_it() {
    let logs = [(50_000, vec![0])].into_iter().chain((0..11).map(|_| (100, vec![0])));
    let job = Job::drain(System::new(3, 100_000, logs), "h0");
    assert!(job.plan.waves.len() >= 3 && job.plan.waves[0].iter().any(|step| step.partition == "0"));
    assert_eq!(job.run(), Ending::Reached);
    assert!(job.system.now().as_secs() > 500);
    assert!(job.system.world().copies.iter().all(|(time, _)| time.as_secs() < 30));
}

#[test]
fn it_holds_back_while_a_replica_lags_and_stops_if_that_lasts() {
    let logs = || (0..8).map(|_| (1_000, vec![0])).chain([(9_000, vec![3, 4])]);
    for is_back in [true, false] {
        let job = Job::drain(System::new(5, 9_500, logs()), "h0");
        job.system.after(1, |world| _ = world.stopped.insert("h3".into()));
        job.system.after(if is_back { 300 } else { 3_000 }, |world| world.stopped.clear());
        let lagging = Obstacle::Lagging { count: 1, partition: partition(8), host: "h3".into(), is_away: true };
        assert_eq!(job.run(), if is_back { Ending::Reached } else { Ending::Stopped(lagging) });
        assert!(job.system.world().copies.iter().all(|(time, _)| !(1..300).contains(&time.as_secs())));
    }
}

#[test]
fn a_copy_that_takes_longer_than_the_patience_is_progress() {
    assert_eq!(Job::drain(System::new(2, 200_000, [(100_000, vec![0])]), "h0").run(), Ending::Reached);
}

#[test]
fn an_interrupted_run_cancels_its_copies() {
    let job = Job::simple();
    let start = job.system.lists();
    job.system.after(5, |world| world.is_interrupted = true);
    assert_eq!(job.run(), Ending::Interrupted);
    assert_eq!(job.system.lists(), start);
}

#[test]
fn what_someone_else_does_stops_a_run_and_is_left_alone() {
    let job = Job::simple();
    job.system.after(5, |world| world.log(8).moving = Some((vec!["h2".into()], 1e9)));
    assert_eq!(job.run(), Ending::Stopped(Obstacle::ForeignMove { partition: partition(8), is_harmless: false }));
    assert_eq!(job.system.world().logs.values().filter(|log| log.moving.is_some()).count(), 1);

    let job = Job::simple();
    job.system.after(5, |world| world.logs.values_mut().for_each(|log| log.moving = None));
    assert!(matches!(job.run(), Ending::Stopped(Obstacle::Cancelled(_))));
    assert_eq!(job.system.world().copies.len(), 4);

    let job = Job::simple();
    job.system.world().log(8).hosts = vec!["h2".into()];
    let Ending::Stopped(drift) = job.run() else { panic!("it ran") };
    assert_eq!(drift.to_string(), "t/8 is on h2, where the plan has it on h1");
    assert!(job.system.world().copies.is_empty());
    assert_eq!(job.run_with(|options| options.allow_drift = true).ending, Ending::Reached);
}

#[test]
fn a_deleted_partition_is_skipped_and_a_new_one_on_a_drained_host_is_a_shortfall() {
    let job = Job::simple();
    job.system.after(5, |world| {
        world.logs.remove(&partition(0));
        world.logs.insert(partition(99), Log { hosts: vec!["h0".into()], ..Log::default() });
    });
    let report = job.run_with(|_| {});
    assert_eq!(report.deleted, [partition(0)]);
    assert_eq!(report.ending, Ending::FallsShort(vec!["h0 still holds 1 replica, such as that of t/99".into()]));
}

#[test]
fn a_preview_tells_what_can_be_seen_to_go_wrong() {
    let (job, late) = (Job::simple(), Log { hosts: vec!["h0".into()], ..Log::default() });
    let mut driver = job.system.clone();
    driver.world().logs.retain(|_, log| log.hosts != ["h2"]);
    driver.world().logs.insert(partition(99), late);
    driver.world().stopped.insert("h2".into());
    driver.world().log(0).size *= 9;
    let preview =
        Run::new(&job.planner.check_plan(&job.plan).unwrap(), &mut driver, RunOptions::default()).unwrap().preview();
    assert_eq!(preview.progress.obstacle, Some(Obstacle::HostAway("h2".into())));
    assert_eq!(preview.shortfalls, ["h0 still holds 1 replica, such as that of t/99"]);
    assert_eq!(preview.warnings, ["the partitions that move are 2.0 times as large as at the import"]);
}

#[test]
fn a_partition_that_one_look_has_missed_is_still_moved() {
    let job = Job::simple();
    let log = job.system.world().log(7).clone();
    job.system.after(5, |world| _ = world.logs.remove(&partition(7)));
    job.system.after(6, |world| _ = world.logs.insert(partition(7), log));
    assert_eq!(job.run(), Ending::Reached);
    assert_eq!(job.system.lists(), job.planned());
}

#[test]
fn the_goal_is_not_reached_while_a_new_first_replica_is_away() {
    let job = Job::simple();
    assert_eq!(job.run(), Ending::Reached);
    job.system.world().stopped.insert("h1".into());
    assert!(matches!(job.run(), Ending::Stopped(Obstacle::Lagging { .. })));
}

#[test]
fn a_plan_is_refused_if_it_is_unchecked_or_for_another_cluster() {
    let job = Job::simple();
    job.system.world().logs.clear();
    assert_eq!(job.run(), Ending::Stopped(Obstacle::OtherCluster));

    let mut cluster = job.planner.cluster().clone();
    cluster.policy.unchecked.insert("racks".into(), "they are unknown".into());
    let (planner, mut driver) = (Planner::new(cluster).unwrap(), job.system.clone());
    let refusal = Run::new(&planner.check_plan(&job.plan).unwrap(), &mut driver, RunOptions::default()).err();
    assert!(matches!(refusal, Some(Failure::Refused(message)) if message.contains("--accept-unchecked racks")));
}

#[test]
fn a_plan_for_a_deadline_uses_most_of_it_and_runs_in_it() {
    let rate_limit = NonZeroU64::new(RATE).unwrap();
    for seconds in [200, 400] {
        let mut rng = fastrand::Rng::with_seed(seconds);
        let system = System::new(8, 1_000_000, (0..200).map(|_| (rng.u64(500..3_000), rng.choose_multiple(0..6, 2))));
        let mut planner = Planner::new(system.import()).unwrap();
        let whole = planner.plan(&Options::default()).unwrap();
        assert!(duration(&planner.check_plan(&whole).unwrap(), rate_limit).as_secs() > 600);
        let plan = plan_within(
            &mut planner,
            whole,
            &Options::default(),
            Deadline { time: Duration::from_secs(seconds), rate_limit },
        );
        let job = Job { system, planner, plan: plan.unwrap() };
        assert_eq!(job.run(), Ending::Reached);
        assert!((seconds * 7 / 10..=seconds).contains(&job.system.now().as_secs()), "{:?}", job.system.now());
    }
}
