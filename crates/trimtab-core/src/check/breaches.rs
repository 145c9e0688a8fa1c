//! Where the hard rules are broken, and how far.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::{Amount, DomainId, HostId, Model, PartitionId, RuleId, RuleName, SetId, TenantId, WorkloadId};
use crate::{Cause, Fault, Violation};

/// The rule that a surplus replica breaks.
pub(super) const SURPLUS: &str = "replicas";

/// Who breaks a rule.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Host(HostId),
    Partition(PartitionId),
    Workload(WorkloadId),
    Set(RuleId, SetId),
    Tenant(TenantId),
}

/// Tells apart the ways in which one subject can break one rule. None may get worse for another's sake.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Aspect {
    Whole,
    Resource(usize),
    /// One of a host's devices, and one of its resources.
    Device(usize, usize),
    Leader,
    Evenness,
    Domain(DomainId),
    Host(HostId),
    /// One of a workload's dependencies, by index, in one domain.
    Dependency(usize, DomainId),
}

/// A rule, and the place where it is judged.
pub(super) type Site = (RuleName, Subject, Aspect);

struct Breach {
    site: Site,
    excess: Amount,
    cause: Option<Cause>,
}

/// In the order of the rules, then of ids.
pub(super) struct Breaches {
    found: Vec<Breach>,
    keeps_causes: bool,
}

impl Breaches {
    pub fn new(keeps_causes: bool) -> Self {
        Self { found: Vec::new(), keeps_causes }
    }

    /// Records a breach if `excess` is above zero.
    pub fn report(
        &mut self,
        (rule, subject, aspect): (impl Into<RuleName>, Subject, Aspect),
        excess: impl Into<Amount>,
        cause: impl FnOnce() -> Cause,
    ) {
        let (site, excess) = ((rule.into(), subject, aspect), excess.into());
        if excess > 0 {
            self.found.push(Breach { site, excess, cause: self.keeps_causes.then(cause) });
        }
    }

    /// Each with how far it goes, and its cause.
    pub fn iter(&self) -> impl Iterator<Item = (Site, Amount, &Cause)> {
        self.found.iter().filter_map(|breach| Some((breach.site, breach.excess, breach.cause.as_ref()?)))
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// A surplus replica is untidy but harms nothing, so a plan may leave one as long as it says so.
    pub fn ensure_no_worse_than(&self, model: &Model, earlier: &Self) -> Result<(), Fault> {
        let earlier: FxHashMap<Site, Amount> =
            earlier.found.iter().map(|breach| (breach.site, breach.excess)).collect();
        for Breach { site: site @ (rule, ..), excess, cause } in &self.found {
            let before = earlier.get(site).copied().unwrap_or(0);
            let change = if before == 0 { "breaks" } else { "worsens" };
            ensure!(
                *excess <= before || *rule == SURPLUS,
                model.rule_name(*rule),
                "the plan {change} a rule: at its end, {}",
                cause.iter().format("")
            );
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
            (RuleName::BuiltIn("state"), Subject::Partition(partition), Aspect::Whole) => Some((index, partition)),
            _ => None,
        });
        stranded.collect()
    }

    pub fn into_violations(self, model: &Model) -> Vec<Violation> {
        self.found
            .into_iter()
            .filter_map(|breach| Some(Violation::new(model.rule_name(breach.site.0), breach.cause?)))
            .collect()
    }
}
