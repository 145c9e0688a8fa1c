//! How each tenant, pool and isolated workload fares.

use itertools::Itertools;
use maud::{Markup, html};
use trimtab_core::Tenancy;

use crate::charts::meter;
use crate::page::Section;
use crate::parts::{Text, Tone, left_out};
use crate::wording::{is_content, tenancy_words};

const IN_SIGHT: usize = 10;
const MOST_ROWS: usize = 200;

pub fn section(tenancies: &[Tenancy]) -> Option<Section> {
    let trouble_first = tenancies.iter().sorted_by_key(|tenancy| is_content(tenancy)).take(MOST_ROWS).collect_vec();
    let (first, rest) = trouble_first.split_at(trouble_first.len().min(IN_SIGHT));
    let body = html! {
        div.card {
            (table(first))
            @if !rest.is_empty() { details { summary { "The next " (rest.len()) } (table(rest)) } }
            (left_out(tenancies.len(), MOST_ROWS, "row", "Those in trouble come first."))
        }
    };
    let caption = "The hosts that each tenant, private pool and isolated workload has after the plan.".into();
    (!tenancies.is_empty()).then_some(Section { id: "tenants", title: "Tenants", caption, body })
}

fn table(tenancies: &[&Tenancy]) -> Markup {
    html! {
        table {
            @for tenancy in tenancies {
                @let (kind, hosts, trouble) = tenancy_words(tenancy);
                tr {
                    th scope="row" {
                        (Tone::Bad.when(!is_content(tenancy)))
                        bdi { (Text::name(&tenancy.name)) } " " span.tag { (kind) }
                    }
                    td { (hosts) }
                    td.drawn { @if let Some(limit) = tenancy.limit { (meter(tenancy.hosts, limit)) } }
                    td { b { (trouble) } }
                }
            }
        }
    }
}
