//! The answer of `diff`.

use trimtab_core::{Diff, Role, Titles};

use super::page::{FAINT, GOOD, Page, STRONG, Text};
use super::words::{counted, number, percent};

const MOST_REPLICAS: usize = 40;

pub fn diff(diff: &Diff, titles: &Titles) -> Page {
    let replicas = counted(diff.total, "replica");
    if diff.replicas.is_empty() {
        return Page::new(
            Text::styled(GOOD, "✓ The same") + format!(": {replicas}, with no difference of host or role."),
        );
    }
    let headline = Text::styled(STRONG, format!("Divergence {}", percent(diff.divergence)));
    let mut page = Page::new(
        headline
            + format!(": the baseline has {} of {replicas} on the same host, in the same role.", number(diff.matched)),
    );
    let header = ["partition", "host", "baseline", "other"].map(|title| Text::styled(FAINT, title));
    let role = |role: Option<Role>| Text::plain(role.map_or("-", Role::as_str));
    let rows = diff.replicas.iter().take(MOST_REPLICAS).map(|it| {
        [titles.partition(&it.workload, &it.partition).into(), Text::plain(&it.host), role(it.baseline), role(it.other)]
    });
    page.gap();
    page.table([header].into_iter().chain(rows));
    page.more(diff.replicas.len().saturating_sub(MOST_REPLICAS));
    page
}
