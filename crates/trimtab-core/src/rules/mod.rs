//! The rules, one to a file. The search, the scheduler and the explanations learn of them only through [`Rule`].
//!
//! A rule's **breach** is how far it is broken now. Its **penalty** is how much one replica in one spot would add.

mod address;
mod admission;
mod barred;
mod blocked;
mod budget;
mod capacity;
mod counting;
mod dependency;
mod distinct_hosts;
mod group;
mod host_state;
mod isolated_hosts;
mod isolation;
mod largest_replica;
mod max_hosts;
mod offline;
mod pinned;
mod prefer;
mod quota;
mod replica_counts;
mod rule_set;

mod restart;
mod retiring;
mod rule;

mod shapes;
mod size;
mod spare;
mod spread;
mod stay_put;

mod eligibility;
mod together;
mod transient;

pub(crate) use eligibility::{Eligibility, matches};
pub(crate) use replica_counts::{ReplicaCounts, has_data};
use rule::Draft;
pub(crate) use rule::{Kind, Regrouping, Rule, Tier};
pub(crate) use rule_set::{Penalty, RuleSet};
use shapes::{PerReplica, ReplicaRule};
