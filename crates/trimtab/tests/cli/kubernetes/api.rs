//! The tests' own client of the API server.

use std::path::Path;
use std::sync::Arc;

use axum::http::Request;
use kube::config::Kubeconfig;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    pub runtime: Arc<Runtime>,
}

impl Api {
    pub fn new(kubeconfig: &Path) -> Self {
        let runtime = Arc::new(Runtime::new().unwrap());
        let client = runtime.block_on(async {
            let file = Kubeconfig::read_from(kubeconfig).unwrap();
            let mut config = kube::Config::from_custom_kubeconfig(file, &Default::default()).await.unwrap();
            config.default_retry = false;
            kube::Client::try_from(config).unwrap()
        });
        Self { client, runtime }
    }

    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<Value, String> {
        let kind = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = Request::builder().method(method).uri(path).header("content-type", kind);
        let request = request.body(if body.is_null() { Vec::new() } else { body.to_string().into() }).unwrap();
        let text = self.runtime.block_on(self.client.request_text(request));
        text.map(|text| text.parse().unwrap_or(Value::Null)).map_err(|error| format!("{method} {path}: {error}"))
    }

    pub fn list(&self, kind: &str) -> Vec<Value> {
        serde_json::from_value(self.send("GET", &collection(kind, None), &Value::Null).unwrap()["items"].take())
            .unwrap()
    }

    pub fn create(&self, object: &Value) {
        let namespace = object["metadata"]["namespace"].as_str();
        self.send("POST", &collection(object["kind"].as_str().unwrap(), namespace), object).unwrap();
    }

    pub fn delete_all(&self, kind: &str, namespace: Option<&str>) {
        self.send("DELETE", &collection(kind, namespace), &json!({"gracePeriodSeconds": 0})).unwrap();
    }
}

pub fn pod_path(pod: &Value) -> String {
    format!("{}/{}", collection("Pod", pod["metadata"]["namespace"].as_str()), name(pod))
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn has_condition(pod: &Value, kind: &str, status: &str) -> bool {
    pod["status"]["conditions"].as_array().into_iter().flatten().any(|it| it["type"] == kind && it["status"] == status)
}

fn collection(kind: &str, namespace: Option<&str>) -> String {
    let api = match kind {
        "Deployment" | "ReplicaSet" | "StatefulSet" => "apis/apps/v1",
        "PodDisruptionBudget" => "apis/policy/v1",
        "CSINode" => "apis/storage.k8s.io/v1",
        "PriorityClass" => "apis/scheduling.k8s.io/v1",
        "Lease" => "apis/coordination.k8s.io/v1",
        _ => "api/v1",
    };
    let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
    format!("/{api}{scope}/{}{}", kind.to_lowercase(), if kind.ends_with('s') { "es" } else { "s" })
}
