//! Each system's import and export, through the crate's public functions.

mod helix;
mod kafka;
mod kafka_traffic;
mod kubernetes;
mod proxmox;
mod table;

use trimtab_core::{CheckedPlan, Cluster, Options, Planner, Step};
use trimtab_format::{Source, Syntax, read_cluster, write_cluster};

/// Named `1.yaml`, `2.yaml` and so on.
fn sources(texts: &[&str]) -> Vec<Source> {
    texts.iter().zip(1..).map(|(text, number)| Source::new(format!("{number}.yaml"), *text).unwrap()).collect()
}

#[track_caller]
fn cluster(texts: &[&str]) -> Cluster {
    read_cluster(&sources(texts)).unwrap_or_else(|error| panic!("{error}"))
}

fn written(cluster: &Cluster, syntax: Syntax) -> String {
    let mut bytes = Vec::new();
    write_cluster(cluster, syntax, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// Exports waves that were written by hand, once the checker has passed them.
#[track_caller]
fn export_waves<T>(cluster: &Cluster, waves: &[Vec<Step>], export: impl FnOnce(&CheckedPlan) -> T) -> T {
    let mut planner = Planner::new(cluster.clone()).unwrap();
    let plan = planner.plan(&Options::default()).unwrap();
    export(&planner.check_plan(&plan).unwrap().with_waves(waves).unwrap())
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "no {word:?} in:\n{text}");
    }
}
