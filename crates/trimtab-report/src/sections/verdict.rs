//! The answer, and the few figures that bear it out.

use maud::{Markup, html};
use trimtab_core::{Findings, Goal, Plan, Quantity, Status};

use crate::fleet::{AFTER, Fleet, Member, SIDES};
use crate::parts::{Text, Tone, change, tile, verdict};
use crate::wording::{
    amount, broken_soft_rules, counted, missing, number, percent, reservations, safe_headline, steps_overview,
    survival_limit, trouble_overview,
};

pub fn lead(fleet: &Fleet, today: &Findings, plan: &Plan, notes: &[String]) -> Markup {
    let uneven = if fleet.is_balanced() { fleet.count(Member::is_out_of_tolerance)[AFTER] } else { 0 };
    let is_idle = plan.waves.is_empty();
    let (tone, headline) = match plan.status {
        Status::Ok if is_idle && !plan.summary.cut_short => (Tone::Warning.when(uneven > 0), "Nothing to do"),
        Status::Ok => {
            let is_in_doubt = uneven > 0 || plan.summary.cut_short || reservations(plan).next().is_some();
            (Tone::Warning.when(is_in_doubt), safe_headline(&plan.summary))
        }
        _ => (Tone::Bad, "Partial plan"),
    };
    let rest = html! {
        p {
            @if is_idle { "Now " } @else { "Afterwards " }
            (trouble_overview(&plan.unplaced, &plan.violations)) "."
            @if uneven > 0 {
                " " (counted(uneven, "host")) @if uneven == 1 { " is" } @else { " are" } " out of tolerance."
            }
        }
        @if !plan.summary.unmet_wishes.is_empty() {
            p { b { "Soft rules broken:" } " " (Text::message(&broken_soft_rules(&plan.summary))) "." }
        }
        @if let Some(lost) = &plan.summary.limited_by_loss_of {
            p { b { "Limited by" } " " (Text::message(&survival_limit(lost, fleet.policy.goal))) "." }
        }
        @if plan.summary.cut_short {
            p { b { "Cut short:" } " this is the best safe plan so far, and planning again may do better." }
        }
        @for (heading, rest) in reservations(plan) { p { b { (Text::name(&heading)) ":" } " " (Text::message(&rest)) } }
        @for note in notes { p.aside { (Text::message(note)) } }
    };
    html! {
        (verdict(tone, headline, (!is_idle).then(|| steps_overview(plan)), rest))
        dl.tiles { (tiles(fleet, today, plan)) }
    }
}

fn tiles(fleet: &Fleet, today: &Findings, plan: &Plan) -> Markup {
    let count = |name, tone: Tone, counts: [usize; 2], detail: &str| {
        tile(name, Some(tone.when(counts[AFTER] > 0)), change(counts.map(number)), html! { (detail) })
    };
    let of_all = format!("of {}", counted(fleet.members.len(), "host"));
    let goal = fleet.policy.goal;
    html! {
        (count("Unplaced", Tone::Bad, [missing(&today.unplaced), missing(&plan.unplaced)], "replicas"))
        (count("Broken", Tone::Bad, [today.violations.len(), plan.violations.len()], "breaches of hard rules"))
        @if fleet.is_balanced() {
            (count("Out of tolerance", Tone::Warning, fleet.count(Member::is_out_of_tolerance), &of_all))
            (imbalance(fleet))
        }
        (tile("Hosts in use", None, change(fleet.count(Member::is_in_use).map(number)), html! {
            "of " (number(fleet.members.len())) @if goal != Goal::Balance { "; the goal is " (goal.as_str()) }
        }))
        @if plan.summary.move_cost > Quantity::ZERO { (move_cost(plan, &fleet.policy.move_cost)) }
    }
}

fn imbalance(fleet: &Fleet) -> Markup {
    let worst = SIDES.map(|side| fleet.members.iter().map(|member| member.imbalance(side)).fold(0.0, f64::max));
    let tolerance = fleet.policy.tolerance;
    let tone = Tone::Warning.when(worst[AFTER] > tolerance);
    tile("Imbalance", Some(tone), change(worst.map(percent)), html! { "the tolerance is " (percent(tolerance)) })
}

fn move_cost(plan: &Plan, resource: &str) -> Markup {
    let (cost, bound) = (plan.summary.move_cost, plan.summary.move_cost_bound);
    let detail = html! {
        (Text::name(resource))
        @if cost <= bound { ", the least possible" }
        @else if bound > Quantity::ZERO { "; lower bound " (amount(bound)) }
    };
    tile("Move cost", None, html! { b { (amount(cost)) } }, detail)
}
