use std::io::{self, Read};

use itertools::Itertools;

use super::*;
use crate::assert_says;

/// Every text in it that must stay secret has `HUSH` in it.
const YAML: &str = include_str!("../../fixtures/kubernetes.yaml");

fn list() -> Value {
    serde_saphyr::from_str(YAML).unwrap()
}

/// All that a user could come to see.
fn shown(result: Result<Imported, Error>) -> String {
    match result {
        Ok(Imported { cluster, notes, .. }) => {
            let notes = notes.iter().map(|note| format!("{note:?}")).join("\n");
            crate::written(&cluster, Syntax::Yaml) + &notes
        }
        Err(error) => error.to_string(),
    }
}

#[test]
fn every_shape_of_a_dump_gives_the_same_result() {
    let items = list()["items"].as_array().unwrap().clone();
    let unkinded = |item: &Value| match item["kind"].as_str() {
        Some("Secret") => item.clone(),
        _ => amended(item.clone(), json!({"kind": null, "apiVersion": null})),
    };
    let block = |item: &Value| item.as_object().unwrap().iter().map(|(key, it)| format!("{key}: {it}\n")).join("");
    let clean = shown(read(YAML));
    assert_says(&clean, &["shop/web", "web-5d9c7-x2x4z", "cpu: 1.5", "Secret"]);
    for dump in [
        list().to_string(),
        format!("{:#}", list()),
        format!("{:#}", Value::from_iter(items.iter().rev().cloned())),
        format!("{}", json!([list()])),
        json!({"items": items.iter().map(unkinded).collect_vec(), "kind": "PodList"}).to_string(),
        items.iter().join("\n"),
        items.iter().map(block).join("---\n"),
        items.iter().map(block).join(""),
        items.iter().map(|item| format!("- {item}\n")).join(""),
        format!("---\n{{\n  kind: List,\n  items: {},\n}}\n", list()["items"]),
        format!("{YAML}apiVersion: v1\nitems: []\nkind: List\n{{\"items\": []}}"),
    ] {
        assert_eq!(shown(read(&dump)), clean, "{dump}");
    }
}

#[test]
fn a_dump_as_a_terminal_saves_it_gives_the_same_result() {
    let clean = shown(read(YAML));
    for dump in [YAML.to_owned(), format!("{:#}\n", list())] {
        let pasted = format!(
            "[me@jump ~]$ kubectl get nodes,pods -A\nWarning: v1 Endpoints is deprecated\n\
             E0504 10:00:00.1 7 memcache.go:265] \"Unhandled Error\"\n{dump}PS C:\\Users\\me> "
        );
        let windows = format!("\u{FEFF}{}", pasted.replace('\n', "\r\n"));
        let wide = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect_vec();
        let legacy = dump.chars().map(|character| character as u8).collect_vec();
        for bytes in [pasted.into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes), windows.clone().into(), legacy] {
            assert_eq!(shown(read(bytes)), clean);
        }
    }
}

#[test]
fn objects_are_whole_across_the_chunks_that_are_read() {
    let padding = json!({"metadata": {"annotations": {"note": "é\"\\}]".repeat(9_000)}}});
    let nodes = (0..12).map(|it| node(&format!("a{it}"), padding.clone())).collect_vec();
    for dump in [json!({"items": nodes}).to_string(), nodes.iter().map(|node| format!("- {node}\n")).join("")] {
        assert_eq!(read(dump).unwrap().cluster.hosts.len(), 12);
    }
}

#[track_caller]
fn assert_keeps_secrets(parts: &[&[u8]]) {
    let broken = parts.concat();
    let shown = shown(read(&broken));
    assert!(!shown.contains("USH"), "{}\ngives\n{shown}", String::from_utf8_lossy(&broken));
}

#[test]
fn a_file_broken_at_any_byte_gives_no_secret_away() {
    const MARKS: &[u8] = b"\"'\\{}[]:,\n!*&#%|\0\xFF-";
    for dump in [YAML.to_owned(), list().to_string()] {
        for at in 0..dump.len() {
            let (before, after) = dump.as_bytes().split_at(at);
            match at % 3 {
                0 => assert_keeps_secrets(&[before]),
                1 => assert_keeps_secrets(&[before, &after[1..]]),
                _ => assert_keeps_secrets(&[before, &[MARKS[at % MARKS.len()]], after]),
            }
            if after.starts_with(b"HUSH") {
                MARKS.iter().for_each(|&mark| assert_keeps_secrets(&[before, &[mark], after]));
            }
        }
    }
}

#[test]
fn a_file_that_has_lost_lines_gives_no_secret_away() {
    for dump in [YAML.to_owned(), format!("{:#}", list())] {
        let starts = dump.match_indices('\n').map(|(at, _)| at).collect_vec();
        for lost in [1, 2, 3].into_iter().flat_map(|count| starts.windows(count + 1)) {
            assert_keeps_secrets(&[&dump.as_bytes()[..lost[0]], &dump.as_bytes()[lost[lost.len() - 1]..]]);
        }
    }
}

#[test]
fn a_dump_that_is_cut_short_or_has_lost_its_start_is_refused() {
    for (dump, end) in [(YAML.to_owned(), "kind: List"), (format!("{:#}", list()), "}")] {
        for (at, _) in dump[..dump.rfind(end).unwrap()].match_indices('\n').skip(1) {
            assert!(read(&dump[..at]).is_err(), "{}", &dump[..at]);
            assert!(read(&dump[at..]).is_err(), "{}", &dump[at..]);
        }
    }
}

#[test]
fn an_error_names_the_place_and_the_cause() {
    let line = |text: &str, words| format!("dump:{}:", text.lines().position(|it| it.contains(words)).unwrap() + 1);
    let json = format!("{:#}", list());
    for (dump, words) in [
        (YAML.replace("1500m", "HUSH"), ["dump:32:", "`web-5d9c7-x2x4z`, `requests`"].map(String::from)),
        (YAML.replace("value: HUSH", "value: *HUSH"), [line(YAML, "HUSH-value"), "not valid YAML".into()]),
        (json.replace("\"HUSH-value", "HUSH"), [line(&json, "HUSH-value"), "not valid JSON".into()]),
        (json.replace("\"List\"", "List"), [line(&json, "\"List\""), "not valid JSON".into()]),
        (YAML.replace("- apiVersion: v1\n  kind: Pod", "  kind: Pod"), ["`kind`", "only once"].map(String::from)),
        ("Error from server (Forbidden): no\n".into(), ["dump", "an error of kubectl's"].map(String::from)),
        ("NAME STATUS\na1 Ready\n".into(), ["no Kubernetes object", "-o json"].map(String::from)),
        (YAML.replace("\n    name: b1", "\n\tname: b1"), [line(YAML, "zone: b"), "not tabs".into()]),
        (String::new(), ["dump is empty", "-o json"].map(String::from)),
        (pod("web-0", "a1", json!({})).to_string(), ["no Kubernetes node", "get nodes"].map(String::from)),
    ] {
        assert_says(&shown(read(dump)), &[&words[0], &words[1]]);
    }
}

#[test]
fn a_sign_that_objects_are_missing_is_a_warning() {
    for (sign, subject) in [
        ("Error from server (Forbidden): persistentvolumes is forbidden", "an error of kubectl's in dump"),
        (r#"{"kind": "Status", "code": 403}"#, "a refusal by the API server"),
        (r#"{"items": [], "metadata": {"continue": "eyJ2"}}"#, "one page of a longer list"),
    ] {
        assert_eq!(Outcome(read(format!("{YAML}{sign}")).unwrap()).noted("objects may be missing"), [subject]);
    }
}

#[test]
fn a_failure_to_read_is_not_taken_for_the_end() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is gone"))
        }
    }
    let result = import([("dump", YAML.as_bytes().chain(Failing))], &ImportOptions::default());
    assert_says(&shown(result), &["the disk is gone"]);
}
