//! What keeps a run from going on.

use std::fmt;

use itertools::Itertools;
use trimtab_core::Name;
use trimtab_core::text::counted;

use crate::{Failure, Partition, Place};

/// What keeps a run from going on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// None of the cluster's partitions exists.
    OtherCluster,
    /// A partition is somewhere that the plan never puts it.
    Drift {
        /// The partition.
        partition: Partition,
        /// Where it should be by now.
        expected: Vec<Place>,
        /// Where it is to go next. It is empty if the plan has no more for it.
        next: Vec<Place>,
        /// Where it is.
        found: Vec<Place>,
    },
    /// Someone else moves a partition.
    ForeignMove {
        /// The partition.
        partition: Partition,
        /// Whether the plan can go on once that is over.
        is_harmless: bool,
    },
    /// Someone else has cancelled a copy of the plan's.
    Cancelled(Partition),
    /// Partitions have replicas that are behind or away, and not for the plan's sake.
    Lagging {
        /// How many partitions.
        count: usize,
        /// One of them.
        partition: Partition,
        /// The host of its replica.
        host: Name,
        /// Whether that host is not running.
        is_away: bool,
    },
    /// A host that is to get a replica is not running.
    HostAway(Name),
    /// The [driver's](crate::Driver::objection) sentence.
    Objection(String),
    /// A call of the driver has failed.
    Failure(Failure),
    /// Changes are running, and get no nearer to their end. This is one of them.
    Stalled(Partition),
}

impl Obstacle {
    /// Whether waiting is no use.
    pub fn is_final(&self) -> bool {
        matches!(
            self,
            Self::OtherCluster
                | Self::Drift { .. }
                | Self::ForeignMove { is_harmless: false, .. }
                | Self::Cancelled(_)
                | Self::Failure(Failure::Refused(_))
        )
    }

    /// Its name in JSON.
    pub fn code(&self) -> &'static str {
        match self {
            Self::OtherCluster => "other_cluster",
            Self::Drift { .. } => "drift",
            Self::ForeignMove { .. } => "foreign_move",
            Self::Cancelled(_) => "cancelled",
            Self::Lagging { .. } => "lagging",
            Self::HostAway(_) => "host_away",
            Self::Objection(_) => "objection",
            Self::Failure(_) => "failure",
            Self::Stalled(_) => "stalled",
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherCluster => f.write_str("this cluster has none of the partitions in the cluster file"),
            Self::Drift { partition, expected, next, found } => {
                let (found, expected) = (found.iter().format(","), expected.iter().join(","));
                let stops = [expected, next.iter().join(",")].into_iter().filter(|places| !places.is_empty());
                write!(f, "{partition} is on {found}, where the plan has it on {}", stops.format(" and then on "))
            }
            Self::ForeignMove { partition, .. } => write!(f, "someone else is moving {partition}"),
            Self::Cancelled(partition) => write!(f, "someone else has cancelled the move of {partition}"),
            Self::Lagging { count, partition, host, is_away } => {
                let cause = if *is_away {
                    format!("host {host} is not running")
                } else {
                    format!("its replica on {host} is behind")
                };
                match count {
                    1 => write!(f, "{partition} is under-replicated, as {cause}"),
                    _ => write!(
                        f,
                        "{partition} and {} are under-replicated, as {cause}",
                        counted(count - 1, "other partition")
                    ),
                }
            }
            Self::HostAway(host) => write!(f, "host {host} is to get a replica, and is not running"),
            Self::Objection(sentence) => f.write_str(sentence),
            Self::Failure(failure) => failure.fmt(f),
            Self::Stalled(partition) => {
                write!(f, "the changes that are running, such as that of {partition}, make no progress")
            }
        }
    }
}
