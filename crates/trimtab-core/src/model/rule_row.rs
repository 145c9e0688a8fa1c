//! One bound on one selection of replicas. Written rules, spreads and groups all take this form.

use std::sync::Arc;

use super::{Amount, DomainId, HostSetId, LabelId, Model, ONE, PartitionId, Selection, Sets, SizeId};
use crate::cluster::Roles;
use crate::{Domains, Measure, Quantity, Selector, Unit};

/// What findings call a rule. [`Model::rule_name`] spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum RuleName {
    BuiltIn(&'static str),
    /// By its index in [`Model::written_rules`].
    Written(u32),
}

impl From<&'static str> for RuleName {
    fn from(name: &'static str) -> Self {
        Self::BuiltIn(name)
    }
}

impl PartialEq<&str> for RuleName {
    fn eq(&self, name: &&str) -> bool {
        matches!(self, Self::BuiltIn(own) if own == name)
    }
}

pub(crate) struct RuleRow {
    pub name: RuleName,
    pub is_soft: bool,
    pub selection: Arc<Selection>,
    pub label: LabelId,
    /// What is summed. With `None` replicas are counted, and amounts are whole replicas, not thousandths.
    pub resource: Option<usize>,
    pub bound: Bound,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Bound {
    Max(Amount),
    MinDomains(u32),
    Even(Evenness),
    Min(Amount),
    /// Each domain that has a weight, in order.
    Shares(Vec<(DomainId, Amount)>),
    MaxDomains(u32),
    MaxMoving(u32),
    /// The hosts that the two selectors allow.
    Hosts {
        allowed: HostSetId,
        require: Selector,
        avoid: Selector,
    },
    Pinned,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Evenness {
    pub skew: Amount,
    pub among: Domains,
    /// With fewer domains, the emptiest counts as holding none.
    pub expected_domains: u32,
}

impl RuleRow {
    /// What a replica of one of its workloads adds to its sets. It is 0 if the replica isn't chosen.
    #[inline]
    pub fn amount(&self, model: &Model, partition: PartitionId, size: SizeId, leads: bool) -> Amount {
        match self.resource {
            _ if !self.selection.roles_in(partition).includes(leads) => 0,
            None => 1,
            Some(resource) => {
                let extra = model.partitions[partition].leader.filter(|_| leads);
                model.sizes[size][resource] + extra.map_or(0, |extra| model.sizes[extra][resource])
            }
        }
    }

    /// Whether a change of leader can change what it measures.
    pub fn goes_by_role(&self, model: &Model) -> bool {
        let mut partitions = self.selection.workloads.iter().flat_map(|&id| model.workloads[id].partitions());
        let differs = |partition| {
            let amount = |leads| self.amount(model, partition, model.partitions[partition].size, leads);
            amount(true) != amount(false)
        };
        self.selection.goes_by_role() || (self.resource.is_some() && partitions.any(differs))
    }

    /// Whether it spreads the replicas of each partition, as a `spread` does. Those are few, and share no host.
    pub fn is_partition_spread(&self) -> bool {
        matches!(self.selection.sets, Sets::EachPartition)
            && matches!(self.bound, Bound::Max(1..) | Bound::MinDomains(_) | Bound::Even(_))
            && self.resource.is_none()
            && self.selection.is_whole()
    }

    /// Whether it is judged only in the domains where a replica arrives.
    pub fn evens_only_arrivals(&self, model: &Model) -> bool {
        model.stays_put && matches!(self.bound, Bound::Even(_)) && !self.is_soft && !self.is_partition_spread()
    }

    pub fn quantity(&self, amount: Amount) -> Quantity {
        Quantity(if self.resource.is_some() { amount } else { amount * ONE })
    }

    pub fn measure(&self, model: &Model, amount: Amount) -> Measure {
        let unit = match (self.resource, self.selection.roles) {
            (Some(resource), _) => Unit::Resource(model.resources[resource].clone()),
            (None, Roles { leader: true, followers: false }) => Unit::Leaders,
            (None, Roles { leader: false, followers: true }) => Unit::Followers,
            (None, _) => Unit::Replicas,
        };
        Measure { amount: self.quantity(amount), unit }
    }
}
