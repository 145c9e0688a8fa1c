//! Lists the objects that placement goes by.

use std::io::Read;

use itertools::Itertools;
use trimtab_format::document::stream;
use trimtab_run::Failure;

use super::client::{Client, Rejection};
use crate::kubernetes::objects::Objects;

/// Each kind as a role names it, with its API. Pods come first, so that none is on a node that was not listed.
const KINDS: [(&str, &str); 6] = [
    ("pods", "/api/v1"),
    ("nodes", "/api/v1"),
    ("namespaces", "/api/v1"),
    ("persistentvolumes", "/api/v1"),
    ("csinodes", "/apis/storage.k8s.io/v1"),
    ("poddisruptionbudgets", "/apis/policy/v1"),
];

pub(super) fn all(client: &Client) -> Result<Objects, Failure> {
    let (mut objects, mut forbidden) = (Objects::default(), Vec::new());
    for (kind, api) in KINDS {
        match list(client, &format!("{api}/{kind}"), &mut objects) {
            Err(Rejection { code: Rejection::FORBIDDEN, .. }) => forbidden.push(kind),
            listed => listed.map_err(|it| it.failure(&format!("list the {kind} of {}", client.title())))?,
        }
    }
    if !forbidden.is_empty() {
        return Err(Failure::Refused(format!(
            "the user of {} lacks the permission to `list` {} in the whole cluster. The ClusterRole trimtab-reader, in \
             deploy/kubernetes/reader.yaml, has all that an import needs",
            client.title(),
            forbidden.iter().format(", ")
        )));
    }
    if objects.nodes.is_empty() {
        return Err(Failure::Refused(format!("the cluster of {} has no node", client.title())));
    }
    Ok(objects)
}

pub(super) fn pods_in(client: &Client, namespace: &str) -> Result<Objects, Failure> {
    let mut objects = Objects::default();
    let listed = list(client, &format!("/api/v1/namespaces/{namespace}/pods"), &mut objects);
    listed.map(|()| objects).map_err(|it| it.failure(&format!("list the pods in {namespace}")))
}

fn list(client: &Client, path: &str, objects: &mut Objects) -> Result<(), Rejection> {
    client.list(path, |items| {
        let mut list = b"{\"items\":".chain(items.as_bytes()).chain(&b"}"[..]);
        stream::read(&mut list, &mut |object| objects.add(object)).map(drop).map_err(|broken| broken.message)
    })
}
