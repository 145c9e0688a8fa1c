//! What callers can't do to a manager, however much they send or however long they stay.

use std::fs;
use std::io::Write;
use std::net::TcpStream;

use axum::http::Method;

use crate::harness::{Cluster, LONG_LEASE, free_ports, program, wait_until};

#[test]
fn long_names_labels_and_annotations_are_refused_where_they_enter() {
    let (cluster, long) = (Cluster::new(LONG_LEASE), "x".repeat(100_000));
    for file in [
        format!("workloads: [{{name: {long}, partitions: 50000}}]"),
        format!("workloads: [{{name: db, partitions: [{long}]}}]"),
        format!("hosts: [{{name: a, labels: {{zone: {long}}}}}]"),
        format!(r#"{{"hosts": [{{"name": "a", "capacity": {{"{long}": 1}}}}]}}"#),
        format!("hosts: [{{name: a, annotations: {long}{long}{long}}}]"),
    ] {
        cluster.write("long.yaml", &file);
        for command in ["apply", "plan"] {
            let error = cluster.run_expecting(2, &format!("trimtab {command} long.yaml"));
            assert!(
                error.contains("past the limit") && error.contains("long.yaml:1") && error.len() < 2_000,
                "{error}"
            );
        }
        assert_eq!(
            cluster.ask(Method::POST, &format!("http://{}/v1/apply", cluster.servers[0]), &file).unwrap().0,
            400
        );
    }
    cluster.write("hosts.csv", &format!("host,cpu\n{long},4\n"));
    cluster.write("short.yaml", "hosts: [{name: a}]");
    for line in [
        "trimtab import table hosts.csv".into(),
        format!("trimtab drain {long}"),
        format!("trimtab drain {long:.5000}"),
        format!("trimtab plan short.yaml --add-hosts 1,like=a,zone={long}"),
        format!("trimtab agent --name a --label zone={long} --state a --hook /bin/true"),
    ] {
        assert!(cluster.run_expecting(2, &line).contains("past the limit"), "{line:.50}");
    }
    cluster.write("many.yaml", &format!("workloads: [{{name: {long:.1000}, partitions: 4000000}}]"));
    assert!(cluster.run_expecting(2, "trimtab apply many.yaml").contains("a manager takes"));
}

#[test]
fn the_temporary_files_of_killed_commands_do_not_pile_up() {
    let cluster = Cluster::empty();
    let trimtab = program("trimtab");
    cluster.write("c.yaml", "hosts: [{name: a}]\nworkloads: [{name: db, partitions: 500}]");
    // The system kills a command in the middle of the write that passes this limit.
    let limited = format!("ulimit -c 0; ulimit -f 8; exec '{}' plan c.yaml -o out/plan.json", trimtab.display());
    cluster.write("killed.sh", &limited);
    fs::create_dir(cluster.path("out")).unwrap();
    let files = || fs::read_dir(cluster.path("out")).unwrap().count();
    for _ in 0..3 {
        assert_eq!((cluster.try_run("/bin/sh killed.sh").0, files()), (None, 1));
    }
    cluster.run("trimtab plan c.yaml -o out/plan.json");
    assert!(files() == 1 && cluster.path("out/plan.json").exists());
}

#[test]
fn agents_and_health_checks_get_past_more_idle_callers_than_the_manager_has_files() {
    let (mut cluster, address) = (Cluster::empty(), free_ports(1));
    let trimtab = program("trimtab");
    cluster.write("serve.sh", &format!("ulimit -n 128; exec '{}' serve --listen {address}", trimtab.display()));
    cluster.servers.push(address.to_string());
    cluster.start("manager", "/bin/sh serve.sh");
    cluster.add_agents(&["a1"], "");

    let mut idle = Vec::new();
    for (index, said) in [
        "",
        "GET /healthz HTTP/1.1\r\n",
        "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "GET /v1/events?since=1&timeout=300 HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "POST /v1/apply HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n",
        "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    ]
    .into_iter()
    .enumerate()
    {
        idle.drain(..idle.len() / 2);
        for _ in 0..150 {
            let mut stream = TcpStream::connect(address).unwrap();
            _ = stream.write_all(said.as_bytes());
            idle.push(stream);
        }
        assert_eq!(cluster.ask(Method::GET, &format!("http://{address}/healthz"), ""), Some((200, "ok\n".into())));
        cluster.add_agents(&[&format!("b{index}")], "");
    }
    wait_until("every agent's link", || cluster.metrics().contains("trimtab_agent_links 7"));
    assert!(!cluster.events().contains("offline") && !cluster.process("manager").log().contains("can't accept"));
}
