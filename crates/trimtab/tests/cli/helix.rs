//! From Helix's replies to records, which the real `helix-core` reads back. `tools/install.sh test` fetches its jars.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Folder, Run};

const FILES: [&str; 2] = ["lists.json", "maps.json"];

/// Instance `a` is being evacuated. One partition lacks a replica, one has too many, and `b` leads too much.
fn exported() -> Folder {
    let folder = Folder::with_cluster(
        "{policy: {throttle: {per_host: 3}}, workloads: [{name: orders, overrides: {o_3: {replicas: 2}}}]}",
    );
    let ideal = |id: &str, mode: &str, field: &str, partitions: Value| {
        let settings = json!({"REBALANCE_MODE": mode, "STATE_MODEL_DEF_REF": "MasterSlave", "REPLICAS": "2",
                              "NUM_PARTITIONS": partitions.as_object().unwrap().len().to_string()});
        json!({"idealState": {"id": id, "simpleFields": settings, field: partitions}, "externalView": null}).to_string()
    };
    let lists = json!({"o_0": ["a", "b"], "o_1": ["b", "a"], "o_2": ["b"], "o_3": ["b", "c", "a"], "o_4": ["b", "c"]});
    let maps = json!({"u_0": {"a": "MASTER", "b": "SLAVE"}, "u_1": {"a": "SLAVE", "b": "MASTER"},
                      "u_2": {"b": "MASTER", "c": "SLAVE"}});
    folder.write(FILES[0], &ideal("orders", "SEMI_AUTO", "listFields", lists));
    folder.write(FILES[1], &ideal("user's \"db\" $1?", "CUSTOMIZED", "mapFields", maps));
    let instances = json!({"id": "c", "instances": ["a", "b", "c", "d"], "online": ["a", "b", "c", "d"]});
    let leaving = json!({"id": "a", "listFields": {"HELIX_INSTANCE_OPERATIONS": [r#"{"OPERATION":"EVACUATE"}"#]}});
    folder.write("instances.json", &format!("{instances}{leaving}"));
    folder.run("import helix lists.json instances.json maps.json -o helix.yaml").exits(0);
    folder.run("plan helix.yaml cluster.yaml -o plan.json").exits(0);
    folder.run("export helix helix.yaml cluster.yaml plan.json -o out").exits(0);
    folder
}

/// `Replay.java`, which ends when this is dropped and its input closes.
struct Helix<'a> {
    folder: &'a Folder,
    java: Child,
    output: BufReader<ChildStdout>,
    url: String,
}

impl<'a> Helix<'a> {
    fn start(folder: &'a Folder) -> Self {
        let home = Path::new(env!("CARGO_MANIFEST_DIR"));
        let jars = home.join("../../target/tools/helix");
        assert!(jars.is_dir(), "Helix's jars are missing: run `tools/install.sh test`");
        let mut java = Command::new("java");
        java.args(["-XX:TieredStopAtLevel=1", "-cp"]).arg(jars.join("*")).arg(home.join("tests/helix/Replay.java"));
        java.args(FILES).current_dir(folder.path(".")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut java = java.spawn().expect("a JDK is installed");
        let (mut output, mut port) = (BufReader::new(java.stdout.take().unwrap()), String::new());
        output.read_line(&mut port).unwrap();
        let url = format!("http://127.0.0.1:{}/admin/v2/clusters/c", port.trim().parse::<u16>().unwrap());
        Self { folder, java, output, url }
    }

    fn run(&self, command: &mut Command) -> Run {
        command.current_dir(self.folder.path("out")).env("no_proxy", "*");
        Run::finish(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap(), "")
    }

    fn run_script(&self, flags: &[&str]) -> Run {
        self.run(Command::new(self.folder.path("out/run.py")).args([&self.url, "--poll", "0"]).args(flags))
    }

    fn post_to_orders(&self, data: &str) -> String {
        let url = format!("{}/resources/orders/idealState?command=update", self.url);
        self.run(Command::new("curl").args(["-sS", "--data-binary", data, &url])).exits(0).stdout
    }

    /// The state that each replica is to have, by resource, partition and host.
    fn stop(mut self) -> Value {
        drop(self.java.stdin.take());
        let assignment = serde_json::from_reader(self.output);
        assert!(self.java.wait().unwrap().success());
        assignment.unwrap()
    }
}

#[test]
fn helix_reads_the_records_as_the_plan_and_drops_no_replica_before_its_successor_serves() {
    let folder = exported();
    let plan: Value = folder.read("plan.json").parse().unwrap();
    assert!(["moves", "adds", "drops", "leads"].iter().all(|op| plan["summary"][op] != 0), "{plan}");
    let helix = Helix::start(&folder);

    // The judge does refuse a move that is made in one record.
    assert!(helix.post_to_orders(r#"{"id": "orders", "listFields": {"o_0": ["d", "b"]}}"#).contains("successor"));
    helix.run_script(&["--dry-run"]).exits(0).says("wave-2-");

    folder.write("stuck", "OFFLINE");
    assert!(helix.run_script(&["--timeout", "0"]).exits(1).stderr.contains("wave-1-add timed out"));
    folder.write("stuck", "ERROR");
    assert!(helix.run_script(&[]).exits(1).stderr.contains("is in ERROR"));
    fs::remove_file(folder.path("stuck")).unwrap();

    // Nor is one dropped while a replica that stays has failed.
    folder.write("broken", "b");
    assert!(helix.run_script(&[]).exits(1).says("-final").stderr.contains("on 'b' is in ERROR"));
    fs::remove_file(folder.path("broken")).unwrap();
    helix.run_script(&["--", "--header", "X-Login: me"]).exits(0).says("Every stage is done");
    assert!(!helix.run_script(&[]).exits(0).stdout.contains("wave-1-"));

    // A plan that was made for another cluster posts nothing.
    let mut order: Value = folder.read("out/order.json").parse().unwrap();
    order["before"][0]["listFields"]["o_9"] = json!(["a", "b"]);
    folder.write("out/order.json", &order.to_string());
    assert!(helix.run_script(&[]).exits(1).stderr.contains("not as the plan expects for ['o_9']"));

    let mut expected = plan["assignment"].clone();
    for list in expected.as_object_mut().unwrap().values_mut().flat_map(|it| it.as_object_mut().unwrap().values_mut()) {
        *list = json!({list[0].as_str().unwrap(): "MASTER", list[1].as_str().unwrap(): "SLAVE"});
    }
    assert_eq!(helix.stop(), expected);
}

#[test]
fn the_names_of_the_records_sort_in_the_order_of_posting() {
    let folder = exported();
    let order: Value = folder.read("out/order.json").parse().unwrap();
    let names = fs::read_dir(folder.path("out")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let stages = order["stages"].as_object().unwrap().values().flat_map(|stage| stage.as_array().unwrap());
    let posted = stages.map(|item| item["post"].as_str().unwrap()).collect_vec();
    assert_eq!(names.filter(|name| name.starts_with("wave-")).sorted().collect_vec(), posted);
}

#[test]
fn a_resource_that_helix_places_itself_gets_advice_and_no_record() {
    let folder = Folder::with_cluster(
        "{hosts: [{name: a, state: draining}, {name: b}], assignment: {auto: {0: [a]}},
          workloads: [{name: auto, annotations: {rebalance_mode: FULL_AUTO}}]}",
    );
    folder.run("plan cluster.yaml -o plan.json").exits(0);
    folder.run("export helix cluster.yaml plan.json -o out").exits(1).says("Wrote nothing").says("advice");
}

#[test]
fn a_model_of_the_users_own_is_exported_only_once_its_serving_states_are_given() {
    let folder = Folder::with_cluster(
        "{hosts: [{name: a, state: draining}, {name: b}, {name: c}], assignment: {db: {0: [b, a]}},
          workloads: [{name: db, replicas: 2, annotations: {rebalance_mode: SEMI_AUTO}}]}",
    );
    folder.run("plan cluster.yaml -o plan.json").exits(0);
    folder.run("export helix cluster.yaml plan.json -o out").refuses_for(&["`db`", "replica_state"]);

    folder.write("states.yaml", "workloads: [{name: db, annotations: {replica_state: SECOND, leader_state: FIRST}}]");
    folder.run("plan cluster.yaml states.yaml -o plan.json").exits(0);
    folder.run("export helix cluster.yaml states.yaml plan.json -o out").exits(0);
    let order: Value = folder.read("out/order.json").parse().unwrap();
    let serving = json!(["SECOND", "FIRST"]);
    assert_eq!(order["stages"]["wave-1-final"][0]["needs"], json!({"0": {"b": serving, "c": serving}}));
}

#[test]
fn a_plan_with_pretend_hosts_is_refused() {
    let folder = Folder::with_cluster(
        "{hosts: [{name: a}], assignment: {qemu/1: {0: [a]}},
          workloads: [{name: qemu/1, annotations: {rebalance_mode: SEMI_AUTO, replica_state: ONLINE}}]}",
    );
    folder.run("plan cluster.yaml --add-hosts 1,like=a --drain a -o plan.json").exits(0);
    for target in ["helix", "proxmox"] {
        folder.run(&format!("export {target} cluster.yaml plan.json -o out")).refuses_for(&["--add-hosts", "exist"]);
    }
}

#[test]
fn a_cluster_that_is_not_helixs_is_refused() {
    let folder = Folder::with_cluster(crate::support::LOPSIDED);
    folder.run("plan cluster.yaml -o plan.json").exits(0);
    folder.run("export helix cluster.yaml plan.json -o out").refuses_for(&["import helix"]);
}
