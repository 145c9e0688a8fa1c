//! A plan file: it reads back the same, and the checker judges it on a cluster whose names the seeds use.

#![no_main]

use std::sync::LazyLock;

use trimtab_core::{Cluster, Planner};
use trimtab_format::{Source, read_cluster, read_plan, write_plan};
use trimtab_fuzz::accepted;

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    read_cluster(&[Source::new("cluster", include_str!("../../examples/drain.yaml")).unwrap()]).unwrap()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(plan) = accepted(Source::new("plan", data).and_then(|source| read_plan(&source))) else { return };
    let mut bytes = Vec::new();
    write_plan(&plan, &mut bytes).unwrap();
    assert_eq!(read_plan(&Source::new("written.json", bytes).unwrap()).as_ref(), Ok(&plan));
    _ = Planner::new(CLUSTER.clone()).unwrap().check_plan(&plan);
});
