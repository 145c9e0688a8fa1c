//! What the dashboard says of clusters of each size and state.

use trimtab_report::dashboard::{View, Viewer};
use trimtab_status::{HostStatus, Status, Trouble, WorkloadStatus};

use crate::{assert_says, words};

/// A converged cluster, whose hosts have one replica each and use 2 CPUs of 10.
fn calm(hosts: usize, label: &str) -> Status {
    let (mut status, mut web) = (Status::default(), WorkloadStatus::default());
    status.hosts.extend((0..hosts).map(|index| {
        let mut host = HostStatus::default();
        (host.name, host.state, host.intent, host.replicas) =
            (format!("h{index}"), "active".into(), "active".into(), 1);
        host.labels.insert(label.into(), format!("z{}", index % 4));
        host.capacity.insert("cpu".into(), 10.0);
        host.used.insert("cpu".into(), 2.0);
        host
    }));
    (web.name, web.partitions, web.wanted, web.live) = ("web".into(), hosts, hosts, hosts);
    status.workloads.push(web);
    status.progress.converged = true;
    status
}

fn html(status: &Status, filter: &str) -> String {
    View::of_cluster(status, &[], &Viewer { is_admin: true, ..Viewer::default() }, filter).into_fragment()
}

fn said(status: &Status, filter: &str) -> String {
    words(&html(status, filter))
}

#[test]
fn the_headline_is_the_worst_that_is_so_and_the_rest_follows() {
    let mut status = calm(5, "zone");
    assert_says(&said(&status, ""), &["All is well"]);
    (status.progress.converged, status.progress.steps_waiting) = (false, 3);
    assert_says(&said(&status, ""), &["Under way : 3 steps waiting"]);
    let grown = &mut status.workloads[0];
    (grown.wanted, grown.creating, grown.creating_replicas) = (grown.wanted + 3, 1, 3);
    assert_says(&said(&status, ""), &["Under way : 3 steps waiting", "1 being created"]);
    status.progress.paused = true;
    assert_says(&said(&status, ""), &["Paused :", "Resume moves"]);
    status.hosts[1].state = "offline".into();
    assert_says(&said(&status, ""), &["Degraded : 1 host offline"]);
    let mut trouble = Trouble::default();
    (trouble.kind, trouble.message) = ("of a newer manager".into(), "web/1 sulks".into());
    status.troubles.push(trouble);
    assert_says(&said(&status, ""), &["Stuck : 1 other problem", "web/1 sulks"]);
    status.workloads[0].health.unavailable = 2;
    let page = said(&status, "no such thing");
    assert_says(
        &page,
        &["Unavailable : 2 partitions not served Also 1 other problem, 1 host offline", "Nothing matches"],
    );
}

#[test]
fn among_thousands_the_hosts_in_trouble_come_first_and_the_view_stays_small() {
    for hosts in [1_000, 20_000] {
        let mut status = calm(hosts, "zone");
        status.hosts[777].state = "offline".into();
        status.hosts[888].used.insert("cpu".into(), 11.0);
        status.hosts[999].used.insert("cpu".into(), 9.0);
        let html = html(&status, "");
        assert!(html.len() < 150_000, "{} bytes", html.len());
        assert_says(&words(&html), &["cpu z1 h777 offline 1 20% 2 of 10 Drain z0 h888 1 110% 11 of 10 Drain z3 h999"]);
    }
}

#[test]
fn a_filter_with_a_key_is_exact_and_one_without_is_not() {
    let status = calm(1_000, "zone");
    for (filter, hosts) in [("host=h10", 1), (" H10 ", 11), ("zone=z1", 250)] {
        assert_says(&said(&status, filter), &[&format!("Hosts {hosts} active")]);
    }
    assert_says(&said(&status, "zone=z"), &["Nothing matches"]);
}

#[test]
fn hosts_without_a_zone_go_by_another_label_or_by_none() {
    let mut status = calm(5, "rack");
    assert_says(&said(&status, ""), &["rack Host Replicas cpu z0 2 hosts h0"]);
    for host in &mut status.hosts {
        (host.labels, host.capacity) = Default::default();
    }
    assert_says(&said(&status, ""), &["5 active. Host Replicas h0 1 Drain h1"]);
}

#[test]
fn a_standby_links_to_the_leader() {
    assert_says(&View::of_standby("m2:7070", &Viewer::default()).into_fragment(), &["Standby", r#"href="//m2:7070/""#]);
}
