//! What is stuck, why, and what to do about it.

use itertools::Itertools;
use maud::html;
use trimtab_status::Trouble;

use super::NARROW_IT;
use super::filter::Filter;
use crate::page::Section;
use crate::parts::{Fold, Tone, messages, trouble_card};
use crate::wording::counted;

/// A status lists no more, so a count that reaches this may fall short.
const MOST_LISTED: usize = 200;
const MESSAGES: Fold = Fold { in_sight: 3, most: 30, noun: "case", hint: NARROW_IT };

struct Kind {
    name: &'static str,
    tone: Tone,
    /// What is counted, if anything, and what is said of it.
    words: (&'static str, &'static str),
    advice: &'static str,
}

const fn kind(name: &'static str, tone: Tone, words: (&'static str, &'static str), advice: &'static str) -> Kind {
    Kind { name, tone, words, advice }
}

/// The gravest first. The last stands for any other.
const KINDS: [Kind; 14] = [
    kind("outdated", Tone::Bad, ("", "the store is an old copy"), "No partition has a leader until it is replaced."),
    kind("lost", Tone::Bad, ("partition", "lost"), "No agent has their latest writes. They wait for you to decide."),
    kind("unavailable", Tone::Bad, ("partition", "waiting"), "Each says what it waits for."),
    kind("read-only", Tone::Bad, ("partition", "read-only"), "They take writes again once more replicas are in sync."),
    kind("stopped", Tone::Warning, ("workload", "with handovers stopped"), "Mend the hook's `lead`."),
    kind("brake", Tone::Bad, ("", "too many hosts silent"), "Look at the network before you declare any down."),
    kind("plan", Tone::Bad, ("plan", "failed"), "No step starts until the cause is mended."),
    kind("failure", Tone::Warning, ("replica", "failing"), "Each is tried again, and in the end planned elsewhere."),
    kind("unplaced", Tone::Warning, ("partition", "not fully placed"), "Add room, or relax the rules that are named."),
    kind("violation", Tone::Warning, ("rule violation", ""), "No safe step mends them."),
    kind("barred", Tone::Warning, ("replica", "kept off a host"), "The events have the hook's last lines."),
    kind("label", Tone::Warning, ("label", "missing"), "Give it with the agent's --label."),
    kind("orphan", Tone::Warning, ("replica", "undeclared"), "Apply their workload to adopt them."),
    kind("", Tone::Warning, ("other problem", ""), ""),
];

impl Kind {
    /// `2 replicas failing`, or `2+ replicas failing` if the status may have left some out.
    fn count(&self, troubles: &[&Trouble], all: &[Trouble]) -> String {
        let (noun, state) = self.words;
        let count = if noun.is_empty() { String::new() } else { counted(troubles.len(), noun) };
        let count = if all.len() >= MOST_LISTED { count.replacen(' ', "+ ", 1) } else { count };
        format!("{count} {state}").trim().into()
    }
}

fn by_kind<'a>(troubles: impl IntoIterator<Item = &'a Trouble>) -> Vec<(&'static Kind, Vec<&'a Trouble>)> {
    let rank = |it: &&Trouble| KINDS.iter().position(|kind| kind.name == it.kind).unwrap_or(KINDS.len() - 1);
    let groups = troubles.into_iter().into_group_map_by(rank).into_iter().sorted_by_key(|(rank, _)| *rank);
    groups.map(|(rank, troubles)| (&KINDS[rank], troubles)).collect()
}

pub fn tone(troubles: &[Trouble]) -> Tone {
    by_kind(troubles).first().map_or(Tone::Good, |(kind, _)| kind.tone)
}

/// A few words on each kind, the gravest first.
pub fn overview(all: &[Trouble]) -> impl Iterator<Item = (Tone, String)> {
    by_kind(all).into_iter().map(|(kind, troubles)| (kind.tone, kind.count(&troubles, all)))
}

/// What follows the number of troubles.
pub fn unit(troubles: &[Trouble]) -> &'static str {
    match troubles.len() {
        1 => "problem",
        MOST_LISTED.. => "problems, or more",
        _ => "problems",
    }
}

pub fn section(all: &[Trouble], filter: &Filter) -> Option<Section> {
    let is_kept = |it: &&Trouble| filter.keeps(it.host.as_deref(), it.workload.as_deref(), &[&it.kind, &it.message]);
    let groups = by_kind(all.iter().filter(is_kept));
    let body = html! {
        @for (kind, troubles) in &groups {
            div #{ "stuck-" (kind.name) } {
                (trouble_card(
                    kind.tone,
                    html! { (kind.count(troubles, all)) " " small { (kind.advice) } },
                    MESSAGES.draw(troubles, |troubles| messages(troubles.iter().map(|it| it.message.as_str()))),
                ))
            }
        }
    };
    let caption = "What the manager can't put right by itself, or not yet, and why.".into();
    (!groups.is_empty()).then_some(Section { id: "stuck", title: "Stuck", caption, body })
}
