//! Draws a cluster, before and after a plan, as one HTML page that loads nothing and runs no script.
//!
//! ```
//! use trimtab_core::{Cluster, Host, Options, Planner, Workload};
//! use trimtab_report::Report;
//!
//! let web = Workload::new("web").with_partitions(4);
//! let mut planner = Planner::new(Cluster::new([Host::new("a"), Host::new("b")], [web]))?;
//! let plan = planner.plan(&Options::default())?;
//!
//! let html = Report::new(&planner, &plan).with_title("staging").to_html();
//! assert!(html.contains("4 adds in 1 wave"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod charts;
mod condition;
pub mod dashboard;
mod fleet;
mod map;
mod page;
mod parts;
mod sections;
pub mod wording;

use itertools::chain;
use trimtab_core::{Plan, Planner, Titles};

use crate::fleet::Fleet;
use crate::sections::{domains, hosts, tenants, trouble, utilization, verdict, waves};

/// A cluster and a plan for it, ready to be drawn.
pub struct Report<'a> {
    planner: &'a Planner,
    plan: &'a Plan,
    title: String,
    notes: Vec<String>,
    has_navigation: bool,
}

impl<'a> Report<'a> {
    /// The plan is taken at its word, so it should be the planner's own or have passed [`Planner::check_plan`].
    pub fn new(planner: &'a Planner, plan: &'a Plan) -> Self {
        Self { planner, plan, title: "Cluster".into(), notes: Vec::new(), has_navigation: true }
    }

    /// The report with a name for the cluster.
    #[must_use]
    pub fn with_title(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// The report with one more sentence under the verdict.
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// The report with the what-if flags that the plan supposes, if there are any.
    #[must_use]
    pub fn with_what_if(self, flags: &str) -> Self {
        if flags.is_empty() { self } else { self.with_note(format!("What if: {flags}")) }
    }

    /// The report with a warning, if the cluster has changed since the plan was made.
    #[must_use]
    pub fn with_staleness(self, is_stale: bool) -> Self {
        if is_stale { self.with_note("Stale: the cluster has changed since this plan was made.") } else { self }
    }

    /// The report without links to its sections. In a frame's `srcdoc`, they would lead to the page around it.
    #[must_use]
    pub fn without_navigation(mut self) -> Self {
        self.has_navigation = false;
        self
    }

    /// The page. Every list in it is capped, so it stays under 5 MB. The same input gives the same bytes.
    pub fn to_html(&self) -> String {
        let (cluster, plan) = (self.planner.cluster(), self.plan);
        let fleet = Fleet::new(self.planner, &plan.assignment);
        let titles = Titles::of(cluster);
        let trouble = [trouble::unplaced(&plan.unplaced, &titles), trouble::broken(&plan.violations)];
        let (hosts, zones) = (hosts::section(&fleet), domains::section(cluster, &fleet));
        // A few hosts make no distribution: their own bars say it better.
        let load =
            if hosts::are_few(&fleet) { vec![hosts, zones] } else { vec![utilization::section(&fleet), zones, hosts] };
        let rest = [tenants::section(&trimtab_core::tenancy(cluster, plan)), waves::section(plan, &titles)];
        let sections = Vec::from_iter(chain!(trouble, load, rest).flatten());
        let lead = verdict::lead(&fleet, &self.planner.check(), plan, &self.notes);
        page::report(&self.title, lead, &sections, self.has_navigation).into_string()
    }
}
