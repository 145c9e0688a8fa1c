//! Every HTTP route and RPC, and who may call it. The routers and the OpenAPI document are made from this table.

use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};

use super::{ask, commands, dashboard, openapi, queries};
use crate::access::Audience;
use crate::handle::Handle;

pub struct Endpoint {
    pub method: Method,
    pub path: &'static str,
    pub summary: &'static str,
    /// Names of parameters in `components.json`.
    pub parameters: &'static [&'static str],
    /// The name of a request body in `components.json`.
    pub body: Option<&'static str>,
    pub gives: Gives,
    /// Admins alone, unless its row says more.
    pub audience: Audience,
    pub handler: Handler,
}

pub enum Gives {
    /// The name of a schema in `components.json`.
    Json(&'static str),
    /// A media type.
    Other(&'static str),
}

use Gives::{Json, Other};

const ANYONE: Audience = Audience::Anyone;
const EVERY_ROLE: Audience = Audience::Roles(&["reader", "agent", "tenant"]);
/// For what the manager narrows to a tenant's own.
const VIEWERS: Audience = Audience::Roles(&["reader", "tenant"]);
const READERS: Audience = Audience::Roles(&["reader"]);
const TENANTS: Audience = Audience::Roles(&["tenant"]);
const AGENTS: Audience = Audience::Roles(&["agent"]);
const ADMINS: Audience = Audience::Roles(&[]);

pub static RPCS: [(&str, Audience); 5] = [
    ("/trimtab.v1.Manager/Link", AGENTS),
    ("/trimtab.v1.Manager/WatchRoutes", EVERY_ROLE),
    ("/trimtab.v1.Manager/Status", EVERY_ROLE),
    ("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", EVERY_ROLE),
    ("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", EVERY_ROLE),
];

pub static ENDPOINTS: [Endpoint; 23] = [
    get("/v1/status", Json("Status"), |method| on(method, queries::status))
        .open_to(VIEWERS)
        .about("Who leads, and what is running, waiting or stuck"),
    get("/v1/progress", Json("Progress"), |method| on(method, queries::progress))
        .open_to(VIEWERS)
        .about("Whether the cluster has converged, and counts. It is cheap enough to poll"),
    get("/v1/cluster", Json("Cluster"), |method| on(method, queries::cluster))
        .open_to(VIEWERS)
        .about("A snapshot: the cluster file, with today's assignment")
        .with(&["measured"]),
    get("/v1/routes", Json("Routes"), |method| on(method, queries::routes))
        .open_to(EVERY_ROLE)
        .about("Where each partition is served. With `since`, it waits for changes")
        .with(&["since", "timeout", "workload"]),
    get("/v1/events", Json("Events"), |method| on(method, queries::events))
        .open_to(VIEWERS)
        .about("What has happened lately, and who did it. With `since`, it waits for more")
        .with(&["since", "timeout"]),
    route(Method::POST, "/v1/ask", Other("application/json"), |method| on(method, ask::ask))
        .about("Answers a question about the cluster, as `--format json` would. It changes nothing")
        .taking("Request"),
    post("/v1/apply", |method| on(method, commands::apply))
        .open_to(TENANTS)
        .about("Stores policy, tenants, groups and workloads, all or nothing")
        .with(&["dry_run", "allow_delete", "allow_repartition"])
        .taking("Files"),
    post("/v1/restore", |method| on(method, commands::restore))
        .about("Fills an empty store from a snapshot, and pauses")
        .taking("Files"),
    post("/v1/drain", |method| on(method, commands::drain)).about("Empties hosts").with(&["selector"]),
    post("/v1/cordon", |method| on(method, commands::cordon)).about("Keeps new replicas off hosts").with(&["selector"]),
    post("/v1/uncordon", |method| on(method, commands::uncordon))
        .about("Opens hosts again, and cancels a drain")
        .with(&["selector"]),
    post("/v1/down", |method| on(method, commands::down)).about("Declares silent hosts lost").with(&["selector"]),
    post("/v1/remove", |method| on(method, commands::remove))
        .about("Forgets hosts")
        .with(&["selector", "allow_delete"]),
    post("/v1/accept-loss", |method| on(method, commands::accept_loss))
        .open_to(TENANTS)
        .about("Lets partitions that wait for their data go on from the best copy that is left, or from nothing")
        .with(&["subject", "partition", "from", "dry_run", "fingerprint"]),
    post("/v1/cancel", |method| on(method, commands::cancel))
        .about("Ends running steps, and keeps their partitions off those hosts for a while")
        .with(&["subject", "partition", "host"]),
    post("/v1/pause", |method| on(method, commands::pause)).about("Stops moves. Leaders still fail over"),
    post("/v1/resume", |method| on(method, commands::resume)).about("Lets moves start again"),
    get("/healthz", Other("text/plain"), |method| on(method, queries::health))
        .open_to(ANYONE)
        .about("Whether the process is alive"),
    get("/readyz", Other("text/plain"), |method| on(method, queries::readiness))
        .open_to(ANYONE)
        .about("Whether this manager leads, and its store works"),
    get("/metrics", Other("text/plain"), |method| on(method, queries::metrics))
        .open_to(READERS)
        .about("Metrics for Prometheus"),
    get("/openapi.json", Other("application/json"), |method| on(method, openapi::document))
        .open_to(EVERY_ROLE)
        .about("This document"),
    get("/", Other("text/html"), |method| on(method, dashboard::page))
        .open_to(ANYONE)
        .about("The dashboard")
        .with(&["filter"]),
    get("/dashboard/view", Other("text/html"), |method| on(method, dashboard::view))
        .open_to(VIEWERS)
        .about("What the dashboard shows now. It is for that page, and its markup may change")
        .with(&["filter"]),
];

type Handler = fn(MethodFilter) -> MethodRouter<Handle>;

const fn route(method: Method, path: &'static str, gives: Gives, handler: Handler) -> Endpoint {
    Endpoint { method, path, summary: "", parameters: &[], body: None, gives, audience: ADMINS, handler }
}

const fn get(path: &'static str, gives: Gives, handler: Handler) -> Endpoint {
    route(Method::GET, path, gives, handler)
}

const fn post(path: &'static str, handler: Handler) -> Endpoint {
    route(Method::POST, path, Json("Outcome"), handler)
}

impl Endpoint {
    const fn about(mut self, summary: &'static str) -> Self {
        self.summary = summary;
        self
    }

    const fn with(mut self, parameters: &'static [&'static str]) -> Self {
        self.parameters = parameters;
        self
    }

    const fn open_to(mut self, audience: Audience) -> Self {
        self.audience = audience;
        self
    }

    const fn taking(mut self, body: &'static str) -> Self {
        self.body = Some(body);
        self
    }
}
