use trimtab_format::{Source, read_cluster};

use crate::{CLUSTER_V1, PLAN_V1, assert_says, refusal, sources};

#[test]
fn mistakes_are_shown_together_with_their_lines() {
    let file = "\
hosts:
  - {name: node-1, capacity: {memory: -4Gi}}
workloads:
  - name: orders
    replicsa: 2
    resources: {memroy: 1Gi}
";
    let expected = "\
error: hosts.node-1.capacity.memory: can't use `-4Gi`: a quantity can't be negative
 --> 1.yaml:2:31
  |
2 |   - {name: node-1, capacity: {memory: -4Gi}}
  |                               ^^^^^^^^^^^^

error: workloads.orders.replicsa: unknown key `replicsa`
 --> 1.yaml:5:5
  |
5 |     replicsa: 2
  |     ^^^^^^^^^^^
  = help: did you mean `replicas`?

error: workloads.orders.resources.memroy: unknown resource `memroy`
 --> 1.yaml:6:17
  |
6 |     resources: {memroy: 1Gi}
  |                 ^^^^^^^^^^^
  = help: did you mean `memory`?";
    let shown = refusal(&[file]);
    assert!(shown == expected, "{shown}");
}

#[test]
fn each_slip_is_named() {
    for (file, words) in [
        ("policy: {goal: cheap}", "unknown goal `cheap`"),
        ("hosts: [{name: a, state: drainig}]", "did you mean `draining`?"),
        ("hosts: [{name: a}, {name: a}]", "the name `a` is repeated"),
        ("hosts: [{name: a, cost: 1, cost: 2}]", "the key `cost` is repeated"),
        ("assignment: {w: {0: [], 1: [], 2: [], 3: [], 4: [], 5: [], 6: [], 7: [], 8: [], 8: []}}", "`8` is repeated"),
        ("hosts: [{cost: 1}]", "hosts.0: `name` is missing"),
        ("hosts:\n- name:\n", "expected a name, but found nothing"),
        ("workloads:\n- name: w\n  replicas:\n", "expected a count, but found nothing"),
        ("hosts: [a]", "expected a map"),
        ("hosts: [{name: a, capacity: {cpu:4}}]", "cpu:4: expected a quantity"),
        ("workloads:\n- name: w\n  require:\n    zone:\n", "require.zone: expected a name, but found nothing"),
        ("workloads: [{name: w, replicas: 2.5}]", "expected a count, but found `2.5`"),
        ("workloads: [{name: w, replicas: 5000000000}]", "past the limit"),
        ("workloads: [{name: w, leader: maybe}]", "`true` or `false`"),
        ("hosts: []\nwaves: []", "unknown key `waves`"),
        ("waves: []", "no `assignment`"),
        ("version: 2\nnovelty: 1", "version 2 is newer"),
        ("hosts: [{name: !secret a}]", "unknown tag `!secret`"),
        ("hosts: &all [*all]", "inside its own anchor"),
        ("hosts: []\n---\nworkloads: []", "second YAML document"),
        ("hosts:\n\t- name: a", "not valid YAML"),
        ("{\"hosts\": [", "not valid JSON"),
        ("# nothing\n", "1.yaml is empty"),
    ] {
        let shown = refusal(&[file]);
        assert_says(&shown, &[words, "1.yaml"]);
        assert_eq!(shown.matches("error: ").count(), 1, "{shown}");
    }
}

#[test]
fn a_mistake_is_traced_to_the_file_that_supplied_it() {
    let first = "hosts: [{name: a}]\nworkloads:\n- {name: w, tenant: nobody, groups: [old]}";
    let second = "workloads:\n- name: w\n  groups: [missing]";
    assert_says(&refusal(&[first, second]), &["1.yaml:3:13", "2.yaml:3:12"]);
    assert_says(&refusal(&[CLUSTER_V1, &PLAN_V1.replace(r#"["c1", "a1"]"#, r#"["c1", "a9"]"#)]), &["2.yaml:35:19"]);
}

#[test]
fn what_was_left_unread_causes_no_further_mistakes() {
    let shown = refusal(&["hosts: [{name: a, size: {cpu: 1}}]\nworkloads: [{name: w, resources: {cpu: 1}}]"]);
    assert_eq!(shown.matches("error: ").count(), 1, "{shown}");
}

#[test]
fn a_long_line_is_cut_and_a_long_list_is_capped() {
    let hosts: Vec<_> = (0..1000).map(|number| format!(r#"{{"name":"h{number}","colour":1}}"#)).collect();
    let shown = refusal(&[&format!(r#"{{"hosts":[{}]}}"#, hosts.join(","))]);
    assert_says(&shown, &["1.yaml:1:24", "1.yaml:1:249", "the first 20"]);
    assert!(shown.lines().all(|line| line.chars().count() < 180), "{shown}");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let shown = refusal(&["{\"hosts\": [{\"name\": \"\\u001b[2J\u{9b}\", \"\\u0007\": 1}]}"]);
    assert!(!shown.contains(|character: char| character.is_control() && character != '\n'), "{shown:?}");
}

#[test]
fn other_encodings_are_refused_at_their_line() {
    assert_says(&Source::new("old.yaml", *b"hosts:\n- name: caf\xE9").unwrap_err().to_string(), &["old.yaml:2:12"]);
    assert_says(&Source::new("wide.yaml", *b"ho\0\0").unwrap_err().to_string(), &["UTF-8"]);
}

#[test]
fn nesting_and_aliases_have_limits() {
    assert_says(&refusal(&[&format!("hosts: {}{}", "[".repeat(100), "]".repeat(100))]), &["limit of 64"]);
    assert_says(&refusal(&[&"[".repeat(100_000)]), &["limit of 64"]);
    assert_says(&refusal(&[&r#"{"a":"#.repeat(100_000)]), &["limit of 64"]);
    let levels = (1..40).map(|level| format!("x-{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    let doubling = format!("x-0: &a0 {}\n{}", "x".repeat(1000), levels.collect::<String>());
    assert_says(&refusal(&[&doubling]), &["limit of 256 MiB"]);
}

#[test]
fn aliases_and_merge_keys_do_not_get_round_the_limits() {
    let deeper = (1..100).map(|level| format!("x-{level}: &a{level} [*a{}]\n", level - 1));
    assert_says(&refusal(&[&format!("x-0: &a0 a\n{}", deeper.collect::<String>())]), &["limit of 64"]);
    let big = format!("x-big: &big {{a: &a {}, b: [{}]}}", "x".repeat(1 << 16), "*a, ".repeat(100));
    let merged_again_and_again = format!("{big}\nx-merged: {}*big{}", "{<<: ".repeat(60), "}".repeat(60));
    assert_says(&refusal(&[&merged_again_and_again]), &["limit of 256 MiB"]);
}

#[test]
fn a_file_cut_short_anywhere_is_read_or_refused_by_name() {
    for whole in [CLUSTER_V1, PLAN_V1] {
        for end in 0..whole.len() {
            if let Err(error) = read_cluster(&sources(&[&whole[..end]])) {
                assert_says(&error.render(true), &["1.yaml"]);
            }
        }
    }
}
