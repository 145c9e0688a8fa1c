//! trimtab and the real scheduler agree on which nodes can take each pending pod.
//!
//! The scheduler hands the nodes that pass its filters to an extender, which notes them and lets none through. So
//! nothing is bound, and every pod is judged on the same cluster. `TRIMTAB_SEEDS=500` tries more seeds, and
//! `TRIMTAB_FIRST_SEED=17 TRIMTAB_SEEDS=1` tries one again. A cluster with a disagreement is left in `target/tmp`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::State;
use axum::routing::post;
use itertools::Itertools;
use serde_json::{Value, json};
use trimtab_core::{Cluster, Name, Op, Options, Planner, Step, Workload};
use trimtab_systems::kubernetes::{Connection, ImportOptions, import_live};

use super::api::{has_condition, name};
use super::control_plane::ControlPlane;
use super::generate::{self, NAMESPACES};

type Nodes = BTreeSet<String>;

/// What the scheduler has found for one pod.
#[derive(Clone, Default)]
struct Verdict {
    fits: Nodes,
    by_preemption: Nodes,
}

type Verdicts = Arc<Mutex<BTreeMap<String, Verdict>>>;

#[derive(Debug, Default)]
struct Counts {
    pods: usize,
    that_fit_somewhere: usize,
    that_fit_only_some_nodes: usize,
    placed_by_preemption: usize,
    /// The scheduler would preempt for these, and trimtab leaves them unplaced.
    preemptions_missed: usize,
    /// These have a rule that the import says it can't express, so that trimtab places them nowhere.
    inexpressible: usize,
}

#[test]
fn each_pending_pod_fits_the_nodes_that_the_scheduler_finds() {
    let setting = |name| std::env::var(name).ok().map(|text: String| text.parse::<u64>().unwrap());
    let first = setting("TRIMTAB_FIRST_SEED").unwrap_or(0);
    let (mut plane, verdicts) = (ControlPlane::with_api_server(), Verdicts::default());
    let url = serve_extender(&plane, verdicts.clone());
    plane.start_scheduler(
        json!([{"urlPrefix": url, "filterVerb": "filter", "preemptVerb": "preempt", "nodeCacheCapable": true}]),
    );
    generate::shared_objects().iter().for_each(|object| plane.api.create(object));
    let (mut counts, mut disagreements) = (Counts::default(), Vec::new());
    for seed in first..first + setting("TRIMTAB_SEEDS").unwrap_or(25) {
        let (objects, pending) = generate::cluster(seed);
        replace_objects(&plane, &objects);
        let judge = |counts: &mut Counts, pause| {
            // The scheduler learns of each kind of object apart, and nothing tells when it has caught up.
            std::thread::sleep(Duration::from_millis(pause));
            let verdicts = ask_scheduler(&plane, &pending, &verdicts);
            let cluster = import(&plane);
            let found = pending.iter().filter_map(|pod| compare(&cluster, pod, &verdicts[name(pod)], counts).err());
            found.collect_vec()
        };
        if !judge(&mut counts, 50).is_empty() {
            disagreements.extend(judge(&mut Counts::default(), 1500));
            let file = format!("{}/differential-{seed}.json", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(file, json!({"items": ([&objects[..], &pending].concat())}).to_string()).unwrap();
        }
    }
    println!("{counts:#?}");
    assert!(disagreements.is_empty(), "{} disagreements:\n{}", disagreements.len(), disagreements.join("\n"));
    assert!(
        counts.inexpressible * 20 <= counts.pods && counts.that_fit_only_some_nodes * 3 >= counts.pods,
        "{counts:?}"
    );
}

fn serve_extender(plane: &ControlPlane, verdicts: Verdicts) -> String {
    async fn filter(State(verdicts): State<Verdicts>, body: String) -> String {
        let request: Value = body.parse().unwrap();
        let nodes: Nodes = serde_json::from_value(request["NodeNames"].clone()).unwrap();
        let refused = BTreeMap::from_iter(nodes.iter().map(|node| (node, "noted")));
        let reply = json!({"NodeNames": [], "FailedAndUnresolvableNodes": refused}).to_string();
        verdicts.lock().unwrap().entry(name(&request["Pod"]).into()).or_default().fits = nodes;
        reply
    }
    async fn preempt(State(verdicts): State<Verdicts>, body: String) -> &'static str {
        let request: Value = body.parse().unwrap();
        let nodes = request["NodeNameToMetaVictims"].as_object().unwrap().keys().cloned().collect();
        verdicts.lock().unwrap().entry(name(&request["Pod"]).into()).or_default().by_preemption = nodes;
        "{}"
    }
    let routes =
        axum::Router::new().route("/filter", post(filter)).route("/preempt", post(preempt)).with_state(verdicts);
    let listener = plane.api.runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    plane.api.runtime.spawn(async { axum::serve(listener, routes).await });
    url
}

fn replace_objects(plane: &ControlPlane, objects: &[Value]) {
    for (kind, namespace) in
        ["Pod", "PersistentVolumeClaim", "PodDisruptionBudget"].iter().cartesian_product(NAMESPACES)
    {
        plane.api.delete_all(kind, Some(namespace));
    }
    ["Node", "CSINode", "PersistentVolume"].iter().for_each(|kind| plane.api.delete_all(kind, None));
    objects.iter().for_each(|object| plane.api.create(object));
}

/// Creates the pending pods anew, and waits until the scheduler has tried each.
fn ask_scheduler(plane: &ControlPlane, pending: &[Value], verdicts: &Verdicts) -> BTreeMap<String, Verdict> {
    pending.iter().for_each(|pod| _ = plane.api.send("DELETE", &super::api::pod_path(pod), &Value::Null));
    *verdicts.lock().unwrap() = pending.iter().map(|pod| (name(pod).into(), Verdict::default())).collect();
    pending.iter().for_each(|pod| plane.api.create(pod));
    let is_refused = |pod: &Value| {
        has_condition(
            &plane.api.send("GET", &super::api::pod_path(pod), &Value::Null).unwrap(),
            "PodScheduled",
            "False",
        )
    };
    plane.wait_until("the scheduler has tried each pod", || pending.iter().all(is_refused));
    verdicts.lock().unwrap().clone()
}

fn import(plane: &ControlPlane) -> Cluster {
    let mut connection = Connection::default();
    connection.kubeconfig = Some(plane.folder.path("kubeconfig"));
    import_live(&connection, &ImportOptions::default()).unwrap().cluster
}

fn compare(cluster: &Cluster, pod: &Value, verdict: &Verdict, counts: &mut Counts) -> Result<(), String> {
    let partition = Name::from(name(pod));
    let workload = cluster.workloads.iter().find(|it| it.partitions.names().any(|name| *name == *partition)).unwrap();
    // A pod that tolerates every taint may start on a closed node, and no plan puts it there.
    let open = || cluster.hosts.iter().filter(|host| host.state.is_open()).map(|host| host.name.to_string());
    let mut expected = verdict.fits.clone();
    expected.retain(|node| !workload.restarts_to_move || open().contains(node));
    counts.pods += 1;
    counts.that_fit_somewhere += usize::from(!expected.is_empty());
    counts.that_fit_only_some_nodes += usize::from((1..cluster.hosts.len()).contains(&expected.len()));
    if workload.blocked.as_ref().is_some_and(|cause| !cause.contains("no pod meets")) {
        counts.inexpressible += 1;
        return Ok(());
    }
    let planner = Planner::new(cluster.clone()).map_err(|invalid| format!("{partition}: {invalid}"))?;
    let add =
        |node: &String| Step::new(workload.name.clone(), partition.clone(), Op::Add(node.as_str().into()), "replicas");
    let by_checker: Nodes = open().filter(|node| planner.check_waves(&[vec![add(node)]]).is_ok()).collect();
    let plans = open().filter_map(|node| Some((plan_on(cluster, workload, &partition, &node)?, node)));
    let (preempting, by_search): (Vec<_>, Vec<_>) = plans.partition(|(victims, _)| !victims.is_empty());
    let victims = preempting.clone();
    let [preempting, by_search] =
        [preempting, by_search].map(|it| Nodes::from_iter(it.into_iter().map(|(_, node)| node)));
    counts.placed_by_preemption += usize::from(expected.is_empty() && !preempting.is_empty());
    counts.preemptions_missed +=
        usize::from(expected.is_empty() && preempting.is_empty() && !verdict.by_preemption.is_empty());
    let is_agreed = by_checker == expected && by_search == expected && preempting.is_subset(&verdict.by_preemption);
    is_agreed.then_some(()).ok_or(format!(
        "{partition}: the scheduler finds {expected:?}, and by preemption {:?}; the checker {by_checker:?}; the search \
         {by_search:?}, and by preemption {victims:?}",
        verdict.by_preemption
    ))
}

/// The pods that a plan preempts, if it places the pod on a node when that is the only choice for any pending pod.
fn plan_on(cluster: &Cluster, workload: &Workload, partition: &Name, node: &str) -> Option<Vec<Name>> {
    let mut narrowed = cluster.clone();
    for (other, host) in cluster.workloads.iter().cartesian_product(&cluster.hosts) {
        let pending = other.partitions.names().filter(|name| cluster.assignment.get(&other.name, name).is_empty());
        for name in pending.filter(|name| **name != **partition || host.name != node) {
            narrowed.bar(other.name.clone(), Name::clone(&name), host.name.clone());
        }
    }
    let plan = Planner::new(narrowed)
        .unwrap()
        .plan(&Options::default())
        .unwrap_or_else(|error| panic!("{partition}: {error}"));
    let victims = plan.steps().filter(|step| matches!(step.op, Op::Drop(_))).map(|step| step.partition.clone());
    (!plan.assignment.get(&workload.name, partition).is_empty()).then(|| victims.collect())
}
