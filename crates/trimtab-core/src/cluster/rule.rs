use std::collections::BTreeMap;

use super::Matcher;
use crate::{Name, Quantity, Selector, Workload};

/// A user's own rule. It chooses replicas, splits them into sets, measures each set in each domain, and bounds that.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// Unique among rules. Plans, reasons and fixes call it so.
    pub name: Name,
    /// The tenant who may change it. It then binds only that tenant's workloads.
    pub owner: Option<Name>,
    /// The replicas that it chooses, by `workload`, `partition`, `tenant`, `role` or a workload's label. In a value,
    /// `*` stands for any text.
    pub r#match: Selector,
    /// Those of them that it leaves out.
    pub except: Selector,
    /// One set for each `workload`, `partition`, `tenant` or value of a label. With `None`, they are one set.
    pub each: Option<Name>,
    /// The host label whose values are the domains.
    pub by: Name,
    /// The hosts whose replicas are measured.
    pub within: Selector,
    /// The resource that is measured.
    pub sum: Name,
    /// The most of a set in one domain.
    pub max: Option<Quantity>,
    /// The least of a set in each domain that has an open host.
    pub min: Option<Quantity>,
    /// How much more of a set a domain may hold than the emptiest that could take some.
    pub skew: Option<Quantity>,
    /// The weight of each domain. A set is divided so, to within one replica.
    pub shares: BTreeMap<Name, Quantity>,
    /// The most domains that a set may use.
    pub max_domains: Option<u32>,
    /// The fewest domains that a set may use.
    pub min_domains: Option<u32>,
    /// The most replicas of a set that move at once.
    pub max_moving: Option<u32>,
    /// A chosen replica arrives only in a domain that has a replica of these workloads.
    pub near: Selector,
    /// A chosen replica doesn't arrive in a domain that has a replica of these workloads, nor they in its.
    pub apart_from: Selector,
    /// A chosen replica arrives only in a domain that then has at most `skew` more replicas of these workloads than
    /// the emptiest.
    pub even_with: Selector,
    /// With `even_with`: if there are fewer domains, the emptiest is taken to hold none.
    pub expected_domains: Option<u32>,
    /// With `even_with`: hosts that are not open don't count, nor do their replicas.
    pub open_hosts_only: bool,
    /// As a workload's, for the chosen replicas.
    pub require: Selector,
    /// As a workload's, for the chosen replicas.
    pub avoid: Selector,
    /// As a workload's, for the chosen replicas.
    pub prefer: Selector,
    /// The chosen replicas never move.
    pub pinned: bool,
    /// Whether it gives way where it must. An earlier soft rule outranks a later one.
    pub soft: bool,
    /// Whether it may match nothing.
    pub optional: bool,
    /// Whether it is switched off, as a later file may want an earlier one's rule to be.
    pub disabled: bool,
}

impl Rule {
    /// A hard rule about all replicas, host by host, with no bound yet.
    pub fn new(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            owner: None,
            r#match: Selector::new(),
            except: Selector::new(),
            each: None,
            by: "host".into(),
            within: Selector::new(),
            sum: "replicas".into(),
            max: None,
            min: None,
            skew: None,
            shares: BTreeMap::new(),
            max_domains: None,
            min_domains: None,
            max_moving: None,
            near: Selector::new(),
            apart_from: Selector::new(),
            even_with: Selector::new(),
            expected_domains: None,
            open_hosts_only: false,
            require: Selector::new(),
            avoid: Selector::new(),
            prefer: Selector::new(),
            pinned: false,
            soft: false,
            optional: false,
            disabled: false,
        }
    }

    /// The rule with one more term in its `match`.
    #[must_use]
    pub fn matching(mut self, key: impl Into<Name>, value: impl Into<Name>) -> Self {
        self.r#match.entry(key.into()).or_default().push(value.into());
        self
    }

    /// Whether it bounds what a set has in a domain.
    pub(crate) fn bounds_amounts(&self) -> bool {
        self.max.is_some() || self.min.is_some() || self.skew.is_some() || !self.shares.is_empty()
    }

    /// Whether it goes by the domains of `by`.
    pub fn has_domains(&self) -> bool {
        self.bounds_amounts() || self.max_domains.is_some() || self.min_domains.is_some() || self.is_affinity()
    }

    /// Each of its selectors of other workloads that is given, under its key.
    pub(crate) fn affinities(&self) -> impl Iterator<Item = (&'static str, &Selector)> + Clone {
        let all = [("near", &self.near), ("apart_from", &self.apart_from), ("even_with", &self.even_with)];
        all.into_iter().filter(|(_, selector)| !selector.is_empty())
    }

    /// Whether it is about where other workloads are when a replica arrives.
    pub(crate) fn is_affinity(&self) -> bool {
        self.affinities().next().is_some()
    }

    /// A rule that only chooses what a selector of this one's does.
    pub(crate) fn choosing(&self, selector: &Selector) -> Self {
        Self { r#match: selector.clone(), owner: self.owner.clone(), ..Self::new("") }
    }

    /// Each of its selectors of hosts, under its key.
    pub fn host_selectors(&self) -> [(&'static str, &Selector); 4] {
        [("within", &self.within), ("require", &self.require), ("avoid", &self.avoid), ("prefer", &self.prefer)]
    }

    /// Whether some part of it is soft, so that its place in the list matters.
    pub(crate) fn is_ranked(&self) -> bool {
        self.soft || !self.prefer.is_empty()
    }

    /// The values of `each` under which it chooses replicas of a workload. `None` if it chooses none of them.
    pub fn sets_of<'a>(&self, workload: &'a Workload) -> Option<Vec<&'a Name>> {
        let matcher = Matcher::new(self);
        matcher.chooses_from(workload).then(|| matcher.sets(workload).collect())
    }
}

/// What a key of `match`, `except` or `each` is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attribute<'a> {
    Workload,
    Partition,
    Tenant,
    Role,
    Label(&'a str),
}

impl<'a> Attribute<'a> {
    pub const BUILT_IN: [&'static str; 4] = ["workload", "partition", "tenant", "role"];

    /// The prefix `label:` reaches a label that has one of the built-in names.
    pub fn of(key: &'a str) -> Self {
        match key {
            "workload" => Self::Workload,
            "partition" => Self::Partition,
            "tenant" => Self::Tenant,
            "role" => Self::Role,
            label => Self::Label(label.strip_prefix("label:").unwrap_or(label)),
        }
    }

    /// Whether it can tell the replicas of one workload apart.
    pub fn is_of_replica(self) -> bool {
        matches!(self, Self::Partition | Self::Role)
    }
}
