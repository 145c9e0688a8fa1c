//! Requests and responses as a program in another language sees them: as JSON.

use serde_json::{Value, json};
use trimtab_api::{Error, Input, Request, Source};

const CLUSTER: &str = "
hosts: [{name: a, capacity: {disk: 2}}, {name: b, capacity: {disk: 2}}, {name: c, capacity: {disk: 2}}]
workloads: [{name: db, partitions: 3, resources: {disk: 1}, tenant: shop}]
tenants: [{name: shop}]
assignment: {db: {0: [a], 1: [a], 2: [b]}}
";

fn try_ask(request: Value) -> Result<Value, Error> {
    let request: Request = serde_json::from_str(&request.to_string()).unwrap();
    let again: Request = serde_json::from_str(&serde_json::to_string(&request).unwrap()).unwrap();
    let response = Input::Files(vec![Source::new("cluster.yaml", CLUSTER)?]).ask(&again)?;
    Ok(serde_json::to_string(&response).unwrap().parse().unwrap())
}

fn ask(request: Value) -> Value {
    try_ask(request).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn every_question_is_read_from_json_and_answered_in_json() {
    let other = json!({"name": "other.yaml", "text": CLUSTER.replace("2: [b]", "2: [c]")});
    for (question, key, expected) in [
        (json!({"plan": {}}), "/summary/moves", json!(1)),
        (json!({"check": {}}), "/status", json!("ok")),
        (json!({"explain": {"for": "db/2"}}), "/replicas/0/fate", json!("stays")),
        (json!({"survive": {"label": "host"}}), "/survives", json!(false)),
        (json!({"fit": {"workload": "db"}}), "/more", json!(3)),
        (json!({"shrink": {}}), "/bound", json!(1)),
        (json!({"buy": {"offers": [{"like": "a", "price": 5}]}}), "/counts", json!([0])),
        (json!({"maintenance": {"hosts": ["a"]}}), "/blocked/0/workload", json!("db")),
        (json!({"usage": {"by": "tenant"}}), "/usage/shop/disk", json!(3)),
        (json!({"diff": {"other": other}}), "/matched", json!(2)),
    ] {
        let response = ask(json!({"question": question}));
        assert_eq!(response.pointer(key), Some(&expected), "{question}: {response}");
    }
}

#[test]
fn a_violation_has_its_subjects_and_amounts_beside_its_message() {
    let response = ask(json!({"question": {"check": {}}, "what_if": [{"scale": {"resource": "disk", "factor": 1.5}}]}));
    let mut violation = response["violations"][0].clone();
    assert!(violation.as_object_mut().unwrap().remove("message").is_some());
    assert_eq!(violation, json!({"rule": "capacity", "host": "a", "resource": "disk", "amount": 3, "limit": 2}));

    let response = ask(json!({"question": {"check": {}}, "what_if": [{"drain": "b"}]}));
    assert_eq!(["host", "workload", "partition"].map(|key| &response["violations"][0][key]), ["b", "db", "2"]);
}

#[test]
fn a_fix_is_a_list_of_edits_that_can_be_asked_with() {
    let grow = json!({"set": {"path": ["workloads", "db", "partitions"], "value": "7"}});
    let explanation = ask(json!({"question": {"explain": {}}, "what_if": [grow]}));
    let fixes = explanation["fixes"].as_array().unwrap();
    assert!(!fixes.is_empty());
    for fix in fixes {
        let what_if = [std::slice::from_ref(&grow), fix["edits"].as_array().unwrap()].concat();
        assert_eq!(ask(json!({"question": {"plan": {}}, "what_if": what_if}))["status"], "ok", "{fix}");
    }
}

#[test]
fn a_plan_is_checked_with_the_what_ifs_that_it_was_made_with() {
    let plan =
        ask(json!({"question": {"plan": {}}, "what_if": [{"add_hosts": {"count": 1, "like": "a"}}, {"drain": "a"}]}));
    let safety = ask(json!({"question": {"check_plan": {"plan": plan}}}));
    assert_eq!((&safety["safe"], &safety["stale"]), (&json!(true), &json!(false)));
    assert_eq!(safety["steps"][0], json!({"wave": 1, "step": 1, "waits_for": []}));
}

#[test]
fn a_misspelt_key_or_name_is_refused() {
    for request in [json!({"question": {"plan": {}}, "whatif": []}), json!({"question": {"plan": {"waves": false}}})] {
        assert!(serde_json::from_value::<Request>(request).unwrap_err().to_string().contains("unknown field"));
    }
    let error = try_ask(json!({"question": {"plan": {}}, "what_if": [{"drain": "z"}]})).unwrap_err();
    assert!(matches!(error, Error::Input(_)), "{error}");
    assert!(matches!(try_ask(json!({"question": {"fit": {"workload": "bd"}}})), Err(Error::Question(_))));
}
