//! A service that is a program: `HOOK VERB`, told the rest in its environment.

mod check;
mod group;
mod identity;
mod program;
mod scratch;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

pub use check::Check;
use group::Group;
pub use program::Program;
pub use scratch::Scratch;
use scratch::Slot;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use trimtab_client::{Health, Key, Outcome, Service, Task, Verb};

/// How long a `follow` waits for the disk, before it runs with its output unkept.
const FOLLOW_PATIENCE: Duration = Duration::from_millis(50);
/// How long a hook that has failed waits for it, to read its last lines.
const READING_PATIENCE: Duration = Duration::from_millis(250);

pub struct Hook {
    pub program: Program,
    pub check: Option<Check>,
    pub scratch: Scratch,
}

impl Hook {
    async fn perform(&self, task: &Task) -> Outcome {
        let variables = [
            ("TRIMTAB_WORKLOAD", task.key.workload()),
            ("TRIMTAB_PARTITION", task.key.partition()),
            ("TRIMTAB_RESOURCES", &task.resources),
            ("TRIMTAB_ADDRESS", task.address.as_deref().unwrap_or_default()),
            ("TRIMTAB_EPOCH", &task.epoch.to_string()),
            ("TRIMTAB_PEERS", &task.peers.join(",")),
            ("TRIMTAB_MAY_WRITE", if task.may_write { "1" } else { "0" }),
        ];
        self.run(task.verb, &variables, task.cancelled()).await
    }

    /// Returns only when the hook has ended.
    async fn run(&self, verb: Verb, variables: &[(&str, &str)], cancelled: impl Future<Output = ()>) -> Outcome {
        let mut cancelled = std::pin::pin!(cancelled);
        let (slot, output) = tokio::select! {
            slot = self.slot_for(verb) => slot?.unzip(),
            () = &mut cancelled => return Err("it was ended before it began".into()),
        };
        let mut command = self.program.command();
        command.arg(verb.as_str()).envs(variables.iter().copied());
        match output {
            Some(file) => command.stdout(file.try_clone()?).stderr(file),
            None => command.stdout(Stdio::null()).stderr(Stdio::null()),
        };
        let mut group = Group::start(command).await?;
        if let Some(slot) = &slot {
            slot.note(group.id());
        }

        let (ending, patience) = match group.wait_unless(cancelled).await? {
            Some(status) if status.success() => {
                group.release();
                return Ok(());
            }
            Some(status) => (format!("the hook failed ({status})"), READING_PATIENCE),
            // A `follow` may be waiting for this verb to end.
            None => ("the hook was stopped".into(), FOLLOW_PATIENCE),
        };
        drop(group);
        let last_lines = if let Some(slot) = slot { slot.last_lines(patience).await } else { None };
        Err(format!("{}\n{ending}", last_lines.unwrap_or_default()).trim_start().into())
    }

    async fn slot_for(&self, verb: Verb) -> Outcome<Option<(Slot, File)>> {
        let scratch = self.scratch.clone();
        let slot = spawn_blocking(move || scratch.slot());
        if verb == Verb::Follow {
            return Ok(timeout(FOLLOW_PATIENCE, slot).await.ok().and_then(|slot| slot.ok()?.ok()));
        }
        Ok(Some(slot.await?.map_err(|error| format!("can't keep the hook's output in the state directory: {error}"))?))
    }
}

impl Service for Hook {
    /// A verb ends when its processes have, however long that takes.
    const GRACE: Duration = Duration::MAX;

    async fn add(&self, task: &Task) -> Outcome {
        self.perform(task).await
    }

    async fn sync(&self, task: &Task) -> Outcome {
        self.perform(task).await
    }

    async fn lead(&self, task: &Task) -> Outcome {
        self.perform(task).await
    }

    async fn follow(&self, task: &Task) -> Outcome {
        self.perform(task).await
    }

    async fn peers(&self, task: &Task) -> Outcome {
        self.perform(task).await
    }

    async fn resize(&self, task: &Task) -> Outcome {
        self.perform(task).await
    }

    async fn drop(&self, task: &Task) -> Outcome {
        self.perform(task).await
    }

    async fn check(&self, held: &[Key]) -> Outcome<Health> {
        if let Some(check) = &self.check { check.run(held).await } else { std::future::pending().await }
    }

    fn check_interval(&self) -> Duration {
        self.check.as_ref().map_or(Duration::ZERO, |check| check.pause)
    }
}
