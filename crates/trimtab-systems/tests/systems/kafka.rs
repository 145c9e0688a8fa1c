use std::num::NonZeroU64;

use itertools::Itertools;
use serde_json::{Value, json};
use trimtab_core::{Cluster, HostState, Op, Planner, Quantity, Step};
use trimtab_systems::kafka::{self, ExportOptions, ImportOptions};
use trimtab_systems::{Exported, Imported, Notes};

use crate::{assert_says, cluster, export_waves, sources};

const TOPICS: &str = include_str!("../fixtures/kafka/topics.txt");
const LOG_DIRS: &str = include_str!("../fixtures/kafka/log-dirs.txt");
const BROKERS: &str = include_str!("../fixtures/kafka/brokers.txt");

#[track_caller]
fn import_with(texts: &[&str], options: &ImportOptions) -> Imported {
    let imported = kafka::import(&sources(texts), options).unwrap_or_else(|error| panic!("{error}"));
    Planner::new(imported.cluster.clone()).unwrap();
    imported
}

#[track_caller]
fn import(texts: &[&str]) -> Imported {
    import_with(texts, &ImportOptions::default())
}

fn told(notes: &Notes) -> String {
    notes.iter().map(|note| format!("{}: {note}", note.kind)).join("\n")
}

#[test]
fn the_three_tools_give_racks_states_sizes_and_lists() {
    let expected = r#"
policy:
  balance: [disk, replicas, leaders]
  move_cost: disk
  max_utilization: {disk: 0.85}
  spread: [{by: rack}]
  wait_for_offline: true
  unchecked: {disk: "Kafka doesn't print how large the disks are, so fit is unchecked. Import with --capacity disk=SIZE"}
hosts:
  - name: "1"
    devices: [&a {name: /data/a, capacity: &half {disk: 512Mi}}, {name: /data/b, capacity: *half, overhead: {disk: 9000}}]
    labels: {rack: a}
  - {name: "2", capacity: {disk: 1Gi}, labels: {rack: b}}
  - {name: "3", devices: [*a, {name: /data/b, capacity: *half, state: down}], labels: {rack: c}}
  - {name: "4", capacity: {disk: 1Gi}, labels: {rack: a}}
  - {name: "9", capacity: {disk: 1Gi}, state: offline, annotations: {kafka.stopped: "true"}}
rules:
  - {name: even-replicas, each: workload, skew: 1, soft: true, optional: true}
  - {name: even-leaders, match: {role: leader}, each: workload, skew: 1, soft: true, optional: true}
workloads:
  - name: audit-log
    partitions: 2
    replicas: 2
    leader: true
    annotations: {kafka.leaders: "0:1", kafka.unsettled: "0"}
    overrides: {0: {resources: {disk: 70}, replicas: 3, pinned: true}, 1: {resources: {disk: 0}}}
  - name: orders
    partitions: 3
    replicas: 2
    leader: true
    min_active: 2
    annotations: {kafka.leaders: "1:3 2:1"}
    overrides: {0: {resources: {disk: 4096}, pinned: true}, 1: {resources: {disk: 2000}}, 2: {resources: {disk: 1000}}}
assignment:
  audit-log:
    0: [{host: 3, device: /data/a, lagging: true}, 2, &one {host: 1, device: /data/a}]
    1: [2, &three {host: 3, device: /data/a}]
  orders: {0: [*one, 2], 1: [2, *three], 2: [{host: 9, lagging: true}, *one]}
"#;
    let imported = import(&[TOPICS, LOG_DIRS, BROKERS]);
    assert_eq!(imported.cluster, cluster(&[expected]));
    let notes = told(&imported.notes);
    assert_says(&notes, &["fit is unchecked", "orders/1 (led by 3)", "count as used: 1", "/data/b of broker 3"]);
    assert_says(&notes, &["pinned: partitions that are being reassigned: audit-log/0", "--down ID): 9"]);
}

#[test]
fn output_reads_the_same_however_it_was_saved() {
    let clean = import(&[TOPICS, LOG_DIRS, BROKERS]).cluster;
    let noise = "[me@kafka-1 ~]$ kafka-topics.sh --describe\n[2031-05-04 10:00] WARN Lost h:1 (id: -1 rack: null)\n";
    let session = [noise, BROKERS, noise, LOG_DIRS, noise, TOPICS].concat();
    let old = TOPICS.replace("Topic: ", "Topic:").replace("Count: ", "Count:");
    assert_eq!(import(&[BROKERS, TOPICS, LOG_DIRS, TOPICS]).cluster, clean);
    assert_eq!(import(&[&old, LOG_DIRS, &BROKERS.replace(" isFenced: false", "")]).cluster, clean);
    for text in [session.replace('\t', "   "), session.replace('\n', "\r\n"), session.replace("\n\t", "\n")] {
        assert_eq!(import(&[&text]).cluster, clean);
    }
}

#[test]
fn each_kind_of_file_serves_alone() {
    let counts = |text| {
        let cluster = import(&[text]).cluster;
        (cluster.hosts.len(), cluster.assignment.iter().map(|(.., replicas)| replicas.len()).sum::<usize>())
    };
    let json = r#"{"partitions": [{"topic": "t", "partition": 4, "replicas": [7, 5.0]}]}"#;
    assert_eq!([TOPICS, LOG_DIRS, BROKERS, json].map(counts), [(4, 11), (4, 10), (4, 0), (2, 2)]);
    assert_says(&told(&import(&[json]).notes), &["only some partitions: t"]);
    assert!(!import(&[LOG_DIRS]).cluster.workloads[0].leader);
}

#[test]
fn of_what_generate_prints_only_the_current_assignment_is_read() {
    let list = |id| json!({"version": 1, "partitions": [{"topic": "t", "partition": 0, "replicas": [id]}]});
    let (current, proposed) = ("Current partition replica assignment", "Proposed partition reassignment configuration");
    let imported = import(&[&format!("{current}\n{}\n\n{proposed}\n{}\n", list(1), list(2))]);
    assert_eq!(imported.cluster.assignment.get("t", "0"), ["1".into()]);
}

#[test]
fn a_topic_that_only_log_dirs_tell_of_keeps_its_room() {
    let imported = import(&[&TOPICS[TOPICS.find("Topic: orders").unwrap()..], LOG_DIRS]);
    assert_says(&told(&imported.notes), &["pinned: partitions that only log dirs tell of: audit-log/0, audit-log/1"]);
}

#[test]
fn a_broker_without_a_rack_takes_nothing_until_it_is_given_one() {
    let (brokers, mut options) = (BROKERS.replace("4 rack: a", "4 rack: null"), ImportOptions::default());
    assert_eq!(import(&[TOPICS, &brokers]).cluster.hosts[3].state, HostState::Cordoned);
    options.racks.insert(4, "b".into());
    options.hosts.down.push("9".into());
    options.hosts.capacity.set("disk", 500);
    let hosts = import_with(&[TOPICS, &brokers], &options).cluster.hosts;
    assert_eq!((hosts[3].state, hosts[4].state), (HostState::Active, HostState::Down));
    assert_eq!(hosts[3].capacity.get("disk"), Some(Quantity::from(500)));
}

#[test]
fn damaged_output_is_refused_with_its_place_and_cause() {
    let cut_at = |text: &str, end| text[..text.rfind(end).unwrap()].to_owned();
    for (text, words) in [
        (cut_at(TOPICS, "\tTopic"), ["1.yaml:4:1", "orders has 3 partitions, but there are lines for only 2"]),
        (cut_at(TOPICS, "\tIsr"), ["1.yaml:7:2", "no `Isr:`"]),
        (TOPICS.replace("9,1", "9 1"), ["1.yaml:7:", "Replicas: expected"]),
        (TOPICS.replace("9,1", "1,1"), ["1.yaml:7:", "distinct"]),
        (TOPICS.replace("orders", "$(orders)"), ["1.yaml:4:8", "a topic's name"]),
        (TOPICS.to_owned() + &TOPICS.replace("9,1", "2,1"), ["1.yaml:14:2", "described twice"]),
        (cut_at(LOG_DIRS, "logDirs"), ["1.yaml:3:", "not valid JSON"]),
        (LOG_DIRS.replace("4096", "-1"), ["1.yaml:3:", "a size in bytes"]),
        (BROKERS.replace("id: 2", "id: two"), ["1.yaml:5:1", "expected a broker"]),
        ("Error while executing topic command".into(), ["1.yaml:1:1", "error message"]),
        ("\n".into(), ["1.yaml:1:1", "is empty"]),
        ("hosts: []".into(), ["1.yaml:1:1", "holds no topic"]),
    ] {
        assert_says(&kafka::import(&sources(&[&text]), &ImportOptions::default()).unwrap_err().to_string(), &words);
    }
}

/// Brokers 8 and 9 are stopped, and broker 3 leads t/1.
const SMALL: &str = r#"
x-broker: &broker {capacity: {disk: 1Gi}}
hosts: [{<<: *broker, name: 1}, {<<: *broker, name: 2}, {<<: *broker, name: 3}, {<<: *broker, name: 4},
        {<<: *broker, name: 8, state: down}, {<<: *broker, name: 9, state: down}]
workloads: [{name: t, partitions: 3, replicas: 3, leader: true, resources: {disk: 60Mi}, annotations: {kafka.leaders: "1:3"}}]
assignment: {t: {0: [1, 2], 1: [2, 3], 2: [1, 8, 9]}}
"#;

fn moved(from: &str, to: &str) -> Op {
    Op::Move { from: from.into(), to: to.into() }
}

/// One step a wave, at 1 MiB a second.
fn export(cluster: &Cluster, steps: &[(&str, Op)]) -> Result<Exported, trimtab_format::Error> {
    let topic = &cluster.workloads[0].name;
    let waves =
        steps.iter().map(|(partition, op)| vec![Step::new(topic, *partition, op.clone(), "state")]).collect_vec();
    let mut options = ExportOptions::default();
    options.rate_limit = NonZeroU64::new(1 << 20).unwrap();
    export_waves(cluster, &waves, |checked| kafka::export(checked, &options))
}

fn partitions(exported: &Exported, name: &str) -> Value {
    let file = exported.files.iter().find(|file| file.name == name);
    file.map_or(Value::Null, |file| serde_json::from_str::<Value>(&file.text).unwrap()["partitions"].take())
}

#[test]
fn a_wave_has_whole_lists_their_rollback_and_the_elections_that_it_needs() {
    let steps = [("0", moved("2", "4")), ("0", Op::Resize("1".into())), ("0", Op::Lead("4".into()))];
    let exported = export(&cluster(&[SMALL]), &steps).unwrap();
    let list = |replicas| json!([{"topic": "t", "partition": 0, "replicas": replicas}]);
    let files = ["rollback-1.json", "wave-1.json", "rollback-2.json", "wave-2.json", "elect-1.json", "wave-3.json"];
    let expected = [list([1, 2]), list([1, 4]), list([1, 4]), list([4, 1]), Value::Null, Value::Null];
    assert_eq!(files.map(|name| partitions(&exported, name)), expected);
    let elected = json!([{"topic": "t", "partition": 0}, {"topic": "t", "partition": 1}]);
    assert_eq!(partitions(&exported, "elect-2.json"), elected);
    assert_says(&told(&exported.notes), &["wave 1: 1 partition, 60 MiB to copy, about 60 s at 1 MiB a second"]);
}

#[test]
fn steps_fold_until_no_list_names_a_stopped_broker() {
    let (cluster, steps) = (cluster(&[SMALL]), [("2", moved("8", "2")), ("2", moved("9", "3"))]);
    let folded = export(&cluster, &steps).unwrap();
    assert_eq!(partitions(&folded, "wave-1.json")[0]["replicas"], json!([1, 2, 3]));
    assert_eq!(partitions(&folded, "wave-2.json"), Value::Null);
    assert_says(&told(&folded.notes), &["120 MiB to copy, about 2 min", "is back: t/2 in rollback-1.json"]);

    let blocked = export(&cluster, &steps[..1]).unwrap();
    assert_eq!(partitions(&blocked, "wave-1.json"), Value::Null);
    assert_says(&told(&blocked.notes), &["left out: moves that are blocked", "t/2"]);
}

#[test]
fn names_that_kafka_would_not_take_are_refused() {
    let refusal = |text: &str, to| export(&cluster(&[text]), &[("0", moved("2", to))]).unwrap_err().to_string();
    assert_says(
        &refusal(&SMALL.replace("name: 4", "name: new-1"), "new-1"),
        &["`new-1` must be named by its broker's id"],
    );
    assert_says(&refusal(&SMALL.replace("name: t", "name: t'").replace("{t:", "{t':"), "4"), &["a topic's name"]);
}

#[test]
fn a_partition_that_was_on_the_move_is_never_given_its_joined_list() {
    let moving = cluster(&[&SMALL.replace("kafka.leaders: \"1:3\"", "kafka.unsettled: \"0\"")]);
    let exported = export(&moving, &[("0", Op::Lead("2".into()))]).unwrap();
    assert_eq!(partitions(&exported, "wave-1.json"), Value::Null);
    assert_says(&told(&exported.notes), &["left out: steps for", "t/0"]);
}

#[test]
fn a_plan_that_creates_a_partition_is_refused() {
    let error = export(&cluster(&[&SMALL.replace("partitions: 3", "partitions: 4")]), &[("3", Op::Add("1".into()))])
        .unwrap_err();
    assert_says(&error.to_string(), &["creates or deletes t/3"]);
}

#[test]
fn a_stopped_broker_that_is_drained_is_still_stopped() {
    let drained =
        cluster(&[&SMALL.replace("9, state: down", "9, state: draining, annotations: {kafka.stopped: true}")]);
    assert_eq!(partitions(&export(&drained, &[("2", moved("8", "2"))]).unwrap(), "wave-1.json"), Value::Null);
}

#[test]
fn the_forms_of_other_versions_are_read() {
    let text = "Topic:t PartitionCount:2 ReplicationFactor:2 Configs:
        Topic: t Partition: 0 Leader: -1 Replicas: 1,2 Isr:
        Topic: t Partition: 1 Leader: none Replicas: 2,1 Isr: 1 Offline: 2 Observers: 2
        Topic: gone PartitionCount: 1 ReplicationFactor: 1 Configs: MarkedForDeletion: true";
    let Imported { cluster, notes, .. } = import(&[text]);
    assert!(cluster.assignment.get("t", "0").iter().all(|replica| replica.lagging));
    assert_eq!((cluster.workloads.len(), cluster.workloads[0].min_active), (1, None));
    assert_says(&told(&notes), &["no leader: t/0, t/1", "deleted: gone", "aren't read: t/1", "are cordoned: 2"]);
}
