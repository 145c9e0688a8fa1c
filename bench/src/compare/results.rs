//! What a comparison found, as it is saved and as a Markdown table.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::verdict::Verdict;

pub const HEADER: &str = "\
| Case | Solver | Result | Time | Times as fast | Moves | Of the peer's | Imbalance |
|---|---|---|--:|--:|--:|--:|--:|";

/// One cluster, solved by a peer and by trimtab at each effort.
#[derive(Serialize, Deserialize)]
pub struct Contest {
    pub case: String,
    pub peer: Entry,
    pub ours: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub solver: String,
    pub seconds: f64,
    /// How the solver was held back, or what its time leaves out.
    pub remark: Option<String>,
    /// Whether it was stopped while it might still have saved moves.
    pub is_cut_short: bool,
    pub verdict: Verdict,
}

impl Contest {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        [&self.peer].into_iter().chain(&self.ours)
    }
}

/// Its rows of the table.
impl fmt::Display for Contest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (row, Entry { solver, seconds, remark, verdict, .. }) in self.entries().enumerate() {
            let case = if row == 0 { &self.case } else { "" };
            let result = verdict.flaw().unwrap_or("ok".into());
            let remark = remark.as_ref().map_or(String::new(), |remark| format!("; {remark}"));
            let (mut speed, mut share) = (String::new(), String::new());
            if row > 0 {
                speed = format!("{:.1}", self.peer.seconds / seconds);
            }
            if row > 0 && self.peer.verdict.moves > 0 {
                share = format!("{:.0}%", 100.0 * verdict.moves as f64 / self.peer.verdict.moves as f64);
            }
            write!(f, "| {case} | {solver} | {result}{remark} | {} | {speed} | ", time(*seconds))?;
            writeln!(f, "{} | {share} | {:.1}% |", verdict.moves, 100.0 * verdict.imbalance)?;
        }
        Ok(())
    }
}

/// To about three digits.
pub fn time(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", 1000.0 * seconds),
        ..10.0 => format!("{seconds:.2} s"),
        _ => format!("{seconds:.1} s"),
    }
}
