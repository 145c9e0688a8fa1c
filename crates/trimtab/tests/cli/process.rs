//! Pipes, signals and the clock.

use itertools::Itertools;

use crate::support::{Folder, LOPSIDED, Run};

/// Its plan is far longer than a pipe's buffer.
fn large() -> String {
    let placed = (0..20_000).map(|partition| format!("{partition}: [a]")).join(", ");
    format!("hosts: [{{name: a}}]\nworkloads: [{{name: web, partitions: 20000}}]\nassignment: {{web: {{{placed}}}}}")
}

#[test]
fn a_closed_pipe_is_no_error() {
    for command in ["plan -", "plan - --format json", "usage - --format json"] {
        let folder = Folder::with_cluster("");
        let mut child = folder.spawn(command);
        drop(child.stdout.take());
        assert_eq!(Run::finish(child, &large()).exits(0).stderr, "", "{command}");
    }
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
