//! How a live cluster stands.

use std::time::Duration;

use itertools::Itertools;
use trimtab_status::{HostStatus, Progress, Status, StepStatus, WorkloadStatus};

use super::page::{BAD, FAINT, GOOD, Page, STRONG, Text, WARNING};
use super::words::{self, counted, listed, number, percent, remaining};

const MOST_HOSTS: usize = 24;
const MOST_WORKLOADS: usize = 16;
const MOST_STEPS: usize = 12;
const MOST_TROUBLES: usize = 12;
const MOST_RESOURCES: usize = 4;
const MOST_NAMED: usize = 4;

pub fn status(status: &Status) -> Page {
    let progress = &status.progress;
    let mut page = Page::new(outage(progress, Some(status)).unwrap_or_else(|| match progress {
        Progress { converged: true, partial: false, .. } => Text::styled(GOOD, "✓ Converged") + holdings(progress),
        Progress { converged: true, .. } => Text::styled(WARNING, "! Partial") + holdings(progress),
        _ => Text::styled(STRONG, "Under way") + format!(": {}.", remaining(progress)),
    }));
    let lacking: usize = status.workloads.iter().map(|workload| workload.wanted.saturating_sub(workload.live)).sum();
    if !progress.is_available() && !progress.converged && !progress.outdated {
        page.line(Text::styled(STRONG, "Under way") + format!(": {}.", remaining(progress)));
    } else if !progress.is_available() && progress.converged && progress.partial {
        page.line(Text::styled(WARNING, "Partial") + holdings(progress));
    } else if progress.converged && !progress.partial && lacking > 0 {
        page.line(
            Text::styled(WARNING, format!("{} not live", counted(lacking, "replica"))) + ": away, failed or behind.",
        );
    }
    if progress.paused {
        page.line(Text::styled(WARNING, "Moves are paused") + " until `trimtab resume`.");
    }
    if status.hosts.is_empty() {
        page.line(Text::styled(FAINT, "No host has joined. `trimtab agent` registers one."));
    } else if status.workloads.is_empty() {
        page.line(Text::styled(FAINT, "There is no workload. `trimtab apply` stores some."));
    }
    troubles(&mut page, status);
    steps(&mut page, status);
    workloads(&mut page, &status.workloads);
    hosts(&mut page, status);
    page
}

/// What is down, if anything is. A status names its workloads.
pub(super) fn outage(progress: &Progress, status: Option<&Status>) -> Option<Text> {
    let among = |count: fn(&WorkloadStatus) -> usize| {
        let names = status.iter().flat_map(|it| &it.workloads).filter(|it| count(it) > 0).map(|it| it.name.clone());
        let mut names = names.collect_vec();
        if names.len() > MOST_NAMED {
            let more = names.split_off(MOST_NAMED - 1).len();
            names.push(counted(more, "other workload"));
        }
        if names.is_empty() { String::new() } else { format!(" of {}", listed(&names)) }
    };
    let (headline, words) = match progress {
        Progress { outdated: true, .. } => ("✗ Stopped", "the store is an old copy, so nothing is granted".into()),
        &Progress { unavailable: count @ 1.., .. } => {
            let (partitions, verb) = (counted(count, "partition"), if count == 1 { "is" } else { "are" });
            ("✗ Unavailable", format!("{partitions}{} {verb} not served", among(|it| it.health.unavailable)))
        }
        &Progress { read_only: count @ 1.., .. } => {
            let partitions = counted(count, "partition");
            ("✗ Read-only", format!("{partitions}{} can take no writes", among(|it| it.health.read_only)))
        }
        _ => return None,
    };
    Some(Text::styled(BAD, headline) + format!(": {words}."))
}

/// How a wait ended. There is a status if it ended badly.
pub fn ending(progress: Option<&Progress>, status: Option<&Status>, waited: Duration) -> Page {
    let after = format!("after {:.1} s", waited.as_secs_f64());
    let mut page = Page::new(match progress {
        Some(it) if it.converged && !it.partial => {
            outage(it, status).unwrap_or_else(|| Text::styled(GOOD, format!("✓ Converged {after}")) + holdings(it))
        }
        Some(it) if it.converged => Text::styled(WARNING, "! Partial") + ": all that can be done is done.",
        _ => {
            let remaining = progress.map_or("no manager has answered".into(), remaining);
            Text::styled(WARNING, format!("! Not converged {after}")) + format!(": {remaining}. The change stays.")
        }
    });
    if let Some(status) = status {
        troubles(&mut page, status);
        steps(&mut page, status);
    }
    page
}

fn holdings(progress: &Progress) -> String {
    format!(": {}.", words::holdings(progress))
}

pub(super) fn troubles(page: &mut Page, status: &Status) {
    if !status.troubles.is_empty() {
        page.heading("Trouble");
        page.capped_table(&status.troubles, MOST_TROUBLES, |trouble| {
            [Text::styled(BAD, &trouble.kind), trouble.message.lines().join(" ").into()]
        });
    }
}

fn steps(page: &mut Page, Status { steps, progress, .. }: &Status) {
    let row = |step: &StepStatus| {
        let place = step.from.as_ref().map_or(format!("on {}", step.host), |from| format!("{from} → {}", step.host));
        let why = Text::styled(FAINT, step.why.as_deref().unwrap_or_default());
        let age = Text::plain(words::age(step.age_seconds)).right();
        [Text::plain(&step.op), Text::plain(&step.key), place.into(), why, age, Text::plain(&step.detail)]
    };
    if !steps.is_empty() {
        page.heading("Steps");
        page.table(steps.iter().take(MOST_STEPS).map(row));
        page.more(steps.len().max(progress.steps_running + progress.steps_waiting) - steps.len().min(MOST_STEPS));
    }
}

/// Those that lack something come first.
fn workloads(page: &mut Page, workloads: &[WorkloadStatus]) {
    let row = |workload: &WorkloadStatus| {
        let live = format!("{} of {} live", number(workload.live), counted(workload.wanted, "replica"));
        let counts = [(workload.health.unavailable, "unavailable"), (workload.health.read_only, "read-only")];
        let counts = counts.into_iter().filter(|&(count, _)| count > 0);
        let down = counts.map(|(count, state)| format!("{} {state}", counted(count, "partition"))).join(", ");
        [
            Text::plain(&workload.name),
            Text::styled(FAINT, workload.tenant.as_deref().unwrap_or_default()),
            counted(workload.partitions, "partition").into(),
            if workload.live + workload.creating_replicas < workload.wanted {
                Text::styled(WARNING, live)
            } else {
                live.into()
            },
            Text::styled(BAD, down),
        ]
    };
    if !workloads.is_empty() {
        page.heading("Workloads");
        let sorted =
            workloads.iter().sorted_by_key(|it| (it.health.unavailable == 0, it.live >= it.wanted)).collect_vec();
        page.capped_table(&sorted, MOST_WORKLOADS, |workload| row(workload));
    }
}

/// If they don't all fit, those that aren't active come first.
fn hosts(page: &mut Page, Status { hosts, progress, .. }: &Status) {
    if hosts.is_empty() {
        return;
    }
    let states = progress.hosts_by_state.iter().map(|(state, &count)| format!("{} {state}", number(count)));
    page.heading(format!("Hosts: {}", listed(&states.collect_vec())));
    let resources =
        hosts.iter().flat_map(|host| host.capacity.keys()).unique().sorted().take(MOST_RESOURCES).collect_vec();
    let title = |title: &str| Text::styled(FAINT, title);
    let mut titles = vec![title("host"), title("state"), title("replicas").right(), title("leaders").right()];
    titles.extend(resources.iter().map(|resource| title(resource).right()));
    let shown = hosts.iter().sorted_by_key(|host| hosts.len() > MOST_HOSTS && host.state == "active").take(MOST_HOSTS);
    page.table([titles].into_iter().chain(shown.map(|host| host_row(host, &resources))));
    page.more(hosts.len().saturating_sub(MOST_HOSTS));
}

fn host_row(host: &HostStatus, resources: &[&String]) -> Vec<Text> {
    let state = match host.state.as_str() {
        "active" => Text::plain(&host.state),
        "offline" | "down" => Text::styled(BAD, &host.state),
        _ => Text::styled(WARNING, &host.state),
    };
    let mut row = vec![Text::plain(&host.name), state];
    row.extend([host.replicas, host.leaders].map(|count| Text::plain(number(count)).right()));
    row.extend(resources.iter().map(|&resource| {
        let (capacity, used) = (host.capacity.get(resource), host.used.get(resource).unwrap_or(&0.0));
        let share = capacity.filter(|&&capacity| capacity > 0.0).map(|capacity| percent(used / capacity));
        Text::plain(share.unwrap_or_default()).right()
    }));
    row.push(Text::styled(FAINT, host.labels.iter().map(|(label, value)| format!("{label}={value}")).join(" ")));
    row
}
