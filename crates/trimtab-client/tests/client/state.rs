use std::fs;

use tempfile::TempDir;
use trimtab_client::{Agent, Config, Error, Verb};
use trimtab_proto::v1::{Data, Goal, Session};

use crate::host::{Host, leading, order};
use crate::manager::Manager;

const V1: &str = include_str!("../fixtures/agent-v1.jsonl");

fn directory_with(text: &str) -> TempDir {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("agent.jsonl"), text).unwrap();
    directory
}

fn open(directory: &TempDir, manager: &Manager) -> Result<Agent, Error> {
    Agent::open(Config::new("a1"), &manager.settings(), directory)
}

fn last_session(manager: &Manager) -> Session {
    manager.script.borrow().heartbeats.last().unwrap().session.unwrap()
}

#[tokio::test]
async fn the_next_run_is_the_same_agent_and_repeats_no_verb() {
    let (manager, directory) = (Manager::start().await, TempDir::new().unwrap());
    manager.order([(0, leading(1))]);
    let host = Host::start(open(&directory, &manager).unwrap());
    host.runs(Verb::Lead).await;
    assert!(matches!(open(&directory, &manager), Err(Error::InUse(_))));
    host.leave().await;
    let first = last_session(&manager);

    manager.order([(0, leading(2))]);
    let host = Host::start(open(&directory, &manager).unwrap());
    host.runs(Verb::Lead).await;
    let second = last_session(&manager);
    assert_eq!(host.verbs(), [Verb::Lead]);
    assert!((second.identity, second.run) == (first.identity, first.run + 1) && second.nonce != first.nonce);
}

#[tokio::test]
async fn format_1_is_read_even_if_a_crash_cut_its_last_commit_short() {
    for text in [V1.into(), format!("{V1}[[{{\"workload\":\"kv\",\"partition\":\"0\"}},nu"), V1.replace('\n', "\r\n")] {
        let (manager, directory) = (Manager::start().await, directory_with(&text));
        let host = Host::start(open(&directory, &manager).unwrap());
        assert_eq!(host.runs(Verb::Follow).await.epoch, 7);
        manager.hears(|_| true).await;
        let script = manager.script.borrow();
        let reports = script.heartbeats.iter().flat_map(|beat| &beat.reports).find(|batch| batch.is_complete).unwrap();
        let data = reports.entries.iter().map(|it| (&*it.partition, it.report.clone().unwrap().record.unwrap().data()));
        assert_eq!(Vec::from_iter(data), [("0", Data::Held), ("2", Data::Partial)]);
        assert_eq!(script.heartbeats[0].session.map(|it| (it.identity, it.run)), Some((u64::MAX - 615, 4)));
    }
}

#[tokio::test]
async fn state_that_is_newer_damaged_or_anothers_is_refused_untouched() {
    let manager = Manager::start().await;
    for (text, cause) in [
        ("{\"format\":2}\nwho knows".into(), "has format 2, which needs a newer trimtab"),
        (V1.replace("a1", "b2"), "belongs to the host \"b2\""),
        (V1.replace("partial", "part"), "is damaged at line 3: unknown variant"),
        (V1[..100].into(), "is damaged at line 2"),
        (String::new(), "is damaged at line 1"),
    ] {
        let directory = directory_with(&text);
        let error = open(&directory, &manager).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(fs::read_to_string(directory.path().join("agent.jsonl")).unwrap(), text);
    }
}

/// Leads partition 0, and then makes and drops so many others that the file is written anew.
async fn churn(manager: &Manager, host: &Host) {
    let orders = |goal| (1..600).map(move |partition| (partition, order(goal))).chain([(0, leading(1))]);
    manager.order(orders(Goal::Adopt));
    host.runs(Verb::Lead).await;
    manager.order(orders(Goal::Drop));
    host.runs(Verb::Drop).await;
}

#[tokio::test]
async fn the_file_does_not_grow_with_what_has_gone() {
    let (manager, directory) = (Manager::start().await, TempDir::new().unwrap());
    let host = Host::start(open(&directory, &manager).unwrap());
    churn(&manager, &host).await;
    host.leave().await;
    assert!(fs::read_to_string(directory.path().join("agent.jsonl")).unwrap().matches("workload").count() < 1_000);
}

#[cfg(unix)]
#[tokio::test]
async fn a_disk_that_hangs_and_then_fails_does_not_hold_up_follow() {
    let (manager, directory) = (Manager::start().await, TempDir::new().unwrap());
    let mut host = Host::start(open(&directory, &manager).unwrap());
    // To open a pipe blocks until it has a reader, and to sync one fails.
    let draft = directory.path().join("agent.new");
    assert!(std::process::Command::new("mkfifo").arg(&draft).status().unwrap().success());
    churn(&manager, &host).await;
    host.runs(Verb::Follow).await;
    fs::read(draft).unwrap();
    assert!(matches!(host.ends().await, Err(Error::Disk { .. })));
}
