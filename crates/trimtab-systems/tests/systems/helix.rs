use itertools::Itertools;
use serde_json::{Value, json};
use trimtab_core::{Cluster, HostState, Planner, ReplicaState};
use trimtab_format::Error;
use trimtab_systems::Imported;
use trimtab_systems::helix::{self, ImportOptions};

use crate::{assert_says, cluster, sources};

/// Back to back, as curl leaves them.
fn try_import(replies: &[Value]) -> Result<Imported, Error> {
    helix::import(&sources(&[&replies.iter().join("")]), &ImportOptions::default())
}

#[track_caller]
fn import(replies: &[Value]) -> Cluster {
    let cluster = try_import(replies).unwrap_or_else(|error| panic!("{error}")).cluster;
    Planner::new(cluster.clone()).unwrap();
    cluster
}

fn ideal(mode: &str, lists: Value, maps: Value) -> Value {
    let settings = json!({"REBALANCE_MODE": mode, "STATE_MODEL_DEF_REF": "LeaderStandby", "REPLICAS": "2"});
    json!({"id": "db", "simpleFields": settings, "listFields": lists, "mapFields": maps})
}

fn placed(cluster: &Cluster, partition: &str) -> String {
    let mark = |state, is_lagging| match (state, is_lagging) {
        (ReplicaState::Inactive, _) => " inactive",
        (_, true) => " lagging",
        _ => "",
    };
    cluster
        .assignment
        .get("db", partition)
        .iter()
        .map(|it| format!("{}{}", it.host, mark(it.state, it.lagging)))
        .join(", ")
}

#[test]
fn a_rule_keeps_a_partition_off_the_instance_where_it_is_disabled() {
    let instance = |id, disabled| json!({"id": id, "simpleFields": {"HELIX_HOST": id}, "mapFields": {"HELIX_DISABLED_PARTITION": {"db": disabled}}});
    let db = ideal("SEMI_AUTO", json!({"db_0": ["a", "b"]}), json!({}));
    let imported = import(&[
        json!({"idealState": db, "externalView": null}),
        instance("a", ""),
        instance("b", ""),
        instance("c", "db_0"),
    ]);
    let rule = "rules: [{name: disabled/db/c, match: {workload: db, partition: db_0}, avoid: {host: c}}]";
    assert_eq!(imported.rules, cluster(&[rule]).rules);
}

#[test]
fn rest_replies_become_a_cluster() {
    let config = json!({"id": "c",
        "simpleFields": {"TOPOLOGY_AWARE_ENABLED": "true", "TOPOLOGY": "/zone/host", "FAULT_ZONE_TYPE": "zone",
                         "GLOBAL_MAX_PARTITIONS_ALLOWED_PER_INSTANCE": "9", "MAX_PARTITIONS_PER_INSTANCE": "-1"},
        "mapFields": {"DEFAULT_INSTANCE_CAPACITY_MAP": {"CU": "10", "DISK": "100"},
                      "DEFAULT_PARTITION_WEIGHT_MAP": {"CU": "1"}}});
    let a = json!({"id": "a", "simpleFields": {"DOMAIN": "zone=z1, host=h1"}, "listFields": {"TAG_LIST": ["ssd"]},
                   "mapFields": {"INSTANCE_CAPACITY_MAP": {"DISK": "200"}}});
    let b = json!({"id": "b", "simpleFields": {"DOMAIN": "zone=z2"},
                   "mapFields": {"HELIX_DISABLED_PARTITION": {"db": "db_2,other"}}});
    let mut db = ideal("SEMI_AUTO", json!({"db_10": ["b", "a"], "db_2": ["a", "b"]}), json!({}));
    for (key, text) in
        [("MIN_ACTIVE_REPLICAS", "1"), ("INSTANCE_GROUP_TAG", "ssd"), ("MAX_PARTITIONS_PER_INSTANCE", "4")]
    {
        db["simpleFields"][key] = text.into();
    }
    let weights = json!({"DEFAULT": r#"{"CU": 2, "DISK": 5}"#, "db_10": r#"{"CU": 3}"#});
    let db = json!({"idealState": db, "externalView": null,
                    "resourceConfig": {"id": "db", "mapFields": {"PARTITION_CAPACITY_MAP": weights}}});
    let expected = "
policy: {spread: [{by: zone}]}
hosts:
  - {name: a, capacity: {CU: 10, DISK: 200, replicas: 9}, labels: {zone: z1, helix_host: h1, tag/ssd: 'true'}}
  - {name: b, capacity: {CU: 10, DISK: 100, replicas: 9}, labels: {zone: z2}, state: offline}
workloads:
  - name: db
    labels: {state_model: LeaderStandby}
    partitions: [db_2, db_10]
    replicas: 2
    min_active: 1
    leader: true
    resources: {CU: 2, DISK: 5}
    overrides: {db_10: {resources: {CU: 3, DISK: 0}}, db_2: {pinned: true}}
    require: {tag/ssd: 'true'}
    spread: [{by: zone}, {by: host, of: workload, max: 4}]
    annotations: {rebalance_mode: SEMI_AUTO, leader_state: LEADER, replica_state: STANDBY}
assignment: {db: {db_2: [a, b], db_10: [b, a]}}";
    let online = json!({"id": "c", "instances": ["a", "b"], "online": ["a"], "disabled": []});
    assert_eq!(import(&[db, b, online, config, a]), cluster(&[expected]));
}

#[test]
fn the_last_operation_gives_an_instances_state() {
    for (operations, is_enabled, state) in [
        (&["DISABLE", "EVACUATE"][..], "true", HostState::Draining),
        (&["EVACUATE"], "false", HostState::Offline),
        (&["DISABLE"], "false", HostState::Offline),
        (&["SWAP_IN"], "true", HostState::Cordoned),
        (&["UNKNOWN"], "false", HostState::Down),
        (&[], "false", HostState::Offline),
        (&[], "true", HostState::Active),
    ] {
        let operations =
            operations.iter().map(|it| json!({"OPERATION": it, "SOURCE": "USER"}).to_string()).collect_vec();
        let config = json!({"id": "a", "simpleFields": {"HELIX_ENABLED": is_enabled},
                            "listFields": {"HELIX_INSTANCE_OPERATIONS": operations}});
        assert_eq!(import(&[config]).hosts[0].state, state, "{operations:?}");
    }
}

#[test]
fn helix_admins_output_gives_the_wish_and_how_the_facts_differ() {
    let wish = ideal("SEMI_AUTO", json!({"p": ["dead", "a"], "q": ["a", "b"]}), json!({}));
    let view = json!({"id": "db", "mapFields": {"p": {"a": "LEADER"}, "q": {"a": "LEADER", "b": "OFFLINE"}}});
    let config = json!({"id": "spare", "simpleFields": {}});
    let text = format!(
        "$ helix-admin.sh\n[main] WARN zk\nIdealState for db:\n{wish:#}\n\n\
         ExternalView for db:\n{view:#}\nInstanceConfig: {config:#}"
    );
    let Imported { cluster, notes, .. } =
        helix::import(&sources(&[&text.replace('\n', "\r\n")]), &ImportOptions::default()).unwrap();
    let hosts = cluster.hosts.iter().map(|host| format!("{} {}", host.name, host.state.as_str())).join(", ");
    assert_eq!(hosts, "a active, b active, dead offline, spare active");
    assert_eq!([placed(&cluster, "p"), placed(&cluster, "q")], ["dead, a", "a, b lagging"]);
    assert_says(&notes.iter().join("\n"), &["doesn't serve in the ExternalView: p, q", "not the IdealState's: p"]);
}

#[test]
fn states_give_the_order_where_no_list_does() {
    let states = json!({"p": {"a": "OFFLINE", "b": "STANDBY", "c": "LEADER", "d": "DROPPED"}});
    let auto = json!({"idealState": ideal("FULL_AUTO", json!({"p": [], "new": []}), json!({})),
                      "externalView": {"id": "db", "mapFields": states}});
    let lone_view = ideal("SEMI_AUTO", json!({"p": ["a", "b"]}), states.clone());
    for reply in [ideal("CUSTOMIZED", json!({}), states), lone_view, auto.clone()] {
        assert_eq!(placed(&import(&[reply]), "p"), "c, b, a inactive");
    }
    let Imported { cluster, notes, .. } = try_import(&[auto]).unwrap();
    assert_eq!(cluster.workloads[0].partitions.count(), 2);
    assert_says(&notes.iter().join("\n"), &["only advice: db"]);
}

#[test]
fn a_list_that_is_longer_than_replicas_keeps_its_length() {
    let db = import(&[ideal("SEMI_AUTO", json!({"p": ["a", "b", "c"], "q": ["a"]}), json!({}))]).workloads.remove(0);
    assert_eq!((db.replicas, db.overrides.len(), db.overrides["p"].replicas), (2, 1, Some(3)));
}

#[test]
fn an_instance_that_the_list_of_instances_lacks_is_offline() {
    let db = ideal("SEMI_AUTO", json!({"p": ["a", "gone"]}), json!({}));
    let hosts = import(&[db, json!({"instances": ["a"], "online": ["a"]})]).hosts;
    assert_eq!((hosts[0].state, hosts[1].state), (HostState::Active, HostState::Offline));
}

#[test]
fn a_bare_record_with_full_lists_is_an_ideal_state_unless_it_could_not_be_one() {
    let bare = |state: &str| ideal("SEMI_AUTO", json!({"p": ["a", "b"]}), json!({"p": {"a": state, "b": "LEADER"}}));
    assert_eq!(placed(&import(&[bare("OFFLINE")]), "p"), "a, b");
    assert_eq!(placed(&import(&[bare("ERROR")]), "p"), "b, a inactive");
    let mut modelless = bare("OFFLINE");
    modelless["simpleFields"]["STATE_MODEL_DEF_REF"] = "LEADER".into();
    assert_eq!(placed(&import(&[modelless]), "p"), "b, a inactive");
}

#[test]
fn a_state_of_the_users_own_is_not_guessed_to_serve() {
    for (state, is_known) in [("BOOTSTRAP", false), ("FOLLOWER", true)] {
        let mut db = ideal("SEMI_AUTO", json!({"p": ["a", "b"]}), json!({}));
        db["simpleFields"]["STATE_MODEL_DEF_REF"] = "Own".into();
        let view = json!({"id": "db", "mapFields": {"p": {"a": "LEADER", "b": state}}});
        let cluster = import(&[json!({"idealState": db, "externalView": view})]);
        assert_eq!(cluster.workloads[0].annotations.contains_key("replica_state"), is_known, "{state}");
    }
}

#[test]
fn what_cannot_be_expressed_is_pinned() {
    let states = json!({"p": {"a": "LEADER", "b": "STANDBY", "c": "STANDBY"}});
    let everywhere = json!({"idealState": ideal("SEMI_AUTO", json!({"p": ["ANY_LIVEINSTANCE"]}), json!({})),
                            "externalView": {"id": "db", "mapFields": states}});
    let Cluster { hosts, workloads, .. } = import(&[everywhere]);
    assert_eq!((hosts.len(), workloads[0].pinned, workloads[0].replicas), (3, true, 3));

    for (key, text) in [("HELIX_ENABLED", "false"), ("INSTANCE_GROUP_TAG", "unseen")] {
        let mut db = ideal("SEMI_AUTO", json!({"p": ["a", "b"]}), json!({}));
        db["simpleFields"][key] = text.into();
        assert!(import(&[db]).workloads[0].pinned, "{key}");
    }
    let two_leaders = ideal("CUSTOMIZED", json!({}), json!({"p": {"a": "LEADER", "b": "LEADER"}}));
    assert_eq!(import(&[two_leaders]).workloads[0].overrides["p"].pinned, Some(true));
}

#[test]
fn a_mistake_names_its_place_and_cause() {
    let db = ideal("SEMI_AUTO", json!({"p": ["a", "b"]}), json!({}));
    let zoned = json!({"id": "c", "simpleFields": {"TOPOLOGY_AWARE_ENABLED": "true"}});
    let weighed = json!({"id": "c", "mapFields": {"DEFAULT_PARTITION_WEIGHT_MAP": {"CU": "1"}}});
    let sized = |amount: &str| json!({"id": "a", "mapFields": {"INSTANCE_CAPACITY_MAP": {"CU": amount}}});
    let garbled = json!({"id": "db", "mapFields": {"PARTITION_CAPACITY_MAP": {"DEFAULT": "{\"CU\":"}}});
    for (replies, words) in [
        (vec![db.clone(), zoned], ["`a` has no `zone`", "/instances/a/configs"]),
        (vec![db.clone(), weighed, sized("5")], ["`b` has no capacity", "`CU`"]),
        (vec![sized("lots")], ["a.INSTANCE_CAPACITY_MAP", "1.yaml:1:24"]),
        (vec![db.clone(), garbled], ["db.PARTITION_CAPACITY_MAP", "JSON object"]),
        (vec![db, ideal("SEMI_AUTO", json!({"p": ["b", "a"]}), json!({}))], ["second IdealState", "`db`"]),
        (vec![ideal("SEMI_AUTO", json!({"p": ["a", "a"]}), json!({}))], ["db.p", "twice"]),
        (vec![json!({"error": "Cluster c not found"})], ["error from Helix", "not found"]),
        (vec![], ["1.yaml holds no JSON", "--listResourceInfo"]),
    ] {
        assert_says(&try_import(&replies).unwrap_err().to_string(), &words);
    }
}

#[test]
fn options_give_the_capacity_that_is_missing_and_the_instances_that_are_lost() {
    let replies = [
        ideal("SEMI_AUTO", json!({"p": ["a", "b"]}), json!({})),
        json!({"id": "a", "mapFields": {"INSTANCE_CAPACITY_MAP": {"CU": "5"}}}),
    ];
    let (sources, mut options) = (sources(&[&replies.iter().join("")]), ImportOptions::default());
    options.hosts.capacity.set("CU", 7);
    options.hosts.down.push("b".into());
    let expected = cluster(&["hosts: [{name: a, capacity: {CU: 5}}, {name: b, capacity: {CU: 7}, state: down}]"]);
    assert_eq!(helix::import(&sources, &options).unwrap().cluster.hosts, expected.hosts);

    options.hosts.down.push("nobody".into());
    assert_says(&helix::import(&sources, &options).unwrap_err().to_string(), &["--down", "`nobody`"]);
}
