//! Stands in for every node's kubelet: a pod that is bound gets ready, and one that is deleted ends, each after a moment.

use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};

use super::api::{Api, has_condition, pod_path};

const DELAY: Duration = Duration::from_millis(300);

pub struct Kubelet {
    seen: Arc<Mutex<Seen>>,
    /// Dropping the sender ends the thread.
    thread: Option<(Sender<()>, JoinHandle<()>)>,
}

#[derive(Clone, Default)]
pub struct Seen {
    /// For each app, the fewest of its pods that were ready at once. Only this thread raises that count, so it sees
    /// every dip.
    pub fewest_ready: BTreeMap<String, usize>,
    pub ended: usize,
}

impl Kubelet {
    pub fn start(api: Api) -> Self {
        let (seen, (sender, receiver)) = (Arc::<Mutex<Seen>>::default(), mpsc::channel());
        let shared = seen.clone();
        let thread = thread::spawn(move || {
            let mut since = HashMap::new();
            while receiver.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                let mut seen = shared.lock().unwrap();
                let pods = api.list("Pod");
                seen.count_ready(&pods);
                for pod in pods.iter().filter(|pod| pod["spec"]["nodeName"].is_string() && !is_serving(pod)) {
                    let (uid, is_deleted) = (&pod["metadata"]["uid"], pod["metadata"]["deletionTimestamp"].is_string());
                    if since.entry((uid.to_string(), is_deleted)).or_insert_with(Instant::now).elapsed() < DELAY {
                        continue;
                    }
                    // The pod may have gone since.
                    if is_deleted {
                        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}});
                        seen.ended += usize::from(api.send("DELETE", &pod_path(pod), &options).is_ok());
                    } else {
                        let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
                        _ = api.send("PATCH", &(pod_path(pod) + "/status"), &json!({"status": status}));
                    }
                }
            }
        });
        Self { seen, thread: Some((sender, thread)) }
    }

    pub fn seen(&self) -> Seen {
        self.seen.lock().unwrap().clone()
    }

    pub fn forget(&self) {
        *self.seen.lock().unwrap() = Seen::default();
    }
}

impl Seen {
    fn count_ready(&mut self, pods: &[Value]) {
        let app = |pod: &Value| pod["metadata"]["labels"]["app"].as_str().unwrap_or_default().to_owned();
        let ready = pods.iter().filter(|pod| is_serving(pod)).map(app).counts();
        ready.keys().for_each(|app| _ = self.fewest_ready.entry(app.clone()).or_insert(usize::MAX));
        for (app, fewest) in &mut self.fewest_ready {
            *fewest = (*fewest).min(ready.get(app).copied().unwrap_or(0));
        }
    }
}

fn is_serving(pod: &Value) -> bool {
    has_condition(pod, "Ready", "True") && pod["metadata"]["deletionTimestamp"].is_null()
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}
