//! Every note that this system's import and export can make.

crate::common::notes! {
    Info wave(wave, summary) = "wave {wave}: {summary}";
    Info all_waves(waves, summary) = "all {waves} waves: {summary}. A higher `policy.throttle.per_host` gives fewer waves";
    Info only_elections() = "there is nothing to reassign: run.sh only elects preferred leaders";
    Info other_bytes() = "brokers with bytes on disk that are no replica's, and that count as used";
    Info stray_copy() = "copies on disk that are no replica";
    Info even_topics() = "each topic is kept even over the brokers by the soft rules `even-replicas` and `even-leaders`";
    Info folded_moves() = "partitions whose moves run as one, since no list may name a stopped broker";

    Info sampled_traffic(time) = "traffic was sampled for {time}. Consumers that commit no offsets are not seen";
    Info slight_traffic() = "there is too little traffic to balance";

    Assumed shared_volume() = "log dirs that show the same free space share one volume (if not, pass --capacity disk=SIZE)";
    Assumed topic_without_traffic() = "topics whose traffic is unknown have none";
    Assumed partition_without_traffic() = "partitions whose traffic is unknown have the mean of their topic";
    Assumed all_brokers_running() =
        "every broker is running, and none is missing: `kafka-broker-api-versions.sh` would tell";
    Assumed stopped_broker() = "stopped brokers will be back, so are offline (if not, pass --down ID)";
    Assumed unknown_log_dir() = "replicas that no log dir lists are in the one with the fewest logs, where Kafka puts a new one";
    Assumed preferred_leader() = "the first replica counts as the leader, though another leads now";

    LeftOut traffic_of_unknown_partition() = "the traffic of partitions that the cluster doesn't have";
    LeftOut generated_proposal() = "the assignment that `--generate` proposes";
    LeftOut deleted_topic() = "topics that are being deleted";
    LeftOut leaders_not_listed() = "the leaders of topics that only log dirs tell of";
    LeftOut conflicting_list() = "lists in reassignment JSON that differ from the described ones";
    LeftOut unknown_list() = "steps for partitions whose lists the import couldn't tell";
    LeftOut blocked_reorder() = "new orders that are blocked, since Kafka refuses a list that names a stopped broker";
    LeftOut blocked_move() =
        "moves that are blocked, since Kafka refuses a list that names a stopped broker (the room that they would \
         free stays in use)";

    Pinned placement_constraint() = "topics whose placement constraints can't be expressed";
    Pinned pinned_partition(reason) = "{reason}";

    Warning overfull_broker(percent) = "brokers that hold more than the {percent}% of a disk that plans may use";
    Warning blocked_rollback() = "rollbacks that are blocked until a stopped broker is back";
    Warning unknown_leaders() = "topics whose leaders are unknown, so that a wave or a rollback may change them";
    Warning doubtful_broker(doubt) = "{doubt}, are cordoned";
    Warning stopped_leader() = "brokers that are taken for stopped, yet lead partitions";
    Warning broker_without_rack() = "brokers with no rack are cordoned (pass --rack ID=RACK)";
    Warning stopped_broker_without_rack() = "stopped brokers whose rack is unknown (pass --rack ID=RACK)";
    Warning cordoned_log_dir() = "log dirs that Kafka has cordoned, whose free room counts as used";
    Warning unfinished_run() =
        "a run of trimtab has not ended. If it was killed, its rate limit stays until the next `run` or `watch --run`";
    Warning failed_log_dir() = "log dirs that have failed, and are no room";
    Warning no_topics() = "the input has no topic: `kafka-topics.sh --describe` prints them";
    Warning incomplete_topic() = "topics of which the input has only some partitions";
    Warning no_leader() = "partitions with no leader";
    Warning lagging_replica() = "partitions with replicas out of sync, which are marked lagging";
}
