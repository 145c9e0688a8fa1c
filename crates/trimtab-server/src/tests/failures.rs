use std::fs;

use tempfile::TempDir;

use super::*;

#[tokio::test]
async fn a_command_that_is_not_stored_fails_with_the_cause_and_leaves_no_trace() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    server.ok("POST /v1/apply", WEB).await;

    server.fail(Some(StoreError::Full("the store".into())));
    assert_refused(server.send("POST /v1/apply", "", "workloads: [{name: db}]").await, 507, "the disk is full");
    assert_refused(server.send("GET /readyz", "", "").await, 503, "the disk is full");
    assert_eq!(server.ok("GET /healthz", "").await, "ok\n");
    server.until_metric("trimtab_leader 0").await;

    server.fail(None);
    server.until("GET /readyz", |body| body == "ok\n").await;
    let workloads = server.ok("GET /v1/cluster", "").await["workloads"].take();
    assert_eq!((workloads[0]["name"].as_str(), &workloads[1]), (Some("web"), &Value::Null));
}

#[tokio::test]
async fn a_deposed_manager_sends_callers_to_the_leader() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    server.fail(Some(StoreError::Standby { leader: Some("other:7070".into()) }));
    let (status, body) = server.send("POST /v1/pause", "", "").await;
    assert_eq!((status, body["leader"].as_str()), (503, Some("other:7070")));

    let status = server.ok("GET /v1/status", "").await;
    assert_eq!((status["role"].as_str(), status["leader"].as_str()), (Some("standby"), Some("other:7070")));
    let refusal =
        server.client().await.watch_routes(trimtab_proto::v1::WatchRoutesRequest::default()).await.unwrap_err();
    assert_eq!(trimtab_proto::redirected_to(&refusal), Some("other:7070"));
}

#[tokio::test]
async fn a_store_of_a_newer_version_is_refused_untouched() {
    let data = TempDir::new().unwrap();
    let mut store = Embedded::new(data.path());
    store.load().unwrap();
    store.commit(&[("meta".into(), Some(r#"{"version": 999}"#.into()))]).unwrap();
    drop(store);
    let before = fs::read(data.path().join("state.redb")).unwrap();
    let message = Server::start(settings(data.path())).await.err().unwrap().to_string();
    assert!(message.contains("version 999"), "{message}");
    assert!(fs::read(data.path().join("state.redb")).unwrap() == before);
}

/// Never write this fixture again: it stands for the stores that users have.
#[tokio::test]
async fn a_store_of_version_1_is_read() {
    let data = TempDir::new().unwrap();
    fs::write(data.path().join("state.redb"), include_bytes!("fixtures/v1.redb")).unwrap();
    let server = Running::start(&data).await;
    let cluster = server.ok("GET /v1/cluster", "").await;
    assert_eq!(cluster["assignment"]["orders"]["1"].as_array().unwrap().len(), 2, "{cluster}");
    server.ok("POST /v1/cordon?selector=a1", "").await;
}

#[tokio::test]
async fn shutdown_ends_long_polls_and_frees_the_store() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    let revision = server.ok("GET /v1/routes", "").await["revision"].take();
    let poll = tokio::spawn(server.send(&format!("GET /v1/routes?since={revision}&timeout=300"), "", ""));
    let _silent = TcpStream::connect(server.address).await.unwrap();
    server.until_metric("trimtab_route_watchers 1").await;
    server.stop().await;
    assert_refused(poll.await.unwrap(), 503, "shutting down");
    Running::start(&data).await.stop().await;
}
