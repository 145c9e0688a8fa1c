//! A plan on its way through a running system, and the rounds of a watch.

use std::num::NonZeroU64;
use std::time::Duration;

use itertools::Itertools;
use trimtab_core::text::time;
use trimtab_core::{Goal, Quantity};
use trimtab_run::{Ending, Failure, Obstacle, Preview, Progress, Report, Round, Verdict};

use super::headroom::some_of;
use super::page::{BAD, FAINT, GOOD, Page, STRONG, Text, WARNING};
use super::steps;
use super::words::{counted, number, percent};

const MOST_CHANGES: usize = 12;

fn bytes(count: u64) -> String {
    match count {
        ..1024 => counted(count as usize, "byte"),
        1024..0x10_0000 => format!("{} KiB", count / 1024),
        _ => Quantity::from(count).rounded(),
    }
}

/// Adds how long a plan takes to its page.
pub fn plan_duration(page: &mut Page, duration: Duration, rate_limit: NonZeroU64, fits: bool) {
    let sentence = format!("It takes about {} at {} a second", time(duration), bytes(rate_limit.get()));
    page.line(match fits {
        true => Text::plain(format!("{sentence}. Give `run` or `export` the same --throttle.")),
        false => {
            Text::styled(WARNING, format!("! {sentence}")) + ", even with no more than the steps that no cap limits."
        }
    });
}

pub fn run_preview(preview: &Preview, is_rollback: bool, lists_all: bool) -> Page {
    let Preview { progress, left, .. } = preview;
    let verb = if is_rollback { "To undo" } else { "To run" };
    let mut page = Page::new(match left.len() {
        0 => Text::styled(STRONG, "No change is left."),
        count if count == progress.changes => Text::styled(STRONG, format!("{verb}: {}.", counted(count, "change"))),
        count => Text::styled(STRONG, format!("{verb}: {} of {}.", number(count), counted(progress.changes, "change"))),
    });
    // A system with neither sizes nor a rate limit may copy nothing, as when a pod starts anew.
    let has_sizes = progress.bytes > 0 || preview.rate_limit.is_some();
    if has_sizes && left.iter().any(|change| change.copies().next().is_some()) {
        let pace = match preview.rate_limit.zip(progress.time_left) {
            Some((rate, left)) => format!("in about {} at {} a second for each host", time(left), bytes(rate.get())),
            None => "with no rate limit".into(),
        };
        page.line(Text::plain(format!("They copy {}, {pace}.", bytes(progress.bytes_left))));
    }
    if preview.unsettled > 0 {
        page.line(Text::plain(format!(
            "{} will get back the leader that the plan counts on.",
            counted(preview.unsettled, "partition")
        )));
    }
    if !preview.closes.is_empty() {
        page.line(Text::plain(format!("It will cordon {}, and leave that so.", some_of(&preview.closes))));
    }
    if preview.has_leftovers {
        page.line(Text::plain("Another run has changed settings. If it has been killed, they will be put back."));
    }
    if !left.is_empty() {
        page.gap();
    }
    page.capped_table(left, if lists_all { usize::MAX } else { MOST_CHANGES }, |change| {
        let size = if change.copies().next().is_some() { bytes(change.bytes()) } else { "no copy".into() };
        [Text::plain(change)].into_iter().chain(has_sizes.then(|| Text::styled(FAINT, size).right()))
    });
    if let Some(obstacle) = &progress.obstacle {
        page.gap();
        page.line(
            Text::styled(WARNING, if obstacle.is_final() { "! It can't run" } else { "! It will hold back" })
                + format!(": {obstacle}."),
        );
    }
    for warning in &preview.warnings {
        page.line(Text::styled(WARNING, "! Note") + format!(": {warning}."));
    }
    for shortfall in &preview.shortfalls {
        page.line(Text::styled(WARNING, "! The goal will not be reached") + format!(": {shortfall}."));
    }
    page
}

pub fn nothing_changed() -> Page {
    Page::new(Text::plain("Nothing was changed."))
}

pub fn run_progress(progress: &Progress) -> String {
    let Progress { done, changes, running, .. } = *progress;
    let counts = format!("{} of {} done, {running} running", number(done), counted(changes, "change"));
    let left =
        (progress.bytes > 0).then(|| format!("{} of {} left", bytes(progress.bytes_left), bytes(progress.bytes)));
    [Some(counts), left, progress.time_left.map(|left| format!("about {}", time(left)))]
        .into_iter()
        .flatten()
        .join(", ")
}

pub fn run_report(report: &Report, is_rollback: bool) -> Page {
    let Progress { done, changes, running, .. } = report.progress;
    let count = format!("{} of {}", number(done), counted(changes, "change"));
    let mut page = Page::new(match &report.ending {
        Ending::Reached if is_rollback => {
            Text::styled(GOOD, "✓ Rolled back") + ": the cluster is as it was before the plan."
        }
        Ending::Reached => Text::styled(GOOD, "✓ The goal is reached") + format!(": {count} done."),
        Ending::FallsShort(_) => Text::styled(WARNING, "! The goal is not reached") + format!(", with {count} done."),
        Ending::Stopped(obstacle) => Text::styled(BAD, "✗ Stopped") + format!(" with {count} done: {obstacle}."),
        _ => Text::styled(WARNING, "! Interrupted") + format!(" with {count} done."),
    });
    if let Ending::FallsShort(shortfalls) = &report.ending {
        page.table(shortfalls.iter().map(|shortfall| [Text::plain(shortfall)]));
    }
    if let Some(first) = report.deleted.first() {
        page.line(Text::plain(format!(
            "Skipped {}, such as {first}.",
            counted(report.deleted.len(), "deleted partition")
        )));
    }
    if running > 0 && report.failures.is_empty() && report.progress.bytes > 0 {
        page.line(Text::plain(format!("Cancelled {} under way.", counted(running, "change"))));
    }
    for failure in &report.failures {
        page.line(Text::styled(BAD, "✗ Not cleaned up") + format!(": {failure}."));
    }
    let advice = match &report.ending {
        Ending::Reached => return page,
        Ending::FallsShort(_)
        | Ending::Stopped(Obstacle::Drift { .. } | Obstacle::ForeignMove { .. } | Obstacle::OtherCluster) => {
            "Import and plan again."
        }
        Ending::Stopped(Obstacle::Stalled(_)) if report.progress.bytes > 0 => {
            "If they are written to faster than they are copied, run again with a higher --throttle."
        }
        Ending::Stopped(Obstacle::Failure(Failure::Refused(_))) => {
            "Run the same command again once that is mended. If anything is off the plan by then, import and plan again."
        }
        _ if is_rollback => "Run the same command again to go on.",
        _ => "Run the same command again to go on, or the same with --rollback to undo.",
    };
    page.line(Text::styled(FAINT, advice));
    page
}

/// One line of a watch's log.
pub fn round(round: &Round) -> String {
    let summary = &round.plan.summary;
    let worst = summary.imbalance_before.iter().max_by(|left, right| left.1.total_cmp(right.1));
    let after = summary.imbalance_after.values().copied().fold(0.0, f64::max);
    let cluster = round.planner.cluster();
    let (state, result) = match worst {
        Some((resource, &worst)) if cluster.policy.goal == Goal::Balance => {
            (format!("the largest imbalance is {} in {resource}", percent(worst)), percent(after))
        }
        _ => {
            let in_use = cluster.assignment.iter().flat_map(|(.., replicas)| replicas).map(|it| &it.host).unique();
            (format!("{} in use", counted(in_use.count(), "host")), format!("{} in use", number(summary.hosts_used)))
        }
    };
    let copies = match cluster.policy.move_cost.as_str() {
        "replicas" => String::new(),
        _ => format!("copy {} and ", bytes(summary.move_cost.to_f64() as u64)),
    };
    let plan = format!("{} would {copies}leave {result}", steps::overview(&round.plan));
    match &round.verdict {
        Verdict::NothingToGain if cluster.policy.goal == Goal::Fit => {
            format!("{state}, and nothing to repair. For more, set `policy.goal` to balance or pack")
        }
        Verdict::NothingToGain => format!("{state}, and no plan gains enough"),
        Verdict::Unsettled(disturbance) => format!("{state}; {plan}. Staying still, since {disturbance}"),
        Verdict::NotLasting(wait) => format!("{state}; {plan}. That gain must last for {} more", time(*wait)),
        Verdict::OutsideWindow => format!("{state}; {plan}. Waiting for the window"),
        Verdict::OverBudget => {
            format!("{state}; {plan}. Waiting for the budget, of which {} is spent", bytes(round.bytes_copied))
        }
        Verdict::Ran(report) => {
            let ending = match &report.ending {
                Ending::Stopped(obstacle) => format!("it stopped, since {obstacle}"),
                Ending::FallsShort(shortfalls) => shortfalls.join(", and "),
                Ending::Paused => "the rest waits for the budget or the window".into(),
                Ending::Interrupted => "it was interrupted".into(),
                _ if cluster.policy.goal == Goal::Balance => format!("the largest imbalance is now {result}"),
                _ => format!("that leaves {result}"),
            };
            let ran = format!("ran {} of {}", number(report.progress.done), counted(report.progress.changes, "change"));
            [ran, ending].into_iter().chain(report.failures.iter().map(ToString::to_string)).join("; ")
        }
        _ => format!("{state}; {plan}. With --run, this would be done now"),
    }
}
