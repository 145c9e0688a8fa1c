//! Clients that are not ours: curl, grpcurl and promtool must be installed.

use std::fs;
use std::process::{Command, Stdio};

use crate::live::Live;
use crate::support::{self, Run};

#[test]
fn every_line_of_curl_and_grpcurl_in_the_manual_works() {
    let live = Live::with_hosts(3);
    let manual = fs::read_to_string(support::examples().join("../docs/manager.md")).unwrap();
    let mut answers = String::new();
    for line in manual.lines().filter(|line| line.starts_with("curl ") || line.starts_with("grpcurl ")) {
        let mut shell = Command::new("bash");
        shell.args(["-o", "pipefail", "-c", &line.replace("127.0.0.1:7070", &live.address)]);
        shell.current_dir(live.folder.path(".")).env("no_proxy", "*");
        let run =
            Run::finish(shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap(), "");
        // A watch never ends by itself.
        answers += &if run.stderr.contains("DeadlineExceeded") { run.stdout } else { run.exits(0).stdout };
    }
    assert!(manual.contains("/metrics | promtool check metrics"));
    for expected in
        [r#""role":"leader""#, r#""waves""#, "trimtab.v1.Manager", r#""role": "leader""#, r#""workload": "orders""#]
    {
        assert!(answers.contains(expected), "no {expected} in {answers}");
    }
}

#[test]
fn the_manual_lists_every_route_and_metric() {
    let live = Live::with_hosts(1);
    let manual = fs::read_to_string(support::examples().join("../docs/manager.md")).unwrap();
    let get = |path| {
        let curl = Command::new("curl").args(["-fsS", "--noproxy", "*", &format!("{}{path}", live.address)]).output();
        String::from_utf8(curl.unwrap().stdout).unwrap()
    };
    let (document, metrics) = (get("/openapi.json").parse::<serde_json::Value>().unwrap(), get("/metrics"));
    let metrics = Vec::from_iter(metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()));
    assert!(metrics.len() > 10);
    for name in document["paths"].as_object().unwrap().keys().map(String::as_str).chain(metrics) {
        assert!(manual.contains(name), "{name}");
    }
}

#[test]
fn promtool_accepts_the_alerts_and_each_fires_when_it_should() {
    for arguments in [["check", "rules", "alerts.yaml"], ["test", "rules", "alerts.test.yaml"]] {
        let output =
            Command::new("promtool").args(arguments).current_dir(support::examples().join("../deploy")).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    }
}
