//! Closes nodes to new pods, and opens them again.
//!
//! Steering uses a taint of its own, and never a cordon. So whatever it removes, it has put there itself.

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use trimtab_run::Failure;

use super::client::{Api, Call, Client, Rejection};
use crate::kubernetes::taints::STEERING;

const NODES: &str = "/api/v1/nodes";
pub(super) const TO_REOPEN: &str = "The next run opens them, and so does `kubectl taint nodes --all trimtab/steering-`";
const REQUESTS_AT_ONCE: usize = 16;
/// Others write to a node too, such as its kubelet.
const TRIES: usize = 8;

/// Leaves the taint on exactly the nodes that `is_closed` names. It tries them all, even if one fails.
pub(super) fn close_only(client: &Client, is_closed: impl Fn(&str) -> bool) -> Result<(), Failure> {
    let mut wrong = Vec::new();
    let listed = client.list(NODES, |items| {
        let nodes: Vec<Value> = serde_json::from_str(items).map_err(|cause| cause.to_string())?;
        for node in nodes {
            let name = node["metadata"]["name"].as_str().unwrap_or_default().to_owned();
            wrong.extend(patch(&node, is_closed(&name)).map(|patch| (is_closed(&name), name, patch)));
        }
        Ok(())
    });
    listed.map_err(|it| it.failure("list the nodes"))?;
    let requests = stream::iter(wrong).map(|(closes, name, patch)| async move {
        let verb = if closes { "put" } else { "remove" };
        let what = format!("{verb} the taint {STEERING} on node {name}");
        send(&client.api, &name, closes, patch).await.map_err(|it| it.failure(&what))
    });
    client.runtime.block_on(requests.buffer_unordered(REQUESTS_AT_ONCE).collect::<Vec<_>>()).into_iter().collect()
}

async fn send(api: &Api, name: &str, closes: bool, mut change: Value) -> Result<(), Rejection> {
    let path = format!("{NODES}/{name}");
    for _ in 1..TRIES {
        match api.send(&path, Call::Merge(change)).await {
            Err(Rejection { code: Rejection::CONFLICT, .. }) => {}
            Ok(_) | Err(Rejection { code: Rejection::NOT_FOUND, .. }) => return Ok(()),
            Err(rejection) => return Err(rejection),
        }
        let Some(again) = patch(&api.json(&path, Call::Get).await?, closes) else { return Ok(()) };
        change = again;
    }
    api.send(&path, Call::Merge(change)).await.map(drop)
}

/// It replaces the whole list of taints, so it applies only to the version that was read.
fn patch(node: &Value, closes: bool) -> Option<Value> {
    let (own, mut taints): (Vec<_>, Vec<_>) =
        node["spec"]["taints"].as_array().into_iter().flatten().cloned().partition(|taint| taint["key"] == STEERING);
    taints.extend(closes.then(|| json!({"key": STEERING, "effect": "NoSchedule"})));
    let metadata = json!({"resourceVersion": node["metadata"]["resourceVersion"]});
    (own.is_empty() == closes).then(|| json!({"metadata": metadata, "spec": {"taints": taints}}))
}

pub(super) fn cordon(client: &Client, name: &str) -> Result<(), Failure> {
    let patched = client.json(&format!("{NODES}/{name}"), Call::Merge(json!({"spec": {"unschedulable": true}})));
    patched.map(drop).map_err(|it| it.failure(&format!("cordon node {name}")))
}
