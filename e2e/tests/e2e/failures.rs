//! Hosts, managers and hooks that fail.

use rustix::process::Signal;

use crate::harness::hook::Call;
use crate::harness::{Cluster, LONG_LEASE, SHORT_LEASE, wait_until};

const DATABASE: &str = "workloads: [{name: db, partitions: 6, replicas: 2, leader: true, resources: {cpu: 1}}]";
const BEST_ON_A1: &str = "workloads: [{name: db, resources: {cpu: 1}, prefer: {host: a1}}]";

fn database(flags: &str) -> Cluster {
    let mut cluster = Cluster::new(flags);
    cluster.add_agents(&["a1", "a2", "a3"], "");
    cluster.apply(DATABASE);
    cluster
}

#[test]
fn a_blip_moves_leaders_but_no_data() {
    let mut cluster = database(SHORT_LEASE);
    let (held, copies) = (cluster.routes_on("a1"), cluster.adds_and_drops());
    cluster.process("a1").freeze();
    cluster.await_leaders_off("a1");
    cluster.await_state("a1", "offline");
    cluster.converge();

    cluster.process("a1").thaw();
    wait_until("a1 to be live again", || cluster.routes_on("a1").len() == held.len());
    cluster.converge();
    assert_eq!(cluster.adds_and_drops(), copies);
    let synced = cluster.calls_of("a1", "sync");
    assert!(held.iter().all(|route| synced.iter().any(|call| call.key == route.key.to_string())));
}

#[test]
fn a_host_that_stays_silent_has_its_replicas_made_elsewhere() {
    let mut cluster = database(&format!("{SHORT_LEASE} --down-after 1s"));
    cluster.process("a1").kill();
    cluster.await_state("a1", "down");
    wait_until("the others to hold everything", || ["a2", "a3"].iter().all(|host| cluster.routes_on(host).len() == 6));
    cluster.await_leaders_off("a1");
}

#[test]
fn a_manager_that_restarts_repeats_no_verb_and_changes_no_epoch() {
    let mut cluster = database(LONG_LEASE);
    let (routes, calls) = (cluster.routes(), cluster.calls());
    cluster.process("manager").restart();
    assert_eq!(cluster.routes(), routes);

    // An agent that has carried out a new order has also had all the others again.
    cluster.apply("workloads: [{name: probe, replicas: 3}]");
    let of_database = |call: &Call| call.key.starts_with("db/");
    assert_eq!(cluster.calls().into_iter().filter(of_database).collect::<Vec<_>>(), calls);
    assert_eq!(cluster.routes()[..routes.len()], routes);
}

#[test]
fn without_a_manager_leaders_step_down_and_replicas_stay() {
    let mut cluster = database(SHORT_LEASE);
    let (routes, copies) = (cluster.routes(), cluster.adds_and_drops());
    cluster.process("manager").kill();
    wait_until("every leader to step down", || {
        let follows: Vec<_> = cluster.calls().into_iter().filter(|call| call.verb == "follow").collect();
        routes
            .iter()
            .all(|route| follows.iter().any(|call| call.key == route.key.to_string() && call.epoch >= route.epoch))
    });

    cluster.process("manager").restart();
    wait_until("new leaderships", || {
        cluster.routes().iter().zip(&routes).all(|(new, old)| new.leader.is_some() && new.epoch > old.epoch)
    });
    cluster.converge();
    assert_eq!(cluster.adds_and_drops(), copies);
}

#[test]
fn sigterm_hands_leaders_over_without_waiting_for_the_lease() {
    let mut cluster = database(LONG_LEASE);
    let (led, copies) = (cluster.calls_of("a1", "lead"), cluster.adds_and_drops());
    assert_ne!(led, []);
    cluster.process("a1").signal(Signal::TERM);
    assert!(cluster.process("a1").wait().success());
    cluster.await_leaders_off("a1");
    wait_until("the verdict", || cluster.events().contains("a1 is offline: its agent has shut down"));

    let calls = cluster.calls();
    for old in led {
        let follow = calls.iter().find(|call| call.key == old.key && call.is("a1", "follow")).unwrap();
        let lead = calls.iter().find(|call| call.key == old.key && call.verb == "lead" && call.epoch > old.epoch);
        assert!(follow.ended_before(lead.unwrap()));
    }
    assert_eq!(cluster.adds_and_drops(), copies);
}

#[test]
fn a_second_agent_of_a_host_is_refused() {
    let cluster = database(LONG_LEASE);
    let calls = cluster.calls();
    let elsewhere = cluster.run_expecting(2, "trimtab agent --name a1 --state other --hook ./hook.sh");
    assert!(elsewhere.contains("the host a1 is run by another agent"), "{elsewhere}");
    let beside = cluster.run_expecting(2, "trimtab agent --name a1 --state a1 --hook ./hook.sh");
    assert!(beside.contains("in use by another agent"), "{beside}");
    cluster.converge();
    assert_eq!(cluster.calls(), calls);
}

#[test]
fn a_restarted_agent_ends_its_predecessors_hook_and_takes_over_at_once() {
    let mut cluster = Cluster::new(LONG_LEASE);
    cluster.add_agents(&["a1"], "");
    cluster.hold("a1", "add");
    cluster.write("db.yaml", BEST_ON_A1);
    cluster.run("trimtab apply db.yaml");
    cluster.await_call("a1", "add");

    cluster.process("a1").restart();
    wait_until("the add to be repeated", || cluster.calls_of("a1", "add").len() == 2);
    cluster.release("a1", "add");
    cluster.converge();
    assert_eq!(cluster.calls().iter().map(|call| call.ended.is_some()).collect::<Vec<_>>(), [false, true]);
    assert!(!cluster.events().contains("offline"));
}

#[test]
fn an_add_that_keeps_failing_goes_elsewhere_and_the_event_says_why() {
    let mut cluster = Cluster::new(LONG_LEASE);
    cluster.add_agents(&["a1", "a2"], "");
    cluster.make_fail("a1", "add");
    cluster.apply(BEST_ON_A1);
    assert_eq!(cluster.routes_on("a2").len(), 1);
    assert!(cluster.calls_of("a1", "add").len() > 1, "it must be tried again first");
    assert_eq!(cluster.calls_of("a1", "drop").len(), 1);
    let events = cluster.events();
    assert!(events.contains("looking for room") && events.contains("the disk is on fire"), "{events}");
}

#[test]
fn a_hook_that_hangs_is_killed_at_its_time_limit() {
    let mut cluster = Cluster::new(LONG_LEASE);
    cluster.add_agents(&["a1"], "--copy-limit 300ms");
    cluster.add_agents(&["a2"], "");
    cluster.hold("a1", "add");
    cluster.apply(BEST_ON_A1);
    assert_eq!(cluster.routes_on("a2").len(), 1);
    assert!(cluster.calls_of("a1", "add").iter().all(Call::was_killed));
    assert!(cluster.events().contains("time limit"));
}
