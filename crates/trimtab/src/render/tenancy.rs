//! A status line for each tenant and isolated workload.

use itertools::Itertools;
use trimtab_core::Tenancy;

use super::page::{BAD, FAINT, GOOD, Page, Text};
use super::words::{is_content, tenancy_words};

const MOST_LINES: usize = 16;

pub fn section(page: &mut Page, tenancies: &[Tenancy]) {
    if tenancies.is_empty() {
        return;
    }
    page.heading("Tenants and isolated workloads");
    let trouble_first = tenancies.iter().sorted_by_key(|tenancy| is_content(tenancy)).collect_vec();
    page.capped_table(&trouble_first, MOST_LINES, |tenancy| row(tenancy));
}

fn row(tenancy: &Tenancy) -> [Text; 5] {
    let (kind, hosts, trouble) = tenancy_words(tenancy);
    let mark = if is_content(tenancy) { Text::styled(GOOD, "✓") } else { Text::styled(BAD, "✗") };
    [mark, Text::plain(&tenancy.name), Text::styled(FAINT, kind), hosts.into(), trouble.into()]
}
