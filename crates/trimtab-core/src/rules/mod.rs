//! The rules, one to a file. The search, the scheduler and the explanations learn of them only through [`Rule`].
//!
//! A rule's **breach** is how far it is broken now. Its **penalty** is how much one replica in one spot would add.

mod address;
mod admission;
mod affinity;
mod barred;
mod blocked;
mod bounds;
mod budget;
mod capacity;
mod counting;
mod dependency;
mod devices;
mod distinct_hosts;
mod eligibility;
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
mod restart;
mod retiring;
mod rule;
mod rule_set;
mod shapes;
mod size;
mod spare;
mod stay_put;
mod transient;

pub(crate) use counting::Counts;
pub(crate) use eligibility::{Eligibility, matches};
pub(crate) use replica_counts::{ReplicaCounts, has_data};
use rule::Draft;
pub(crate) use rule::{Kind, Regrouping, Rule, Tier};
pub(crate) use rule_set::{Penalty, RuleSet};
use shapes::{PerReplica, ReplicaRule};
