//! An agent with no manager to answer it. One that led when it last ran starts with a `follow`, which shows the hook.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Folder, Run, examples};

const LED: &str = r#"{"format":1,"host":"a1","identity":7,"run":1}
[[{"workload":"kv","partition":"0"},{"data":"held","caught_up":1,"epoch":12,"role":"leader","roster":1,"resources":"cpu=1","address":null}]]
"#;

struct Host {
    folder: Folder,
    mute_manager: TcpListener,
}

/// An agent that is killed if its test fails.
struct Running(Option<Child>);

impl Host {
    fn that_led(script: &str) -> Self {
        let folder = Folder::with_cluster("");
        fs::create_dir(folder.path("a1")).unwrap();
        folder.write("a1/agent.jsonl", LED);
        folder.write("hook", &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(folder.path("hook"), Permissions::from_mode(0o755)).unwrap();
        Self { folder, mute_manager: TcpListener::bind("127.0.0.1:0").unwrap() }
    }

    fn spawn(&self, flags: &str) -> Child {
        self.folder.spawn(&format!("agent --server {} --state a1 {flags}", self.mute_manager.local_addr().unwrap()))
    }

    fn start(&self) -> Running {
        Running(Some(self.spawn("--name a1 --hook ./hook")))
    }

    fn wait_for(&self, file: &str) -> String {
        for _ in 0..3_000 {
            match fs::read_to_string(self.folder.path(file)) {
                Ok(text) if text.ends_with('\n') => return text,
                _ => sleep(Duration::from_millis(10)),
            }
        }
        panic!("the hook never wrote {file}");
    }
}

impl Running {
    fn stop(mut self, signal: Signal) -> Run {
        let child = self.0.take().unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        Run::finish(child, "")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

#[test]
fn a_hook_is_given_every_variable_and_a_signal_ends_the_agent_cleanly() {
    let host = Host::that_led("echo \"$*\" $(env | grep ^TRIMTAB_ | sort) >> calls");
    let agent = host.start();
    let expected = "follow TRIMTAB_ADDRESS= TRIMTAB_EPOCH=12 TRIMTAB_HOST=a1 TRIMTAB_MAY_WRITE=0 TRIMTAB_PARTITION=0 TRIMTAB_PEERS= \
                    TRIMTAB_RESOURCES=cpu=1 TRIMTAB_WORKLOAD=kv\n";
    assert_eq!(host.wait_for("calls"), expected);
    agent.stop(Signal::TERM).exits(0);
    assert!(host.folder.read("a1/agent.jsonl").lines().last().unwrap().contains("follower"));
}

#[test]
fn a_successor_ends_the_hooks_of_a_killed_agent_before_it_runs_its_own() {
    let host = Host::that_led(
        "if [ ! -e first ]; then trap '' TERM; echo $$ > first; exec sleep 60; fi
         echo \"[$(ps -o state= -p \"$(cat first)\" | tr -d 'Z ')]\" > state_of_first",
    );
    let first = host.start();
    host.wait_for("first");
    first.stop(Signal::KILL);
    let _second = host.start();
    assert_eq!(host.wait_for("state_of_first"), "[]\n");
}

#[test]
fn a_daemon_keeps_its_output_but_not_the_lock_when_the_agent_has_gone() {
    let host = Host::that_led(
        "[ -e started ] && exit
         (for _ in $(seq 3000); do [ -e go ] && break; sleep 0.01; done; echo hello && echo > spoke) &
         echo > started",
    );
    let first = host.start();
    host.wait_for("started");
    first.stop(Signal::INT).exits(0);
    Run::finish(host.spawn("--name b2 --hook ./hook"), "").refuses_for(&["a1 belongs to the host \"a1\""]);
    host.folder.write("go", "");
    host.wait_for("spoke");
}

#[test]
fn a_second_agent_on_the_same_state_is_refused() {
    let host = Host::that_led("echo > ran");
    let _first = host.start();
    host.wait_for("ran");
    Run::finish(host.spawn("--name a1 --hook ./hook"), "").refuses_for(&["a1 is in use by another agent"]);
}

#[test]
fn bad_flags_are_refused_before_the_state_is_touched() {
    let host = Host::that_led("");
    for (flags, cause) in [
        ("--hook ./none", "--hook ./none: No such file"),
        ("--hook cluster.yaml", "not executable"),
        ("--hook a1", "not a file"),
        ("--hook ./hook --check ./none", "--check ./none"),
        ("--hook ./hook --capacity cpu=8,memory=lots", "a quantity looks like"),
        ("--hook ./hook --label zone", "`=`"),
        ("--hook ./hook --label zone=a --label rack=1,zone=b", "`zone` twice"),
        ("--hook ./hook --endpoint a:1,b:1", "comma"),
        ("--hook ./hook --verb-limit 0s", "above zero"),
        ("--hook ./hook --token-file cluster.yaml", "a token is one word"),
    ] {
        Run::finish(host.spawn(&format!("--name a1 {flags}")), "").refuses_for(&[cause]);
    }
    assert_eq!(host.folder.read("a1/agent.jsonl"), LED);
}

#[test]
fn the_example_hook_makes_leads_and_drops_a_replica() {
    let folder = Folder::with_cluster("");
    let run = |verb| {
        let mut hook = std::process::Command::new(examples().join("replica.sh"));
        hook.envs([("TRIMTAB_HOST", "a1"), ("TRIMTAB_WORKLOAD", "kv"), ("TRIMTAB_PARTITION", "0")]);
        hook.envs([("TRIMTAB_EPOCH", "5"), ("TRIMTAB_PEERS", "")]).current_dir(folder.path(""));
        assert!(hook.arg(verb).output().unwrap().status.success(), "{verb}");
    };
    ["add", "add", "resize", "lead"].into_iter().for_each(run);
    assert_eq!(folder.read("replicas/a1/kv/0/leader"), "5\n");
    run("follow");
    assert!(!folder.path("replicas/a1/kv/0/leader").exists());
    ["drop", "drop"].into_iter().for_each(run);
    assert!(!folder.path("replicas/a1/kv/0").exists());
}
