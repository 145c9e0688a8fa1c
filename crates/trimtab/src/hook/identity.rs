//! Tells a process from a later one that has been given the same id.

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process::Pid;

/// When a process began, in no set form, or `None` if it has ended.
pub(super) fn birth(id: Pid) -> Option<String> {
    if cfg!(target_os = "linux") {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        return Stat::of(id).map(|stat| format!("{}@{}", stat.started, boot.trim()));
    }
    let mut ps = Command::new("ps");
    ps.args(["-o", "state=", "-o", "lstart=", "-p", &id.as_raw_pid().to_string()]).env("LC_ALL", "C").env("TZ", "UTC");
    let line = String::from_utf8(ps.output().ok()?.stdout).ok()?;
    line.trim().split_once(' ').filter(|(state, _)| !state.starts_with('Z')).map(|(_, born)| born.trim().into())
}

/// The hook that has a file as its standard error. A daemon of the hook's has a session of its own, or leads no group.
pub(super) fn leader_that_writes_to(output: &Path) -> Option<Pid> {
    let ids = fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter_map(Pid::from_raw).find(|&id| {
        let raw = id.as_raw_pid();
        fs::read_link(format!("/proc/{raw}/fd/2")).is_ok_and(|file| file == output)
            && Stat::of(id).is_some_and(|stat| stat.group == raw && stat.session != raw)
    })
}

/// What Linux says of a process that has not ended.
struct Stat {
    group: i32,
    session: i32,
    started: u64,
}

impl Stat {
    fn of(id: Pid) -> Option<Self> {
        let line = fs::read(format!("/proc/{}/stat", id.as_raw_pid())).ok()?;
        let line = String::from_utf8_lossy(&line);
        // The second field is the program's name in brackets, and may hold anything. proc(5) numbers them from 1.
        let fields: Vec<_> = line.rsplit_once(')')?.1.split_whitespace().collect();
        let field = |number: usize| fields.get(number - 3);
        let stat = Self {
            group: field(5)?.parse().ok()?,
            session: field(6)?.parse().ok()?,
            started: field(22)?.parse().ok()?,
        };
        (!matches!(*field(3)?, "Z" | "X")).then_some(stat)
    }
}
