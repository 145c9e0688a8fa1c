use trimtab_core::{Op, Plan, Status};
use trimtab_format::{Error, is_plan, read_plan, write_plan};

use crate::{CLUSTER_V1, PLAN_V1, assert_says, sources};

fn plan(text: &str) -> Result<Plan, Error> {
    read_plan(&sources(&[text])[0])
}

#[test]
fn a_version_1_plan_file_opens_whole() {
    let read = plan(PLAN_V1).unwrap();
    assert_eq!(read.waves[1][0].op, Op::Move { from: "b1".into(), to: "c1".into() });
    let mut bytes = Vec::new();
    write_plan(&read, &mut bytes).unwrap();
    assert_eq!(String::from_utf8(bytes).unwrap(), PLAN_V1);
}

#[test]
fn plans_are_told_from_clusters() {
    assert_eq!(sources(&[PLAN_V1, CLUSTER_V1, "{"]).iter().map(is_plan).collect::<Vec<_>>(), [true, false, false]);
    assert_says(&plan(CLUSTER_V1).unwrap_err().to_string(), &["1.yaml is not a plan file"]);
}

#[test]
fn a_plan_written_by_hand_needs_only_its_steps() {
    let read = plan("{waves: [[{op: add, workload: w, partition: 0, host: a}]], violations: [{rule: state}]}").unwrap();
    assert_eq!((read.summary.adds, read.summary.waves, read.status), (1, 1, Status::Partial));
}

#[test]
fn unknown_keys_are_ignored() {
    let extended = PLAN_V1.replace(r#""why""#, r#""eta": [1], "why""#).replace(r#""status""#, r#""x": {}, "status""#);
    assert_eq!(plan(&extended), plan(PLAN_V1));
}

#[test]
fn a_newer_version_or_a_broken_step_is_refused() {
    for (old, new, words) in [
        (r#""version": 1"#, r#""version": 2"#, "version 2 is newer"),
        (r#""op": "move""#, r#""op": "mvoe""#, "did you mean `move`?"),
        (r#""to": "c1""#, r#""host": "c1""#, "waves.1.0: `to` is missing"),
    ] {
        assert_says(&plan(&PLAN_V1.replace(old, new)).unwrap_err().to_string(), &[words]);
    }
}

#[test]
fn a_failure_to_write_is_reported() {
    assert!(write_plan(&plan(PLAN_V1).unwrap(), &mut [0; 100][..]).is_err());
}
