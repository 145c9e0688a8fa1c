//! How full the hosts are before and after a plan: a bar for each of a few hosts, or a histogram of many.

use std::iter::once;

use anstyle::{AnsiColor, Style};
use itertools::{Itertools, izip};
use trimtab_core::{Cluster, DeviceState, Goal, Host, HostState, HostUtilization, Name, Quantity, ResourceUtilization};

use super::page::{FAINT, Page, STRONG, Text, WARNING};
use super::words::{counted, number};

const MOST_HOSTS: usize = 20;
const MOST_RESOURCES: usize = 6;
const BARS_IN_A_ROW: usize = 3;
const BAR_WIDTH: usize = 10;
const BINS: usize = 25;

pub fn section(page: &mut Page, cluster: &Cluster, before: &[HostUtilization], after: &[HostUtilization]) {
    let hosts = cluster.hosts.iter().sorted_by_key(|host| &host.name).collect_vec();
    let resources = before.first().map_or(0, |host| host.resources.len());
    let gauges = (0..resources).map(|resource| Gauge::new(resource, before, after, cluster.policy.goal));
    let gauges = gauges.filter(Gauge::is_telling).sorted_by_key(Gauge::rank).collect_vec();
    let (shown, hidden) = gauges.split_at(gauges.len().min(MOST_RESOURCES));
    if shown.is_empty() {
        return;
    }
    if hosts.len() <= MOST_HOSTS {
        bars(page, &hosts, shown);
    } else {
        histograms(page, &hosts, shown);
    }
    page.more(hidden.len());
}

/// A bar for each of the devices that are fullest, before or after.
pub fn devices(page: &mut Page, before: &[HostUtilization], after: &[HostUtilization]) {
    let slots = izip!(before, after).flat_map(|(old, new)| izip!(&old.devices, &new.devices).map(|it| (&new.host, it)));
    let levels = slots
        .filter(|(_, (it, _))| it.capacity > Quantity::ZERO)
        .map(|(host, (old, new))| (host, new, [old, new].map(|side| side.used.to_f64() / side.capacity.to_f64())));
    let mut levels = levels.collect_vec();
    if levels.is_empty() {
        return;
    }
    if levels.len() > MOST_HOSTS {
        levels.sort_by(|(.., left), (.., right)| f64::total_cmp(&right[0].max(right[1]), &left[0].max(left[1])));
    }
    page.heading(if levels.len() > MOST_HOSTS { "The fullest devices" } else { "Devices" });
    let most = if levels.len() > MOST_HOSTS { MOST_RESOURCES } else { MOST_HOSTS };
    page.capped_table(&levels, most, |&(host, device, [before, after])| {
        let state =
            if device.state == DeviceState::Active { String::new() } else { format!(" {}", device.state.as_str()) };
        let name = Text::plain(format!("{host}:{}", device.device)) + Text::styled(FAINT, state);
        let change = if before == after { String::new() } else { format!(" → {:3.0}%", after * 100.0) };
        [name, Text::styled(FAINT, &device.resource), bar(before, after) + format!(" {:3.0}%{change}", before * 100.0)]
    });
}

/// One resource on every host, in order of name.
struct Gauge<'a> {
    name: &'a Name,
    before: Vec<&'a ResourceUtilization>,
    after: Vec<&'a ResourceUtilization>,
    /// For a count that some host has no limit on: the highest, which fills a bar.
    highest_count: Option<f64>,
    is_balanced: bool,
}

impl<'a> Gauge<'a> {
    fn new(resource: usize, before: &'a [HostUtilization], after: &'a [HostUtilization], goal: Goal) -> Self {
        let [before, after] =
            [before, after].map(|hosts| hosts.iter().map(|host| &host.resources[resource]).collect_vec());
        let highest = || before.iter().chain(&after).map(|host| host.used.to_f64()).fold(1.0, f64::max);
        let highest_count = after.iter().any(|host| host.capacity.is_none()).then(highest);
        let is_balanced = goal == Goal::Balance && after.iter().any(|host| host.share_of_mean.is_some());
        Self { name: &after[0].resource, before, after, highest_count, is_balanced }
    }

    /// An unused resource says nothing, nor does a count that is neither limited nor balanced.
    fn is_telling(&self) -> bool {
        let is_used = self.before.iter().chain(&self.after).any(|host| host.used > Quantity::ZERO);
        is_used && (self.is_balanced || self.highest_count.is_none())
    }

    fn rank(&self) -> (bool, bool) {
        (!self.is_balanced, self.highest_count.is_some())
    }

    /// The amount that fills a host's bar; `None` if it has none of the resource.
    fn full(&self, host: &ResourceUtilization) -> Option<f64> {
        self.highest_count.or(host.capacity.map(Quantity::to_f64)).filter(|&full| full > 0.0)
    }

    fn level(&self, host: &ResourceUtilization) -> Option<f64> {
        Some(host.used.to_f64() / self.full(host)?)
    }

    fn label(&self, level: f64) -> String {
        match self.highest_count {
            Some(highest) => number((level * highest).round() as usize),
            None => format!("{:.0}%", level * 100.0),
        }
    }

    fn is_out_of_tolerance(&self, host: &ResourceUtilization) -> bool {
        self.is_balanced && !host.within_tolerance
    }
}

fn bars(page: &mut Page, hosts: &[&Host], gauges: &[Gauge]) {
    let any_out = gauges.iter().any(|gauge| gauge.after.iter().any(|host| gauge.is_out_of_tolerance(host)));
    let legend = format!("  █ stays  ░ leaves  ▓ arrives{}", if any_out { "  ! out of tolerance" } else { "" });
    page.gap();
    page.line(Text::styled(STRONG, "Utilisation") + Text::styled(FAINT, legend));
    for gauges in gauges.chunks(BARS_IN_A_ROW) {
        let header = once(Text::default()).chain(gauges.iter().map(|gauge| Text::styled(FAINT, gauge.name)));
        let rows = hosts.iter().enumerate().map(|(index, host)| {
            let state =
                if host.state == HostState::Active { String::new() } else { format!(" {}", host.state.as_str()) };
            let name = Text::plain(&host.name) + Text::styled(FAINT, state);
            once(name).chain(gauges.iter().map(|gauge| change(gauge, index))).collect_vec()
        });
        page.table(once(header.collect_vec()).chain(rows));
    }
}

/// `████░░░░··  80% →  40%`.
fn change(gauge: &Gauge, host: usize) -> Text {
    let Some((before, after)) = gauge.level(gauge.before[host]).zip(gauge.level(gauge.after[host])) else {
        return Text::styled(FAINT, "-");
    };
    let mark = if gauge.is_out_of_tolerance(gauge.after[host]) { "!" } else { " " };
    let width = gauge.label(1.0).len();
    let (old, new) = (gauge.label(before), gauge.label(after));
    let figures = if before == after {
        format!(" {old:>width$}   {:width$}", "")
    } else {
        format!(" {old:>width$} → {new:>width$}")
    };
    bar(before, after) + figures + Text::styled(WARNING, mark)
}

fn bar(before: f64, after: f64) -> Text {
    let cells = |level: f64| ((level * BAR_WIDTH as f64).round() as usize).clamp(usize::from(level > 0.0), BAR_WIDTH);
    let (before, after) = (cells(before), cells(after));
    let run = |style, cell: &str, count| Text::styled(style, cell.repeat(count));
    run(Style::new(), "█", before.min(after))
        + run(AnsiColor::Magenta.on_default(), "░", before.saturating_sub(after))
        + run(AnsiColor::Cyan.on_default(), "▓", after.saturating_sub(before))
        + run(FAINT, "·", BAR_WIDTH - before.max(after))
}

fn histograms(page: &mut Page, hosts: &[&Host], gauges: &[Gauge]) {
    let open = hosts.iter().filter(|host| host.state.is_open()).count();
    if open == 0 {
        return;
    }
    page.heading(format!("Utilisation of {}", counted(open, "open host")));
    let tolerance = if gauges.iter().any(|gauge| gauge.is_balanced) { "out of tolerance" } else { "" };
    let axis = format!("empty{:>width$}", "full", width = BINS - "empty".len());
    let header = ["", "", &axis, "min", "mean", "max", tolerance].map(|title| Text::styled(FAINT, title).right());
    let rows = gauges.iter().flat_map(|gauge| {
        [(gauge.name.as_str(), "before", &gauge.before), ("", "after", &gauge.after)].map(|(name, when, side)| {
            let open = izip!(hosts, side).filter(|(host, _)| host.state.is_open()).map(|(_, &entry)| entry);
            [name.into(), Text::styled(FAINT, when)]
                .into_iter()
                .chain(distribution(gauge, &open.collect_vec()))
                .collect()
        })
    });
    page.table(once(header.to_vec()).chain(rows));
}

/// A histogram, then the least, mean and most, and how many hosts are out of tolerance.
fn distribution(gauge: &Gauge, hosts: &[&ResourceUtilization]) -> Vec<Text> {
    let levels = hosts.iter().filter_map(|host| gauge.level(host)).collect_vec();
    let Some((&least, &most)) = levels.iter().minmax().into_option() else { return Vec::new() };
    let sizes = hosts.iter().filter_map(|host| Some((host.used.to_f64(), gauge.full(host)?)));
    let (used, full) = sizes.fold((0.0, 0.0), |sum, host| (sum.0 + host.0, sum.1 + host.1));
    let figures = [least, used / full, most].map(|level| Text::plain(gauge.label(level)).right());
    let out = hosts.iter().filter(|host| gauge.is_out_of_tolerance(host)).count();
    let out = gauge.is_balanced.then(|| Text::plain(number(out)).right());
    once(histogram(&levels)).chain(figures).chain(out).collect()
}

fn histogram(levels: &[f64]) -> Text {
    const HEIGHTS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let mut bins = [0_usize; BINS];
    levels.iter().for_each(|level| bins[((level * BINS as f64) as usize).min(BINS - 1)] += 1);
    let tallest = bins.into_iter().fold(1, usize::max);
    // Rounding up keeps a lone host in sight.
    let column = |count: usize| {
        Text::styled(if count == 0 { FAINT } else { Style::new() }, HEIGHTS[(count * 8).div_ceil(tallest)])
    };
    bins.into_iter().map(column).fold(Text::default(), |row, column| row + column)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(text: Text) -> String {
        Page::new(text).without_colour().trim_end().into()
    }

    #[test]
    fn a_bar_shows_what_stays_leaves_and_arrives() {
        assert_eq!(drawn(bar(0.8, 0.4)), "████░░░░··");
        assert_eq!(drawn(bar(0.01, 0.3)), "█▓▓·······");
        assert_eq!(drawn(bar(2.5, 0.0)), "░░░░░░░░░░");
    }

    #[test]
    fn one_overfull_host_among_thousands_still_shows() {
        let levels = [vec![0.5; 5000], vec![1.3]].concat();
        assert_eq!(drawn(histogram(&levels)), "············█···········▁");
    }
}
