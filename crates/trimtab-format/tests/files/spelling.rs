use trimtab_core::{Cluster, Host, HostState, Planner, Quantity, Workload};
use trimtab_format::{Syntax, read_cluster};

use crate::{CLUSTER_V1, cluster, sources, written};

#[test]
fn a_version_1_cluster_file_opens_whole() {
    let read = cluster(&[CLUSTER_V1]);
    assert_eq!(read.hosts[1].state, HostState::Draining);
    assert_eq!(read.workloads[0].overrides["3"].resources.get("disk"), Some(Quantity::from(400 << 30)));
    assert_eq!(written(&read, Syntax::Yaml), CLUSTER_V1);
    assert_eq!(cluster(&[&written(&read, Syntax::Json)]), read);
    assert_eq!(Planner::new(read).err(), None);
}

#[test]
fn names_keep_their_spelling() {
    let yaml = cluster(&["hosts: [{name: 007, labels: {rack: 01, zone: no, os: 8.10, null: 0x1F, x: 'null'}}]"]);
    let labels = [("rack", "01"), ("zone", "no"), ("os", "8.10"), ("null", "0x1F"), ("x", "null")];
    assert_eq!(yaml.hosts, [labels.iter().fold(Host::new("007"), |host, &(key, value)| host.with_label(key, value))]);

    let json = cluster(&[r#"{"hosts": [{"name": 1e3, "labels": {"\u00e9": 8.10, "ssd": true}}]}"#]);
    assert_eq!(json.hosts, [Host::new("1e3").with_label("é", "8.10").with_label("ssd", "true")]);
}

#[test]
fn quantities_keep_digits_that_a_float_would_lose() {
    let read = cluster(&[r#"{"hosts": [{"name": "a", "capacity": {"disk": 123456789012345678901.001}}]}"#]);
    assert_eq!(read.hosts[0].capacity.get("disk").unwrap().thousandths(), 123_456_789_012_345_678_901_001);
}

#[test]
fn a_quantity_reads_as_the_core_parses_it() {
    let long = ["9999999999999999999", "99999999999999999999", "999999999999999.999"];
    for text in ["0", "007", "1.5", "1.25", "1.125", "1.0001", "2.", ".5", "1.2.3", ".", "", "2k"].iter().chain(&long) {
        let read = read_cluster(&sources(&[&format!("hosts: [{{name: a, cost: '{text}'}}]")]));
        assert_eq!(read.ok().map(|read| read.hosts[0].cost), text.parse().ok(), "{text}");
    }
}

#[test]
fn anchors_and_merge_keys_are_spelt_out() {
    let anchored = "
x-big: &big {capacity: {cpu: 8}, cost: 3}
x-old: &old {state: retiring, cost: 2}
hosts:
  - &first {name: a, <<: [*big, *old], labels: &east {zone: east}}
  - {<<: *first, name: b, state: ready, labels: {<<: *east, rack: r1}}";
    let plain = "
hosts:
  - {name: a, capacity: {cpu: 8}, cost: 3, state: retiring, labels: {zone: east}}
  - {name: b, capacity: {cpu: 8}, cost: 3, state: ready, labels: {zone: east, rack: r1}}";
    assert_eq!(cluster(&[anchored]), cluster(&[plain]));
}

#[test]
fn short_forms_mean_the_long_ones() {
    assert_eq!(
        cluster(&["{workloads: [{name: w, require: {zone: a}, leader: yes, replicas: 3.0, annotations: hello}]}"]),
        cluster(&[
            "workloads: [{name: w, require: {zone: [a]}, leader: true, replicas: 3, annotations: {note: hello}}]"
        ]),
    );
}

#[test]
fn awkward_names_survive_writing() {
    let names =
        ["", "null", "~", "No", "<<", "1e3", "a: b", " a #b", "\"\\/", "\n\t\r\u{1b}\0\u{85}\u{2028}", "é🦀", "*a"];
    let mut awkward = Cluster::new(names.map(|name| Host::new(name).with_label(name, name)), names.map(Workload::new));
    for name in names {
        awkward.assignment.set(name, name, [name]);
    }
    for syntax in [Syntax::Yaml, Syntax::Json] {
        assert_eq!(cluster(&[&written(&awkward, syntax)]), awkward);
    }
}
