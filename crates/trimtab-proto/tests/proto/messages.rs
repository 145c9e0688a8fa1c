use prost::Message;
use tonic::Status;
use trimtab_control::{routes, wire};
use trimtab_proto::{Malformed, redirect, redirected_to, v1};

const REVISION: Option<v1::Revision> = Some(v1::Revision { store: 16, serial: 17 });

fn membership() -> Option<v1::Membership> {
    let members = vec![v1::membership::Member { host: "a1".into(), is_in_sync: true, joined: 18 }];
    Some(v1::Membership { store: 19, version: 20, epoch: 21, members })
}

fn report(data: i32, role: i32, verb: i32) -> v1::ReportEntry {
    let (resources, address) = ("cpu=1".into(), Some("10.0.0.1".into()));
    let report = v1::Report {
        record: Some(v1::Record {
            data,
            caught_up: 11,
            epoch: 12,
            role,
            roster: 13,
            resources,
            address,
            followed: 22,
            membership: membership(),
        }),
        stamp: 14,
        is_failed: true,
        has_restarted: true,
        failure: Some(v1::Failure { verb, count: 15, message: "no room".into() }),
        usage: [("cpu".into(), 0.25)].into(),
    };
    v1::ReportEntry { workload: "kv".into(), partition: "0".into(), report: Some(report) }
}

fn heartbeat(entries: Vec<v1::ReportEntry>) -> v1::Heartbeat {
    v1::Heartbeat {
        host: "a1".into(),
        session: Some(v1::Session { identity: 1, run: 2, nonce: u64::MAX }),
        link: 4,
        sent_nanos: 5_000_000_001,
        registration: Some(v1::Registration {
            capacity: [("memory".into(), "32Gi".into())].into(),
            labels: [("zone".into(), "a".into())].into(),
            endpoint: Some("a1:80".into()),
        }),
        reports: Some(v1::Reports { version: 6, is_complete: true, entries }),
        orders_taken: 7,
        is_idle: true,
        is_leaving: true,
        revision: REVISION,
    }
}

#[test]
fn a_heartbeat_loses_nothing_in_conversion() {
    let entries = (0..wire::Verb::ALL.len() as i32).map(|number| report(number % 3, number % 4, number));
    let sent = heartbeat(entries.chain([v1::ReportEntry::default()]).collect());
    let taken = wire::Heartbeat::try_from(v1::Heartbeat::decode(&*sent.encode_to_vec()).unwrap()).unwrap();
    assert_eq!(v1::Heartbeat::from(taken), sent);
}

#[test]
fn an_answer_loses_nothing_in_conversion() {
    let entry = |goal| {
        let (peers, resources, address) = (vec!["b:1".into()], "cpu=1".into(), Some("10.0.0.1".into()));
        let order = v1::Order {
            goal,
            stamp: 1,
            epoch: 2,
            leads: true,
            roster: 3,
            peers,
            resources,
            address,
            is_read_only: true,
            membership: membership(),
        };
        v1::OrderEntry { workload: "kv".into(), partition: "0".into(), order: Some(order) }
    };
    let entries = (0..5).map(entry).chain([v1::OrderEntry::default()]).collect();
    let sent = v1::Answer {
        standbys: None,
        is_busy: false,
        revision: REVISION,
        nonce: 4,
        link: 5,
        renews_nanos: Some(0),
        lease_nanos: 6,
        orders: Some(v1::Orders { version: 7, is_complete: true, entries }),
        reports_taken: 8,
        refusal: Some("taken".into()),
    };
    assert_eq!(v1::Answer::from(wire::Answer::try_from(sent.clone()).unwrap()), sent);
}

#[test]
fn routes_lose_nothing_in_conversion() {
    let replicas = vec![v1::Member { host: "a1".into(), endpoint: Some("a1:80".into()), address: Some("::1".into()) }];
    let route =
        v1::Route { workload: "kv".into(), partition: "0".into(), replicas, leader: Some("a1".into()), epoch: 3 };
    let sent = v1::Routes { revision: 9, full: true, routes: vec![route], standbys: None };
    assert_eq!(v1::Routes::from(routes::Routes::from(sent.clone())), sent);
}

#[test]
fn what_is_missing_or_unknown_is_not_taken_for_a_default() {
    assert_eq!(wire::Heartbeat::try_from(v1::Heartbeat::default()), Err(Malformed::Missing("session")));
    assert_eq!(wire::Heartbeat::try_from(heartbeat(vec![report(0, 9, 0)])), Err(Malformed::Unknown("Role", 9)));
}

#[test]
fn a_redirect_names_the_leader_and_no_other_status_does() {
    assert_eq!(redirected_to(&redirect("10.0.0.2:7070")), Some("10.0.0.2:7070"));
    assert_eq!(redirected_to(&redirect("")), None);
    assert_eq!(redirected_to(&Status::unavailable("electing")), None);
}
