mod suggest;

use crate::{Cluster, Invalid};

impl Cluster {
    /// The most hosts that a cluster may have.
    pub const MAX_HOSTS: usize = 1_000_000;
    /// The most replicas that a cluster may want, or hold.
    pub const MAX_REPLICAS: usize = 50_000_000;
    /// The most resources that a cluster's hosts may list between them.
    pub const MAX_RESOURCES: usize = 256;
}

pub(super) fn validate(_cluster: &Cluster) -> Result<(), Invalid> {
    Ok(())
}
