//! Cluster and plan files, through the crate's public functions.

mod errors;
mod merging;
mod output;
mod plans;
mod saved;
mod schema;
mod spelling;
mod tokens;

use trimtab_core::{Cluster, Planner};
use trimtab_format::{Error, Source, Syntax, read_cluster, write_cluster};

const CLUSTER_V1: &str = include_str!("../fixtures/cluster-v1.yaml");
const PLAN_V1: &str = include_str!("../fixtures/plan-v1.json");

/// Named `1.yaml`, `2.yaml` and so on.
fn sources(texts: &[&str]) -> Vec<Source> {
    texts.iter().zip(1..).map(|(text, number)| Source::new(format!("{number}.yaml"), *text).unwrap()).collect()
}

#[track_caller]
fn cluster(texts: &[&str]) -> Cluster {
    read_cluster(&sources(texts)).unwrap_or_else(|error| panic!("{error}"))
}

/// What a user sees for files that the reader or the planner refuses.
#[track_caller]
fn refusal(texts: &[&str]) -> String {
    let sources = sources(texts);
    let planner = |cluster| Planner::new(cluster).map_err(|invalid| Error::locate(&invalid, &sources));
    read_cluster(&sources).and_then(planner).expect_err("the files are accepted").to_string()
}

fn written(cluster: &Cluster, syntax: Syntax) -> String {
    let mut bytes = Vec::new();
    write_cluster(cluster, syntax, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "no {word:?} in:\n{text}");
    }
}
