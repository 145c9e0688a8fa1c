//! The summary of a plan.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use trimtab_core::{Cluster, Goal, HostUtilization, Name, Plan, Planner, Policy, Quantity, Status, Summary, Titles};

use super::page::{FAINT, GOOD, Page, STRONG, Text, WARNING};
use super::words::{amount, broken_soft_rules, counted, number, percent, reservations, safe_headline, survival_limit};
use super::{cost, steps, tenancy, trouble, utilization};

/// `stopped_by` is named if the search was cut short.
pub fn plan(planner: &Planner, plan: &Plan, stopped_by: &str) -> Page {
    let cluster = planner.cluster();
    let (before, after) = (planner.utilization(&cluster.assignment), planner.utilization(&plan.assignment));
    let mut page = verdict(plan);
    if plan.summary.cut_short {
        let note = format!(" by {stopped_by}: this is the best safe plan so far, and planning again may do better.");
        page.line(Text::styled(WARNING, "Cut short") + note);
    }
    page.gap();
    page.table(figures(cluster, &plan.summary, [&before, &after]));
    cost::section(&mut page, &plan.summary);
    utilization::section(&mut page, cluster, &before, &after);
    utilization::devices(&mut page, &before, &after);
    let titles = Titles::of(cluster);
    steps::sections(&mut page, plan, &titles);
    tenancy::section(&mut page, &trimtab_core::tenancy(cluster, plan));
    trouble::sections(&mut page, &plan.unplaced, &plan.violations, &titles);
    steps::would_help(&mut page, plan, &titles);
    page
}

/// Says where the whole plan is, or how to get it.
pub fn point_to_file(page: &mut Page, plan: &Plan, written_to: Option<&Path>) {
    let footer = match written_to {
        Some(path) => format!("The plan is in {}.", path.display()),
        None if has_nothing_to_do(plan) => return,
        None => "Nothing was written. Add `-o plan.json` to keep the whole plan.".into(),
    };
    page.gap();
    page.line(Text::styled(FAINT, footer));
}

/// The verdict alone: the rest is in the page.
pub fn report(plan: &Plan, written_to: &Path) -> Page {
    let mut page = verdict(plan);
    page.gap();
    page.line(Text::styled(FAINT, format!("The report is in {}.", written_to.display())));
    page
}

/// What a manager would do, below what was said before.
pub fn preview(page: &mut Page, plan: &Plan) {
    page.gap();
    page.append(verdict(plan));
    steps::sections(page, plan, &Titles::default());
    trouble::sections(page, &plan.unplaced, &plan.violations, &Titles::default());
}

fn has_nothing_to_do(plan: &Plan) -> bool {
    plan.waves.is_empty() && plan.unordered_steps.is_empty() && plan.status == Status::Ok && !plan.summary.cut_short
}

fn verdict(plan: &Plan) -> Page {
    let work = Text::styled(STRONG, format!(": {}.", steps::overview(plan)));
    let mut page = Page::new(match plan.status {
        _ if has_nothing_to_do(plan) => Text::styled(GOOD, "✓ Nothing to do."),
        Status::Ok if plan.summary.end_state_only => Text::styled(GOOD, "✓ End state") + work,
        Status::Ok if reservations(plan).next().is_none() => Text::styled(GOOD, "✓ Safe plan") + work,
        Status::Ok => Text::styled(WARNING, format!("! {}", safe_headline(&plan.summary))) + work,
        _ => Text::styled(WARNING, "! Partial plan") + work,
    });
    let when = if plan.waves.is_empty() && plan.unordered_steps.is_empty() { "Now" } else { "Afterwards" };
    page.line(format!("{when} {}.", trouble::overview(&plan.unplaced, &plan.violations)));
    reservations(plan).for_each(|(heading, rest)| page.line(Text::styled(WARNING, heading) + format!(": {rest}")));
    steps::warn_if_unordered(&mut page, plan);
    page
}

fn is_in_use(host: &&HostUtilization) -> bool {
    host.resources.iter().any(|resource| resource.used > Quantity::ZERO)
}

/// What the hosts in use cost on each side, where that says more than their number.
fn host_cost(cluster: &Cluster, sides: [&[HostUtilization]; 2]) -> Option<Text> {
    let is_priced = cluster.policy.goal == Goal::Pack && !cluster.hosts.iter().map(|host| host.cost).all_equal();
    let costs: BTreeMap<_, _> =
        is_priced.then(|| cluster.hosts.iter().map(|host| (&host.name, host.cost)).collect())?;
    let total = |side: &[HostUtilization]| side.iter().filter(is_in_use).map(|it| costs[&it.host].thousandths()).sum();
    let shown = |side| amount(Quantity::from_thousandths(total(side)).unwrap_or(Quantity::MAX));
    Some(sides.map(shown).join(" → ").into())
}

fn figures(cluster: &Cluster, summary: &Summary, [before, after]: [&[HostUtilization]; 2]) -> Vec<[Text; 2]> {
    let (policy, in_use) = (&cluster.policy, before.iter().filter(is_in_use));
    let hosts = format!("{} → {} of {}", number(in_use.count()), number(summary.hosts_used), number(before.len()));
    let figures = [
        ("Hosts in use", Some(hosts.into())),
        ("Host cost", host_cost(cluster, [before, after])),
        ("Imbalance", imbalance(&summary.imbalance_before, &summary.imbalance_after, policy)),
        ("Between devices", imbalance(&summary.device_imbalance_before, &summary.device_imbalance_after, policy)),
        ("Limited by", summary.limited_by_loss_of.as_ref().map(|lost| survival_limit(lost, policy.goal).into())),
        ("Move cost", (summary.moves > 0).then(|| move_cost(summary, &policy.move_cost).into())),
        (
            "Soft rules broken",
            (!summary.unmet_wishes.is_empty()).then(|| Text::styled(WARNING, broken_soft_rules(summary))),
        ),
    ];
    figures.into_iter().filter_map(|(name, figure)| Some([Text::styled(FAINT, name), figure?])).collect()
}

/// The worst resource on each side.
fn imbalance(before: &BTreeMap<Name, f64>, after: &BTreeMap<Name, f64>, policy: &Policy) -> Option<Text> {
    let worst = after.values().copied().reduce(f64::max).filter(|_| policy.goal == Goal::Balance)?;
    let (tolerance, before) = (policy.tolerance, before.values().copied().fold(0.0, f64::max));
    let change = Text::plain(format!("{} → {}, ", percent(before), percent(worst)));
    let beyond = after.iter().filter(|&(_, &imbalance)| imbalance > tolerance);
    let beyond = beyond.map(|(resource, _)| resource).join(", ");
    Some(if beyond.is_empty() {
        change + format!("within the tolerance of {}", percent(tolerance))
    } else {
        change + Text::styled(WARNING, format!("beyond the tolerance of {} on {beyond}", percent(tolerance)))
    })
}

fn move_cost(summary: &Summary, resource: &str) -> String {
    let (cost, bound) = (summary.move_cost, summary.move_cost_bound);
    let spent = match resource {
        "replicas" if cost == Quantity::from(summary.moves as u64) => counted(summary.moves, "replica"),
        "replicas" => amount(cost),
        _ => format!("{} of {resource}", amount(cost)),
    };
    if cost <= bound {
        format!("{spent}, the least possible")
    } else if bound.to_f64() * 2.0 < cost.to_f64() {
        // The bound knows few of the rules, so one that is far off says nothing of the plan.
        spent
    } else {
        let above = percent(cost.to_f64() / bound.to_f64() - 1.0);
        format!("{spent}, {above} above the lower bound of {}", amount(bound))
    }
}
