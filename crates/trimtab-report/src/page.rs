//! The frame around the sections: the style sheet, the security policy and the navigation.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, Render, html};
use sha2::{Digest, Sha256};

use crate::parts::Text;

const STYLES: [&str; 3] =
    [include_str!("style/theme.css"), include_str!("style/layout.css"), include_str!("style/charts.css")];

/// A part of the page that the navigation leads to.
pub struct Section {
    pub id: &'static str,
    pub title: &'static str,
    /// One sentence on how to read it.
    pub caption: String,
    pub body: Markup,
}

impl Render for Section {
    fn render(&self) -> Markup {
        html! { section id=(self.id) { hgroup { h2 { (self.title) } p { (self.caption) } } (self.body) } }
    }
}

/// What a page carries inline, and the security policy that allows that and nothing else.
pub struct Frame {
    style: String,
    script: Option<String>,
    pub policy: String,
}

impl Frame {
    /// A page with a script may call its own origin.
    pub fn new(own_style: &str, script: Option<&str>) -> Self {
        // A browser hashes text with Unix line ends, whatever the checkout has.
        let style = (STYLES.concat() + own_style).replace('\r', "");
        let script = script.map(|script| script.replace('\r', ""));
        let source = |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
        let mut policy =
            format!("default-src 'none'; style-src {}; base-uri 'none'; form-action 'none'", source(&style));
        if let Some(script) = &script {
            policy += &format!("; script-src {}; connect-src 'self'; img-src data:", source(script));
        }
        Self { style, script, policy }
    }

    pub fn document(&self, subject: &str, kind: &str, header: Markup, body: Markup) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(self.policy);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (Text::name(subject)) " · trimtab " (kind) }
                    style { (PreEscaped(&self.style)) }
                    @if let Some(script) = &self.script {
                        link rel="icon" href="data:,";
                        script type="module" { (PreEscaped(script)) }
                    }
                }
                body {
                    header { p { b { "trimtab" } span { (Text::name(subject)) } } (header) }
                    (body)
                }
            }
        }
    }
}

pub fn navigation(sections: &[Section]) -> Markup {
    html! { nav #nav { @for section in sections { a href={ "#" (section.id) } { (section.title) } } } }
}

pub fn main(lead: Markup, sections: &[Section]) -> Markup {
    html! { main #main { (lead) @for section in sections { (section) } } }
}

pub fn report(title: &str, lead: Markup, sections: &[Section], has_navigation: bool) -> Markup {
    let header = if has_navigation { navigation(sections) } else { Markup::default() };
    Frame::new("", None).document(title, "report", header, main(lead, sections))
}
