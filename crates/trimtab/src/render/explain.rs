//! The answer of `explain`.

use std::iter::zip;

use itertools::Itertools;
use trimtab_api::question::Explain;
use trimtab_core::{Explanation, Fate, HostExplanation, Plan, ReplicaExplanation, Status, Titles};
use trimtab_format::what_if::{flags, shell_words};

use super::page::{BAD, FAINT, GOOD, Page, STRONG, Text, WARNING};

const MOST_MISSES: usize = 5;
const MOST_REPLICAS: usize = 24;
/// With trouble to show, the rest would only bury it.
const MOST_IN_TROUBLE: usize = 6;

/// `plan_command` plans the same cluster, and so tries a fix once its flags are added.
pub fn explanation(explanation: &Explanation, question: &Explain, plan_command: &str, titles: &Titles) -> Page {
    let is_well = explanation.status == Status::Ok;
    let is_refused = question.host.is_some() && explanation.hosts.iter().any(|host| !host.objections.is_empty());
    let (style, mark) = if is_well && !is_refused { (GOOD, "✓") } else { (BAD, "✗") };
    let mut page = Page::new(Text::styled(style, format!("{mark} {}.", explanation.verdict)));
    match (&explanation.example, &explanation.tally) {
        (_, None) => {}
        (Some(example), Some(tally)) => page.line(format!("For a replica of {example}, {tally}.")),
        (None, Some(tally)) => page.line(format!("{tally}.")),
    }
    if is_well {
        replicas(&mut page, &explanation.replicas.iter().collect_vec(), MOST_REPLICAS, titles);
    } else {
        misses(&mut page, &explanation.hosts, question.subject.is_some() && question.host.is_some());
        let is_shown =
            |it: &&ReplicaExplanation| question.subject.is_none() && question.host.is_some() || it.fate <= Fate::Stuck;
        replicas(&mut page, &explanation.replicas.iter().filter(is_shown).collect_vec(), MOST_IN_TROUBLE, titles);
        fixes(&mut page, explanation, plan_command);
    }
    if explanation.cut_short {
        page.gap();
        page.line(Text::styled(WARNING, "Cut short") + ": a full search may give another plan, and more fixes.");
    }
    page
}

fn misses(page: &mut Page, hosts: &[HostExplanation], is_one_host: bool) {
    if hosts.is_empty() {
        return;
    }
    page.heading(if is_one_host { "On that host" } else { "Nearest misses" });
    page.table(hosts.iter().take(MOST_MISSES).flat_map(|host| {
        let mut lines =
            host.objections.iter().map(|(rule, objection)| (rule.as_str(), objection.to_string())).collect_vec();
        if lines.is_empty() {
            lines.push(("", "it fits there alone, but no safe plan was found that takes it there".into()));
        }
        lines.into_iter().enumerate().map(|(index, (rule, message))| {
            [Text::plain(if index == 0 { host.host.as_str() } else { "" }), Text::styled(WARNING, rule), message.into()]
        })
    }));
    page.more(hosts.len().saturating_sub(MOST_MISSES));
}

fn replicas(page: &mut Page, accounts: &[&ReplicaExplanation], most: usize, titles: &Titles) {
    if accounts.is_empty() {
        return;
    }
    page.heading("Replicas");
    page.table(accounts.iter().take(most).flat_map(|account| {
        let place = match (&account.from, &account.host) {
            (Some(from), Some(to)) => format!("{from} → {to}"),
            (Some(from), None) => format!("from {from}"),
            (None, Some(host)) => format!("on {host}"),
            (None, None) => String::new(),
        };
        let mut head = [titles.partition(&account.workload, &account.partition), account.fate.as_str().into(), place];
        account.reasons.iter().map(move |reason| {
            let [title, fate, place] = std::mem::take(&mut head);
            [title, fate, place, reason.to_string()].map(Text::from)
        })
    }));
    page.more(accounts.len().saturating_sub(most));
}

fn fixes(page: &mut Page, explanation: &Explanation, plan_command: &str) {
    if explanation.fixes.is_empty() {
        page.gap();
        return page
            .line("No single change was found that mends this. Try several together, with `--set` and `--add-hosts`.");
    }
    page.heading("Fixes, cheapest first. Any one will do, and each was tried by planning");
    for (number, fix) in zip(1.., &explanation.fixes) {
        page.line(Text::plain(format!("  {number}. ")) + Text::styled(STRONG, fix));
        page.line(Text::styled(FAINT, format!("     {plan_command} {}", shell_words(flags(&fix.edits())))));
    }
}

/// Ends the summary of a partial plan. `explain_command` has the plan's files and flags.
pub fn point_to_explain(page: &mut Page, plan: &Plan, explain_command: &str) {
    if plan.status != Status::Ok {
        let subject = plan.unplaced.first().map(|first| format!(" --for {}", shell_words([&first.workload])));
        page.gap();
        page.line("To see why, and the smallest changes that would fix it:");
        page.line(Text::styled(STRONG, format!("  {explain_command}{}", subject.unwrap_or_default())));
    }
}
