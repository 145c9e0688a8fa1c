//! What commands and metrics say of an outage, and what an operator can do about one.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use axum::http::Method;
use serde_json::Value;

use crate::harness::{Cluster, LONG_LEASE, SHORT_LEASE, wait_for, wait_until};

impl Cluster {
    pub fn metrics(&self) -> String {
        self.ask(Method::GET, &format!("http://{}/metrics", self.servers[0]), "").unwrap().1
    }

    /// An agent whose check prints the file `findings`, and then empties it if `once`.
    fn add_checked_agent(&mut self, once: bool) {
        let empty = if once { "rm -f findings" } else { "" };
        self.write("check.sh", &format!("#!/bin/sh\n[ -e findings ] || exit 0\ncat findings\n{empty}\n"));
        fs::set_permissions(self.path("check.sh"), fs::Permissions::from_mode(0o755)).unwrap();
        self.add_agents(&["a1"], "--check ./check.sh --check-every 100ms");
    }

    fn find(&self, findings: &str) {
        self.write("draft", findings);
        fs::rename(self.path("draft"), self.path("findings")).unwrap();
    }
}

#[test]
fn status_check_and_metrics_lead_with_what_is_down() {
    let mut cluster = Cluster::new(SHORT_LEASE);
    cluster.add_agents(&["a1", "a2"], "");
    cluster.apply("workloads: [{name: db, partitions: 2, leader: true}, {name: 'we\"b', replicas: 2}]");
    assert!(cluster.run("trimtab status").starts_with('✓') && cluster.run("trimtab check").starts_with('✓'));
    cluster.process("a1").kill();
    cluster.await_state("a1", "offline");
    cluster.converge();

    for command in ["status", "check"] {
        let page = cluster.run_expecting(1, &format!("trimtab {command}"));
        assert!(page.starts_with("✗ Unavailable: 1 partition of db is not served.") && !page.contains('✓'), "{page}");
        let json: Value = cluster.run_expecting(1, &format!("trimtab {command} --format json")).parse().unwrap();
        assert_eq!((&json["available"], &json["unavailable"]), (&false.into(), &1.into()));
    }
    assert!(cluster.run_expecting(1, "trimtab resume --wait").contains("✗ Unavailable"));
    for line in [
        r#"trimtab_partitions_unavailable{workload="db"} 1"#,
        r#"trimtab_partitions_leaderless{workload="db"} 1"#,
        r#"trimtab_partitions_lost{workload="db"} 0"#,
        r#"trimtab_partitions_unavailable{workload="we\"b"} 0"#,
        r#"trimtab_partitions_under_replicated{workload="we\"b"} 1"#,
    ] {
        assert!(cluster.metrics().contains(line), "no {line} in:\n{}", cluster.metrics());
    }
}

#[test]
fn questions_about_a_live_cluster_go_by_measured_use() {
    let mut cluster = Cluster::new(LONG_LEASE);
    cluster.add_checked_agent(false);
    cluster.apply("workloads: [{name: db, resources: {cpu: 1}}]");
    cluster.find("db 0 cpu=20");
    cluster.await_output(1, "trimtab check", "20");
    cluster.run_expecting(1, "trimtab plan");
    cluster.run("trimtab snapshot -o backup.yaml");
    cluster.run("trimtab check backup.yaml");
}

#[test]
fn an_apply_that_exceeds_a_quota_is_refused() {
    let mut cluster = Cluster::new(LONG_LEASE);
    cluster.add_agents(&["a1"], "");
    cluster.apply("tenants: [{name: shop, quota: {cpu: 4}}]");
    cluster.write("db.yaml", "workloads: [{name: db, tenant: shop, partitions: 3, resources: {cpu: 2}}]");
    assert!(cluster.run_expecting(2, "trimtab apply db.yaml").contains("6 of cpu, 2 over its quota of 4"));
    assert_eq!(cluster.adds_and_drops(), 0);
}

#[test]
fn a_lead_that_always_fails_takes_down_one_partition_of_a_drained_host() {
    let mut cluster = Cluster::new(LONG_LEASE);
    let hosts = ["a1", "a2", "a3"];
    cluster.add_agents(&hosts, "");
    cluster.apply("workloads: [{name: db, partitions: 12, replicas: 2, leader: true}]");
    hosts.iter().for_each(|host| cluster.make_fail(host, "lead"));
    let leads = || cluster.calls().iter().filter(|call| call.verb == "lead").count();
    let before = leads();
    cluster.run("trimtab drain a1");
    wait_until("`lead` to fail again and again", || leads() >= before + 5);
    assert_eq!(cluster.routes().iter().filter(|route| route.leader.is_none()).count(), 1);
    cluster.await_output(1, "trimtab status", "db fails to `lead`");
}

#[test]
fn a_check_that_reports_a_restart_has_the_leader_told_again() {
    let mut cluster = Cluster::new(LONG_LEASE);
    cluster.add_checked_agent(true);
    cluster.apply("workloads: [{name: db, leader: true}]");
    let first = cluster.await_call("a1", "lead");
    cluster.find("restarted");
    let second = wait_for("a second `lead`", || cluster.calls_of("a1", "lead").get(1).cloned());
    assert!(second.epoch > first.epoch && cluster.adds_and_drops() == 1);
}

#[test]
fn an_add_that_hangs_shows_its_age_and_can_be_cancelled() {
    let mut cluster = Cluster::new(LONG_LEASE);
    cluster.add_agents(&["a1"], "");
    cluster.apply("policy: {goal: fit}\nworkloads: [{name: db}]");
    cluster.add_agents(&["a2"], "");
    cluster.hold("a2", "add");
    cluster.run("trimtab drain a1");
    cluster.await_call("a2", "add");
    wait_until("the step to age", || cluster.get("/v1/status")["steps"][0]["age_seconds"].as_u64() > Some(0));
    assert!(!cluster.metrics().contains(r#"trimtab_oldest_step_seconds{workload="db"} 0"#));
    assert!(cluster.run("trimtab status").contains("s  copying"));

    cluster.add_agents(&["a3"], "");
    assert!(cluster.run("trimtab cancel db 0 --wait").contains("move of db/0 on a2"));
    assert!(cluster.await_call("a2", "add").was_killed());
    assert_eq!((cluster.routes_on("a3").len(), cluster.calls_of("a2", "drop").len()), (1, 1));
}

#[test]
fn the_store_refuses_writes_while_too_few_replicas_are_in_sync() {
    let mut cluster = Cluster::new(SHORT_LEASE);
    cluster.add_nodes(&["n1", "n2"]);
    cluster.apply("workloads: [{name: kv, replicas: 2, min_in_sync: 2, leader: true}]");
    let route = cluster.routes().remove(0);
    let url = format!("http://{}/keys/a", route.replicas[0].endpoint.as_ref().unwrap());
    let is_written = |cluster: &Cluster| cluster.ask(Method::PUT, &url, "1").is_some_and(|(status, _)| status == 200);
    wait_until("a write", || is_written(&cluster));

    cluster.process(&route.replicas[1].host).kill();
    cluster.await_output(1, "trimtab status", "✗ Read-only: 1 partition of kv can take no writes.");
    cluster.converge();
    assert!(cluster.ask(Method::PUT, &url, "2").unwrap().1.contains("too few replicas are in sync"));
    assert_eq!(cluster.ask(Method::GET, &url, ""), Some((200, "1".into())));
    cluster.process(&route.replicas[1].host).restart();
    wait_until("a write", || is_written(&cluster));
}
