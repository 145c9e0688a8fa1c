//! The drawings. Their lengths are percentages, so they fit any width without stretching their text.

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};

use crate::condition::Condition;
use crate::fleet::{Gauge, Member, Side};
use crate::wording::{counted, number};

fn length(share: f64) -> String {
    format!("{:.2}%", share.clamp(0.0, 1.0) * 100.0)
}

/// A plain bar that is `part` of `whole` long.
pub fn meter(part: usize, whole: usize) -> Markup {
    level(part as f64 / whole.max(1) as f64, None)
}

/// A bar that is `share` of its track long, in the colour of a tone's or a condition's class.
pub fn level(share: f64, class: Option<&str>) -> Markup {
    html! {
        svg.meter.(class.unwrap_or("used")) aria-hidden="true" {
            rect.track width="100%" height="100%" {}
            rect.bar width=(length(share)) height="100%" {}
        }
    }
}

/// The shape that stands for a condition, wherever it appears.
pub fn mark(condition: Condition) -> Markup {
    html! { i.(condition.class()) role="img" aria-label=(condition.words()) {} }
}

/// The tolerance band, over the whole height of a drawing or of one lane.
fn band(gauge: &Gauge, [low, high]: [f64; 2], y: u32, height: &str) -> Markup {
    let width = (high.min(gauge.top) - low) / gauge.top;
    html! { rect.band x=(length(low / gauge.top)) width=(length(width)) y=(y) height=(height) {} }
}

/// Whether two bands would look alike.
fn is_same(a: [f64; 2], b: [f64; 2]) -> bool {
    (a[0] - b[0]).abs().max((a[1] - b[1]).abs()) < 1e-3
}

fn limit(gauge: &Gauge) -> Markup {
    html! {
        @if let Some(x) = gauge.limit.map(|limit| length(limit / gauge.top)) { line.limit x1=(x) x2=(x) y2="100%" {} }
    }
}

/// A thin bar for before and a thick one for after, each against its own band.
pub fn bars(gauge: &Gauge, levels: [f64; 2], bands: [Option<[f64; 2]>; 2], condition: Condition) -> Markup {
    let [before, after] = levels.map(|level| length(level / gauge.top));
    html! {
        svg.bars aria-hidden="true" {
            rect.track y="9" width="100%" height="8" {}
            rect.old y="2" width=(before) height="3" {}
            rect.bar.(condition.class()) y="9" width=(after) height="8" {}
            @match bands {
                [Some(old), Some(new)] if is_same(old, new) => (band(gauge, new, 0, "19")),
                [old, new] => {
                    @if let Some(old) = old { (band(gauge, old, 0, "7")) }
                    @if let Some(new) = new { (band(gauge, new, 7, "12")) }
                }
            }
            (limit(gauge))
        }
    }
}

/// How many hosts are at each level, by their condition.
pub struct Histogram<'a> {
    gauge: &'a Gauge,
    /// By bin, then by condition.
    counts: BTreeMap<usize, BTreeMap<Condition, usize>>,
    bins: usize,
    /// The band, if all hosts have the same.
    band: Option<[f64; 2]>,
    pub bands_differ: bool,
}

impl<'a> Histogram<'a> {
    const HEIGHT: f64 = 84.0;
    /// A lone host among thousands still shows.
    const SHORTEST: f64 = 3.0;

    pub fn new(gauge: &'a Gauge, members: &[&Member], side: Side) -> Self {
        let bins = if members.len() > 100 { 100 } else { 50 };
        let mut counts = BTreeMap::<_, BTreeMap<_, _>>::new();
        for member in members {
            let Some(level) = gauge.level(member, side) else { continue };
            let bin = ((level / gauge.top * bins as f64) as usize).min(bins - 1);
            *counts.entry(bin).or_default().entry(gauge.condition(member, side)).or_default() += 1;
        }
        let mut bands = members.iter().filter_map(|member| gauge.band(member, side));
        let first = bands.next();
        let band = first.filter(|&first| bands.all(|other| is_same(first, other)));
        Self { gauge, counts, bins, band, bands_differ: band != first }
    }

    pub fn draw(&self) -> Markup {
        let gauge = self.gauge;
        let tallest = self.counts.values().map(|stack| stack.values().sum()).fold(1, usize::max);
        html! {
            svg.histogram aria-hidden="true" {
                @if let Some(range) = self.band { (band(gauge, range, 0, "100%")) }
                @for (&bin, stack) in &self.counts { (self.column(bin, stack, tallest)) }
                (limit(gauge))
            }
        }
    }

    fn column(&self, bin: usize, stack: &BTreeMap<Condition, usize>, tallest: usize) -> Markup {
        let width = 1.0 / self.bins as f64;
        let level = self.gauge.label((bin as f64 + 0.5) * width * self.gauge.top);
        let pieces = stack.iter().rev().scan(Self::HEIGHT, |y, (&condition, &count)| {
            let height = (count as f64 / tallest as f64 * (Self::HEIGHT - 6.0)).max(Self::SHORTEST);
            *y -= height;
            Some((condition, count, *y, height))
        });
        html! {
            @for (condition, count, y, height) in pieces {
                rect.bar.(condition.class()) x=(length(bin as f64 * width)) width=(length(width * 0.85))
                    y=(format!("{y:.1}")) height=(format!("{height:.1}")) {
                    title { (counted(count, "host")) " near " (level) ": " (condition.words()) }
                }
            }
        }
    }
}

/// The labels under a histogram.
pub fn scale(gauge: &Gauge) -> Markup {
    axis(gauge.ticks().map(|level| (level / gauge.top, gauge.label(level))))
}

fn axis(ticks: impl Iterator<Item = (f64, String)>) -> Markup {
    let anchor = |at: f64| match at {
        ..0.02 => "start",
        0.98.. => "end",
        _ => "middle",
    };
    html! {
        svg.axis aria-hidden="true" {
            @for (at, label) in ticks { text x=(length(at)) y="14" text-anchor=(anchor(at)) { (label) } }
        }
    }
}

/// A column for each wave, as tall as it has steps. With too many to draw, a column is the mean of a run of waves.
pub fn timeline(steps: &[usize]) -> Markup {
    const MOST_COLUMNS: usize = 120;
    const FEWEST_COLUMNS: usize = 12;
    let run = steps.len().div_ceil(MOST_COLUMNS).max(1);
    let columns = steps.chunks(run).map(|waves| waves.iter().sum::<usize>().div_ceil(waves.len())).collect_vec();
    let tallest = columns.iter().copied().fold(1, usize::max);
    let width = 1.0 / columns.len().max(FEWEST_COLUMNS) as f64;
    let labelled = (0..columns.len()).step_by(columns.len().div_ceil(FEWEST_COLUMNS).max(1));
    html! {
        p.aside {
            "Steps in each wave, up to " (number(tallest)) "."
            @if run > 1 { " A column is the mean of " (number(run)) " waves." }
        }
        svg.timeline aria-hidden="true" {
            @for (index, &count) in columns.iter().enumerate() {
                @let height = (count as f64 / tallest as f64).max(0.02);
                rect.bar x=(length((index as f64 + 0.1) * width)) width=(length(width * 0.8))
                    y=(length(1.0 - height)) height=(length(height)) {
                    title { "Wave " (number(index * run + 1)) ": " (counted(count, "step")) }
                }
            }
        }
        (axis(labelled.map(|index| ((index as f64 + 0.5) * width, number(index * run + 1)))))
    }
}
