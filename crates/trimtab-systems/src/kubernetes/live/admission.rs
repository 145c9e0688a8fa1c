//! Whether the scheduler would put a pod on a node as the cluster is now. The checker judges that, on a new import.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use trimtab_core::{Cluster, HostState, Name, Op, Planner, Step, Workload};

use crate::kubernetes::affinity::is_selected;
use crate::kubernetes::objects::Objects;
use crate::kubernetes::pod::{Id, Pod};
use crate::kubernetes::{ImportOptions, taints, workloads};

#[derive(Default)]
pub(super) struct Admission {
    cluster: Cluster,
    /// By index.
    workload_of: BTreeMap<Id, usize>,
    /// The runner asks again at each look, and an answer takes as long as reading a cluster file.
    verdicts: RefCell<BTreeMap<(Id, Name), Option<String>>>,
}

impl Admission {
    pub fn new(objects: Objects) -> Self {
        // Whether local data may be lost was settled when the plan was made.
        let options = ImportOptions { delete_emptydir_data: true, ..ImportOptions::default() };
        let cluster = workloads::translate(objects, &options).cluster;
        let pods = cluster.workloads.iter().enumerate().flat_map(|(index, it)| pods_of(it).map(move |id| (id, index)));
        Self { workload_of: pods.collect(), cluster, verdicts: RefCell::default() }
    }

    pub fn workload(&self, pod: &Id) -> Option<&Workload> {
        self.workload_of.get(pod).map(|&index| &self.cluster.workloads[index])
    }

    /// Why a pod, or its replacement, could not start on a node now.
    pub fn objection(&self, pod: &Pod, to: &Name) -> Option<String> {
        let mut verdicts = self.verdicts.borrow_mut();
        verdicts.entry((pod.id.clone(), to.clone())).or_insert_with(|| self.check(pod, to).err()).clone()
    }

    fn check(&self, pod: &Pod, to: &Name) -> Result<(), String> {
        let workload = self.workload(&pod.id).ok_or("it has only just been created")?;
        let mut cluster = self.cluster.clone();
        // An import lets a pod leave only a node that is drained.
        let source = cluster.hosts.iter_mut().find(|host| Some(&host.name) == pod.node.as_ref());
        source.into_iter().filter(|host| !host.state.is_away()).for_each(|host| host.state = HostState::Draining);
        let op = pod.node.clone().map_or(Op::Add(to.clone()), |from| Op::Move { from, to: to.clone() });
        let step = Step::new(workload.name.clone(), pod.id.name.clone(), op, "state");
        let planner = Planner::new(cluster).map_err(|invalid| invalid.to_string())?;
        planner.check_waves(&[vec![step]]).map_err(|fault| fault.message)
    }

    /// The nodes that a pod's selectors and tolerations keep it off anyway, so that they need not be closed.
    pub fn out_of_reach(&self, pod: &Id) -> BTreeSet<&str> {
        let Some(workload) = self.workload(pod) else { return BTreeSet::new() };
        let hosts = self.cluster.hosts.iter();
        hosts
            .filter(|it| !is_selected(it, workload) || !taints::are_tolerated(it, workload))
            .map(|it| &*it.name)
            .collect()
    }
}

/// An imported workload is called `NAMESPACE/CONTROLLER`, and its partitions are its pods.
pub(super) fn pods_of(workload: &Workload) -> impl Iterator<Item = Id> {
    let namespace = Name::from(workload.name.split('/').next().unwrap_or_default());
    workload.partitions.names().map(move |name| Id { namespace: namespace.clone(), name: Name::clone(&name) })
}
