//! `check`, `usage` and `diff`.

use serde_json::json;

use crate::support::{Folder, LOPSIDED};

const ONE_MOVE: &str = r#"{
  "version": 1,
  "status": "ok",
  "summary": {"moves": 1, "adds": 0, "drops": 0, "leads": 0, "waves": 1, "move_cost": 1},
  "waves": [[{"op": "move", "workload": "web", "partition": "1", "from": "a", "to": "b", "why": "balance"}]],
  "assignment": {"web": {"0": ["a"], "1": ["b"]}},
  "unplaced": [],
  "violations": []
}"#;

fn with_plan(cluster: &str) -> Folder {
    let folder = Folder::with_cluster(cluster);
    folder.write("plan.json", ONE_MOVE);
    folder
}

#[test]
fn check_passes_a_sound_cluster_however_lopsided() {
    let answer = Folder::with_cluster(LOPSIDED).run("check cluster.yaml --format json").exits(0).json();
    assert_eq!(answer, json!({"status": "ok", "unplaced": [], "violations": []}));
}

#[test]
fn check_names_what_is_missing_and_what_is_broken() {
    let folder = Folder::with_cluster(&LOPSIDED.replace("1.5", "3").replace("partitions: 2", "partitions: 3"));
    folder.run("check cluster.yaml").exits(1).says("1 replica of web/2").says("capacity");
    let answer = folder.run("check cluster.yaml --format json").exits(1).json();
    assert_eq!([&answer["unplaced"][0]["partition"], &answer["violations"][0]["rule"]], ["2", "capacity"]);
}

#[test]
fn check_passes_a_safe_plan_written_by_hand() {
    let answer = with_plan(LOPSIDED).run("check cluster.yaml --plan plan.json --format json").exits(0).json();
    let steps = json!([{"wave": 1, "step": 1, "waits_for": []}]);
    assert_eq!(answer, json!({"safe": true, "stale": false, "fault": null, "steps": steps}));
}

#[test]
fn check_names_the_wave_step_and_rule_of_an_unsafe_plan() {
    let folder = with_plan(&LOPSIDED.replace("{name: b,", "{name: b, taints: [gpu],"));
    folder.run("check cluster.yaml --plan plan.json").exits(1).says("move web/1 from a to b");
    let fault = &folder.run("check cluster.yaml --plan plan.json --format json").exits(1).json()["fault"];
    assert_eq!(json!([fault["wave"], fault["step"], fault["rule"]]), json!([1, 1, "taint"]));
}

#[test]
fn usage_sums_by_a_label_and_follows_a_plan_file() {
    let folder = with_plan(LOPSIDED);
    let now = folder.run("usage cluster.yaml --by zone --format json").exits(0).json();
    assert_eq!(now["usage"], json!({"east": {"cpu": 3, "replicas": 2}, "west": {"cpu": 0, "replicas": 0}}));
    assert_eq!([&now["average_partition_weight"]["web"]["cpu"], &now["imbalance"]["cpu"]], [1.5, 1.0]);
    folder.run("usage cluster.yaml plan.json").exits(0).says("  b     1.5         1\n");
}

#[test]
fn usage_by_an_unknown_label_lists_the_known_ones() {
    Folder::with_cluster(LOPSIDED).run("usage cluster.yaml --by rack").refuses_for(&["--by", "rack", "zone"]);
}

#[test]
fn diff_compares_a_cluster_with_a_plan() {
    let folder = with_plan(LOPSIDED);
    let answer = folder.run("diff cluster.yaml plan.json --format json").exits(0).json();
    assert_eq!(answer["divergence"], 0.5);
    assert_eq!(
        answer["replicas"][1],
        json!({"workload": "web", "partition": "1", "host": "b", "baseline": null, "other": "active"})
    );
    folder.run("diff cluster.yaml plan.json").exits(0).says("Divergence 50%");
    folder.run("diff plan.json plan.json").exits(0).says("The same");
}
