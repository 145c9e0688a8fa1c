//! The answers of `check`.

use std::collections::BTreeMap;

use trimtab_core::{Fault, Findings, Name, Plan, Status, Titles};
use trimtab_format::what_if::{flags, shell_words};

use super::page::{BAD, FAINT, GOOD, Page, Text, WARNING};
use super::{status, steps, trouble, words};

/// Ends any answer with what the cluster's description lacks.
pub fn with_unchecked(mut page: Page, unchecked: &BTreeMap<Name, String>) -> Page {
    if !unchecked.is_empty() {
        page.gap();
    }
    words::unchecked(unchecked)
        .for_each(|(heading, rest)| page.line(Text::styled(WARNING, heading) + format!(": {rest}")));
    page
}

pub fn findings(findings: &Findings, live: Option<&trimtab_status::Status>, titles: &Titles) -> Page {
    if let Some((live, headline)) = live.and_then(|live| Some((live, status::outage(&live.progress, Some(live))?))) {
        let mut page = Page::new(headline);
        status::troubles(&mut page, live);
        trouble::sections(&mut page, &findings.unplaced, &findings.violations, titles);
        return page;
    }
    let headline = match findings.status {
        Status::Ok => Text::styled(GOOD, "✓ All is well"),
        _ => Text::styled(BAD, "✗ Needs repair"),
    };
    let mut page = Page::new(headline + format!(": {}.", trouble::overview(&findings.unplaced, &findings.violations)));
    trouble::sections(&mut page, &findings.unplaced, &findings.violations, titles);
    page
}

pub fn safety(plan: &Plan, fault: Option<&Fault>, is_stale: bool) -> Page {
    let mut page = verdict(plan, fault);
    if !plan.what_if.is_empty() {
        page.line(format!("Checked as it was planned, with {}.", shell_words(flags(&plan.what_if))));
    }
    if is_stale {
        page.line(Text::styled(WARNING, "Stale") + ": the cluster has changed since this plan was made.");
    }
    page
}

fn verdict(plan: &Plan, fault: Option<&Fault>) -> Page {
    let Some(fault) = fault else {
        let verdict = if plan.unordered_steps.is_empty() { "✓ Safe" } else { "✓ Sound end state" };
        let mut page = Page::new(Text::styled(GOOD, verdict) + format!(": {}.", steps::overview(plan)));
        page.line(format!("Afterwards {}.", trouble::overview(&plan.unplaced, &plan.violations)));
        steps::warn_if_unordered(&mut page, plan);
        return page;
    };
    let mut page = Page::new(Text::styled(BAD, "✗ Not safe") + format!(": {}", fault.message));
    if fault.rule == "unknown" {
        page.line("The plan was made for another cluster. Plan again.");
        return page;
    }
    let step = fault.step.and_then(|step| {
        let steps = fault.wave.map_or(Some(&plan.unordered_steps), |wave| plan.waves.get(wave.checked_sub(1)?))?;
        let written = steps.get(step.checked_sub(1)?)?;
        Some(format!("{step}: {written}"))
    });
    let facts =
        [("Wave", fault.wave.map(|wave| wave.to_string())), ("Step", step), ("Rule", Some(fault.rule.to_string()))];
    page.gap();
    page.table(facts.into_iter().filter_map(|(name, fact)| Some([Text::styled(FAINT, name), fact?.into()])));
    page
}
