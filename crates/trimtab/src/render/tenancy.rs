//! A status line for each tenant and isolated workload.

use itertools::Itertools;
use trimtab_core::{Occupant, Tenancy};

use super::page::{BAD, FAINT, GOOD, Page, Text};
use super::words::{counted, number};

const MOST_LINES: usize = 16;

pub fn section(page: &mut Page, tenancies: &[Tenancy]) {
    if tenancies.is_empty() {
        return;
    }
    page.heading("Tenants and isolated workloads");
    let trouble_first = tenancies.iter().sorted_by_key(|tenancy| is_content(tenancy)).collect_vec();
    page.capped_table(&trouble_first, MOST_LINES, |tenancy| row(tenancy));
}

fn is_content(tenancy: &Tenancy) -> bool {
    tenancy.unplaced == 0 && tenancy.more_hosts == 0 && tenancy.limit.is_none_or(|limit| tenancy.hosts <= limit)
}

fn row(tenancy: &Tenancy) -> [Text; 5] {
    let held = counted(tenancy.hosts, "host");
    let (kind, hosts) = match (tenancy.occupant, tenancy.limit) {
        (Occupant::Tenant, Some(most)) => ("pool", format!("{held} of at most {}", number(most))),
        (Occupant::IsolatedWorkload, Some(wanted)) => ("isolated", format!("{held} of {}", number(wanted))),
        _ => ("tenant", format!("on {held}")),
    };
    let unplaced = (tenancy.unplaced > 0).then(|| format!("{} unplaced", counted(tenancy.unplaced, "replica")));
    let need = (tenancy.more_hosts > 0).then(|| format!("would need {}", counted(tenancy.more_hosts, "more host")));
    let mark = if is_content(tenancy) { Text::styled(GOOD, "✓") } else { Text::styled(BAD, "✗") };
    let trouble = unplaced.into_iter().chain(need).join("; ");
    [mark, Text::plain(&tenancy.name), Text::styled(FAINT, kind), hosts.into(), trouble.into()]
}
