use crate::{Cluster, Invalid};

pub(super) fn validate(_cluster: &Cluster) -> Result<(), Invalid> {
    Ok(())
}
