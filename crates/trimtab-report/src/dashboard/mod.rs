//! A manager's dashboard, made of the report's parts.
//!
//! The page has a script that keeps fetching a [`View`]. That is a few elements, each of which takes the place of
//! the page's element with the same id.

mod events;
mod filter;
mod hosts;
mod load;
mod steps;
mod stuck;
mod verdict;
mod workloads;

use std::sync::LazyLock;

use maud::{Markup, html};
use trimtab_status::{Event, Status};

use self::filter::Filter;
use self::load::Load;
use crate::page::{self, Frame, Section};
use crate::parts::{self, Text, Tone, name};

static FRAME: LazyLock<Frame> =
    LazyLock::new(|| Frame::new(include_str!("../style/dashboard.css"), Some(include_str!("script.js"))));

const NARROW_IT: &str = "The filter finds the others.";

/// Who is looking. It decides what is offered; what may be seen or done is the server's to enforce.
#[derive(Clone, Debug, Default)]
pub struct Viewer {
    /// The name and the role of their token, if the manager has tokens.
    pub signed_in: Option<(String, String)>,
    /// Whether they get buttons.
    pub is_admin: bool,
    /// Whether their status is only a tenant's part of the whole.
    pub is_tenant: bool,
}

/// What the dashboard shows at one moment. Every list in it is capped.
pub struct View {
    identity: Markup,
    lead: Markup,
    sections: Vec<Section>,
}

impl View {
    /// A cluster, with its events from the oldest. The filter narrows the sections, and never the verdict.
    pub fn of_cluster(status: &Status, events: &[Event], viewer: &Viewer, filter: &str) -> Self {
        let (filter, loads) = (Filter::new(filter, status), Vec::from_iter(status.hosts.iter().map(Load::new)));
        let sections = [
            stuck::section(&status.troubles, &filter),
            hosts::section(&loads, &filter, viewer),
            steps::section(status, &filter),
            workloads::section(&status.workloads, &filter),
            workloads::tenants(&status.workloads, &filter),
            events::section(events, &filter),
        ];
        let sections = Vec::from_iter(sections.into_iter().flatten());
        let lead = html! { (verdict::lead(status, &loads, viewer)) (filter.notice(sections.is_empty())) };
        Self { identity: identity(viewer), lead, sections }
    }

    /// A standby, with a link to the leader's address.
    pub fn of_standby(leader: &str, viewer: &Viewer) -> Self {
        let link = html! { p { "The cluster is led by " a href={ "//" (leader) "/" } { (name(leader)) } "." } };
        Self::bare(viewer, parts::verdict(Tone::Busy, "Standby", Some("another manager leads".into()), link))
    }

    /// A manager that neither leads nor knows who does.
    pub fn of_failure(cause: &str) -> Self {
        let cause = html! { p { (Text::message(cause)) } };
        Self::bare(&Viewer::default(), parts::verdict(Tone::Bad, "Not serving", None, cause))
    }

    fn bare(viewer: &Viewer, lead: Markup) -> Self {
        Self { identity: identity(viewer), lead, sections: Vec::new() }
    }

    /// The elements that the script puts in the page.
    pub fn into_fragment(self) -> String {
        let Self { identity, lead, sections } = self;
        html! { (page::navigation(&sections)) (identity) (page::main(lead, &sections)) }.into_string()
    }
}

/// The page's `Content-Security-Policy`, for a header.
pub fn policy() -> String {
    format!("{}; frame-ancestors 'none'", FRAME.policy)
}

/// The page of the manager at `address`. Without a view to start from, it holds nothing of the cluster.
pub fn page(address: &str, filter: &str, view: Option<View>) -> String {
    let View { identity, lead, sections } = view.unwrap_or_else(|| View::bare(&Viewer::default(), html! {}));
    let header = html! {
        (page::navigation(&sections))
        input #filter type="search" value=(filter) placeholder="Filter: a name, or zone=a" aria-label="Filter" hidden;
        (identity)
    };
    let body = html! {
        noscript {
            p.card {
                "Without JavaScript this page doesn't update, and can't sign in. "
                a href="v1/status" { "/v1/status" } " has the same as JSON, and "
                a href="openapi.json" { "/openapi.json" } " lists every route."
            }
        }
        div #stale role="alert" hidden {
            (parts::verdict(Tone::Bad, "No answer", Some(String::new()), html! { p {} }))
        }
        (sign_in())
        (page::main(lead, &sections))
        (confirmation())
        div #outcome .card role="status" hidden { (Tone::Good) (Tone::Bad) p {} button { "Dismiss" } }
    };
    FRAME.document(address, "dashboard", header, body).into_string()
}

fn identity(viewer: &Viewer) -> Markup {
    html! {
        div #identity {
            @if let Some((who, role)) = &viewer.signed_in {
                (name(who)) " " span.tag { (Text::name(role)) } " " button #sign-out { "Sign out" }
            }
        }
    }
}

/// The field has no name, so no browser would put a token in a URL.
fn sign_in() -> Markup {
    html! {
        form #sign-in .card hidden {
            h2 { "Sign in" }
            label for="token" { "This manager needs a token. It is kept in this tab, until you close it." }
            input #token type="password" required pattern=r"\s*[!-~]+\s*" autocomplete="off" placeholder="Token";
            p role="alert" {}
            button.primary { "Sign in" }
        }
    }
}

fn confirmation() -> Markup {
    html! {
        dialog #confirm .card aria-labelledby="question" {
            h2 #question { "Drain " bdi {} "?" }
            p {}
            form method="dialog" { button autofocus { "Cancel" } button.primary value="yes" { "Drain" } }
        }
    }
}
