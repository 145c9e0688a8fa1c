//! The frame around the sections: the style sheet, the security policy and the navigation.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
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

pub fn document(title: &str, lead: Markup, sections: &[Section]) -> Markup {
    // A browser hashes the sheet with Unix line ends, whatever the checkout has.
    let style = STYLES.concat().replace('\r', "");
    let hash = BASE64_STANDARD.encode(Sha256::digest(&style));
    let policy = format!("default-src 'none'; style-src 'sha256-{hash}'; base-uri 'none'; form-action 'none'");
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (Text::name(title)) " · trimtab report" }
                style { (PreEscaped(style)) }
            }
            body {
                header {
                    p { b { "trimtab" } span { (Text::name(title)) } }
                    nav { @for section in sections { a href={ "#" (section.id) } { (section.title) } } }
                }
                main {
                    (lead)
                    @for section in sections {
                        section id=(section.id) {
                            hgroup { h2 { (section.title) } p { (section.caption) } }
                            (section.body)
                        }
                    }
                }
            }
        }
    }
}
