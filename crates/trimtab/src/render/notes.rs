//! What an import or an export has done.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use trimtab_core::{Cluster, Plan, Status};
use trimtab_systems::{NoteKind, Notes};

use super::page::{FAINT, Page, Text, WARNING};
use super::words::{counted, listed};

const MOST_FILES: usize = 8;

pub fn imported(cluster: &Cluster, notes: &Notes, destination: Option<&Path>) -> Page {
    let replicas = cluster.assignment.iter().map(|(.., replicas)| replicas.len()).sum();
    let counts = [(cluster.hosts.len(), "host"), (cluster.workloads.len(), "workload"), (replicas, "placed replica")];
    let counts = listed(&counts.map(|(count, noun)| counted(count, noun)));
    let place = destination.map_or_else(String::new, |path| format!(" into {}", path.display()));
    with_notes(Page::new(Text::plain(format!("Imported {counts}{place}."))), notes)
}

pub fn exported(plan: &Plan, paths: &[PathBuf], notes: &Notes, falls_short: bool) -> Page {
    let written = match paths {
        [] => "nothing".into(),
        [first, ..] if paths.len() > MOST_FILES => {
            format!("{} in {}", counted(paths.len(), "file"), first.parent().unwrap_or(first).display())
        }
        _ => paths.iter().map(|path| path.display()).join(", "),
    };
    let mut notes = notes.clone();
    if plan.status != Status::Ok {
        notes.add(trimtab_systems::note::partial_plan());
    }
    let mut page = Page::new(Text::plain(format!("Wrote {written}.")));
    if falls_short {
        page.line(Text::styled(WARNING, "! The goal is not reached") + ", even once all of this has run.");
    }
    with_notes(page, &notes)
}

fn with_notes(mut page: Page, notes: &Notes) -> Page {
    if notes.iter().next().is_some() {
        page.gap();
    }
    page.table(notes.iter().map(|note| {
        let style = if note.kind == NoteKind::Info { FAINT } else { WARNING };
        [Text::styled(style, note.kind), Text::plain(note)]
    }));
    page
}
