//! Clients that write to the store without rest, and remember what it has acknowledged.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::task::JoinSet;
use trimtab_client::{Settings, partition_of};
use trimtab_kv::{Client, WORKLOAD};

use super::{Cluster, wait_until};

pub const PARTITIONS: usize = 8;
const PAUSE: Duration = Duration::from_millis(25);

/// The last acknowledged value of each key. Values are numbers, which grow.
type Acknowledged = BTreeMap<String, u64>;

pub struct Writers {
    client: Client,
    acknowledged: Arc<Mutex<Acknowledged>>,
    tasks: JoinSet<()>,
}

impl Writers {
    pub fn start(cluster: &Cluster) -> Self {
        Self::with_pause(cluster, PAUSE)
    }

    /// One for each partition, so that one which is held up doesn't leave the others idle.
    pub fn with_pause(cluster: &Cluster, pause: Duration) -> Self {
        let _runtime = cluster.runtime.enter();
        let client = Client::new(&Settings::new(&cluster.servers).unwrap());
        let (acknowledged, mut tasks) = (Arc::default(), JoinSet::new());
        for partition in 0..PARTITIONS {
            tasks.spawn(write(client.clone(), partition, pause, Arc::clone(&acknowledged)));
        }
        Self { client, acknowledged, tasks }
    }

    /// Waits until every partition has taken a new write.
    #[track_caller]
    pub fn await_progress(&self) {
        let before = self.acknowledged();
        wait_until("writes to every partition", || {
            let new = self.acknowledged().into_keys().filter(|key| !before.contains_key(key));
            new.map(|key| partition_of(key, PARTITIONS)).collect::<BTreeSet<_>>().len() == PARTITIONS
        });
    }

    /// Once the cluster is at rest, each partition has three live replicas, and each of them has every write on disk.
    #[track_caller]
    pub fn assert_nothing_is_lost(&self, cluster: &Cluster) {
        self.await_progress();
        let routes = super::wait_for("three live replicas of each partition, at rest", || {
            cluster.converge();
            let routes = Vec::from_iter(cluster.routes().into_iter().filter(|route| route.key.workload() == WORKLOAD));
            (routes.len() == PARTITIONS && routes.iter().all(|route| route.replicas.len() == 3)).then_some(routes)
        });
        let acknowledged = self.acknowledged();
        for (partition, route) in routes.iter().enumerate() {
            for host in route.replicas.iter().map(|replica| &replica.host) {
                let stored = read_log(cluster, host, partition);
                for (key, value) in acknowledged.iter().filter(|it| partition_of(it.0, PARTITIONS) == Some(partition)) {
                    let found = stored.get(key);
                    assert!(found >= Some(value), "{} on {host} has {key} = {found:?}, not {value}", route.key);
                }
            }
        }
    }

    /// Stops, and reads everything back as a client.
    pub fn finish(mut self, cluster: &Cluster) {
        self.assert_nothing_is_lost(cluster);
        cluster.runtime.block_on(async {
            self.tasks.shutdown().await;
            for (key, value) in self.acknowledged() {
                let found = self.client.get(&key).await.unwrap().map(|text| text.parse().unwrap());
                assert!(found >= Some(value), "{key} is {found:?}, not {value}");
            }
        });
    }

    fn acknowledged(&self) -> Acknowledged {
        self.acknowledged.lock().unwrap().clone()
    }
}

/// Writes each key twice. So a lost write is never covered up by much later ones, and an older value can win wrongly.
async fn write(client: Client, partition: usize, pause: Duration, acknowledged: Arc<Mutex<Acknowledged>>) {
    let keys = (0_u64..).map(|number| format!("key-{number}"));
    for key in keys.filter(|key| partition_of(key, PARTITIONS) == Some(partition)) {
        for value in [1, 2] {
            if client.put(&key, &value.to_string()).await.is_ok() {
                acknowledged.lock().unwrap().insert(key.clone(), value);
            }
            tokio::time::sleep(pause).await;
        }
    }
}

/// Each key's last value in a replica's file.
fn read_log(cluster: &Cluster, host: &str, partition: usize) -> Acknowledged {
    let log = fs::read_to_string(cluster.path(&format!("{host}/logs/{partition}"))).unwrap();
    let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let entries = lines.flat_map(|line| serde_json::from_str::<Value>(line).unwrap()["entries"].as_array().cloned());
    let text = |entry: &Value, field: &str| entry[field].as_str().unwrap().to_owned();
    entries.flatten().map(|entry| (text(&entry, "key"), text(&entry, "value").parse().unwrap())).collect()
}
