//! What the store does for each of the manager's verbs.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use tokio::sync::Mutex;
use trimtab_client::{Health, Key, Outcome, Service, Task};

use crate::replica::{Replica, Term};
use crate::{Http, WORKLOAD, escape};

/// The replicas on one host.
pub struct Node {
    folder: PathBuf,
    replicas: Mutex<HashMap<String, Arc<Replica>>>,
    http: Http,
}

impl Service for Node {
    async fn add(&self, task: &Task) -> Outcome {
        // From here on it takes the leader's writes, which the copy is merged with.
        self.slot(&task.key).await?.open().await.map_err(in_full)?;
        self.sync(task).await
    }

    async fn sync(&self, task: &Task) -> Outcome {
        let replica = self.fenced(task).await?;
        match task.peers.first() {
            Some(leader) => replica.copy_from(leader).await.map_err(in_full),
            None => Ok(()),
        }
    }

    async fn lead(&self, task: &Task) -> Outcome {
        let Task { epoch, peers, may_write, lease, .. } = task.clone();
        let term = Term { epoch, peers, may_write, lease };
        self.fenced(task).await?.set_term(Some(term));
        Ok(())
    }

    async fn peers(&self, task: &Task) -> Outcome {
        self.lead(task).await
    }

    async fn follow(&self, task: &Task) -> Outcome {
        self.slot(&task.key).await?.set_term(None);
        Ok(())
    }

    async fn drop(&self, task: &Task) -> Outcome {
        match self.slot(&task.key).await {
            Ok(replica) => replica.remove().await.map_err(in_full),
            // It is another workload's, so its `add` was refused.
            Err(_) => Ok(()),
        }
    }

    async fn check(&self, held: &[Key]) -> Outcome<Health> {
        let mut health = Health::default();
        for key in held {
            match self.slot(key).await?.with_log(|log| Ok((log.has_failed(), log.bytes()))).await {
                Ok((false, bytes)) => _ = health.usage.insert(key.clone(), [("disk".into(), bytes as f64)].into()),
                _ => _ = health.failed.insert(key.clone()),
            }
        }
        Ok(health)
    }
}

impl Node {
    /// Opens every log in a folder, which is made if need be. After a short absence no verb comes to do that.
    pub async fn open(folder: PathBuf) -> Result<Self> {
        let listing = fs::create_dir_all(&folder).and_then(|()| fs::read_dir(&folder));
        let listing = listing.with_context(|| format!("can't keep logs in {}", folder.display()))?;
        let node = Self { folder, replicas: Mutex::default(), http: Http::default() };
        for file in listing {
            let name = file?.file_name().to_string_lossy().into_owned();
            let partition = percent_decode_str(&name).decode_utf8_lossy();
            // Any other file, such as an editor's backup, is no log.
            if escape(&partition) == name {
                node.slot(&Key::new(WORKLOAD, &partition)).await?.open().await?;
            }
        }
        Ok(node)
    }

    pub(crate) async fn replica(&self, partition: &str) -> Result<Arc<Replica>> {
        self.replicas.lock().await.get(partition).cloned().context("the partition has no replica here")
    }

    /// The place of a partition's replica, whether or not it has data.
    async fn slot(&self, key: &Key) -> Result<Arc<Replica>> {
        ensure!(key.workload() == WORKLOAD, "this node stores only the workload `{WORKLOAD}`");
        let new = || Arc::new(Replica::new(&self.folder, key.partition(), self.http.clone()));
        Ok(self.replicas.lock().await.entry(key.partition().into()).or_insert_with(new).clone())
    }

    /// The task's replica, once it refuses all leaders before the task's epoch.
    async fn fenced(&self, task: &Task) -> Outcome<Arc<Replica>> {
        let (replica, epoch) = (self.slot(&task.key).await?, task.epoch);
        replica.with_log(move |log| log.fence(epoch)).await.map_err(in_full)?;
        Ok(replica)
    }
}

/// The manager's events have an error's text, so that must have its causes too.
fn in_full(error: anyhow::Error) -> Box<dyn std::error::Error + Send + Sync> {
    format!("{error:#}").into()
}
