//! What the filter's text lets through: `key=value` exactly, or any text in part, whatever its case.

use std::collections::HashSet;

use maud::{Markup, html};
use trimtab_status::{HostStatus, Status, WorkloadStatus};

use crate::parts::name;

pub struct Filter<'a> {
    text: &'a str,
    lowercase: String,
    hosts: HashSet<&'a str>,
    workloads: HashSet<&'a str>,
}

impl<'a> Filter<'a> {
    pub fn new(text: &'a str, status: &'a Status) -> Self {
        let text = text.trim();
        let filter = Self { text, lowercase: text.to_lowercase(), hosts: HashSet::new(), workloads: HashSet::new() };
        if text.is_empty() {
            return filter;
        }
        let hosts = status.hosts.iter().filter(|host| {
            let labels = host.labels.iter().map(|(label, value)| (label.as_str(), value.as_str()));
            labels.chain([("host", &*host.name), ("state", &*host.state)]).any(|field| filter.matches(field))
        });
        let workloads = status.workloads.iter().filter(|workload| {
            filter.matches(("workload", &workload.name))
                || workload.tenant.as_ref().is_some_and(|tenant| filter.matches(("tenant", tenant)))
        });
        let (hosts, workloads) = (hosts.map(|it| &*it.name).collect(), workloads.map(|it| &*it.name).collect());
        Self { hosts, workloads, ..filter }
    }

    fn matches(&self, field: (&str, &str)) -> bool {
        self.text.split_once('=') == Some(field) || self.is_in(field.1)
    }

    fn is_in(&self, text: &str) -> bool {
        self.text.is_empty() || text.to_lowercase().contains(&self.lowercase)
    }

    pub fn keeps_host(&self, host: &HostStatus) -> bool {
        self.keeps(Some(&host.name), None, &[])
    }

    pub fn keeps_workload(&self, workload: &WorkloadStatus) -> bool {
        self.keeps(None, Some(&workload.name), &[])
    }

    /// Whether to show a thing that is about this host and this workload, and says these words.
    pub fn keeps(&self, host: Option<&str>, workload: Option<&str>, words: &[&str]) -> bool {
        self.text.is_empty()
            || host.is_some_and(|host| self.hosts.contains(host))
            || workload.is_some_and(|workload| self.workloads.contains(workload))
            || words.iter().any(|words| self.is_in(words))
    }

    /// So that nobody takes a part for the whole.
    pub fn notice(&self, is_nothing_left: bool) -> Markup {
        html! {
            @if !self.text.is_empty() {
                p #filtered {
                    @if is_nothing_left { "Nothing matches " } @else { "Below is only what matches " }
                    b { (name(self.text)) } ". " button data-filter="" { "Show all" }
                }
            }
        }
    }
}
