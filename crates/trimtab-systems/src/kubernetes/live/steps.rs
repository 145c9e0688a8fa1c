//! The steps that a run can take, and the request that takes a pod off its node.

use std::collections::BTreeSet;

use serde_json::json;
use trimtab_core::text::counted;
use trimtab_core::{CheckedPlan, HostState, Op};
use trimtab_format::Error;
use trimtab_run::{Adapted, Failure};

use super::client::{Call, Client};
use crate::common::refuse_added_hosts;
use crate::kubernetes::pod::{Id, Pod};

pub(super) fn adapt(checked: &CheckedPlan) -> Result<Adapted, Failure> {
    refuse_added_hosts(checked.plan()).map_err(|it| Failure::Refused(Error::from(it).message()))?;
    let hosts = checked.cluster().hosts.iter();
    let down: BTreeSet<_> = hosts.filter(|host| host.state == HostState::Down).map(|host| &host.name).collect();
    let (mut adapted, mut moves, mut adds) = (Adapted::default(), 0, 0);
    for step in checked.waves().iter().flatten() {
        let refused = |cause| Failure::Refused(format!("the step `{step}` {cause}"));
        match &step.op {
            Op::Move { from, .. } if down.contains(from) => {
                return Err(refused("takes a node as lost. Delete that node, or plan with --drain"));
            }
            Op::Move { .. } => moves += 1,
            Op::Add(_) => adds += 1,
            _ => return Err(refused("preempts a pod, which only the scheduler can do. Make room first")),
        }
    }
    if moves > 0 {
        adapted.waves = checked.waves().to_vec();
        let warning =
            "each pod is evicted and starts anew. Until its replacement has a node, no other node takes new pods";
        adapted.warnings.push(warning.into());
    } else if adds > 0 {
        let pods = counted(adds, "pending pod");
        adapted.shortfalls.push(format!("the plan only places {pods}, which is left to the scheduler"));
    }
    Ok(adapted)
}

/// It never takes a later pod of the same name.
pub(super) fn evict(client: &Client, pod: &Pod, is_dry_run: bool) -> Result<(), Failure> {
    let Id { namespace, name } = &pod.id;
    let options = json!({"preconditions": {"uid": pod.uid}, "dryRun": Vec::from_iter(is_dry_run.then_some("All"))});
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}, "deleteOptions": options});
    let sent = client.json(&format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction"), Call::Create(eviction));
    sent.map(drop).map_err(|rejection| rejection.failure(&format!("evict {}", pod.id)))
}
