//! Selectors, `--buy`, `--set` and the other what-if flags, one argument a line.

#![no_main]

use std::sync::LazyLock;

use trimtab_core::Cluster;
use trimtab_format::{Source, read_cluster, what_if};
use trimtab_fuzz::{accepted, exercise};

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let text = include_str!("../../crates/trimtab-format/tests/fixtures/cluster-v1.yaml");
    read_cluster(&[Source::new("cluster", text).unwrap()]).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (mut cluster, flags) = (CLUSTER.clone(), Vec::from_iter(text.lines().map(String::from)));
    flags.iter().for_each(|text| _ = what_if::offer(text));
    let count = |pair: &[String]| pair.get(1)?.split_once(',')?.0.trim().parse::<usize>().ok();
    let adds_many = flags.chunks(2).filter_map(count).any(|count| (100..=Cluster::MAX_HOSTS).contains(&count));
    if !adds_many && accepted(what_if::from_flags(&flags).and_then(|edits| what_if::apply(&mut cluster, &edits))).is_some() {
        exercise(cluster, &[]);
    }
});
