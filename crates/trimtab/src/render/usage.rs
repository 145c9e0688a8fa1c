//! The answer of `usage`.

use std::iter::once;

use itertools::Itertools;
use trimtab_core::{Name, Quantity, Resources, Usage};

use super::page::{FAINT, Page, STRONG, Text};
use super::words::{amount, percent};

/// Every row is shown, since the table is the answer.
pub fn usage(usage: &Usage, by: &str) -> Page {
    let mut page = Page::new(Text::styled(STRONG, format!("Usage by {by}")));
    let named = usage.usage.iter().map(|(name, used)| (Text::plain(name), used));
    let rows = named.chain(usage.unattributed.iter().map(|used| (Text::styled(FAINT, "(none)"), used))).collect_vec();
    let resources = rows.iter().take(1).flat_map(|(_, used)| used.iter()).map(|(resource, _)| resource).collect_vec();
    page.table(once(header(by, &resources)).chain(rows.iter().map(|(name, used)| row(name.clone(), used, &resources))));

    if by == "workload" {
        let weights = &usage.average_partition_weight;
        let resources = weights.values().flat_map(|weight| weight.keys()).sorted().dedup().collect_vec();
        let exact = |mean: &f64| Quantity::saturating_from_thousandths((mean * 1000.0).round() as u128);
        let rows = weights.iter().map(|(workload, weight)| {
            let weight = weight.iter().map(|(resource, mean)| (resource, exact(mean))).collect();
            row(Text::plain(workload), &weight, &resources)
        });
        page.heading("Average partition weight");
        page.table(once(header(by, &resources)).chain(rows));
    }
    if !usage.imbalance.is_empty() {
        page.heading("Imbalance: the furthest that a host is from the mean");
        let rows = usage.imbalance.iter();
        page.table(rows.map(|(resource, &imbalance)| [Text::plain(resource), Text::plain(percent(imbalance)).right()]));
    }
    page
}

fn header(by: &str, resources: &[&Name]) -> Vec<Text> {
    let titles = resources.iter().map(|resource| Text::styled(FAINT, resource).right());
    once(Text::styled(FAINT, by)).chain(titles).collect()
}

fn row(name: Text, used: &Resources, resources: &[&Name]) -> Vec<Text> {
    let amounts = resources.iter().map(|resource| Text::plain(amount(used.get(resource).unwrap_or_default())).right());
    once(name).chain(amounts).collect()
}
