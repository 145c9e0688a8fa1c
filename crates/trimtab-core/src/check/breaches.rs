//! Where the hard rules are broken, and how far.

use rustc_hash::FxHashMap;

use super::Fault;
use super::rules::{RULES, SURPLUS};
use crate::Violation;
use crate::model::{Amount, DomainId, GroupId, HostId, Layout, Model, PartitionId, TenantId, WorkloadId};

/// Who breaks a rule.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Host(HostId),
    Partition(PartitionId),
    Workload(WorkloadId),
    Group(GroupId),
    Tenant(TenantId),
}

/// Tells apart the ways in which one subject can break one rule. None may get worse for another's sake.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Aspect {
    Whole,
    Resource(usize),
    Leader,
    Evenness,
    Domain(DomainId),
    /// One of a workload's spreads, by index; for its `max`, in one domain.
    Spread(usize, Option<DomainId>),
    /// One of a workload's dependencies, by index, in one domain.
    Dependency(usize, DomainId),
}

/// A rule, and the place where it is judged.
pub(super) type Site = (&'static str, Subject, Aspect);

struct Breach {
    site: Site,
    excess: Amount,
    message: String,
}

/// In the order of the rules, then of ids.
pub(super) struct Breaches {
    found: Vec<Breach>,
    has_messages: bool,
}

impl Breaches {
    pub fn described(model: &Model, layout: &Layout) -> Self {
        Self::find(model, layout, true)
    }

    /// With no messages, to compare against.
    pub fn measured(model: &Model, layout: &Layout) -> Self {
        Self::find(model, layout, false)
    }

    fn find(model: &Model, layout: &Layout, has_messages: bool) -> Self {
        let mut breaches = Self { found: Vec::new(), has_messages };
        RULES.iter().for_each(|rule| rule(model, layout, &mut breaches));
        breaches
    }

    /// Records a breach if `excess` is above zero.
    pub fn report(&mut self, site: Site, excess: impl Into<Amount>, message: impl FnOnce() -> String) {
        let excess = excess.into();
        if excess > 0 {
            let message = if self.has_messages { message() } else { String::new() };
            self.found.push(Breach { site, excess, message });
        }
    }

    /// Each with how far it goes, and its message.
    pub fn iter(&self) -> impl Iterator<Item = (Site, Amount, &str)> {
        self.found.iter().map(|breach| (breach.site, breach.excess, breach.message.as_str()))
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// A surplus replica is untidy but harms nothing, so a plan may leave one as long as it says so.
    pub fn ensure_no_worse_than(&self, earlier: &Self) -> Result<(), Fault> {
        let earlier: FxHashMap<Site, Amount> =
            earlier.found.iter().map(|breach| (breach.site, breach.excess)).collect();
        for Breach { site: site @ (rule, ..), excess, message } in &self.found {
            let before = earlier.get(site).copied().unwrap_or(0);
            let change = if before == 0 { "breaks" } else { "worsens" };
            ensure!(*excess <= before || *rule == SURPLUS, rule, "the plan {change} a rule: at its end, {message}");
        }
        Ok(())
    }

    /// Without those that replicas in place may go on with.
    pub fn binding(mut self, model: &Model) -> Self {
        self.found.retain(|breach| !model.binds_only_arrivals(breach.site.0));
        self
    }

    /// Each partition on a host that it must leave, with the index of its breach.
    pub fn stranded(&self) -> Vec<(usize, PartitionId)> {
        let stranded = self.found.iter().enumerate().filter_map(|(index, breach)| match breach.site {
            ("state", Subject::Partition(partition), Aspect::Whole) => Some((index, partition)),
            _ => None,
        });
        stranded.collect()
    }

    pub fn into_violations(self) -> Vec<Violation> {
        let violation = |Breach { site: (rule, ..), message, .. }| Violation { rule: rule.into(), message };
        self.found.into_iter().map(violation).collect()
    }
}
