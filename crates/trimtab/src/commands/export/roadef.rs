use trimtab_core::{Cluster, Plan};
use trimtab_format::roadef;

use super::Files;
use crate::failure::Failure;

pub fn files(cluster: &Cluster, plan: &Plan) -> Result<Files, Failure> {
    Ok(vec![("solution.txt".into(), roadef::solution(cluster, &plan.assignment)?)])
}
