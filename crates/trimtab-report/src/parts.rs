//! Small pieces that the report and the dashboard are both made of.

use std::fmt::Display;

use maud::{Markup, Render, html};

use crate::wording::{counted, is_invisible};

/// Text from the input. Control characters are spelt out, and the middle of an overlong text is left out, so that no
/// input can disguise its neighbours or swell the page.
pub struct Text<'a> {
    text: &'a str,
    most_bytes: usize,
}

impl<'a> Text<'a> {
    pub fn name(text: &'a str) -> Self {
        Self { text, most_bytes: 120 }
    }

    pub fn message(text: &'a str) -> Self {
        Self { text, most_bytes: 600 }
    }
}

impl Render for Text<'_> {
    fn render_to(&self, buffer: &mut String) {
        let mut visible = Vec::new();
        for character in self.text.chars() {
            if is_invisible(character) { visible.extend(character.escape_default()) } else { visible.push(character) }
        }
        if fitting(visible.iter(), self.most_bytes) < visible.len() {
            let half = self.most_bytes / 2;
            let middle = fitting(visible.iter(), half)..visible.len() - fitting(visible.iter().rev(), half);
            visible.splice(middle, ['…']);
        }
        String::from_iter(visible).render_to(buffer);
    }
}

/// How many of the characters fit in so many bytes of HTML.
fn fitting<'a>(characters: impl Iterator<Item = &'a char>, bytes: usize) -> usize {
    let sizes = characters.map(|&it| if "<>&\"".contains(it) { "&quot;".len() } else { it.len_utf8() });
    sizes.scan(bytes, |left, size| left.checked_sub(size).map(|rest| *left = rest)).count()
}

/// How a thing stands. Each has a sign of its own, so that colour is never the only clue. The worst is last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Good,
    Busy,
    Warning,
    Bad,
}

impl Tone {
    /// This tone if there is `trouble`, and otherwise good.
    pub fn when(self, trouble: bool) -> Self {
        if trouble { self } else { Self::Good }
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Busy => "busy",
            Self::Warning => "warning",
            Self::Bad => "bad",
        }
    }
}

impl Render for Tone {
    fn render(&self) -> Markup {
        let (meaning, path) = match self {
            Self::Good => ("fine", "M4.5 8.3l2.4 2.4 4.6-5"),
            Self::Busy => ("under way", "M4.4 8h7M8.6 5l3 3-3 3"),
            Self::Warning => ("warning", "M8 4.2v4.4M8 11.6v.1"),
            Self::Bad => ("trouble", "M5.3 5.3l5.4 5.4m0-5.4l-5.4 5.4"),
        };
        html! {
            svg.sign.(self.class()) viewBox="0 0 16 16" role="img" aria-label=(meaning) {
                circle cx="8" cy="8" r="8" {}
                path d=(path) {}
            }
        }
    }
}

/// A name, which keeps its direction of writing to itself.
pub fn name(text: &str) -> Markup {
    html! { bdi { (Text::name(text)) } }
}

pub fn partition(workload: &str, partition: &str) -> Markup {
    html! { code { (name(workload)) "/" (name(partition)) } }
}

/// The same, under its workload's familiar name if it has one.
pub fn title(titles: &trimtab_core::Titles, workload: &str, own_name: &str) -> Markup {
    match titles.partition(workload, own_name) {
        title if title == format!("{workload}/{own_name}") => partition(workload, own_name),
        title => html! { code { (name(&title)) } },
    }
}

/// The answer, at the top of a page.
pub fn verdict(tone: Tone, headline: &str, gist: Option<String>, rest: Markup) -> Markup {
    html! {
        div.verdict.(tone.class()) {
            (tone)
            div {
                h1 { (headline) @if let Some(gist) = gist { span { ": " (gist) } } }
                (rest)
            }
        }
    }
}

/// One of the figures under a verdict.
pub fn tile(name: &str, tone: Option<Tone>, figure: Markup, detail: impl Render) -> Markup {
    html! {
        div class=[tone.map(Tone::class)] {
            dt { (Text::name(name)) @if let Some(tone) = tone { (tone) } }
            dd.figure { (figure) }
            dd.aside { (detail) }
        }
    }
}

/// The cells that say what a step does to which partition, and where.
pub fn step_cells(op: &str, partition: Markup, from: Option<&str>, host: &str, address: Option<&str>) -> Markup {
    html! {
        td { span.tag { (op) } }
        td { (partition) }
        td {
            @match from {
                Some(from) => { (name(from)) " → " }
                None if op == "drop" => "from ",
                None => "on ",
            }
            (name(host))
            @if let Some(address) = address { " at " (name(address)) }
        }
    }
}

/// A list of which the start is in sight, more is a click away, and the rest is owned up to.
pub struct Fold {
    pub in_sight: usize,
    pub most: usize,
    pub noun: &'static str,
    /// Where to find what is left out.
    pub hint: &'static str,
}

impl Fold {
    pub fn draw<T>(&self, items: &[T], draw: impl Fn(&[T]) -> Markup) -> Markup {
        let shown = &items[..items.len().min(self.most)];
        let (first, rest) = shown.split_at(shown.len().min(self.in_sight));
        html! {
            (draw(first))
            @if !rest.is_empty() {
                details {
                    summary { (counted(items.len() - first.len(), &format!("more {}", self.noun))) }
                    (draw(rest))
                    (left_out(items.len(), self.most, self.noun, self.hint))
                }
            }
        }
    }
}

/// A card of things that are wrong in the same way.
pub fn trouble_card(tone: Tone, heading: Markup, body: Markup) -> Markup {
    html! { div.card.(tone.class()) { h3 { (tone) (heading) } (body) } }
}

pub fn messages<'a>(messages: impl Iterator<Item = &'a str>) -> Markup {
    html! { ul { @for message in messages { li { (Text::message(&message.replace('\n', " "))) } } } }
}

/// `before → after`, or just the one if they read the same.
pub fn change<T: Display + PartialEq>([before, after]: [T; 2]) -> Markup {
    html! {
        @if before != after { span.was { (before.to_string()) " → " } }
        b { (after.to_string()) }
    }
}

/// Owns up to what a capped list leaves out, and says where to find it.
pub fn left_out(total: usize, most: usize, noun: &str, hint: &str) -> Markup {
    html! {
        @if total > most { p.aside { "Not shown: " (counted(total - most, &format!("more {noun}"))) ". " (hint) } }
    }
}

pub const IN_THE_PLAN: &str = "The plan file has them all.";
pub const IN_USAGE: &str = "The usage command lists them all.";
