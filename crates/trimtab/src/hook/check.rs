//! The `--check` program, and the lines that it prints.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;
use trimtab_client::{Health, Key, Outcome};
use trimtab_core::Quantity;

use super::Program;
use super::group::Group;
use super::scratch::TAIL;

const MOST_LINES: usize = 16 << 20;

pub struct Check {
    pub program: Program,
    pub pause: Duration,
    pub limit: Duration,
}

impl Check {
    pub(super) async fn run(&self, held: &[Key]) -> Outcome<Health> {
        let mut command = self.program.command();
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::start(command).await?;
        let (stdout, stderr) = group.leader.stdout.take().zip(group.leader.stderr.take()).ok_or("it has no pipes")?;
        // The group is dropped with its leader's end, so that no child keeps the pipes open.
        let status = async move { group.wait_unless(std::future::pending()).await };
        let all = async { tokio::try_join!(status, read(stdout, MOST_LINES), read(stderr, TAIL)) };
        let (status, (lines, is_cut), (complaint, _)) =
            timeout(self.limit, all).await.map_err(|_| format!("it ran past its time limit of {:?}", self.limit))??;
        match status.filter(|status| !status.success()) {
            Some(status) => Err(format!("{} ({status})", complaint.trim()).trim_start().into()),
            None if is_cut => Err("it printed over 16 MiB".into()),
            None => Ok(parse(&lines, held)?),
        }
    }
}

/// The first bytes, and whether there were more.
async fn read(mut pipe: impl AsyncRead + Unpin, most: usize) -> io::Result<(String, bool)> {
    let mut bytes = Vec::new();
    (&mut pipe).take(most as u64).read_to_end(&mut bytes).await?;
    let more = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
    Ok((String::from_utf8_lossy(&bytes).into(), more > 0))
}

/// All or nothing: to pass a line over might call a failed replica well.
pub(super) fn parse(text: &str, held: &[Key]) -> Result<Health, String> {
    let mut health = Health::default();
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    for (line, number) in lines.zip(1..) {
        let shown = || line.chars().take(100).collect::<String>().replace(char::is_control, " ");
        match line.trim() {
            "restarted" => health.restarted.extend(held.iter().cloned()),
            _ => take_line(line, &mut health).map_err(|cause| format!("line {number}, `{}`: {cause}", shown()))?,
        }
    }
    Ok(health)
}

fn take_line(line: &str, health: &mut Health) -> Result<(), String> {
    // They would become part of a name, which no replica has.
    if line.contains(|it: char| (it.is_control() && it != '\t') || it == char::REPLACEMENT_CHARACTER) {
        return Err("it must be plain UTF-8, with no colour codes".into());
    }
    let words: Vec<_> = line.split_whitespace().collect();
    let is_finding = |word: &&str| matches!(*word, "failed" | "restarted" | "ok") || word.contains('=');
    let Some((first, rest)) = words.split_first() else { return Ok(()) };
    let (key, findings) = match (first.rsplit_once('/'), rest) {
        (Some((workload, partition)), _) if rest.iter().all(is_finding) => (Key::new(workload, partition), rest),
        (_, [partition, findings @ ..]) => (Key::new(first, partition), findings),
        _ => return Err("it needs a workload and a partition".into()),
    };
    health.failed.extend(findings.is_empty().then(|| key.clone()));
    for finding in findings.iter().flat_map(|finding| finding.split(',')) {
        match (finding, finding.split_once('=')) {
            ("ok" | "", _) => {}
            ("failed", _) => _ = health.failed.insert(key.clone()),
            ("restarted", _) => _ = health.restarted.insert(key.clone()),
            (_, Some((resource, amount))) => {
                let amount = amount.parse::<Quantity>().map_err(|error| error.to_string())?;
                health.usage.entry(key.clone()).or_default().insert(resource.into(), amount.to_f64());
            }
            _ => return Err("expected `failed`, `restarted`, or amounts like `cpu=0.3,disk=2Gi`".into()),
        }
    }
    Ok(())
}
