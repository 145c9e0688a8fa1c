//! Every note that this system's import and export can make.

crate::common::notes! {
    Info node_owned_pod() = "DaemonSet and static pods are taken off their node's capacity";
    Info read_live(cluster) = "this is {cluster}";
    Info pods_stay_put() = "the goal is `fit`, and running pods stay put, since Kubernetes moves none by itself";
    Info tolerated_breach() = "these break a selector or a taint, and stay, as Kubernetes leaves them";

    Assumed unfamiliar_controller() =
        "the pods of Jobs and of other controllers may lose work if evicted, so they move only for a hard rule";
    Assumed affinity_to_lower_pods() = "pods that must be near pods of a lower priority preempt none";
    Assumed attach_limit_reached() = "pods whose volumes some node is too full to attach preempt none";
    Assumed no_namespaces(detail) = "{detail}; add `namespaces` to the kubectl command";
    Assumed no_allocatable() = "a node with no `allocatable` has its `capacity`, if any";
    Assumed no_conditions() = "a node with no conditions at all is ready";
    Assumed node_not_ready() = "nodes that are not ready come back and keep their pods, unless a plan has --fail NODE";
    Assumed duplicate_object() = "of an object that is listed twice, the newer copy is right";
    Assumed widened_anti_affinity() = "pods that prefer an anti-affinity keep apart, even those that it doesn't select";
    Assumed other_scheduler() = "another scheduler follows the default one's rules";
    Assumed host_port_with_address() = "a host port with a `hostIP` is taken on every address";
    Assumed terminating_pod() = "pods that are being deleted still need their room";

    LeftOut soft_taint() = "`PreferNoSchedule` taints";
    LeftOut other_kind() = "objects of other kinds";
    LeftOut finished_pod() = "pods that have finished";
    LeftOut anti_affinity_without_pods() = "anti-affinity that selects no pod";
    LeftOut anti_affinity_by_unknown_label() = "anti-affinity by a label that no node has";
    LeftOut one_sided_soft_anti_affinity() = "one-sided anti-affinity that is only preferred";
    LeftOut spread_without_pods() = "a spread that selects no pod";
    LeftOut soft_spread_over_others() = "a soft spread over other pods than one workload's";
    LeftOut soft_pod_affinity() = "preferred pod affinity";
    LeftOut unknown_toleration_operator() = "tolerations with another operator than `Equal` or `Exists`";
    LeftOut soft_node_affinity() = "preferred node affinity, but for a heaviest term of `In` alone";
    LeftOut pod_on_unlisted_node() = "pods on nodes that are not in the input";
    LeftOut unscheduled_daemon_pod() = "DaemonSet pods that have no node yet";

    Pinned pinned_pod(cause) = "pods with {cause}";

    Warning undrainable_pod(cause) = "a drain stops at each of these pods, since {cause}";
    Warning steering_taint() =
        "`trimtab run` has closed these nodes, and they are taken to be open. If it was killed, run it again, or \
         `kubectl taint nodes --all trimtab/steering-`";
    Warning unsteerable_pod() =
        "these tolerate a cordon, so they may come back to a drained node. They move only for a hard rule";
    Warning incomplete_dump() = "objects may be missing, since the input holds";
    Warning unknown_resource() = "pods ask for resources that no node has";
    Warning overfull_node() = "DaemonSet and static pods alone overfill these nodes";
    Warning blocked_pending_pod(cause) = "pending pods stay unplaced if they have {cause}";
    Warning budget_allows_none() =
        "a drain stops at each of these pods, since its disruption budget allows no disruption";
    Warning pod_stuck_terminating() =
        "pods that are stuck terminating on a node that is not ready count beside their replacements, so --fail \
         looks for room for both";
}
