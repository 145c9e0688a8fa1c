//! How many volumes of each CSI driver a node can attach, as a resource.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use trimtab_core::{Name, Resources};

use super::nodes::Node;
use super::objects::Volume;
use super::pod::{Id, Pod};

/// For each node with a `CSINode`, its drivers, each with its limit if it has one.
pub(super) type Limits = BTreeMap<Name, BTreeMap<Name, Option<u64>>>;

pub(super) struct Attachments {
    /// The drivers whose limits are unknown on some node, which is then taken to attach no more than the fullest does today.
    pub unknown_limits: Vec<Name>,
    /// For each driver's resource, the room on the node that has the least.
    least_room: Resources,
}

impl Attachments {
    /// The scheduler doesn't preempt to get under a limit, since an evicted pod's volume stays attached for a while.
    pub fn keep_off_some_node(&self, pod: &Pod) -> bool {
        self.least_room.iter().any(|(resource, room)| pod.requests.get(resource).is_some_and(|wanted| wanted > room))
    }
}

/// Adds volumes to what pods ask for, and limits to what nodes have.
pub(super) fn count(
    pods: &mut [Pod],
    volumes: &BTreeMap<Id, Volume>,
    limits: &Limits,
    nodes: &mut BTreeMap<Name, Node>,
) -> Attachments {
    let drivers = |pod: &Pod| {
        let own = pod.claims.iter().unique().filter_map(|claim| volumes.get(claim));
        // File systems that many nodes share are not attached, unless a `CSINode` says otherwise.
        own.filter(|volume| volume.serves_one_node || !limits.is_empty())
            .filter_map(|volume| volume.driver.as_ref())
            .counts()
    };
    let mut attached = BTreeMap::<&Name, BTreeMap<Option<Name>, u64>>::new();
    for pod in pods.iter() {
        for (driver, count) in drivers(pod) {
            *attached.entry(driver).or_default().entry(pod.node.clone()).or_default() += count as u64;
        }
    }
    let is_unlimited = |node: &Name, driver: &Name| limits.get(node).and_then(|own| own.get(driver)) == Some(&None);
    attached.retain(|driver, _| !nodes.keys().all(|node| is_unlimited(node, driver)));
    for pod in pods {
        for (driver, count) in drivers(pod).into_iter().filter(|(driver, _)| attached.contains_key(driver)) {
            Rc::make_mut(&mut pod.requests).set(resource(driver), count as u64);
        }
    }
    let mut least_room = Resources::default();
    for (&driver, by_node) in &attached {
        let mut rooms = Vec::new();
        let fullest = by_node.iter().filter(|(node, _)| node.is_some()).map(|(_, &count)| count).max().unwrap_or(0);
        for (name, node) in nodes.iter_mut() {
            let limit = match limits.get(name).map(|own| own.get(driver)) {
                None => fullest.max(1),
                Some(None) => 0,
                Some(Some(limit)) => limit.unwrap_or(u32::MAX.into()),
            };
            let used = by_node.get(&Some(name.clone())).copied().unwrap_or(0);
            node.host.capacity.set(resource(driver), limit.max(used));
            rooms.extend((used > 0).then(|| limit.saturating_sub(used)));
        }
        if let Some(room) = rooms.into_iter().min() {
            least_room.set(resource(driver), room);
        }
    }
    let is_any_unknown = nodes.iter().any(|(name, node)| node.host.state.is_open() && !limits.contains_key(name));
    Attachments { unknown_limits: attached.into_keys().filter(|_| is_any_unknown).cloned().collect(), least_room }
}

fn resource(driver: &str) -> String {
    format!("volumes/{driver}")
}
