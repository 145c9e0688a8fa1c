//! The cost before and after a plan, by term.

use trimtab_core::{Cost, Quantity, Summary};

use super::page::{FAINT, Page, STRONG, Text};
use super::words::number;

pub fn section(page: &mut Page, summary: &Summary) {
    let Some((before, after)) = summary.cost_before.zip(summary.cost_after) else { return };
    let row = |style, name, term: fn(&Cost) -> Quantity| {
        let [before, after] = [term(&before), term(&after)];
        let is_shown = style == STRONG || before.max(after) > Quantity::ZERO;
        is_shown.then(|| [Text::styled(style, name), money(before), "→".into(), money(after)])
    };
    let rows = [
        row(FAINT, "Over target", |cost| cost.over_target),
        row(FAINT, "Stranded room", |cost| cost.stranded),
        row(FAINT, "Move cost", |cost| cost.move_cost),
        row(FAINT, "Routes", |cost| cost.routes),
        row(FAINT, "Busiest workload", |cost| cost.busiest_workload),
        row(STRONG, "Total", |cost| cost.total),
    ];
    page.heading("Cost");
    page.table(rows.into_iter().flatten());
}

/// In full: a cost is no number of bytes.
fn money(cost: Quantity) -> Text {
    let exact = cost.to_string();
    let (whole, fraction) = exact.split_at(exact.find('.').unwrap_or(exact.len()));
    Text::plain(whole.parse().map_or_else(|_| exact.clone(), |whole| number(whole) + fraction)).right()
}
