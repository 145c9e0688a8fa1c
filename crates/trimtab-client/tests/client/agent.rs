use std::time::Duration;

use tonic::Status;
use trimtab_client::{Agent, Config, Error, Key, Settings, Verb};
use trimtab_proto::v1::{Goal, Heartbeat, Order, Role};

use crate::host::{Host, leading, order};
use crate::manager::Manager;

fn start(settings: &Settings) -> Host {
    Host::start(Agent::in_memory(Config::new("a1"), settings))
}

async fn with_order(order: Order) -> (Manager, Host) {
    let manager = Manager::start().await;
    manager.order([(0, order)]);
    let host = start(&manager.settings());
    (manager, host)
}

#[tokio::test]
async fn a_leaderships_lease_is_over_once_it_is_given_up_though_the_hosts_goes_on() {
    let (manager, host) = with_order(leading(3)).await;
    let (add, lead) = (host.runs(Verb::Add).await, host.runs(Verb::Lead).await);
    assert!(lead.epoch == 3 && lead.lease.is_held() && lead.lease.remaining() <= Duration::from_secs(2));
    manager.order([(0, order(Goal::Keep))]);
    assert_eq!(host.runs(Verb::Follow).await.epoch, 3);
    assert!(lead.lease.deadline().is_none() && add.lease.is_held());
}

#[tokio::test]
async fn when_answers_stop_it_calls_again_and_then_steps_down_by_itself() {
    let (manager, host) = with_order(leading(3)).await;
    let lead = host.runs(Verb::Lead).await;
    manager.set(|script| script.is_mute = true);
    host.runs(Verb::Follow).await;
    assert!(!lead.lease.is_held());
    manager.until(|script| script.calls > 1).await;
}

#[tokio::test]
async fn it_stays_with_a_busy_manager_whose_word_renews_no_lease() {
    let (manager, host) = with_order(leading(3)).await;
    host.runs(Verb::Lead).await;
    manager.set(|script| script.is_busy = true);
    host.runs(Verb::Follow).await;
    assert_eq!(manager.script.borrow().calls, 1);
}

#[tokio::test]
async fn a_link_that_is_given_up_carries_no_more_heartbeats() {
    let (manager, host) = with_order(leading(3)).await;
    host.runs(Verb::Lead).await;
    manager.set(|script| script.is_mute = true);
    manager.until(|script| script.calls > 1).await;
    manager.set(|script| (script.is_mute, script.heartbeats) = (false, Vec::new()));
    let is_heard_once = |beats: &[Heartbeat]| beats.is_sorted_by(|one, next| one.sent_nanos < next.sent_nanos);
    manager.until(|script| script.heartbeats.windows(4).any(is_heard_once)).await;
}

#[tokio::test]
async fn it_leaves_a_mute_manager_for_another_and_keeps_leading() {
    let managers = [Manager::start().await, Manager::start().await];
    for manager in &managers {
        manager.order([(0, leading(3))]);
        manager.set(|script| script.lease = Duration::from_secs(5));
    }
    let host = start(&Settings::new(managers.iter().map(|manager| &manager.address)).unwrap());
    let lead = host.runs(Verb::Lead).await;
    let first = usize::from(managers[0].script.borrow().heartbeats.is_empty());
    managers[first].set(|script| script.is_mute = true);
    managers[1 - first].until(|script| script.heartbeats.len() > 2).await;
    assert!(lead.lease.is_held());
    assert_eq!(host.verbs(), [Verb::Add, Verb::Lead]);
}

#[tokio::test]
async fn an_abandoned_add_has_ended_before_its_drop_begins() {
    let (manager, host) = with_order(Order { resources: "hang".into(), ..order(Goal::Add) }).await;
    host.runs(Verb::Add).await;
    manager.order([(0, order(Goal::Drop))]);
    host.runs(Verb::Drop).await;
    assert_eq!(host.verbs(), [Verb::Add, Verb::Drop]);
    let heartbeats = format!("{:?}", manager.script.borrow().heartbeats);
    assert!(!heartbeats.contains("still running"));
}

#[tokio::test]
async fn a_verb_that_panics_has_failed_and_is_tried_again() {
    let (manager, _host) = with_order(Order { resources: "panic".into(), ..order(Goal::Add) }).await;
    manager.hears(|report| report.failure.as_ref().is_some_and(|it| it.count > 1 && it.message.contains("luck"))).await;
}

#[tokio::test]
async fn what_a_check_finds_is_reported() {
    let (manager, host) = with_order(order(Goal::Add)).await;
    host.service.health.send_modify(|health| {
        health.failed.insert(Key::new("kv", "0"));
        health.usage.insert(Key::new("kv", "0"), [("cpu".into(), 0.5)].into());
    });
    manager.hears(|report| report.is_failed && report.usage.get("cpu") == Some(&0.5)).await;
}

#[tokio::test]
async fn on_leaving_it_tells_the_manager_that_it_follows() {
    let (manager, host) = with_order(leading(3)).await;
    host.runs(Verb::Lead).await;
    host.leave().await;
    let last = manager.script.borrow().heartbeats.last().cloned().unwrap();
    assert!(last.is_leaving);
    let follows = |record: &trimtab_proto::v1::Record| record.epoch == 3 && record.role() == Role::Follower;
    manager.hears(|report| report.record.as_ref().is_some_and(follows)).await;
}

#[tokio::test]
async fn a_refused_agent_steps_down_and_gives_the_reason() {
    let (manager, mut host) = with_order(leading(3)).await;
    host.runs(Verb::Lead).await;
    manager.set(|script| script.refusal = Some("a1 is taken".into()));
    assert!(matches!(host.ends().await, Err(Error::Refused(reason)) if reason == "a1 is taken"));
    assert_eq!(host.verbs().last(), Some(&Verb::Follow));
}

#[tokio::test]
async fn a_token_is_sent_and_a_wrong_one_ends_the_agent() {
    let manager = Manager::start().await;
    manager.set(|script| script.error = Some(Status::unauthenticated("no such token")));
    let settings = manager.settings().with_token("sesame\r\n").unwrap();
    assert!(matches!(start(&settings).ends().await, Err(Error::Refused(reason)) if reason == "no such token"));
    assert_eq!(manager.script.borrow().authorization.as_deref(), Some("Bearer sesame"));
    assert!(!format!("{settings:?} {:?}", Agent::in_memory(Config::new("a1"), &settings)).contains("sesame"));
}
