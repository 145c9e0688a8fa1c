//! Files as people really save them: each reads as the clean one does, or is refused for its cause.

use trimtab_format::{Source, Syntax, read_cluster, read_plan};
use trimtab_systems::roadef;

use crate::{CLUSTER_V1, PLAN_V1, assert_says, cluster, refusal, sources, written};

fn ways_to_save(text: &str) -> Vec<Source> {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{FEFF}{windows}");
    let texts = [
        text.trim().to_owned(),
        text.replace('\n', "\r"),
        marked.clone(),
        format!("```yaml\n{text}\n```\n"),
        format!("\n~~~\n$ cat file\n{text}~~~"),
        format!("ops@db-1:~/ops$ cat file\n{text}ops@db-1:~/ops$ "),
        format!("[root@db-1 ~]# cat file\n{text}[root@db-1 ~]# \n"),
        format!("PS C:\\Users\\Ops> type file\r\n{windows}PS C:\\Users\\Ops> "),
        format!("Warning: Permanently added 'db-1' to the list of known hosts.\n{text}"),
        format!("[2031-05-04 10:00:00,123] WARN slow disk: 3s\n{text}2031-05-04T10:00:01Z INFO done\n"),
    ];
    let utf16 = [u16::to_le_bytes, u16::to_be_bytes].map(|bytes| marked.encode_utf16().flat_map(bytes).collect());
    let all = texts.into_iter().map(String::into_bytes).chain(utf16);
    all.zip(1..).map(|(bytes, number)| Source::new(format!("way {number}"), bytes).unwrap()).collect()
}

#[test]
fn a_cluster_reads_the_same_however_it_was_saved() {
    let expected = cluster(&[CLUSTER_V1]);
    let json: serde_json::Value = written(&expected, Syntax::Json).parse().unwrap();
    for text in [CLUSTER_V1.to_owned(), format!("{json}\n"), format!("{json:#}\n").replace("  ", "\t")] {
        for source in ways_to_save(&text) {
            assert_eq!(read_cluster(&[source]).as_ref(), Ok(&expected));
        }
    }
    assert_eq!(cluster(&[&format!("---\n{CLUSTER_V1}---\n")]), expected);
}

#[test]
fn a_plan_reads_the_same_however_it_was_saved() {
    let expected = read_plan(&sources(&[PLAN_V1])[0]).unwrap();
    for source in ways_to_save(PLAN_V1) {
        assert_eq!(read_plan(&source).as_ref(), Ok(&expected));
    }
}

#[test]
fn a_roadef_instance_reads_the_same_however_it_was_saved() {
    let (model, assignment) = ("1\n0 1\n1\n0 0 9 8 0\n1\n0 0\n1\n0 2 1\n0\n1 1 1\n", &sources(&["0"])[0]);
    let expected = roadef::import(&sources(&[model])[0], assignment).unwrap().cluster;
    for source in ways_to_save(model).iter().chain(&sources(&[&model.replace(' ', "\u{A0}")])) {
        assert_eq!(roadef::import(source, assignment).unwrap().cluster, expected, "{source:?}");
    }
}

#[test]
fn no_part_of_a_long_line_is_taken_for_a_prompt() {
    let note = "é@db$".repeat(20_000);
    let file = format!(r#"{{"hosts":[{{"name":"a","annotations":"{note}"}}]}}"#);
    for text in [format!("$ cat a\n{file}\n$ "), file] {
        assert!(cluster(&[&text]).hosts[0].annotations["note"] == note);
    }
}

#[test]
fn a_mistake_below_a_prompt_is_shown_at_its_own_line() {
    assert_says(&refusal(&["$ cat a\n\nhosts: [{name: a, cots: 1}]"]), &["1.yaml:3:19"]);
    assert_says(&refusal(&["$ cat a\n\n{\"hosts\": [}"]), &["1.yaml:3:12"]);
}

#[test]
fn what_only_looks_right_is_refused_for_what_it_is() {
    for (file, words) in [
        ("hosts: [{name: a, labels: {zone: “east”}}]", ["curly quote", ":1:34"]),
        ("{“hosts”: []}", ["curly quote", ":1:2"]),
        ("{\"hosts\": [\n{\"name\": “a”}]}", ["curly quote", ":2:10"]),
        ("hosts:\n- name: a\u{A0}\n", ["non-breaking space", ":2:10"]),
        ("hosts:\n- name: a\u{A0}# the first\n", ["non-breaking space", ":2:10"]),
        ("hosts:\n- name:\u{A0}a\n", ["non-breaking space", ":2:8"]),
        ("policy:\n\u{A0}\u{A0}goal: fit\n", ["non-breaking space", ":2:1"]),
        ("policy:\n  goal:\u{A0}fit\n  spare_hosts: 1\n", ["non-breaking space", ":2:8"]),
        ("hosts: [{name: a, taints: [x,\u{A0}y]}]", ["non-breaking space", ":1:30"]),
        ("hosts: [{name: a\u{200B}}]", ["invisible", "U+200B"]),
        ("hosts:\n  – name: a\n", ["dash", ":2:3"]),
        ("hosts:\n\t- name: a", ["indented with a tab", ":2:"]),
        ("\u{1b}[1mhosts\u{1b}[0m: []\npolicy: {}", ["colour code", ":1:1"]),
        ("{\"hosts\": [\n// none yet\n]]}", ["JSON has no comments", ":2:1"]),
        ("// ours\n{\n\"hosts\": []}", ["JSON has no comments", ":1:1"]),
        ("hosts:\n<<<<<<< HEAD\n- name: a\n=======\n- name: b\n>>>>>>> main\n", ["merge conflict", ":2:1"]),
        ("```yaml\nhosts: [{name: a}]\n", ["never closed", ":1:1"]),
        ("Here it is:\n```\nhosts: []\n```\n", ["text outside", ":2:1"]),
        ("hosts: []\n$ cat b\nworkloads: []\n", ["a prompt", ":2:1"]),
        ("hosts: [{name: a}]\n2031-05-04 10:00 ERROR connection lost\n", ["ERROR connection lost", ":2:"]),
    ] {
        assert_says(&refusal(&[file]), &words);
    }
}

#[test]
fn typography_is_kept_in_prose_and_in_quotes() {
    let read = cluster(&["hosts:\n- name: '“a”'\n  cost: 4\u{A0}k\n  annotations: Ops’s “big” host – new\n"]);
    assert_eq!((read.hosts[0].name.as_str(), read.hosts[0].cost), ("“a”", 4000.into()));
    assert_eq!(read.hosts[0].annotations["note"], "Ops’s “big” host – new");
}

#[test]
fn another_tools_file_is_sent_to_its_importer() {
    for (file, importer) in [
        ("name,cpu\na,4\n", "table"),
        ("Our hosts\n\nname;cpu;note\na;4;rack: 7\n", "table"),
        ("Topic: t\tPartitionCount: 1\n\tTopic: t\tPartition: 0\tLeader: 1\tReplicas: 1\tIsr: 1\n", "kafka"),
        (r#"{"version":1,"partitions":[{"topic":"t","partition":0,"replicas":[1]}]}"#, "kafka"),
        ("apiVersion: v1\nkind: Pod\nstatus: {}\nspec: {env: hunter2}\n", "kubernetes"),
        (r#"[{"type": "node", "node": "a", "maxmem": 1024}]"#, "proxmox"),
        (r#"{"id": "db", "simpleFields": {}, "mapFields": {}}"#, "helix"),
        ("1\n0 1\n", "roadef"),
    ] {
        let shown = refusal(&[file]);
        assert_says(&shown, &["1.yaml looks like", &format!("`trimtab import {importer}`")]);
        assert!(!shown.contains("hunter2"));
    }
    assert_says(&refusal(&["<!DOCTYPE html>\n<title>Sign in</title>"]), &["HTML"]);
    assert_says(&refusal(&[r"{\rtf1\ansi hosts\'3a}"]), &["rich text"]);
    assert_says(&refusal(&["hosts: [{name: a, annotations: apiVersion}"]), &["not valid YAML"]);
    for (bytes, words) in [(&b"PK\x03\x04\x14\0"[..], "import table"), (b"\x1f\x8b\x08\0", "compressed")] {
        assert_says(&Source::new("file", bytes).unwrap_err().to_string(), &[words]);
    }
}

#[test]
fn a_plans_summary_is_not_taken_for_a_broken_plan() {
    let summary = &sources(&["✓ 3 moves in 2 waves: all is well\n\nWhy: state: 3\n"])[0];
    assert_says(&refusal(&[summary.text()]), &["a summary", "-o plan.json"]);
    assert_says(&read_plan(summary).unwrap_err().to_string(), &["not a plan file", "-o plan.json"]);
}
