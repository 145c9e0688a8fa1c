use trimtab_core::{Cluster, HostState, Planner, Workload};
use trimtab_format::Error;
use trimtab_systems::proxmox::{self, ImportOptions};
use trimtab_systems::{Imported, NoteKind};

use crate::{assert_says, cluster, sources};

const LISTING: &str = r#"[
{"type":"node","node":"a","status":"online","maxcpu":8,"maxmem":1000},
{"type":"node","node":"b","status":"online","maxcpu":8,"maxmem":1000},
{"type":"node","node":"c","status":"online","hastate":"maintenance","maxcpu":4,"maxmem":500},
{"type":"pool","pool":"web","maxmem":9999}, {"type":"storage","node":"a","storage":"local"},
{"type":"qemu","vmid":1,"node":"a","status":"running","hastate":"started","cpu":0.1,"maxcpu":3,"maxmem":100},
{"type":"lxc","vmid":2,"node":"b","status":"stopped","hastate":"stopped","cpu":0,"maxcpu":1,"maxmem":100}
]"#;

const RULES: &str = "node-affinity: near\n\tresources vm:1\n\tnodes a:1,b,c:2\n\tstrict 1\n\tcomment nodes: any\n
node-affinity: far\n\tresources ct:2\n\tnodes a\n\taffinity negative\n\tstrict 1\n
resource-affinity: apart\n\taffinity negative\n\tresources vm:1,ct:2\n
resource-affinity: off\n\taffinity positive\n\tdisable 1\n\tresources vm:1,ct:2\n";

fn try_import(texts: &[&str]) -> Result<Imported, Error> {
    let mut options = ImportOptions::default();
    options.shared_storage = true;
    options.pin_tags.extend(texts.concat().contains(";gpu").then(|| "GPU".into()));
    proxmox::import(&sources(texts), &options)
}

#[track_caller]
fn import(texts: &[&str]) -> Cluster {
    let cluster = try_import(texts).unwrap_or_else(|error| panic!("{error}")).cluster;
    Planner::new(cluster.clone()).unwrap();
    cluster
}

fn pinned(cluster: &Cluster) -> Vec<&str> {
    cluster.workloads.iter().filter(|guest| guest.pinned).map(|guest| guest.name.as_str()).collect()
}

#[test]
fn nodes_guests_and_rules_become_a_cluster() {
    let expected = "
policy: {move_cost: memory}
hosts:
  - {name: a, capacity: {cpu: 8, memory: 1000}}
  - {name: b, capacity: {cpu: 8, memory: 1000}}
  - {name: c, capacity: {cpu: 4, memory: 500}, state: draining}
groups: [{name: apart}]
workloads:
  - {name: qemu/1, resources: {cpu: 0.3, memory: 100}, require: {host: [a, b, c]}, prefer: {host: a},
     groups: [apart], shared_storage: true, annotations: {hastate: started}}
  - {name: lxc/2, avoid: {host: a}, prefer: {host: b},
     groups: [apart], shared_storage: true, annotations: {hastate: stopped, status: stopped}}
assignment: {qemu/1: {0: [a]}, lxc/2: {0: [b]}}";
    assert_eq!(import(&[RULES, LISTING]), cluster(&[expected]));
    assert!(import(&[LISTING, &RULES.replace("disable 1", "disable 0")]).groups[1].together);
}

#[test]
fn pasted_files_give_the_clean_result() {
    let listing = format!("root@a:~# pvesh get /cluster/resources\n{{\"data\":{LISTING}}}\nroot@a:~# ");
    let rules = format!("root@a:~# cat rules.cfg\n{}root@a:~# ", RULES.replace('\t', "").replace('\n', " \r\n\r\n"));
    assert_eq!(import(&[&listing, &rules]), import(&[LISTING, RULES]));
}

#[test]
fn rules_in_the_listings_own_file_are_read() {
    for joined in [format!("{LISTING}{RULES}"), format!("warning: slow\n{RULES}{LISTING}")] {
        assert_eq!(import(&[&joined]), import(&[LISTING, RULES]));
    }
}

#[test]
fn only_a_rule_silences_the_note_that_ha_has_none() {
    for (text, is_told) in [("vm: 1\n\tstate started", true), (RULES, false)] {
        let notes = try_import(&[LISTING, text]).unwrap().notes;
        assert_eq!(notes.iter().any(|note| note.message.contains("no placement rules")), is_told, "{text}");
    }
}

#[test]
fn a_guest_that_may_be_running_keeps_its_memory_or_its_node_is_cordoned() {
    let with = |fields: &str| format!(r#"{{"type":"qemu","vmid":9,"node":"b",{fields}}}"#);
    for fields in [r#""status":"unknown","cpu":0,"maxcpu":1,"maxmem":64"#, r#""status":"running","maxmem":64"#] {
        assert_eq!(import(&[LISTING, &with(fields)]).workloads[2].resources.get("memory"), Some(64.into()));
    }
    assert_eq!(import(&[LISTING, &with(r#""status":"unknown""#)]).hosts[1].state, HostState::Cordoned);
}

#[test]
fn a_given_capacity_fills_in_key_by_key() {
    let rows = r#"[{"type":"node","node":"a","status":"online","maxcpu":8},
                   {"type":"node","node":"b","status":"online","maxmem":64}]"#;
    let mut options = ImportOptions::default();
    options.hosts.capacity.set("memory", 128);
    let expected = cluster(&["hosts: [{name: a, capacity: {cpu: 8, memory: 128}},
        {name: b, capacity: {cpu: 0, memory: 64}, state: cordoned}]"]);
    assert_eq!(proxmox::import(&sources(&[rows]), &options).unwrap().cluster.hosts, expected.hosts);
}

#[test]
fn the_older_groups_bind_the_guests_that_name_them() {
    let groups = "group: fast\n\tnodes a:2,b:1\n\trestricted 1\n\tnofailback 1\n\ngroup: any\n\tnodes a,b\n";
    let resources = "vm: 1\n\tgroup fast\n\tstate started\n\nct: 2\n\tgroup any\n";
    let expected = cluster(&[
        "workloads: [{name: x, require: {host: [a, b]}, prefer: {host: a}}, {name: y, prefer: {host: [a, b]}}]",
    ]);
    let imported = import(&[resources, LISTING, groups]);
    let selectors =
        |guests: &[Workload]| Vec::from_iter(guests.iter().map(|it| (it.require.clone(), it.prefer.clone())));
    assert_eq!(selectors(&imported.workloads), selectors(&expected.workloads));
    assert_eq!(imported.workloads[0].annotations["failback"], "0");

    assert_eq!(pinned(&import(&[LISTING, resources])), ["qemu/1", "lxc/2"]);
    assert_says(&try_import(&[LISTING, groups]).unwrap_err().to_string(), &["resources.cfg"]);
}

#[test]
fn a_guest_that_cannot_move_is_pinned_and_told_of() {
    let with = |fields: &str| format!(r#"{{"type":"qemu","vmid":9,"node":"a",{fields}}}"#);
    for fields in [
        r#""status":"stopped","template":1"#,
        r#""status":"stopped","lock":"backup""#,
        r#""status":"stopped","tags":"db;gpu""#,
        r#""status":"stopped","hastate":"error""#,
        r#""status":"unknown""#,
        r#""status":"running""#,
    ] {
        let Imported { cluster, notes, .. } = try_import(&[LISTING, &with(fields)]).unwrap();
        assert_eq!(pinned(&cluster), ["qemu/9"], "{fields}");
        assert!(notes.iter().any(|note| note.kind == NoteKind::Pinned && note.subjects == ["qemu/9"]));
    }
    let tagged = LISTING.replace(r#""vmid":2,"#, r#""vmid":2,"tags":"db;gpu","#);
    assert_eq!(pinned(&import(&[&tagged, &with(r#""status":"stopped","template":false,"tags":"gpus""#)])), ["lxc/2"]);
}

#[test]
fn a_flag_of_zero_is_off_however_it_is_written() {
    assert!(pinned(&import(&[&LISTING.replace(r#""vmid":2,"#, r#""vmid":2,"template":0.0,"#)])).is_empty());
}

#[test]
fn a_rule_that_cannot_be_expressed_pins_its_guests() {
    for rule in [
        "node-affinity: r\n resources vm:1\n nodes gone\n strict 1",
        "node-affinity: r\n resources vm:1\n nodes a\nnode-affinity: s\n resources vm:1\n nodes b",
        "resource-affinity: r\n resources vm:1,vm:77\n affinity positive",
        "rack-affinity: r\n resources vm:1",
    ] {
        assert_eq!(pinned(&import(&[LISTING, rule])), ["qemu/1"], "{rule}");
    }
}

#[test]
fn a_node_of_unknown_size_holds_its_guests_and_takes_no_more() {
    let rows = r#"[{"type":"node","node":"off","status":"unknown"},
                   {"type":"lxc","vmid":1,"node":"x","status":"running","cpu":0.5,"maxcpu":2,"maxmem":64}]"#;
    let Cluster { hosts, workloads, .. } = import(&[rows]);
    assert_eq!((hosts[0].state, hosts[1].state), (HostState::Offline, HostState::Cordoned));
    assert_eq!(hosts[1].capacity, workloads[0].resources);

    let mut options = ImportOptions::default();
    options.hosts.capacity.extend([("cpu", 4), ("memory", 128)]);
    let host = proxmox::import(&sources(&[rows]), &options).unwrap().cluster.hosts.remove(1);
    assert_eq!((host.state, host.capacity), (HostState::Active, options.hosts.capacity));
}

#[test]
fn a_mistake_names_its_place_and_cause() {
    for (text, words) in [
        ("┌──────┬──────┐\n│ id   │ type │", ["2.yaml:1:1", "--output-format json"]),
        (r#"{"data":null}"#, ["2.yaml:1:2", "not a list"]),
        (r#"[{"type":"qemu","vmid":"1; id","node":"a"}]"#, ["vmid", "`1; id`"]),
        (r#"[{"type":"qemu","vmid":1,"node":"b"}]"#, ["qemu/1", "twice"]),
        (r#"[{"type":"node-affinity","rule":"r"}]"#, ["2.yaml:1:2", "rules.cfg"]),
        ("node-affinity: r\n resources vm:1\n nodes a:high", ["2.yaml:3:8", "`a:high`"]),
        ("node-affinity: r\n resources vm:1\n nodes a\n strict maybe", ["2.yaml:4:9", "0 or 1"]),
        ("resource-affinity: r\n resources vm:1", ["2.yaml:1:20", "`affinity` is missing"]),
        ("", ["2.yaml is empty", "pvesh get"]),
        (" nodes a", ["2.yaml:1:2", "in no section"]),
        ("dir: local\n path /var/lib/vz", ["2.yaml:1:1", "not a section"]),
    ] {
        assert_says(&try_import(&[LISTING, text]).unwrap_err().to_string(), &words);
    }
    assert_says(&try_import(&[RULES]).unwrap_err().to_string(), &["no file lists a node"]);
}

#[test]
fn a_guests_name_pool_and_tags_are_its_labels() {
    let listing = LISTING.replace(r#""vmid":1,"#, r#""vmid":1,"name":"db1","pool":"web","tags":"pair01;oracle","#);
    let expected = cluster(&["workloads: [{name: w, labels: {name: db1, pool: web, tags: [oracle, pair01]}}]"]);
    assert_eq!(import(&[&listing]).workloads[0].labels, expected.workloads[0].labels);
}
