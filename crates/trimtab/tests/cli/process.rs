//! Pipes, signals and the clock.

use itertools::Itertools;

use crate::support::{Folder, LOPSIDED, Run};

/// Its plan is far longer than a pipe's buffer.
fn large() -> String {
    let placed = (0..20_000).map(|partition| format!("{partition}: [a]")).join(", ");
    format!("hosts: [{{name: a}}]\nworkloads: [{{name: web, partitions: 20000}}]\nassignment: {{web: {{{placed}}}}}")
}

#[cfg(unix)]
#[test]
fn every_command_is_quiet_on_a_closed_pipe() {
    let live = crate::live::Live::with_hosts(3);
    let folder = &live.folder;
    folder.write("lopsided.yaml", LOPSIDED);
    folder.write("large.yaml", &large());
    folder.write("model", "1  0 1  1  0 0 9 8 0  1  0 0  1  0 2 1  0  1 1 1");
    folder.write("start", "0");
    let on_files = [
        "--help",
        "plan --help",
        "plan lopsided.yaml",
        "plan large.yaml --format json",
        "plan large.yaml -o /dev/stdout",
        "explain lopsided.yaml --for web",
        "check lopsided.yaml",
        "headroom lopsided.yaml --fit web",
        "maintenance lopsided.yaml --evacuate",
        "usage large.yaml --format json",
        "diff lopsided.yaml lopsided.yaml",
        "report lopsided.yaml -o -",
        "import roadef model start -o imported.json",
        "plan imported.json -o plan.json",
        "export roadef imported.json plan.json -o result",
        "token --tokens tokens.yaml --name ops --role admin",
        "schema",
        "completions zsh",
        "man",
    ];
    let on_a_manager = [
        "apply cluster.yaml --wait",
        "status",
        "events",
        "events --follow",
        "route orders",
        "cordon a1",
        "uncordon a1",
        "drain a1 --wait",
        "down a1",
        "remove a1",
        "cancel orders",
        "accept-loss orders",
        "pause",
        "resume",
        "snapshot",
        "snapshot -o backup.yaml",
        "restore backup.yaml",
    ];
    let remote = on_a_manager.map(|call| format!("{call} --server {}", live.address));
    let calls = on_files.into_iter().chain(remote.iter().map(String::as_str)).collect_vec();
    for call in &calls {
        let (_, closed) = std::io::pipe().unwrap();
        let output = folder.command(call).stdout(closed).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        // A manager may refuse for reasons of its own, and `--wait` tells of its progress.
        let is_quiet = !complaint.contains("pipe") && !complaint.contains("panic") && output.status.code() <= Some(2);
        let is_silent = complaint.is_empty() && output.status.success();
        assert!(
            if call.contains("--server") { is_quiet && output.status.code().is_some() } else { is_silent },
            "{call}: {complaint}"
        );
    }
    // `run` is tried so on Kafka. The others that are left only log, on standard error.
    let untried = folder.commands().into_iter().filter(|name| !calls.iter().any(|call| call.starts_with(name)));
    assert_eq!(untried.collect_vec(), ["run", "watch", "agent", "serve"]);
}

#[test]
fn a_pipe_gets_no_colour_and_no_control_character_from_a_name() {
    let folder = Folder::with_cluster(&LOPSIDED.replace("west", r#""\e[2Jwest""#));
    for command in ["plan cluster.yaml", "usage cluster.yaml --by zone", "plan missing.yaml"] {
        let run = folder.run(command);
        assert!(!(run.stdout + &run.stderr).contains('\u{1b}'), "{command}");
    }
    folder.run("usage cluster.yaml --by zone").says(r"\u{1b}[2Jwest");
}

#[test]
fn a_time_limit_that_has_passed_still_gives_a_safe_plan_and_says_so() {
    let folder = Folder::with_example("grow.yaml");
    folder.run("plan cluster.yaml --time-limit 0s -o plan.json").exits(0).says("Cut short by the time limit");
    folder.run("check cluster.yaml --plan plan.json").exits(0);
}

#[cfg(unix)]
mod ctrl_c {
    use std::io::{BufRead, BufReader, Read};
    use std::process::{Child, Command};

    use super::*;

    /// A process that is held up printing its plan, and has had one Ctrl-C.
    fn interrupted_once(folder: &Folder) -> Child {
        let mut child = folder.spawn("plan cluster.yaml -o plan.json --format json");
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        interrupt(&child);
        let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("Ctrl-C again")));
        child
    }

    fn interrupt(child: &Child) {
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    }

    #[test]
    fn the_first_lets_the_plan_finish() {
        let folder = Folder::with_cluster(&large());
        let rest = Run::finish(interrupted_once(&folder), "").exits(0).stdout;
        assert!(rest == folder.read("plan.json")[1..]);
    }

    #[test]
    fn the_second_quits() {
        let folder = Folder::with_cluster(&large());
        let mut child = interrupted_once(&folder);
        interrupt(&child);
        assert_eq!(child.wait().unwrap().code(), Some(130));
    }
}
