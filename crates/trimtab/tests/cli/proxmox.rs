//! From a listing to a script, which runs against stand-ins for Proxmox's commands. shellcheck must be installed.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Folder, Run};

const AWKWARD_NAMES: [&str; 4] = ["$(touch broken-in)", "it's; `touch broken-in`", "two\nlines \"ü\"", "-rf *"];

fn node(name: &str, ha_state: &str) -> Value {
    json!({"type": "node", "node": name, "status": "online", "hastate": ha_state, "maxcpu": 8, "maxmem": 16_u64 << 30})
}

fn guest(kind: &str, id: usize, node: &str, gibibytes: u64) -> Value {
    json!({"type": kind, "vmid": id, "node": node, "name": AWKWARD_NAMES[id % 4], "status": "running",
           "cpu": 0.1, "maxcpu": 1, "maxmem": gibibytes << 30})
}

struct Lab(Folder);

impl Lab {
    /// A VM, a container, and one of each under HA must leave pve1, two at a time.
    fn draining(export_flags: &str) -> Self {
        let mut guests =
            [("qemu", 100), ("lxc", 101), ("qemu", 102), ("lxc", 103)].map(|it| guest(it.0, it.1, "pve1", 1));
        guests[2..].iter_mut().for_each(|guest| guest["hastate"] = "started".into());
        let nodes = [node("pve1", "maintenance"), node("pve2", "online")];
        Self::exported(&[&nodes[..], &guests].concat(), "policy: {throttle: {per_host: 2}}", export_flags)
    }

    fn exported(rows: &[Value], amendments: &str, export_flags: &str) -> Self {
        let folder = Folder::with_cluster(amendments);
        folder.write("listing.json", &json!(rows).to_string());
        folder.write("calls", "");
        folder.write("rules.cfg", "");
        folder.run("import proxmox listing.json rules.cfg --shared-storage -o pve.yaml").exits(0);
        folder.run("plan pve.yaml cluster.yaml -o plan.json").exits(0);
        folder.run(format!("export proxmox pve.yaml cluster.yaml plan.json -o out {export_flags}").trim()).exits(0);
        let stand_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/proxmox/stand-in.sh");
        assert_ne!(stand_in.metadata().unwrap().permissions().mode() & 0o100, 0, "the real ssh would run");
        fs::create_dir(folder.path("bin")).unwrap();
        for name in ["pvesh", "ssh", "qm", "pct", "ha-manager"] {
            symlink(&stand_in, folder.path("bin").join(name)).unwrap();
        }
        Self(folder)
    }

    fn run_with(&self, timeout: &str, arguments: &[&str]) -> Run {
        let path = format!("{}:{}", self.0.path("bin").display(), env::var("PATH").unwrap());
        let mut script = Command::new(self.0.path("out/run.sh"));
        script.args(arguments).current_dir(self.0.path(".")).env("PATH", path).env("TMPDIR", self.0.path("."));
        script.env("HA_FOLDER", self.0.path("."));
        script.args(["--timeout", timeout, "--poll", "0.02"]);
        Run::finish(script.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap(), "")
    }

    fn run(&self) -> Run {
        self.run_with("120", &[])
    }

    /// The migrations that were asked for since the last look, in order of their text.
    fn calls(&self) -> Vec<String> {
        let calls = self.0.read("calls").lines().map(String::from).sorted().collect();
        self.0.write("calls", "");
        calls
    }

    #[track_caller]
    fn assert_matches_plan(&self) {
        let plan: Value = self.0.read("plan.json").parse().unwrap();
        for (guest, partitions) in plan["assignment"].as_object().unwrap() {
            assert_eq!(partitions["0"][0], self.0.read(&format!("at-{}", guest.split_once('/').unwrap().1)).trim());
        }
    }
}

#[test]
fn the_script_passes_shellcheck_and_holds_no_name_that_a_shell_would_read() {
    let lab = Lab::draining("");
    let check = Command::new("shellcheck").arg(lab.0.path("out/run.sh")).output().expect("shellcheck is installed");
    assert!(check.status.success(), "{}", String::from_utf8_lossy(&check.stdout));
    assert!(AWKWARD_NAMES.iter().all(|name| !lab.0.read("out/run.sh").contains(name)));
}

#[test]
fn each_guest_migrates_once_by_its_own_command() {
    let lab = Lab::draining("--with-local-disks");
    lab.run_with("120", &["--dry-run"]).exits(0).says("Wave 2: from pve1:");
    assert!(lab.calls().is_empty());

    lab.run().exits(0).says("Wave 2 is done");
    let expected = [
        "ha-manager migrate ct:103 pve2",
        "ha-manager migrate vm:102 pve2",
        "pve1: pct migrate 101 pve2 --restart",
        "pve1: qm migrate 100 pve2 --online --with-local-disks",
    ];
    assert_eq!(lab.calls(), expected);
    lab.assert_matches_plan();
    assert!(!lab.0.path("broken-in").exists());

    lab.run().exits(0);
    assert!(lab.calls().is_empty());
}

#[test]
fn a_failed_migration_holds_back_the_next_wave_and_a_second_run_carries_on() {
    let lab = Lab::draining("");
    lab.0.write("fail-101", "");
    let run = lab.run().exits(1);
    assert!(run.stderr.contains("uses local devices") && run.stderr.contains("Wave 1 failed for 101"), "{run:?}");
    assert_eq!(lab.calls().len(), 2);

    fs::remove_file(lab.0.path("fail-101")).unwrap();
    lab.run().exits(0);
    assert_eq!(lab.calls().len(), 3);
    lab.assert_matches_plan();
}

#[test]
fn a_migration_that_ha_gives_up_on_fails_without_a_timeout() {
    let lab = Lab::draining("");
    lab.0.write("fail-102", "");
    let run = lab.run().exits(1);
    assert!(run.stderr.contains("102 has stayed on pve1") && run.stderr.contains("failed for 102"), "{run:?}");

    fs::remove_file(lab.0.path("fail-102")).unwrap();
    lab.run().exits(0);
    lab.assert_matches_plan();
}

#[test]
fn a_guest_that_never_arrives_times_out_and_a_second_run_waits_for_it() {
    let lab = Lab::draining("");
    (100..103).for_each(|id| lab.0.write(&format!("at-{id}"), "pve2"));
    lab.0.write("stall-103", "");
    let run = lab.run_with("1", &[]).exits(1);
    assert!(
        run.stdout.contains("ha-manager migrate")
            && run.stderr.contains("103 has not arrived on pve2")
            && run.stderr.contains("timed out"),
        "{run:?}"
    );

    // HA is at it still, so it isn't asked again.
    while !lab.0.path("queue-103").exists() {
        thread::yield_now();
    }
    lab.run_with("1", &[]).exits(1).says("guest 103 is on its way already");
    assert_eq!(lab.calls(), ["ha-manager migrate ct:103 pve2"]);

    fs::remove_file(lab.0.path("stall-103")).unwrap();
    lab.run().exits(0);
    lab.assert_matches_plan();
}

#[test]
fn a_guest_that_goes_by_way_of_a_third_node_is_followed_across_runs() {
    let mut rows = ["pve1", "pve2", "pve3"].map(|name| node(name, "online")).to_vec();
    rows.extend([guest("qemu", 100, "pve1", 10), guest("qemu", 101, "pve2", 10)]);
    let swap = "workloads: [{name: qemu/100, prefer: {host: pve2}}, {name: qemu/101, require: {host: pve1}}]";
    let lab = Lab::exported(&rows, swap, "");
    let plan: Value = lab.0.read("plan.json").parse().unwrap();
    let direct = plan["waves"][1][0]["workload"].as_str().unwrap().replace("qemu/", "fail-");
    lab.0.write(&direct, "");
    lab.run().exits(1);
    assert_eq!(lab.calls().len(), 2);

    fs::remove_file(lab.0.path(&direct)).unwrap();
    lab.run().exits(0);
    assert_eq!(lab.calls().len(), 2);
    lab.assert_matches_plan();
    lab.run().exits(0);
    assert!(lab.calls().is_empty());
}

#[test]
fn nothing_migrates_if_a_guest_of_any_wave_is_not_where_the_plan_expects() {
    let lab = Lab::draining("");
    lab.0.write("at-102", "pve9");
    assert!(lab.run().exits(1).stderr.contains("Guest 102 is on pve9, not pve1"));
    assert!(lab.calls().is_empty());
}

#[test]
fn nothing_migrates_if_ha_has_rules_that_the_import_did_not_see() {
    let lab = Lab::draining("");
    lab.0.write("rules.cfg", "node-affinity: home\n\tresources vm:102\n\tnodes pve1\n");
    assert!(lab.run().exits(1).stderr.contains("placement rules that the import didn't see"));
    assert!(lab.calls().is_empty());
}

#[test]
fn the_script_calls_a_guest_by_its_name_and_fails_if_a_drained_node_is_not_empty() {
    let mut rows = vec![node("pve1", "maintenance"), node("pve2", "online"), guest("qemu", 100, "pve1", 1)];
    rows[2]["name"] = "db1".into();
    let lab = Lab::exported(&rows, "{}", "");
    rows.push(guest("qemu", 101, "pve1", 1));
    lab.0.write("listing.json", &json!(rows).to_string());
    let run = lab.run().exits(1).says("db1 (qemu/100)");
    assert!(run.stderr.contains("Guest 101 is on pve1, which was to be emptied"), "{run:?}");
}

#[test]
fn a_name_that_is_not_proxmoxs_never_reaches_a_shell() {
    for (guest, node, cause) in [("qemu/1;id", "b", "qemu/1;id"), ("qemu/1", "b'c", "b'c"), ("qemu/1", "-b", "-b")] {
        let cluster = json!({
            "hosts": [{"name": "a", "state": "draining"}, {"name": node}],
            "workloads": [{"name": guest}],
            "assignment": {guest: {"0": ["a"]}},
        });
        let folder = Folder::with_cluster(&cluster.to_string());
        folder.run("plan cluster.yaml -o plan.json").exits(0);
        folder.run("export proxmox cluster.yaml plan.json -o out").refuses_for(&[cause]);
        assert!(!folder.path("out").exists());
    }
}

#[test]
fn the_export_warns_only_of_a_container_that_runs() {
    for (status, is_told) in [("running", true), ("stopped", false)] {
        let folder = Folder::with_cluster(&format!(
            "{{hosts: [{{name: a, state: draining}}, {{name: b}}], assignment: {{lxc/1: {{0: [a]}}}},
               workloads: [{{name: lxc/1, annotations: {{status: {status}}}}}]}}"
        ));
        folder.run("plan cluster.yaml -o plan.json").exits(0);
        let told = folder.run("export proxmox cluster.yaml plan.json -o out").exits(0).stdout;
        assert_eq!(told.contains("stopped while it moves"), is_told, "{told}");
    }
}

#[test]
fn a_step_that_is_no_migration_is_refused() {
    for (assignment, cause) in [("{}", "only migrates"), ("{qemu/1: {0: [lost]}}", "node that is down")] {
        let folder = Folder::with_cluster(&format!(
            "{{hosts: [{{name: a}}, {{name: lost, state: down}}], workloads: [{{name: qemu/1, shared_storage: true}}],
               assignment: {assignment}}}"
        ));
        folder.run("plan cluster.yaml -o plan.json").exits(0);
        folder.run("export proxmox cluster.yaml plan.json -o out").refuses_for(&["qemu/1", cause]);
    }
}
