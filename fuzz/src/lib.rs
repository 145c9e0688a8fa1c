//! What must hold for any input, beside that nothing panics, hangs or runs out of memory.

use std::fmt::Debug;

use trimtab_core::{Cluster, Planner};
use trimtab_systems::Imported;
use trimtab_format::{Error, Source, Syntax, read_cluster, write_cluster};

/// One input stands for several files, with a form feed between them. A workbook is not text, and stays whole.
pub fn files(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    data.split(|&byte| byte == b'\x0c' && !data.starts_with(b"PK")).take(4)
}

pub fn sources(data: &[u8]) -> Option<Vec<Source>> {
    accepted(files(data).map(|bytes| Source::new("file", bytes)).collect())
}

/// A refusal says something, and nothing that would drive a terminal.
pub fn accepted<T>(result: Result<T, Error>) -> Option<T> {
    let check = |error: &Error| {
        let text = error.to_string();
        assert!(text.starts_with("error: "), "{text:?}");
        assert!(!text.contains(|character: char| character.is_control() && character != '\n'), "{text:?}");
    };
    result.inspect_err(check).ok()
}

/// A planner takes the cluster or refuses it. One that it takes reads back the same from either syntax.
pub fn exercise(cluster: Cluster, sources: &[Source]) {
    if is_large_but_allowed(&cluster) {
        return;
    }
    let Some(planner) = accepted(Planner::new(cluster).map_err(|invalid| Error::locate(&invalid, sources))) else {
        return;
    };
    planner.check();
    for syntax in [Syntax::Yaml, Syntax::Json] {
        let mut bytes = Vec::new();
        write_cluster(planner.cluster(), syntax, &mut bytes).unwrap();
        let read = read_cluster(&[Source::new("written", bytes).unwrap()]).unwrap();
        assert_eq!(sections(&read), sections(planner.cluster()));
    }
}

/// All that a file holds. It has no key for what `--replace` records.
fn sections(cluster: &Cluster) -> impl PartialEq + Debug {
    (&cluster.policy, &cluster.hosts, &cluster.tenants, &cluster.groups, &cluster.workloads, &cluster.assignment)
}

/// The same for an import, whose notes must be harmless as comments.
pub fn exercise_import(imported: Result<Imported, Error>) {
    let Some(Imported { cluster, notes, .. }) = accepted(imported) else { return };
    let mut bytes = Vec::new();
    notes.write_comments(&mut bytes).unwrap();
    bytes.extend(b"hosts: []\n");
    assert_eq!(read_cluster(&[Source::new("notes", bytes).unwrap()]), Ok(Cluster::default()));
    exercise(cluster, &[]);
}

/// A few digits ask for millions of replicas, which rightly take seconds and gigabytes.
fn is_large_but_allowed(cluster: &Cluster) -> bool {
    let is_large = |count: u64| (2_000..=Cluster::MAX_REPLICAS as u64).contains(&count);
    cluster.hosts.len() > 500
        || cluster.workloads.iter().any(|workload| {
            let partitions = workload.partitions.count();
            is_large(partitions) || is_large(partitions.saturating_mul(workload.replicas.into()))
        })
}
