//! Which replicas a [`Rule`] chooses.

use rustc_hash::FxHashSet;
use wildmatch::WildMatchPattern;

use super::rule::Attribute;
use crate::{Name, Rule, Selector, Workload};

/// Which of a partition's replicas are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Roles {
    pub leader: bool,
    pub followers: bool,
}

impl Roles {
    pub const ALL: Self = Self { leader: true, followers: true };
    pub const NONE: Self = Self { leader: false, followers: false };

    #[inline]
    pub fn includes(self, leads: bool) -> bool {
        if leads { self.leader } else { self.followers }
    }
}

/// The values of one key.
struct Patterns<'a> {
    exact: FxHashSet<&'a str>,
    /// Only `*` is special, so the wildcard for one character is one that no name has.
    wild: Vec<WildMatchPattern<'*', '\0'>>,
}

impl<'a> Patterns<'a> {
    fn new(values: &'a [Name]) -> Self {
        let (wild, exact): (Vec<_>, Vec<_>) = values.iter().map(Name::as_str).partition(|value| value.contains('*'));
        Self { exact: exact.into_iter().collect(), wild: wild.into_iter().map(WildMatchPattern::new).collect() }
    }

    fn matches(&self, text: &str) -> bool {
        self.exact.contains(text) || self.wild.iter().any(|pattern| pattern.matches(text))
    }
}

/// A `match` or an `except`. Every one of its keys must match.
struct Terms<'a>(Vec<(Attribute<'a>, Patterns<'a>)>);

impl<'a> Terms<'a> {
    fn new(selector: &'a Selector) -> Self {
        Self(selector.iter().map(|(key, values)| (Attribute::of(key), Patterns::new(values))).collect())
    }

    fn allow(&self, attribute: Attribute, value: &str) -> bool {
        self.0.iter().all(|(known, patterns)| *known != attribute || patterns.matches(value))
    }

    fn allow_workload(&self, workload: &Workload) -> bool {
        let mut terms = self.0.iter().filter(|(attribute, _)| !attribute.is_of_replica());
        terms.all(|(attribute, patterns)| attribute.values(workload).iter().any(|value| patterns.matches(value)))
    }

    fn roles(&self) -> Roles {
        Roles { leader: self.allow(Attribute::Role, "leader"), followers: self.allow(Attribute::Role, "follower") }
    }
}

impl Attribute<'_> {
    /// A workload's values of it. Those of a replica it doesn't have.
    pub fn values(self, workload: &Workload) -> &[Name] {
        match self {
            Self::Workload => std::slice::from_ref(&workload.name),
            Self::Tenant => workload.tenant.as_slice(),
            Self::Label(label) => workload.labels.get(label).map_or(&[], Vec::as_slice),
            Self::Partition | Self::Role => &[],
        }
    }
}

pub(crate) struct Matcher<'a> {
    rule: &'a Rule,
    wanted: Terms<'a>,
    excepted: Terms<'a>,
}

/// What a rule chooses of one workload.
pub(crate) struct WorkloadMatch<'a> {
    matcher: &'a Matcher<'a>,
    has_leaders: bool,
    /// Whether the keys of `except` that are about the workload match.
    is_excepted: bool,
}

impl<'a> Matcher<'a> {
    pub fn new(rule: &'a Rule) -> Self {
        Self { rule, wanted: Terms::new(&rule.r#match), excepted: Terms::new(&rule.except) }
    }

    pub fn each(&self) -> Option<Attribute<'a>> {
        self.rule.each.as_deref().map(Attribute::of)
    }

    /// The roles that `match` lets through.
    pub fn roles(&self) -> Roles {
        self.wanted.roles()
    }

    /// `None` if none of the workload's replicas can be chosen.
    pub fn of_workload(&self, workload: &Workload) -> Option<WorkloadMatch<'_>> {
        let is_owners = self.rule.owner.is_none() || self.rule.owner == workload.tenant;
        let has_set = || self.each().is_none_or(|each| each.is_of_replica() || self.sets(workload).next().is_some());
        (is_owners && self.wanted.allow_workload(workload) && has_set()).then(|| WorkloadMatch {
            matcher: self,
            has_leaders: workload.leader,
            is_excepted: !self.excepted.0.is_empty() && self.excepted.allow_workload(workload),
        })
    }

    /// Whether it chooses any replica of a workload.
    pub fn chooses_from(&self, workload: &Workload) -> bool {
        self.of_workload(workload).is_some_and(|it| workload.partitions.names().any(|name| it.chooses_any(&name)))
    }

    /// The workload's values of `each` that `match` lets through.
    pub fn sets<'w>(&self, workload: &'w Workload) -> impl Iterator<Item = &'w Name> {
        let values =
            move |each: Attribute<'a>| each.values(workload).iter().filter(move |value| self.wanted.allow(each, value));
        self.each().into_iter().flat_map(values)
    }
}

impl WorkloadMatch<'_> {
    pub fn roles(&self, partition: &str) -> Roles {
        let Matcher { wanted, excepted, .. } = self.matcher;
        let of = |terms: &Terms, applies: bool| match applies && terms.allow(Attribute::Partition, partition) {
            true => terms.roles(),
            false => Roles::NONE,
        };
        let (wanted, excepted) = (of(wanted, true), of(excepted, self.is_excepted));
        Roles { leader: wanted.leader && !excepted.leader, followers: wanted.followers && !excepted.followers }
    }

    /// Whether a partition can have a chosen replica.
    pub fn chooses_any(&self, partition: &str) -> bool {
        let roles = self.roles(partition);
        roles.followers || (roles.leader && self.has_leaders)
    }

    /// Whether every replica of the workload is chosen, whatever its partition and its role.
    pub fn chooses_all(&self) -> bool {
        !self.is_excepted && !self.matcher.wanted.0.iter().any(|(attribute, _)| attribute.is_of_replica())
    }
}
