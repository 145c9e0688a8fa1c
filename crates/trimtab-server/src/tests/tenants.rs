//! What the tenant `shop` can see and do. Every name of its rival's has `rival` in it.

use serde_json::json;
use tempfile::TempDir;
use trimtab_control::Key;
use trimtab_control::wire::{Data, Report};
use trimtab_proto::v1;

use super::roles::bearing;
use super::*;
use crate::http::table::ENDPOINTS;

const SHARED: &str = "
hosts:
  - {name: a1, capacity: {cpu: 8}, annotations: for rival}
  - {name: a2, capacity: {cpu: 8}, taints: [gpu]}
  - {name: a-rival, capacity: {cpu: 8}, reserved_for: rival}
tenants: [{name: shop, quota: {cpu: 64}}, {name: rival, quota: {cpu: 64}}]
rules: [{name: rival-apart, except: {tags: rival}, sum: cpu, max: 8, optional: true}]
groups: [{name: rival-set, soft: true}, {name: both, soft: true}, {name: own, soft: true}]
workloads:
  - {name: rival-db, tenant: rival, resources: {cpu: 6}, require: {host: a1}, stateless: true, groups: [rival-set, both]}
  - {name: rival-huge, tenant: rival, resources: {cpu: 9}}
  - {name: cart, tenant: shop, priority: 5, resources: {cpu: 1}, groups: [both, own]}
  - {name: feed, tenant: shop, depends_on: [{workload: rival-huge, by: host}], replicas: 0}";

async fn shared(data: &TempDir) -> (Running, Vec<grpc::Link>) {
    let server = Running::with_tokens(data).await;
    let mut links = Vec::new();
    for host in ["a1", "a2", "a-rival"] {
        links.push(server.join_as("agent", host).await);
    }
    server.ok("POST /v1/apply", SHARED).await;
    server.until("GET /v1/status", |status| status["steps"][1].is_object() && status["partial"] == true).await;
    (server, links)
}

async fn apply(server: &Running, workload: &str) -> (u16, Value) {
    server.send_as("tenant", "POST /v1/apply?allow_repartition=true", &format!("workloads: [{workload}]")).await
}

#[tokio::test]
async fn a_tenant_may_accept_a_loss_only_of_its_own_workloads() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    for (workload, expected) in [("cart", 409), ("rival-db", 403), ("rivl-db", 403)] {
        for dry_run in [true, false] {
            let line = format!("POST /v1/accept-loss?workload={workload}&dry_run={dry_run}");
            let (status, body) = server.send_as("tenant", &line, "").await;
            assert!(status == expected && !body.to_string().contains("did you mean"), "{line}: {status} {body}");
        }
    }
}

#[tokio::test]
async fn a_tenants_rule_is_stored_as_its_own_and_devices_are_refused() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    let (status, body) = server.send_as("tenant", "POST /v1/apply", "rules: [{name: mine, avoid: {host: a2}}]").await;
    assert_eq!(status, 200, "{body}");
    assert_eq!(
        server.ok("GET /v1/cluster", "").await["rules"][1],
        json!({"name": "mine", "owner": "shop", "avoid": {"host": ["a2"]}})
    );

    // A near miss of another's name gets the answer that any unknown name does.
    let near_miss =
        "rules: [{name: mine, except: {workload: [feed, rival-hugs]}}]\nworkloads: [{name: cart, labels: {tags: own}}]";
    assert_eq!(server.send_as("tenant", "POST /v1/apply", near_miss).await.0, 200);

    let pools = "hosts: [{name: a1, devices: [{name: pool, capacity: {disk: 1}}]}]";
    let (status, body) = server.send_as("admin", "POST /v1/apply", pools).await;
    assert!(status == 400 && body.to_string().contains("can't keep `devices`"), "{status} {body}");
}

#[tokio::test]
async fn nothing_that_a_tenant_can_get_names_another() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    let big = "{name: big, tenant: shop, resources: {cpu: 4}}";
    let preview = server.send_as("tenant", "POST /v1/apply?dry_run=true", &format!("workloads: [{big}]")).await.1;
    assert_eq!(preview["plan"]["unplaced"][0]["workload"], "big", "the room that others use is not free: {preview}");
    let mut seen = vec![preview, apply(&server, big).await.1];
    server.until("GET /v1/status", |status| status["troubles"].to_string().contains("big/0")).await;

    for endpoint in ENDPOINTS.iter().filter(|endpoint| endpoint.method == "GET") {
        seen.push(server.send_as("tenant", &format!("GET {}", endpoint.path), "").await.1);
    }
    for line in ["GET /v1/routes?workload=rival-db", "GET /v1/routes?since=1", "GET /v1/events?since=0"] {
        seen.push(server.send_as("tenant", line, "").await.1);
    }
    for near_miss in [
        "{name: cart, tenant: rivl}",
        "{name: cart, groups: [both, own, rivl-set]}",
        "{name: cart, depends_on: [{workload: rivl-db, by: host}]}",
        "{name: cart, require: {host: a-rivl}}",
        "{name: cart, resources: {cpu: [}}",
        "{name: cart, typo: 1, depends_on: [{workload: rivl-db, by: host}]}",
    ] {
        let (status, body) = apply(&server, near_miss).await;
        assert!([400, 403].contains(&status), "{near_miss}: {body}");
        seen.push(body);
    }
    for workloads in [vec![], vec!["rival-db".into()]] {
        let request = bearing("tenant", v1::WatchRoutesRequest { since: None, workloads });
        let routes = server.client().await.watch_routes(request).await.unwrap().into_inner().message().await;
        seen.push(format!("{:?}", routes.unwrap()).into());
    }
    seen.iter().for_each(|answer| assert!(!answer.to_string().contains("rival"), "{answer}"));
    let seen = Value::from(seen).to_string();
    for own in ["big/0 lacks 1 replica (", "capacity rules out", "added workload big", r#""workload":"cart""#] {
        assert!(seen.contains(own), "no {own} in {seen}");
    }
    assert!(!server.send("GET /", "", "").await.1.to_string().contains("cart"));
}

#[tokio::test]
async fn a_tenant_can_neither_touch_what_is_not_its_own_nor_raise_its_claim() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    let stored = async || server.ok("GET /v1/cluster", "").await;
    let before = stored().await;
    for (file, cause) in [
        ("policy: {spare_hosts: 1}", "policy"),
        ("hosts: [{name: a1, reserved_for: shop}]", "hosts"),
        ("hosts: [{name: a1, state: draining}]", "hosts"),
        ("hosts: [{name: a9}]", "hosts"),
        ("tenants: [{name: shop, quota: null}]", "tenants"),
        ("tenants: [{name: shop, max_hosts: 1}]", "tenants"),
        ("tenants: [{name: rival, quota: {cpu: 0}}]", "tenants"),
        ("groups: [{name: both, soft: false}]", "groups"),
        ("rules: [{name: rival-apart, max: 9}]", "taken"),
        ("rules: [{name: mine, owner: rival, max: 1}]", "owner: shop"),
        ("rules: [{name: mine, pinned: true}]", "pin"),
        ("rules: [{name: mine, by: odd, max: 1}]", "label"),
        ("workloads: [{name: cart, labels: {tags: rival}}]", "exempt"),
        ("workloads: [{name: fresh, tenant: shop, partitions: 1, labels: {tags: rival}}]", "exempt"),
        ("workloads: [{name: rival-db, replicas: 0}]", "taken"),
        ("workloads: [{name: rival-db, tenant: shop}]", "taken"),
        ("workloads: [{name: new}]", "tenant: shop"),
        ("workloads: [{name: new, tenant: rival}]", "tenant: shop"),
        ("workloads: [{name: cart, tenant: null}]", "tenant: shop"),
        ("workloads:\n- {name: cart, priority: 6}", "body:2"),
        ("workloads: [{name: new, tenant: shop, priority: 1}]", "priority"),
        ("workloads: [{name: cart, isolated_hosts: 1}]", "isolated_hosts"),
        ("workloads: [{name: cart, tolerate: [gpu]}]", "taint"),
        ("workloads: [{name: new, tenant: shop, require: {zone: next}, spread: [{by: odd}]}]", "label"),
        ("workloads: [{name: cart, pinned: true}]", "pin"),
        ("workloads: [{name: cart, move_cost: 99}]", "move_cost"),
        ("workloads: [{name: cart, overrides: {0: {pinned: true}}}]", "overrides"),
        ("workloads: [{name: cart, groups: [both, own, rival-set]}]", "group"),
        ("workloads: [{name: cart, groups: [own]}]", "group"),
        ("workloads: [{name: new, tenant: shop, groups: [both]}]", "group"),
        ("workloads: [{name: new, tenant: shop}]\nassignment: {new: {0: [a2]}}", "adopt"),
        ("workloads: [{name: cart, partitions: 4}]", "evict"),
        ("hosts: [{name: a1, capacity: {cpu: 99}}]", "hosts"),
        ("hosts: [{name: a2, taints: []}]\nworkloads: [{name: cart}]", "hosts"),
        ("workloads: [{name: rival-db/, tenant: shop}]", "as a name"),
        ("workloads: [{name: '..', tenant: shop}]", "as a name"),
        ("workloads: [{name: feed, partitions: [a, ../b]}]", "as a name"),
        (r#"workloads: [{name: feed, partitions: ["a\tb"]}]"#, "as a name"),
        ("workloads: [{name: feed, partitions: 100000}]", "may declare 100000"),
        ("workloads: [{name: feed, overrides: {0: {replicas: 100000}}}]", "may declare 100000"),
    ] {
        for flag in ["allow_delete", "dry_run"] {
            let line = format!("POST /v1/apply?allow_repartition=true&{flag}=true");
            assert_refused(server.send_as("tenant", &line, file).await, 403, cause);
        }
    }
    assert_eq!(stored().await, before);
}

#[tokio::test]
async fn a_tenant_changes_its_own_workloads_and_keeps_what_an_admin_gave_them() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    let snapshot = server.send_as("tenant", "GET /v1/cluster", "").await.1.to_string();
    assert_eq!(server.send_as("tenant", "POST /v1/apply", &snapshot).await.1["message"], "nothing changed");
    let mine = "{name: cart, partitions: 2, spread: [{by: host}]}, {name: feed, partitions: 3}, {name: new, tenant: shop, groups: [own]}";
    let changes = json!(["changed workload cart", "changed workload feed", "added workload new"]);
    let (_, answer) = apply(&server, mine).await;
    assert_eq!(answer["changes"], changes, "{answer}");

    let workloads = server.ok("GET /v1/cluster", "").await["workloads"].take();
    assert_eq!((&workloads[0]["name"], &workloads[2]["priority"]), (&json!("rival-db"), &json!(5)));
    assert_eq!(workloads[3]["depends_on"][0]["workload"], "rival-huge");
}

#[tokio::test]
async fn a_tenant_waits_for_no_other_and_its_routes_follow_a_change_of_owner() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    let get = async |path: &str| server.send_as("tenant", &format!("GET {path}"), "").await.1;
    let (progress, revision) = (get("/v1/progress").await, get("/v1/routes").await["revision"].take());
    assert_eq!((&progress["converged"], &progress["steps_running"]), (&json!(false), &json!(1)));

    server.ok("POST /v1/apply", "workloads: [{name: cart, tenant: rival}]").await;
    let routes = get(&format!("/v1/routes?since={revision}")).await;
    assert!(routes["full"] == true && !routes.to_string().contains("cart"), "{routes}");
    server.until("GET /v1/progress", |progress| progress["planning"] == false).await;
    let (own, all) = (get("/v1/progress").await, server.ok("GET /v1/progress", "").await);
    assert_eq!([&own["converged"], &own["partial"], &all["converged"], &all["partial"]], [true, false, false, true]);
}

#[tokio::test]
async fn a_tenant_is_told_of_the_rules_that_it_breaks() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    server.ok("POST /v1/apply", "tenants: [{name: shop, quota: {cpu: 0}}]").await;
    server.until("GET /v1/status", |status| status["troubles"].to_string().contains("over its quota")).await;
    let status = server.send_as("tenant", "GET /v1/status", "").await.1;
    assert_eq!(
        (&status["partial"], &status["troubles"][0]["message"]),
        (&json!(true), &json!("quota: shop breaks this rule"))
    );
    assert_eq!(server.send_as("tenant", "GET /v1/events", "").await.1["events"][0]["actor"], "admin");
}

/// Has an agent report a workload's first partition, and waits until the manager has taken that in.
async fn report(link: &mut grpc::Link, workload: &str, data: Data, epoch: u64) {
    let mut report = Report::default();
    (report.record.data, report.record.epoch) = (data, epoch);
    link.heartbeat.reports.entries.push((Key::new(workload, "0"), Some(report)));
    link.heartbeat.reports.version += 1;
    link.beat().await;
    while link.answer().await.reports_taken < link.heartbeat.reports.version {}
}

#[tokio::test]
async fn a_tenant_cannot_take_the_name_of_orphans() {
    let data = TempDir::new().unwrap();
    let (server, mut links) = shared(&data).await;
    report(&mut links[1], "lost", Data::Held, 0).await;
    assert_refused(apply(&server, "{name: lost, tenant: shop}").await, 403, "taken");
    server.ok("POST /v1/apply", "workloads: [{name: lost, tenant: shop}]").await;
}

#[tokio::test]
async fn one_agent_cannot_use_up_the_links_or_the_epochs_of_others() {
    let data = TempDir::new().unwrap();
    let (server, mut links) = shared(&data).await;
    report(&mut links[1], "cart", Data::Absent, 99).await;
    report(&mut links[2], "cart", Data::Held, 7).await;
    report(&mut links[2], "cart", Data::Held, 1 << 62).await;
    let given = std::mem::replace(&mut links[1].heartbeat.link, 1 << 62);
    links[1].beat().await;
    while links[1].answer().await.link == given {}
    assert!(server.join_as("agent", "a3").await.heartbeat.link < 1 << 53);

    server.stop().await;
    let stored = Embedded::new(data.path()).load().unwrap();
    let (_, cart) = stored.into_iter().find(|(key, _)| key.ends_with("/cart/0")).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&cart).unwrap()["epoch"], 7);
}

#[tokio::test]
async fn a_tenant_cannot_evict_in_two_steps_but_may_work_beside_an_eviction_that_is_due() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    server.ok("POST /v1/pause", "").await;
    let held_back = "{name: base, tenant: shop, replicas: 0}, {name: cart, partitions: 4, depends_on: [{workload: base, by: host}]}";
    assert_eq!(apply(&server, held_back).await.0, 200);
    assert_refused(apply(&server, "{name: base, replicas: 1}").await, 403, "evict");
    server.ok("POST /v1/apply", "workloads: [{name: base, replicas: 1}]").await;
    assert_eq!(apply(&server, "{name: feed, partitions: 2}").await.0, 200);
}

#[tokio::test]
async fn a_host_that_lacks_a_label_stops_no_apply() {
    let data = TempDir::new().unwrap();
    let server = Running::with_tokens(&data).await;
    let _racked = server.join_as("agent", "a1").await;
    let file = "
policy: {spread: [{by: rack}]}
hosts: [{name: a1, labels: {rack: r1}}]
tenants: [{name: shop}]
workloads: [{name: first}, {name: second}]";
    server.ok("POST /v1/apply", file).await;
    let _unracked = server.join_as("agent", "a2").await;
    assert_eq!(apply(&server, "{name: cart, tenant: shop}").await.1["message"], "applied 1 change");
    server.ok("POST /v1/apply?allow_delete=true", "workloads: [{name: first, replicas: 0}]").await;
    let snapshot = server.send_as("tenant", "GET /v1/cluster", "").await.1.to_string();
    assert!(snapshot.contains("cordoned"), "{snapshot}");
    assert_eq!(server.send_as("tenant", "POST /v1/apply", &snapshot).await.1["message"], "nothing changed");
}

#[tokio::test]
async fn an_apply_that_changes_nothing_is_no_event_and_its_retry_changes_nothing_either() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    let headers = "Authorization: Bearer tenant\r\nIdempotency-Key: once\r\n";
    for _ in 0..2 {
        let (_, outcome) = server.send("POST /v1/apply", headers, "workloads: [{name: feed, partitions: 1}]").await;
        assert_eq!(outcome["message"], "nothing changed");
        server.ok("POST /v1/apply", "workloads: [{name: feed, partitions: 2}]").await;
    }
    assert!(!server.ok("GET /v1/events", "").await.to_string().contains("nothing changed"));
}

#[tokio::test]
async fn naming_a_host_that_another_has_to_itself_shows_none_of_its_room() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    let alone =
        "workloads: [{name: rival-solo, tenant: rival, isolated_hosts: 1, tolerate: [gpu], require: {host: a2}}]";
    server.ok("POST /v1/apply", alone).await;
    server.until("GET /v1/status", |status| status["hosts"][2]["replicas"] == 1).await;
    assert_eq!(apply(&server, "{name: feed, avoid: {host: a2}}").await.0, 200);
    let host = server.send_as("tenant", "GET /v1/status", "").await.1["hosts"][1].take();
    assert_eq!((&host["name"], host["capacity"]["cpu"].as_f64()), (&json!("a2"), Some(0.0)));
}

#[tokio::test]
async fn an_edited_snapshot_applies_though_capacity_has_changed_since() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    let mut snapshot = server.send_as("tenant", "GET /v1/cluster", "").await.1;
    server.ok("POST /v1/apply", "hosts: [{name: a1, capacity: {cpu: 7}}]").await;
    snapshot["workloads"][1]["partitions"] = 2.into();
    let (_, outcome) = server.send_as("tenant", "POST /v1/apply", &snapshot.to_string()).await;
    assert_eq!(outcome["changes"], json!(["changed workload feed"]), "{outcome}");
    let own_idea = "{hosts: [{name: a1, state: draining}], workloads: [{name: feed, partitions: 3}]}";
    assert_eq!(server.send_as("tenant", "POST /v1/apply", own_idea).await.0, 403);
}

#[tokio::test]
async fn a_new_partition_is_unavailable_only_if_it_has_no_place() {
    let data = TempDir::new().unwrap();
    let (server, _links) = shared(&data).await;
    let status = server.ok("GET /v1/status", "").await;
    let counts = |name: &str| {
        let workload = status["workloads"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        json!([workload["creating"], workload["unavailable"]])
    };
    assert_eq!([counts("cart"), counts("rival-huge")], [json!([1, 0]), json!([0, 1])]);
}
