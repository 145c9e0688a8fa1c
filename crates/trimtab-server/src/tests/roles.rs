//! Who may call what.

use std::collections::BTreeSet;
use std::fs;

use axum::body::Body;
use http_body_util::BodyExt;
use tempfile::TempDir;
use tonic::codegen::Service;
use tonic::transport::Channel;
use tonic::{Code, Request};
use trimtab_format::Source;
use trimtab_format::tokens::{self, Role, Token};
use trimtab_proto::v1;

use super::*;
use crate::access::sha256;
use crate::http::table::{ENDPOINTS, RPCS};

/// Each route and RPC, with who gets past the gate. `anyone` has no token, or a wrong one.
const EXPECTED: &str = "
    GET /healthz                        admin reader agent tenant anyone
    GET /readyz                         admin reader agent tenant anyone
    GET /                               admin reader agent tenant anyone
    GET /openapi.json                   admin reader agent tenant
    GET /v1/routes                      admin reader agent tenant
    GET /v1/status                      admin reader       tenant
    GET /v1/progress                    admin reader       tenant
    GET /v1/cluster                     admin reader       tenant
    GET /v1/events                      admin reader       tenant
    GET /dashboard/view                 admin reader       tenant
    GET /metrics                        admin reader
    POST /v1/apply                      admin              tenant
    POST /v1/accept-loss                admin              tenant
    POST /v1/cancel                     admin
    POST /v1/restore                    admin
    POST /v1/drain                      admin
    POST /v1/cordon                     admin
    POST /v1/uncordon                   admin
    POST /v1/down                       admin
    POST /v1/remove                     admin
    POST /v1/ask                        admin
    POST /v1/pause                      admin
    POST /v1/resume                     admin
    RPC /trimtab.v1.Manager/Link        admin        agent
    RPC /trimtab.v1.Manager/WatchRoutes admin reader agent tenant
    RPC /trimtab.v1.Manager/Status      admin reader agent tenant
    RPC /grpc.reflection.v1.ServerReflection/ServerReflectionInfo      admin reader agent tenant
    RPC /grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo admin reader agent tenant";

/// A token for each role, whose name and text are that role. The agent runs `a*`, and the tenant is `shop`.
fn tokens_but(revoked: &str) -> String {
    let roles = [Role::Admin, Role::Reader, Role::Agent(vec!["a*".into()]), Role::Tenant("shop".into())];
    roles.into_iter().filter(|role| role.as_str() != revoked).fold(String::new(), |file, role| {
        let token = Token::new(role.as_str(), role.clone(), sha256(&[role.as_str().as_bytes()]));
        tokens::add(&Source::new("tokens", file).unwrap(), token).unwrap()
    })
}

pub fn bearing<T>(token: &str, message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    request
}

impl Running {
    pub async fn with_tokens(data: &TempDir) -> Self {
        let path = data.path().join("tokens.yaml");
        fs::write(&path, tokens_but("")).unwrap();
        Self::start_with(Settings { tokens: Some(path), ..settings(data.path()) }).await
    }

    pub fn send_as(&self, token: &str, line: &str, body: &str) -> impl Future<Output = (u16, Value)> + use<> {
        self.send(line, &format!("Authorization: Bearer {token}\r\n"), body)
    }

    /// Calls an RPC with an empty message, and gives what HTTP would say of its first answer.
    async fn call(&self, path: &str, token: Option<&str>) -> u16 {
        let uri = format!("http://{}", self.address);
        let mut channel = Channel::from_shared(uri.clone()).unwrap().connect().await.unwrap();
        let request = axum::http::Request::post(uri + path).header("content-type", "application/grpc");
        let request =
            token.iter().fold(request, |request, token| request.header("authorization", format!("Bearer {token}")));
        std::future::poll_fn(|context| channel.poll_ready(context)).await.unwrap();
        let body = Body::from(vec![0; 5]).map_err(|error| tonic::Status::from_error(error.into()));
        let response = channel.call(request.body(tonic::body::Body::new(body)).unwrap()).await.unwrap();
        match tonic::Status::from_header_map(response.headers()).map(|status| status.code()) {
            Some(Code::Unauthenticated) => 401,
            Some(Code::PermissionDenied) => 403,
            None => response.status().as_u16(),
            Some(other) => panic!("{path}: {other}"),
        }
    }
}

fn expected() -> impl Iterator<Item = (&'static str, &'static str, Vec<&'static str>)> {
    EXPECTED.trim().lines().map(|row| {
        let mut words = row.split_whitespace();
        (words.next().unwrap(), words.next().unwrap(), words.collect())
    })
}

#[test]
fn every_route_and_rpc_has_a_row() {
    let routes = ENDPOINTS.iter().map(|endpoint| (endpoint.method.as_str(), endpoint.path));
    let served = BTreeSet::from_iter(routes.chain(RPCS.iter().map(|&(path, _)| ("RPC", path))));
    assert_eq!(served, expected().map(|(method, path, _)| (method, path)).collect());

    let definition = include_str!("../../../trimtab-proto/proto/trimtab/v1/manager.proto");
    let defined =
        Vec::from_iter(definition.lines().filter_map(|line| line.trim().strip_prefix("rpc ")?.split('(').next()));
    assert!(defined.contains(&"Link"));
    defined.iter().for_each(|rpc| assert!(served.contains(&("RPC", &format!("/trimtab.v1.Manager/{rpc}"))), "{rpc}"));
}

#[tokio::test]
async fn each_route_and_rpc_admits_its_roles_and_no_other() {
    let data = TempDir::new().unwrap();
    let server = Running::with_tokens(&data).await;
    let document = server.send_as("reader", "GET /openapi.json", "").await.1;
    for (method, path, admitted) in expected() {
        let line = format!("{method} {path}");
        for token in ["admin", "reader", "agent", "tenant", "wrong"].map(Some).into_iter().chain([None]) {
            let status = match (method, token) {
                ("RPC", _) => server.call(path, token).await,
                (_, Some(token)) => server.send_as(token, &line, "").await.0,
                (_, None) => server.send(&line, "", "").await.0,
            };
            let due: &[u16] = match token.filter(|&token| token != "wrong").unwrap_or("anyone") {
                // A command's handler may go on to find that it has no files, or no selector.
                role if admitted.contains(&role) && method == "POST" => &[200, 400],
                role if admitted.contains(&role) => &[200],
                "anyone" => &[401],
                _ => &[403],
            };
            assert!(due.contains(&status), "{line} gave {token:?} {status}");
        }
        if let Some(schemes) = document["paths"][path][method.to_lowercase()]["security"].as_array() {
            let roles = Vec::from_iter(schemes.iter().map(|scheme| scheme["token"][0].as_str().unwrap()));
            assert_eq!(roles, if admitted.contains(&"anyone") { Vec::new() } else { admitted }, "{line}");
        }
    }
}

#[tokio::test]
async fn events_name_the_token_whatever_the_caller_says_and_by_whatever_name_it_calls() {
    let data = TempDir::new().unwrap();
    let server = Running::with_tokens(&data).await;
    let headers = "authorization: bearer admin\r\nFrom: ops\r\nHost: manager.example\r\n";
    assert_eq!(server.send("POST /v1/pause", headers, "").await.0, 200);
    assert_eq!(server.send_as("reader", "GET /v1/events", "").await.1["events"][0]["actor"], "admin");
}

#[tokio::test]
async fn an_agent_runs_only_its_hosts_even_on_a_link_that_began_well() {
    let data = TempDir::new().unwrap();
    let server = Running::with_tokens(&data).await;
    let mut link = server.join_as("agent", "a1").await;
    link.heartbeat.host = "b1".into();
    link.beat().await;
    let end = link.end().await;
    assert!(end.code() == Code::PermissionDenied && end.message().contains("b1"), "{end}");
    assert_eq!(server.send_as("reader", "GET /v1/status", "").await.1["hosts"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_revoked_token_loses_its_streams_and_long_polls_and_others_keep_theirs() {
    let data = TempDir::new().unwrap();
    let server = Running::with_tokens(&data).await;
    let (mut link, mut other) = (server.join_as("agent", "a1").await, server.join_as("admin", "b1").await);
    let watch = server.client().await.watch_routes(bearing("agent", v1::WatchRoutesRequest::default())).await;
    let mut watch = watch.unwrap().into_inner();
    let revision = watch.message().await.unwrap().unwrap().revision;
    let poll = tokio::spawn(server.send_as("agent", &format!("GET /v1/routes?since={revision}&timeout=300"), ""));
    server.until_metric("trimtab_route_watchers 2").await;

    fs::write(data.path().join("tokens.yaml"), tokens_but("agent")).unwrap();
    assert_eq!(link.end().await.code(), Code::Unauthenticated);
    assert_eq!(watch.message().await.unwrap_err().code(), Code::Unauthenticated);
    assert_refused(poll.await.unwrap(), 401, "revoked");
    other.beat().await;
    assert!(other.answer().await.renews_nanos.is_some());
}

#[tokio::test]
async fn a_new_token_holds_at_once_and_a_broken_file_changes_none() {
    let data = TempDir::new().unwrap();
    let (server, path) = (Running::with_tokens(&data).await, data.path().join("tokens.yaml"));
    let (secret, token) = crate::new_token("new", Role::Reader).unwrap();
    fs::write(&path, tokens::add(&Source::read(&path).unwrap(), token).unwrap()).unwrap();
    assert_eq!(server.send_as(&secret, "GET /metrics", "").await.0, 200);
    for broken in ["", "tokens: [", "version: 2\ntokens: []"] {
        fs::write(&path, broken).unwrap();
        // An unknown token has the file read again.
        assert_eq!(server.send_as("wrong", "GET /metrics", "").await.0, 401);
        assert_eq!(server.send_as(&secret, "GET /metrics", "").await.0, 200, "{broken}");
    }
}

#[tokio::test]
async fn a_caller_that_is_refused_while_it_sends_still_hears_why() {
    let data = TempDir::new().unwrap();
    let server = Running::with_tokens(&data).await;
    assert_refused(server.send_as("reader", "POST /v1/apply", &" ".repeat(16 << 20)).await, 403, "role reader");

    let mut stream = TcpStream::connect(server.address).await.unwrap();
    let head = "POST /v1/apply HTTP/1.1\r\nAuthorization: Bearer admin\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n";
    let (chunk, mut response) = (format!("100000\r\n{}\r\n", " ".repeat(1 << 20)), String::new());
    for part in
        [head].into_iter().chain(vec![chunk.as_str(); (trimtab_status::BODY_LIMIT >> 20) + 16]).chain(["0\r\n\r\n"])
    {
        stream.write_all(part.as_bytes()).await.unwrap();
    }
    stream.read_to_string(&mut response).await.unwrap();
    assert!(response.starts_with("HTTP/1.1 413") && response.contains("64 MiB"), "{response}");
}
