//! Every note that this system's import and export can make.

crate::common::notes! {
    Info instance_state(state) = "{state}";
    Info record_without_placement() = "a record with nothing about placement in it";
    Info no_changes() = "no IdealState changes";

    Assumed no_instance_config() = "an instance with no config given has no settings of its own";
    Assumed instance_in_no_view() = "an instance that should have replicas, and is in no view, is offline";
    Assumed no_instances_reply() = "without the reply for /instances, an instance is up";
    Assumed offline_instance() = "without --down, an offline instance will be back";
    Assumed unknown_operation(operation) = "an instance with the operation {operation} is cordoned";
    Assumed record_without_heading(kind) = "a record with no heading is an {kind}";
    Assumed unknown_state_model() =
        "in a model that isn't known, every state but OFFLINE and ERROR serves. To export, give the annotations \
         `replica_state` and `leader_state`";
    Assumed more_replicas_than_wanted() = "a partition with more replicas than REPLICAS keeps them";
    Assumed no_weights() = "no partition has a weight, so all weigh the same, and fit is unchecked";
    Assumed no_external_view() = "with no ExternalView, replicas are where the IdealState's maps say";
    Assumed generated_partition_names() = "partitions that no record lists are named RESOURCE_0 and so on";

    LeftOut resource_without_record() = "a resource with no IdealState or ExternalView, and the room it takes";
    LeftOut task_framework_job() = "a job of the task framework";
    LeftOut placed_by_helix() = "Helix places these itself, so their steps are only advice";
    LeftOut unlisted_partitions() = "partitions that NUM_PARTITIONS counts, and no record lists";

    Pinned pinned_partition(reason) = "{reason}";
    Pinned unknown_weight() = "a resource of unknown weight";
    Pinned pinned_resource(reason) = "{reason}";

    Warning too_few_replicas() = "a plan will add replicas to a partition with too few";
    Warning how_to_post() =
        "post the records with `run.py URL`. A `final` record drops replicas, so by hand first wait for all that \
         order.json lists under its `needs`";
    Warning advice_only() = "Helix places these itself, so a plan is only advice";
    Warning view_without_ideal_state() = "a view leaves out dead instances, and no IdealState was given";
    Warning view_differs(difference) = "{difference}";
}
