use std::fs;
use std::future::pending;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::*;

/// A shell script as a hook or a check, which runs in a folder of its own.
struct Bench(TempDir);

impl Bench {
    fn new(script: &str) -> Self {
        let bench = Self(TempDir::new().unwrap());
        fs::write(bench.path("text"), format!("#!/bin/sh\ncd '{}'\n{script}\n", bench.0.path().display())).unwrap();
        // Another test's fork may still hold open a file that this process wrote, and then it couldn't be run.
        let mut install = std::process::Command::new("install");
        assert!(install.args([bench.path("text"), bench.path("script")]).status().unwrap().success());
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn program(&self) -> Program {
        Program::find(&self.path("script"), "a1").unwrap()
    }

    async fn hook(&self) -> Hook {
        Hook { program: self.program(), check: None, scratch: Scratch::take_over(&self.path("hooks")).await.unwrap() }
    }

    async fn check(&self, limit: Duration) -> Outcome<Health> {
        Check { program: self.program(), pause: Duration::ZERO, limit }.run(&[]).await
    }

    /// Waits for the script to write a process id to a file.
    async fn process(&self, name: &str) -> Pid {
        let read = || Pid::from_raw(fs::read_to_string(self.path(name)).ok()?.trim().parse().ok()?);
        until(|| read().is_some()).await;
        read().unwrap()
    }

    fn scratch_files(&self) -> impl Iterator<Item = fs::DirEntry> {
        fs::read_dir(self.path("hooks")).unwrap().flatten()
    }
}

async fn until(condition: impl Fn() -> bool) {
    let waiting = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    timeout(Duration::from_secs(30), waiting).await.expect("it never came to pass");
}

fn runs(process: Pid) -> bool {
    identity::birth(process).is_some()
}

#[tokio::test]
async fn a_failure_gives_the_last_lines_of_both_streams_and_no_more() {
    let bench = Bench::new("seq 200000; echo \"no room for $1 on $TRIMTAB_HOST\" >&2; exit 3");
    let error = bench.hook().await.run(Verb::Add, &[], pending()).await.unwrap_err().to_string();
    assert!(error.ends_with("200000\nno room for add on a1\nthe hook failed (exit status: 3)"), "{error}");
    assert!(error.len() < 2_000);
    until(|| bench.scratch_files().count() == 0).await;
}

#[tokio::test]
async fn a_daemon_outlives_its_hook_and_the_next_agent_and_its_output_stays_small() {
    let bench = Bench::new("(head -c 5000000 /dev/zero && touch written && exec sleep 60) & echo $! > daemon");
    bench.hook().await.run(Verb::Add, &[], pending()).await.unwrap();
    let daemon = bench.process("daemon").await;
    until(|| bench.path("written").exists() && bench.scratch_files().count() == 1).await;
    until(|| bench.scratch_files().all(|file| file.metadata().unwrap().blocks() * 512 <= 1 << 20)).await;

    bench.hook().await;
    assert!(runs(daemon));
    kill_process(daemon, Signal::KILL).unwrap();
    until(|| bench.scratch_files().count() == 0).await;
}

#[tokio::test]
async fn cancelling_ends_a_hook_and_its_children_even_if_they_ignore_the_signal() {
    let bench = Bench::new("trap '' TERM; sleep 60 & echo $! > child; echo $$ > hook; wait");
    let started = async { _ = bench.process("hook").await };
    bench.hook().await.run(Verb::Add, &[], started).await.unwrap_err();
    assert!(!runs(bench.process("hook").await));
    let child = bench.process("child").await;
    until(|| !runs(child)).await;
}

#[tokio::test]
async fn a_cancelled_hook_has_not_succeeded_whatever_its_status() {
    let bench = Bench::new("trap 'exit 0' TERM; sleep 60 & echo $$ > hook; wait");
    let started = async { _ = bench.process("hook").await };
    let error = bench.hook().await.run(Verb::Add, &[], started).await.unwrap_err();
    assert!(error.to_string().ends_with("the hook was stopped"));
}

#[tokio::test]
async fn a_failed_hook_leaves_no_child_to_meet_the_next_try() {
    let bench = Bench::new("sleep 60 & echo $! > child; exit 1");
    bench.hook().await.run(Verb::Add, &[], pending()).await.unwrap_err();
    let child = bench.process("child").await;
    until(|| !runs(child)).await;
}

#[tokio::test]
async fn only_follow_runs_without_a_disk() {
    let bench = Bench::new("echo working && touch \"$1\"");
    let hook = bench.hook().await;
    fs::remove_dir(bench.path("hooks")).unwrap();
    hook.run(Verb::Add, &[], pending()).await.unwrap_err();
    hook.run(Verb::Follow, &[], pending()).await.unwrap();
    assert!(bench.path("follow").exists() && !bench.path("add").exists());
}

#[tokio::test]
async fn a_successor_spares_a_process_that_only_has_a_hooks_old_id() {
    let bench = Bench::new("exec sleep 60");
    let stranger = Group::start(bench.program().command()).await.unwrap();
    fs::create_dir(bench.path("hooks")).unwrap();
    fs::write(bench.path("hooks/old.pid"), format!("{} 12@long-ago\n", stranger.id().as_raw_pid())).unwrap();
    bench.hook().await;
    assert!(runs(stranger.id()));
    assert_eq!(bench.scratch_files().count(), 0);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_successor_ends_a_hook_that_its_agent_had_no_time_to_note() {
    let bench = Bench::new("exec sleep 60");
    let (_slot, output) = bench.hook().await.scratch.slot().unwrap();
    let mut command = bench.program().command();
    command.stderr(output);
    let orphan = Group::start(command).await.unwrap();
    bench.hook().await;
    assert!(!runs(orphan.id()));
}

#[tokio::test]
async fn a_check_is_read_though_a_child_keeps_its_pipes() {
    let health = Bench::new("sleep 60 & echo kv 1 failed").check(Duration::from_secs(30)).await.unwrap();
    assert_eq!(health.failed, [Key::new("kv", "1")].into());
}

#[tokio::test]
async fn a_check_that_fails_or_hangs_reports_no_replica() {
    let failed = Bench::new("echo kv 1 failed; echo no database >&2; exit 1").check(Duration::from_secs(30)).await;
    assert_eq!(failed.unwrap_err().to_string(), "no database (exit status: 1)");
    let hung = Bench::new("echo kv 1 failed; sleep 60").check(Duration::from_millis(50)).await;
    assert_eq!(hung.unwrap_err().to_string(), "it ran past its time limit of 50ms");
}

#[test]
fn a_check_may_name_a_replica_in_any_of_its_ways() {
    let text =
        "\u{feff}kv 0 failed\r\n\nkv/1\tfailed\nkv/2\n kv 3 \nteam/kv 4\nkv 5 ok\nkv 6 cpu=300m, disk=2Ki\nkv/7 cpu=1";
    let health = check::parse(text, &[]).unwrap();
    assert_eq!(Vec::from_iter(health.failed.iter().map(Key::to_string)), ["kv/0", "kv/1", "kv/2", "kv/3", "team/kv/4"]);
    assert_eq!(health.usage[&Key::new("kv", "6")], [("cpu".into(), 0.3), ("disk".into(), 2048.0)].into());
    assert_eq!(health.usage[&Key::new("kv", "7")], [("cpu".into(), 1.0)].into());
}

#[test]
fn a_check_may_report_a_restart_of_one_replica_or_of_all() {
    let held = ["0", "1", "2"].map(|partition| Key::new("kv", partition));
    let health = check::parse("kv 0 restarted\nkv/1 restarted,cpu=1", &held).unwrap();
    assert_eq!((Vec::from_iter(health.restarted), health.failed.len()), (held[..2].to_vec(), 0));
    assert_eq!(Vec::from_iter(check::parse("restarted\r\n", &held).unwrap().restarted), held);
}

#[test]
fn a_check_in_colour_or_in_another_encoding_is_not_taken_for_good_news() {
    for text in ["\u{1b}[31mkv 0 failed", "k\0v\0/\x000\0", "caf\u{fffd} 0 failed"] {
        assert!(check::parse(text, &[]).unwrap_err().contains("plain UTF-8"), "{text:?}");
    }
    assert_eq!(check::parse("kv 0 failed\rkv 1 failed\r", &[]).unwrap().failed.len(), 2);
}

#[test]
fn a_line_that_makes_no_sense_spoils_the_whole_check() {
    for line in ["kv", "kv 1 broken", "kv 1 cpu=-1", "kv 1 cpu=lots"] {
        let error = check::parse(&format!("kv 0 failed\n{line}"), &[]).unwrap_err();
        assert!(error.starts_with(&format!("line 2, `{line}`: ")), "{error}");
    }
}
