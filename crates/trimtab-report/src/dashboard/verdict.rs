//! Whether all is well, and the few figures that bear it out.

use std::cmp::Reverse;

use itertools::Itertools;
use maud::{Markup, html};
use trimtab_status::Status;

use super::load::{Load, Usage, resources};
use super::workloads::Health;
use super::{Viewer, stuck};
use crate::condition::Condition;
use crate::parts::{Tone, tile, verdict};
use crate::wording::{counted, holdings, listed, number, remaining, whole_percent};

/// Something that keeps all from being well. The first of the worst gives the page its headline.
struct Concern {
    tone: Tone,
    headline: &'static str,
    words: String,
}

pub fn lead(status: &Status, loads: &[Load], viewer: &Viewer) -> Markup {
    let (progress, health) = (&status.progress, Health::of(&status.workloads));
    let concerns = concerns(status, loads, health);
    let is_hostless = loads.is_empty() && !viewer.is_tenant;
    let (tone, headline, gist) = match concerns.first() {
        Some(worst) => (worst.tone, worst.headline, Some(worst.words.clone())),
        None if is_hostless => (Tone::Busy, "No host has joined", None),
        None if viewer.is_tenant => (Tone::Good, "All is well", Some("every replica is live".into())),
        None => (Tone::Good, "All is well", Some(holdings(progress))),
    };
    let others = concerns.iter().skip(1).map(|concern| concern.words.clone()).collect_vec();
    let rest = html! {
        @if !others.is_empty() { p { "Also " (listed(&others)) "." } }
        @if is_hostless {
            p { "Start an agent on each host, with " code { "--server" } " set to this manager:" }
            p { code { "trimtab agent --name a1 --capacity cpu=8 --label zone=a --state ./a1 --hook ./replica.sh" } }
        } @else if status.workloads.is_empty() {
            p { "There is no workload yet. " code { "trimtab apply cluster.yaml" } " stores some." }
        }
        @if viewer.is_admin {
            @if progress.paused {
                button #pause .primary data-post="v1/resume" { "Resume moves" }
            } @else {
                button #pause data-post="v1/pause" title="Leaders still fail over" { "Pause moves" }
            }
        }
    };
    html! {
        (verdict(tone, headline, gist, rest))
        @if !loads.is_empty() || !status.workloads.is_empty() { dl.tiles { (tiles(status, loads, health)) } }
    }
}

fn concerns(status: &Status, loads: &[Load], health: Health) -> Vec<Concern> {
    let (progress, mut concerns) = (&status.progress, Vec::new());
    let mut add = |tone, headline, words| concerns.push(Concern { tone, headline, words });
    if health.unavailable > 0 {
        add(Tone::Bad, "Unavailable", format!("{} not served", counted(health.unavailable, "partition")));
    }
    if progress.read_only > 0 {
        add(Tone::Bad, "Read-only", format!("{} taking no writes", counted(progress.read_only, "partition")));
    }
    for (tone, words) in stuck::overview(&status.troubles) {
        add(tone, "Stuck", words);
    }
    for condition in [Condition::Down, Condition::Offline, Condition::OverLimit] {
        if let count @ 1.. = loads.iter().filter(|load| load.condition == condition).count() {
            add(Tone::Warning, "Degraded", format!("{} {}", counted(count, "host"), condition.words()));
        }
    }
    if health.missed() > 0 {
        add(Tone::Warning, "Degraded", format!("{} not live", counted(health.missed(), "replica")));
    }
    if progress.paused {
        add(Tone::Warning, "Paused", "moves are on hold".into());
    }
    if !progress.converged {
        add(Tone::Busy, "Under way", remaining(progress));
    }
    concerns.sort_by_key(|concern| Reverse(concern.tone));
    concerns
}

fn tiles(status: &Status, loads: &[Load], health: Health) -> Markup {
    let Status { progress, troubles, .. } = status;
    let (served, live) = (Tone::Bad.when(health.unavailable > 0), Tone::Warning.when(health.missed() > 0));
    let figure = |count: usize| html! { b { (number(count)) } };
    let of = |whole: usize, noun: &str| format!("of {}", counted(whole, noun));
    let online = loads.iter().filter(|load| !load.is_away()).count();
    let draining = loads.iter().filter(|load| load.condition == Condition::Stranded).count();
    let moving = match (progress.paused, progress.steps_running + progress.steps_waiting) {
        (true, _) => Tone::Warning,
        (false, steps) => Tone::Busy.when(steps > 0),
    };
    let all = loads.iter().collect_vec();
    let usages = resources(&all, usize::MAX).into_iter().filter_map(|it| Some((it, Usage::joint(&all, it)?)));
    html! {
        @if !loads.is_empty() {
            (tile("Online", Some(Tone::Warning.when(online < loads.len())), figure(online), html! {
                (of(loads.len(), "host")) @if draining > 0 { "; " (number(draining)) " draining" }
            }))
        }
        (tile("Served", Some(served), figure(health.served()), of(health.partitions, "partition")))
        (tile("Live", Some(live), figure(health.live()), of(health.wanted, "replica")))
        (tile("Stuck", Some(stuck::tone(troubles)), figure(troubles.len()), stuck::unit(troubles)))
        (tile("Steps running", Some(moving), figure(progress.steps_running), html! {
            (number(progress.steps_waiting)) " waiting" @if progress.paused { "; paused" }
        }))
        @if let Some((resource, usage)) = usages.max_by(|a, b| a.1.share().total_cmp(&b.1.share())) {
            (tile(&format!("Use of {resource}"), None, html! { b { (whole_percent(usage.share())) } }, usage.words()))
        }
    }
}
