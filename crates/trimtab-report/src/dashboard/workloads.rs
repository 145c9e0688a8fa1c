//! How much of each workload, and of each tenant's, is live.

use std::cmp::Reverse;

use itertools::Itertools;
use maud::{Markup, html};
use trimtab_status::WorkloadStatus;

use super::NARROW_IT;
use super::filter::Filter;
use crate::charts::meter;
use crate::page::Section;
use crate::parts::{Fold, Tone, name};
use crate::wording::{counted, number};

const WORKLOADS: Fold = Fold { in_sight: 8, most: 60, noun: "workload", hint: NARROW_IT };
const TENANTS: Fold = Fold { noun: "tenant", ..WORKLOADS };

/// Of any number of workloads.
#[derive(Clone, Copy, Default)]
pub struct Health {
    pub partitions: usize,
    pub unavailable: usize,
    pub creating: usize,
    pub wanted: usize,
    /// One workload's extra copy, in the middle of a move, doesn't make up for another's lack.
    pub lacking: usize,
    /// Of those lacking, the ones whose partitions are being created.
    pub coming: usize,
}

impl Health {
    pub fn of<'a>(workloads: impl IntoIterator<Item = &'a WorkloadStatus>) -> Self {
        workloads.into_iter().fold(Self::default(), |sum, it| Self {
            partitions: sum.partitions + it.partitions,
            unavailable: sum.unavailable + it.health.unavailable,
            creating: sum.creating + it.creating,
            coming: sum.coming + it.creating_replicas,
            wanted: sum.wanted + it.wanted,
            lacking: sum.lacking + it.wanted.saturating_sub(it.live),
        })
    }

    pub fn served(self) -> usize {
        self.partitions.saturating_sub(self.unavailable + self.creating)
    }

    /// The replicas that should be live by now, and aren't.
    pub fn missed(self) -> usize {
        self.lacking.saturating_sub(self.coming)
    }

    pub fn live(self) -> usize {
        self.wanted - self.lacking
    }

    fn tone(self) -> Tone {
        Tone::Bad
            .when(self.unavailable > 0)
            .max(Tone::Warning.when(self.missed() > 0))
            .max(Tone::Busy.when(self.creating > 0))
    }
}

struct Row<'a> {
    name: &'a str,
    aside: Markup,
    health: Health,
}

pub fn section(workloads: &[WorkloadStatus], filter: &Filter) -> Option<Section> {
    let rows = workloads.iter().filter(|it| filter.keeps_workload(it)).map(|workload| {
        let aside = html! { @if let Some(tenant) = &workload.tenant { "of " (name(tenant)) } };
        Row { name: &workload.name, aside, health: Health::of([workload]) }
    });
    let caption = "A partition is served while it has a live replica, and a leader if it needs one.".into();
    Some(Section { id: "workloads", title: "Workloads", caption, body: card(rows, &WORKLOADS)? })
}

/// A tenant is shown whole if the filter keeps any of its workloads.
pub fn tenants(workloads: &[WorkloadStatus], filter: &Filter) -> Option<Section> {
    let owned = workloads.iter().filter_map(|it| Some((it.tenant.as_deref()?, it))).into_group_map();
    let rows = owned.into_iter().filter(|(_, own)| own.iter().any(|it| filter.keeps_workload(it)));
    let rows = rows.map(|(name, own)| Row {
        name,
        aside: html! { (counted(own.len(), "workload")) },
        health: Health::of(own),
    });
    let caption = "The sum of each tenant's workloads.".into();
    Some(Section { id: "tenants", title: "Tenants", caption, body: card(rows, &TENANTS)? })
}

fn card<'a>(rows: impl Iterator<Item = Row<'a>>, fold: &Fold) -> Option<Markup> {
    let trouble_first = rows.sorted_by_key(|row| (Reverse(row.health.tone()), row.name)).collect_vec();
    (!trouble_first.is_empty()).then(|| html! { div.card { (fold.draw(&trouble_first, table)) } })
}

fn table(rows: &[Row]) -> Markup {
    html! {
        table.health {
            @for Row { name: text, aside, health } in rows {
                tr {
                    th scope="row" { (health.tone()) (name(text)) " " span.aside { (aside) } }
                    td {
                        (counted(health.partitions, "partition"))
                        @if health.unavailable > 0 { ", " b { (number(health.unavailable)) " not served" } }
                        @if health.creating > 0 { ", " (number(health.creating)) " being created" }
                    }
                    td {
                        (number(health.live())) " of " (counted(health.wanted, "replica")) " live"
                    }
                    td.drawn { (meter(health.live(), health.wanted)) }
                }
            }
        }
    }
}
