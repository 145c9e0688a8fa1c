//! What holds for every plan, on seeded random clusters.
//!
//! `TRIMTAB_SEEDS=5000` tries more of them, and `TRIMTAB_FIRST_SEED=17 TRIMTAB_SEEDS=1` tries one again.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::panic::catch_unwind;

use itertools::{Itertools, izip};
use trimtab_core::{Assignment, Change, Cluster, Goal, HostState, Name, Op, Options, Plan, Planner, Status};

use crate::common::{extras, priced, random, with};

#[test]
fn the_checker_accepts_every_plan() {
    for_every_seed(|seed| {
        let cluster = random::cluster(seed);
        let plan = plan(&cluster, &Options::default())?;
        planner(&cluster)?.check_plan(&plan).map(drop).map_err(|fault| format!("{fault:?}"))
    });
}

#[test]
fn the_checker_accepts_every_plan_under_the_limits_of_imports() {
    for_every_seed(|seed| {
        let cluster = random::restricted(seed);
        let plan = plan(&cluster, &Options::default())?;
        planner(&cluster)?.check_plan(&plan).map(drop).map_err(|fault| format!("{fault:?}"))
    });
}

#[test]
fn input_order_and_threads_leave_no_trace() {
    for_every_seed(|seed| {
        let cluster = random::cluster(seed);
        let on = |threads| with(Options::default(), |options| options.threads = NonZeroUsize::new(threads));
        let is_same = plan(&cluster, &on(3))? == plan(&random::shuffled(&cluster, seed), &on(1))?;
        is_same.then_some(()).ok_or("the plans differ".into())
    });
}

#[test]
fn planning_again_gives_no_step() {
    for_every_seed(|seed| {
        let cluster = random::cluster(seed);
        is_settled(&cluster, plan(&cluster, &Options::default())?.assignment)
    });
}

fn is_settled(before: &Cluster, result: Assignment) -> Result<(), String> {
    let (after, policy) = (with(before.clone(), |cluster| cluster.assignment = result), &before.policy);
    let is_capped = policy.max_moves.is_some() || policy.max_move_cost.is_some() || !policy.transient.is_empty();
    if is_capped || spares(before)? != spares(&after)? {
        return Ok(());
    }
    let again = plan(&after, &Options::default())?;
    let steps = again.steps().map(|step| format!("{step} for {}", step.why)).take(3).join(", ");
    again.waves.is_empty().then_some(()).ok_or(format!("then {steps}"))
}

#[test]
fn with_written_rules_every_plan_is_safe_reproducible_and_settled() {
    for_every_seed(|seed| is_safe_reproducible_and_settled(&extras::with_rules(seed), seed));
}

/// An affinity judges only arrivals, so a second plan may move what the first had to leave for their sake.
#[test]
fn with_affinities_every_plan_is_safe_and_reproducible() {
    for_every_seed(|seed| {
        let cluster = extras::with_affinities(seed);
        let options = with(Options::default(), |options| options.end_state_only = seed % 5 == 0);
        let found = plan(&cluster, &options)?;
        planner(&cluster)?.check_plan(&found).map_err(|fault| format!("{fault:?}"))?;
        let is_same = !seed.is_multiple_of(4) || found == plan(&random::shuffled(&cluster, seed), &options)?;
        is_same.then_some(()).ok_or("the plans differ".into())
    });
}

#[test]
fn with_devices_every_plan_is_safe_reproducible_and_settled() {
    for_every_seed(|seed| is_safe_reproducible_and_settled(&extras::with_devices(seed), seed));
}

fn is_safe_reproducible_and_settled(cluster: &Cluster, seed: u64) -> Result<(), String> {
    let found = plan(cluster, &Options::default())?;
    planner(cluster)?.check_plan(&found).map_err(|fault| format!("{fault:?}"))?;
    let is_same = !seed.is_multiple_of(4) || found == plan(&random::shuffled(cluster, seed), &Options::default())?;
    is_same.then_some(()).ok_or("the plans differ")?;

    is_settled(cluster, found.assignment)
}

#[test]
fn leaving_out_any_step_is_unsafe_or_worse() {
    for_every_seed(|seed| {
        let cluster = without_soft_rules(random::cluster(seed));
        let (plan, planner) = (plan(&cluster, &Options::default())?, planner(&cluster)?);
        let checked = planner.check_plan(&plan).map_err(|fault| fault.to_string())?;
        let (waves, whole, findings) = (&plan.waves, checked.assignment(), checked.findings());
        let places = waves.iter().enumerate().flat_map(|(wave, steps)| (0..steps.len()).map(move |step| (wave, step)));
        for (wave, step) in places {
            let mut rest = waves.clone();
            let left_out = rest[wave].remove(step);
            rest.retain(|wave| !wave.is_empty());
            // A violation doesn't always say how far its rule is broken, and the step may have made that less.
            let lessens_a_breach = findings.violations.iter().any(|violation| violation.rule == left_out.why);
            let removes_a_surplus = matches!(left_out.op, Op::Drop(_)) && left_out.why == "replicas";
            if let Ok(shorter) = checked.with_waves(&rest)
                && !(lessens_a_breach || removes_a_surplus)
                && shorter.findings() == findings
                && serves_the_goal_as_well(&planner, &shorter.assignment(), &whole)
            {
                return Err(format!("{left_out}, for {}, is needless", left_out.why));
            }
        }
        Ok(())
    });
}

/// The checker doesn't judge those.
fn without_soft_rules(mut cluster: Cluster) -> Cluster {
    cluster.policy.survive.clear();
    cluster.policy.spread.retain(|spread| !spread.soft);
    cluster.hosts.iter_mut().filter(|it| it.state == HostState::Retiring).for_each(|it| it.state = HostState::Cordoned);
    let soft = cluster.groups.extract_if(.., |group| group.soft).map(|group| group.name).collect_vec();
    for workload in &mut cluster.workloads {
        workload.prefer.clear();
        workload.groups.retain(|group| !soft.contains(group));
        workload.spread.iter_mut().for_each(|spreads| spreads.retain(|spread| !spread.soft));
    }
    cluster
}

fn serves_the_goal_as_well(planner: &Planner, result: &Assignment, other: &Assignment) -> bool {
    let policy = &planner.cluster().policy;
    let hosts = |assignment: &Assignment| -> BTreeSet<_> {
        assignment.iter().flat_map(|(.., replicas)| replicas).map(|replica| replica.host.clone()).collect()
    };
    let imbalances = |assignment| {
        let uses = planner.utilization(assignment).into_iter().flat_map(|host| host.resources);
        uses.map(|resource| resource.imbalance.max(policy.tolerance))
    };
    match policy.goal {
        Goal::Balance => izip!(imbalances(result), imbalances(other)).all(|(own, others)| own <= others),
        Goal::Pack => hosts(result).is_subset(&hosts(other)),
        _ => true,
    }
}

#[test]
fn a_planner_that_is_changed_plans_like_a_new_one() {
    for_every_seed(|seed| {
        let mut kept = planner(&random::cluster(seed))?;
        kept.plan(&Options::default()).map_err(|error| error.to_string())?;
        let host = kept.cluster().hosts[seed as usize % kept.cluster().hosts.len()].name.clone();
        let closed = HostState::ALL[3 + seed as usize / 7 % 5];
        kept.apply(Change::SetHostState(host, closed)).map_err(|invalid| invalid.to_string())?;
        let is_same = kept.plan(&Options::default()).ok() == Some(plan(kept.cluster(), &Options::default())?);
        is_same.then_some(()).ok_or("the plans differ".into())
    });
}

#[test]
fn with_prices_every_plan_is_safe_and_reproducible_and_makes_no_sound_cluster_dearer() {
    for_every_fifth_seed(|seed| {
        let cluster = priced::cluster(seed);
        let on = |threads| {
            with(Options::default(), |options| {
                (options.threads, options.end_state_only) = (NonZeroUsize::new(threads), seed % 3 == 0)
            })
        };
        let (found, planner) = (plan(&cluster, &on(2))?, planner(&cluster)?);
        planner.check_plan(&found).map_err(|fault| format!("{fault:?}"))?;
        let is_for_the_goal = found.steps().chain(&found.unordered_steps).all(|step| step.why == "cost");
        let [before, after] =
            [found.summary.cost_before, found.summary.cost_after].map(|cost| cost.map(|cost| cost.total));
        if is_for_the_goal && after > before && !has_wishes_or_faults(&cluster)? {
            return Err(format!("the cost rises from {before:?} to {after:?}"));
        }
        (found == plan(&random::shuffled(&cluster, seed), &on(1))?).then_some(()).ok_or("the plans differ".into())
    });
}

#[test]
fn with_prices_planning_again_gives_no_step_where_the_terms_allow() {
    for_every_fifth_seed(|seed| {
        let before = with(priced::cluster(seed), |cluster| {
            let policy = &mut cluster.policy;
            (policy.transient, policy.prices.routes, policy.prices.busiest_workload) = (Vec::new(), None, 0.0);
            (policy.max_moves, policy.max_move_cost, policy.spare_hosts) = (None, None, 0);
        });
        let result = plan(&before, &Options::default())?.assignment;
        let is_large = result.iter().map(|(.., replicas)| replicas.len()).sum::<usize>() > 200;
        let again = plan(&with(before, |cluster| cluster.assignment = result), &Options::default())?;
        (is_large || again.waves.is_empty()).then_some(()).ok_or(format!("then {}", again.steps().take(3).join(", ")))
    });
}

/// Whether a plan may make a move that the goal alone would not.
fn has_wishes_or_faults(cluster: &Cluster) -> Result<bool, String> {
    let fit = with(cluster.clone(), |cluster| {
        (cluster.policy.goal, cluster.policy.prices) = (trimtab_core::Goal::Fit, Default::default());
        cluster.hosts.iter_mut().for_each(|host| host.target = Default::default());
    });
    let plan = plan(&fit, &Options::default())?;
    let is_soft = |spreads: &[trimtab_core::Spread]| spreads.iter().any(|spread| spread.soft);
    let has_wishes = |workload: &trimtab_core::Workload| {
        !workload.prefer.is_empty()
            || !workload.groups.is_empty()
            || is_soft(workload.spread.as_ref().unwrap_or(&fit.policy.spread))
    };
    Ok(plan.status != Status::Ok || !plan.waves.is_empty() || fit.workloads.iter().any(has_wishes))
}

#[test]
fn random_clusters_are_valid_and_break_every_rule() {
    let findings = (0..400).map(|seed| match planner(&random::cluster_at(seed, 10 + seed as u32 % 40)) {
        Ok(planner) => planner.check(),
        Err(error) => panic!("seed {seed}: {error}"),
    });
    let findings = findings.collect_vec();
    let broken: BTreeSet<&str> = findings.iter().flat_map(|found| &found.violations).map(|one| &*one.rule).collect();
    let rules = "capacity group isolation max_hosts quota replicas reservation selector size spread state taint";
    assert_eq!(broken.iter().join(" "), rules);
    assert!(findings.iter().any(|found| found.status == Status::Ok));
}

/// For properties that take longer.
fn for_every_fifth_seed(property: fn(u64) -> Result<(), String>) {
    for_every_seed(|seed| if seed % 5 == 0 { property(seed) } else { Ok(()) });
}

/// Names every seed that fails, not only the first.
pub fn for_every_seed(property: impl Fn(u64) -> Result<(), String> + std::panic::RefUnwindSafe) {
    let failure = |seed| {
        let outcome = catch_unwind(|| property(seed)).unwrap_or(Err("panicked".into()));
        outcome.err().map(|error| format!("seed {seed}: {error}"))
    };
    let failures = random::seeds().filter_map(failure).collect_vec();
    assert!(
        failures.is_empty(),
        "{} of {} seeds fail\n{}",
        failures.len(),
        random::seeds().count(),
        failures.join("\n")
    );
}

pub fn planner(cluster: &Cluster) -> Result<Planner, String> {
    Planner::new(cluster.clone()).map_err(|invalid| format!("invalid: {invalid}"))
}

pub fn plan(cluster: &Cluster, options: &Options) -> Result<Plan, String> {
    planner(cluster)?.plan(options).map_err(|error| format!("{error:?}"))
}

/// The open hosts that balance would pass over if it counted replicas.
fn spares(cluster: &Cluster) -> Result<Vec<Name>, String> {
    let counting = with(cluster.clone(), |cluster| cluster.policy.balance = Some(vec!["replicas".into()]));
    let hosts = planner(&counting)?.utilization(&cluster.assignment).into_iter();
    let is_open = |name: &Name| cluster.hosts.iter().any(|host| host.name == *name && host.state.is_open());
    Ok(hosts.filter(|host| host.resources[0].share_of_mean.is_none()).map(|host| host.host).filter(is_open).collect())
}
