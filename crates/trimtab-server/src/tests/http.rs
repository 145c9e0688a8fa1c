use serde_json::json;
use tempfile::TempDir;
use trimtab_status::{BODY_LIMIT, FILES_MEDIA_TYPE};

use super::*;
use crate::http::table::{ENDPOINTS, Gives};

#[tokio::test]
async fn every_route_refuses_a_page_of_another_origin() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    for endpoint in &ENDPOINTS {
        let line = format!("{} {}", endpoint.method, endpoint.path);
        assert_refused(server.send(&line, "Origin: https://other.example\r\n", "").await, 403, "another origin");
        assert_refused(server.send(&line, "Host: other.example\r\n", "").await, 403, "--advertise");
    }
    assert_eq!(server.ok("GET /v1/progress", "").await["paused"], false);
}

#[tokio::test]
async fn a_question_is_answered_for_the_managers_cluster_and_changes_nothing() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    server.ok("POST /v1/apply", "workloads: [{name: db, partitions: 2}]").await;
    let before = server.ok("GET /v1/cluster", "").await;
    let grow = json!({"set": {"path": ["workloads", "db", "partitions"], "value": "5"}});
    let answer = server.ok("POST /v1/ask", &json!({"question": {"check": {}}, "what_if": [grow]}).to_string()).await;
    assert_eq!((&answer["status"], answer["unplaced"].as_array().map(Vec::len)), (&json!("partial"), Some(5)));
    assert_eq!(server.ok("GET /v1/cluster", "").await, before);
}

#[tokio::test]
async fn bad_requests_get_errors_in_json_and_store_nothing() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    let (bundle, huge) =
        (format!("Content-Type: {FILES_MEDIA_TYPE}\r\n"), format!("Content-Length: {}\r\n", BODY_LIMIT + 1));
    let named = json!({"files": [{"name": "a.yaml", "text": WEB}, {"name": "b.yaml", "text": "\nworklods: []"}]});
    for (line, headers, body, status, cause) in [
        ("GET /v2/status", "", "", 404, "no route"),
        ("GET /v1/pause", "", "", 405, "doesn't take GET"),
        ("GET /v1/routes?since=yesterday", "", "", 400, "since"),
        ("GET /v1/routes?since=1&timeout=-1", "", "", 400, "timeout must be"),
        ("POST /v1/drain", "", "", 400, "selector"),
        ("POST /v1/drain?selector=nobody", "", "", 400, "nobody"),
        ("POST /v1/pause", "Idempotency-Key: é\r\n", "", 400, "Idempotency-Key"),
        ("POST /v1/ask", "", r#"{"question": {"plan": {}}, "whatif": []}"#, 400, "unknown field `whatif`"),
        ("POST /v1/ask", "", r#"{"question": {"check": {}}, "what_if": [{"drain": "nobody"}]}"#, 400, "nobody"),
        ("POST /v1/apply", "", "", 400, "empty"),
        ("POST /v1/apply?dryrun=true", "", WEB, 400, "dry_run"),
        ("POST /v1/apply", "", "workloads: [", 400, "body:1"),
        ("POST /v1/apply", &bundle, WEB, 400, FILES_MEDIA_TYPE),
        ("POST /v1/apply", &bundle, &named.to_string(), 400, "b.yaml:2"),
        ("POST /v1/apply", &huge, "", 413, "64 MiB"),
    ] {
        assert_refused(server.send(line, headers, body).await, status, cause);
    }
    assert_eq!(server.ok("GET /v1/events", "").await, json!({"events": []}));
}

#[tokio::test]
async fn a_command_sent_again_with_its_key_takes_effect_once_even_after_a_restart() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    let restore = async |server: &Running| server.send("POST /v1/restore", "Idempotency-Key: k\r\n", WEB).await;
    let first = restore(&server).await;
    assert_eq!(first.0, 200, "{}", first.1);
    server.ok("POST /v1/resume", "").await;
    server.stop().await;

    let server = Running::start(&data).await;
    assert_eq!(restore(&server).await, first);
    assert_eq!(server.ok("GET /v1/progress", "").await["paused"], false);
    assert_eq!(server.send("POST /v1/restore", "", WEB).await.0, 409);
}

#[tokio::test]
async fn a_key_that_comes_again_with_another_command_is_refused() {
    let data = TempDir::new().unwrap();
    let (server, key) = (Running::start(&data).await, "Idempotency-Key: k\r\n");
    assert_eq!(server.send("POST /v1/apply", key, WEB).await.0, 200);
    for (line, body) in [("POST /v1/pause", ""), ("POST /v1/apply", "workloads: [{name: db}]")] {
        assert_refused(server.send(line, key, body).await, 409, "another command");
    }
    assert_eq!(server.send("POST /v1/pause", &format!("From: ops\r\n{key}"), "").await.0, 200);
}

#[tokio::test]
async fn long_polls_give_what_is_new_or_nothing_at_their_timeout() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    let revision = server.ok("GET /v1/routes", "").await["revision"].take();
    let nothing = server.ok(&format!("GET /v1/routes?since={revision}&timeout=0.01"), "").await;
    assert_eq!(nothing, json!({"revision": revision, "full": false, "routes": []}));
    assert_eq!(server.ok("GET /v1/routes?since=1", "").await["full"], true);

    let events = tokio::spawn(server.send("GET /v1/events?since=0", "", ""));
    let routes = tokio::spawn(server.send(&format!("GET /v1/routes?since={revision}"), "", ""));
    server.until_metric("trimtab_route_watchers 1").await;
    server.send("POST /v1/apply", "From: ops\r\n", WEB).await;
    assert_eq!(routes.await.unwrap().1["routes"][1]["partition"], "1");
    assert_eq!(events.await.unwrap().1["events"][0]["actor"], "ops@127.0.0.1");
}

#[tokio::test]
async fn the_openapi_document_describes_what_the_routes_give() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    let (_link, document) = (server.join("a1").await, server.ok("GET /openapi.json", "").await);
    let schema = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let cluster = "workloads: [{name: web, replicas: 2, leader: true}]";
    for line in ["POST /v1/apply?dry_run=true", "POST /v1/apply"] {
        assert_fits(&server.ok(line, cluster).await, &schema("Outcome"), &document);
    }
    server.until("GET /v1/status", |status| status["steps"][0].is_object() && status["troubles"][0].is_object()).await;

    for endpoint in &ENDPOINTS {
        let operation = &document["paths"][endpoint.path][endpoint.method.as_str().to_lowercase()];
        operation["parameters"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|it| assert!(follow(it, &document)["in"].is_string()));
        if endpoint.method == "GET" {
            let answer = server.ok(&format!("GET {}", endpoint.path), "").await;
            if let Gives::Json(name) = endpoint.gives {
                assert_fits(&answer, &schema(name), &document);
            }
        }
    }
}

fn follow<'a>(value: &'a Value, document: &'a Value) -> &'a Value {
    value["$ref"].as_str().map_or(value, |target| document.pointer(&target[1..]).expect(target))
}

/// Stricter than JSON Schema: a key that isn't described is a fault.
fn assert_fits(value: &Value, schema: &Value, document: &Value) {
    let schema = follow(schema, document);
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    assert!(schema["type"].to_string().contains(kind), "{value} doesn't fit {schema}");
    value.as_array().into_iter().flatten().for_each(|item| assert_fits(item, &schema["items"], document));
    for (key, field) in value.as_object().into_iter().flatten() {
        let inherited = follow(&schema["allOf"][0], document)["properties"].get(key);
        match (schema["properties"].get(key).or(inherited), &schema["additionalProperties"]) {
            (None, Value::Bool(true)) => {}
            (None, Value::Null) => panic!("`{key}` is not in {schema}"),
            (Some(own), _) | (None, own) => assert_fits(field, own, document),
        }
    }
}
