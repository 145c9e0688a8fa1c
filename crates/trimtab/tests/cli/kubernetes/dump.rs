use serde_json::json;

use crate::support::{Folder, Run};

const DUMP: &str = include_str!("../../../../trimtab-systems/tests/fixtures/kubernetes.yaml");

fn imported(flags: &str) -> Folder {
    let folder = Folder::with_cluster("");
    let import = folder.spawn(&format!("import kubernetes - -o cluster.yaml{flags}"));
    let run = Run::finish(import, DUMP).exits(0).says("disruption budget").says("shop/web-5d9c7-x2x4z");
    assert!(!(run.stdout + &run.stderr + &folder.read("cluster.yaml")).contains("HUSH"));
    folder
}

#[test]
fn a_dump_answers_what_if_questions_by_the_names_of_its_pods() {
    let folder = imported("");
    assert_eq!(folder.run("plan cluster.yaml --format json").exits(0).json()["waves"], json!([]));
    folder.run("plan cluster.yaml --drain a1").exits(1).says("allows no disruption");
    for loss in ["--fail a1", "--fail topology.kubernetes.io/zone=a"] {
        let plan = folder.run(&format!("plan cluster.yaml {loss} --format json")).exits(0).json();
        let step = &plan["waves"][0][0];
        assert_eq!((&step["partition"], &step["to"]), (&json!("web-5d9c7-x2x4z"), &json!("b1")));
    }
    assert_eq!(folder.run("headroom cluster.yaml --fit shop/web --format json").exits(0).json()["more"], 3);
}

#[test]
fn a_pod_of_a_spent_budget_stays_even_on_a_lost_node_if_asked_to() {
    imported(" --pin-protected").run("plan cluster.yaml --fail a1").exits(1).says("web-5d9c7-x2x4z");
}

#[test]
fn an_export_says_why_there_is_none() {
    let folder = Folder::with_cluster("");
    for command in ["export kubernetes", "export kubernetes cluster.yaml plan.json -o out"] {
        folder.run(command).refuses_for(&["no export for Kubernetes", "scheduler"]);
    }
}
