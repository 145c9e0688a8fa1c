//! Draws a comparison as bars: time on the left, moves on the right.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;
use trimtab_format::write_atomically;

use super::results::{Contest, Entry, time};
use crate::suite;

/// Mid tones, which show on a white page and on a dark one. A picture can't tell which it is on.
const INK: &str = "#737d89";
const COLOURS: [&str; 3] = ["#9aa3ad", "#1f9e89", "#3b82d9"];

const WIDTH: usize = 760;
const TOP: usize = 34;
const LINE: usize = 17;
const GAP: usize = 15;
const SOLVER_END: usize = 196;
const TIME: Panel = Panel { title: "Time", left: 210, longest: 165.0 };
const MOVES: Panel = Panel { title: "Replicas moved", left: 560, longest: 145.0 };

#[derive(Args)]
pub struct Chart {
    /// What `compare --save` wrote.
    results: PathBuf,
    /// Draw only the cases whose names contain one of these.
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    only: Vec<String>,
    /// The SVG file to write.
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Chart {
    pub fn run(&self) -> Result<()> {
        let contests = read(&self.results).with_context(|| format!("can't read {}", self.results.display()))?;
        let svg = draw(&suite::chosen(contests, &self.only, |contest| &contest.case)?);
        write_atomically(&self.output, |file| file.write_all(svg.as_bytes()))
            .with_context(|| format!("can't write {}", self.output.display()))
    }
}

fn read(path: &Path) -> Result<Vec<Contest>> {
    let contests: Vec<Contest> = serde_json::from_slice(&fs::read(path)?)?;
    ensure!(!contests.is_empty(), "it holds no case");
    Ok(contests)
}

fn draw(contests: &[Contest]) -> String {
    let mut shapes = [TIME, MOVES].map(|panel| text(panel.left, 16, BOLD, panel.title)).to_vec();
    let mut y = TOP;
    for contest in contests {
        shapes.push(format!(r#"<path d="M0 {}h{WIDTH}" stroke="{INK}" opacity=".25"/>"#, y - GAP / 2));
        shapes.push(text(0, y + 12, BOLD, contest.case.rsplit('-').next().unwrap_or_default()));
        let slowest = contest.entries().map(|entry| entry.seconds).fold(0.0, f64::max);
        let most = contest.entries().map(|entry| entry.verdict.moves).max().unwrap_or_default();
        for (row, (entry, colour)) in contest.entries().zip(COLOURS).enumerate() {
            shapes.push(text(SOLVER_END, y + 12, END, &entry.solver));
            shapes.push(TIME.bar(y, entry.seconds / slowest, colour, &time_label(entry, row > 0, &contest.peer)));
            if most > 0 {
                let (moves, mark) = (entry.verdict.moves, if entry.is_cut_short { "*" } else { "" });
                shapes.push(MOVES.bar(y, moves as f64 / most as f64, colour, &(with_commas(moves) + mark)));
            }
            y += LINE;
        }
        y += GAP;
    }
    if contests.iter().any(|contest| contest.peer.is_cut_short) {
        shapes.push(text(WIDTH, y + 2, END, "* Stopped early; with more time it may move fewer"));
        y += LINE;
    }
    let height = y - GAP / 2;
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img"
font-family="system-ui, Helvetica, Arial, sans-serif" font-size="12.5" fill="{INK}">
<title>The time and the moves of trimtab and other solvers. Shorter is better.</title>
{}
</svg>
"#,
        shapes.iter().format("\n")
    )
}

/// A time means little without the result, so a flaw takes the place of the ratio.
fn time_label(entry: &Entry, is_ours: bool, peer: &Entry) -> String {
    let ratio = peer.seconds / entry.seconds;
    let speed = || is_ours.then(|| format!("{ratio:.*}× as fast", usize::from(ratio < 10.0)));
    [time(entry.seconds)].into_iter().chain(entry.verdict.flaw().or_else(speed)).join(" · ")
}

struct Panel {
    title: &'static str,
    left: usize,
    longest: f64,
}

impl Panel {
    /// `share` is of the case's longest bar. Even the shortest stays visible.
    fn bar(&self, y: usize, share: f64, colour: &str, label: &str) -> String {
        let (x, width) = (self.left, (share * self.longest).max(2.0));
        let label = text(x + width as usize + 6, y + 12, "", label);
        format!(r#"<rect x="{x}" y="{}" width="{width:.1}" height="11" rx="2" fill="{colour}"/>{label}"#, y + 2)
    }
}

const BOLD: &str = r#" font-weight="600""#;
const END: &str = r#" text-anchor="end""#;

fn text(x: usize, y: usize, attributes: &str, words: &str) -> String {
    format!(r#"<text x="{x}" y="{y}"{attributes}>{}</text>"#, words.replace('&', "&amp;").replace('<', "&lt;"))
}

fn with_commas(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", with_commas(number / 1000), number % 1000) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::verdict::Verdict;

    fn contest() -> Contest {
        let entry = |solver: &str, seconds, moves, is_balanced| {
            let verdict = Verdict { moves, is_balanced, ..Verdict::default() };
            Entry { solver: solver.into(), seconds, remark: None, is_cut_short: moves > 2000, verdict }
        };
        let ours = vec![entry("quick", 1.0, 1010, true), entry("normal", 5.0, 505, false)];
        Contest { case: "peer-grow".into(), peer: entry("A & B", 10.0, 2020, true), ours }
    }

    #[test]
    fn bars_are_to_scale_and_a_flaw_is_shown() {
        let svg = draw(&[contest()]);
        for part in [
            r#"width="16.5""#,
            r#"width="72.5""#,
            "1.00 s · 10× as",
            "s · out of tolerance",
            "1,010<",
            "2,020*<",
            "A &amp; B",
        ] {
            assert!(svg.contains(part), "{part} is not in {svg}");
        }
    }

    #[test]
    fn the_table_sets_trimtab_against_the_peer() {
        assert!(contest().to_string().contains("|  | quick | ok | 1.00 s | 10.0 | 1010 | 50% | 0.0% |"));
    }
}
