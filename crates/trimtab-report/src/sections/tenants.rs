//! How each tenant, pool and isolated workload fares.

use itertools::Itertools;
use maud::{Markup, html};
use trimtab_core::Tenancy;

use crate::charts::meter;
use crate::page::Section;
use crate::parts::{Fold, Tone, name};
use crate::wording::{is_content, tenancy_words};

const ROWS: Fold = Fold { in_sight: 10, most: 200, noun: "row", hint: "Those in trouble come first." };

pub fn section(tenancies: &[Tenancy]) -> Option<Section> {
    let trouble_first = tenancies.iter().sorted_by_key(|tenancy| is_content(tenancy)).collect_vec();
    let body = html! { div.card { (ROWS.draw(&trouble_first, table)) } };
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
                        (name(&tenancy.name)) " " span.tag { (kind) }
                    }
                    td { (hosts) }
                    td.drawn { @if let Some(limit) = tenancy.limit { (meter(tenancy.hosts, limit)) } }
                    td { b { (trouble) } }
                }
            }
        }
    }
}
