//! Puts into words what is wrong, and what an operator can do about it.

use itertools::Itertools;
use trimtab_core::text::counted;
use trimtab_core::{Facts, Plan};
use trimtab_status::Trouble;

use super::host::{HostName, Presence};
use super::partition::{Cause, Partition, Replica, Shortfall};
use super::reporting::MOST_LISTED;
use super::state_copy::StateCopy;
use crate::Key;
use crate::wire::Failure;

/// A partition's troubles are listed in this order, so that an outage is never among those left out.
const GRAVEST_FIRST: [&str; 5] = ["lost", "unavailable", "read-only", "failure", "barred"];

/// What a plan leaves unplaced or broken.
pub(super) fn left_by(plan: &Plan) -> impl Iterator<Item = Trouble> {
    let unplaced = plan.unplaced.iter().take(MOST_LISTED).map(|it| {
        let reasons = it.reasons.iter().map(|reason| format!("{}: {}", reason.rule, reason.objection)).join("; ");
        let reasons = if reasons.is_empty() { "no host is open" } else { &reasons };
        let key = Key::new(&it.workload, &it.partition);
        Trouble::about("unplaced", &key, format_args!("lacks {} ({reasons})", counted(it.count as usize, "replica")))
    });
    let violations = plan.violations.iter().take(MOST_LISTED).map(|violation| {
        let Facts { workload, host, .. } = violation.facts();
        let [workload, host] = [workload, host].map(|name| name.map(|name| name.to_string()));
        Trouble { workload, host, ..Trouble::new("violation", format!("{}: {violation}", violation.rule)) }
    });
    unplaced.chain(violations)
}

impl StateCopy {
    pub(super) fn troubles(&self) -> Vec<Trouble> {
        if let Some(outdated) = &self.outdated {
            return vec![Trouble::new("outdated", outdated)];
        }
        let silent = self.hosts.values().filter(|host| host.record.presence == Presence::Offline).count();
        let brake = format!(
            "{} silent, which is too many to be declared lost without the `down` command",
            counted(silent, "host")
        );
        let brake = (self.progress.braked && silent > 0).then(|| Trouble::new("brake", brake));
        let stopped = self.stopped.iter().map(|workload| {
            let message = format!(
                "{workload} fails to `lead`, so its handovers and voluntary moves are stopped, and the leaders that \
                 work are kept. Mend the hook, and they go on by themselves"
            );
            Trouble { workload: Some(workload.clone()), ..Trouble::new("stopped", message) }
        });
        let own = self.partitions.iter().flat_map(|(key, partition)| {
            let rank = |trouble: &Trouble| GRAVEST_FIRST.iter().position(|kind| *kind == trouble.kind);
            self.troubles_of(key, partition).map(move |trouble| (rank(&trouble), key, trouble))
        });
        let own = own.k_smallest(MOST_LISTED).map(|(.., trouble)| trouble);
        let orphans = self.orphans.iter().map(|(host, key)| {
            Trouble::about("orphan", key, format_args!("is on {host}, and is left alone since nobody has declared it"))
                .on(host)
        });
        let all = brake.into_iter().chain(stopped).chain(own).chain(self.verdict.troubles.iter().cloned());
        all.chain(orphans).take(MOST_LISTED).collect()
    }

    fn troubles_of(&self, key: &Key, partition: &Partition) -> impl Iterator<Item = Trouble> {
        let failures = partition.replicas.iter().filter_map(|Replica { host, seen, .. }| {
            let message = match seen.failure.as_deref() {
                Some(Failure { verb, message, .. }) => format!("fails to `{verb}` on {host}: {message}"),
                None => seen.failed_since.map(|_| format!("has failed on {host}, says its check"))?,
            };
            Some(Trouble::about("failure", key, message).on(host))
        });
        let bars = partition.bars.iter().filter_map(|bar| {
            let (host, left) = (&bar.host, bar.until?.saturating_sub(self.now.moment).as_secs() + 1);
            let cause = if bar.cause == Cause::Cancelled { "had a step cancelled" } else { "has kept failing" };
            let message = format_args!("{cause} on {host}, and keeps off it for at least {left} s");
            Some(Trouble::about("barred", key, message).on(host))
        });
        self.outage(key, partition).into_iter().chain(failures).chain(bars)
    }

    fn outage(&self, key: &Key, partition: &Partition) -> Option<Trouble> {
        if partition.health.is_read_only {
            let (in_sync, least) =
                (partition.replicas.iter().filter(|it| it.is_whole).count(), partition.desired.min_in_sync);
            let message = format_args!(
                "has {} in sync and needs {least} by `min_in_sync`, so its leader may take no writes until another \
                 catches up",
                counted(in_sync, "replica")
            );
            return Some(Trouble::about("read-only", key, message));
        }
        let unavailable = |message: &str| Some(Trouble::about("unavailable", key, message));
        if !partition.health.is_unavailable {
            return None;
        } else if partition.is_within_grace(self.now.moment) {
            return unavailable("waits a lease for its hosts to report which of them have its latest writes");
        }
        if partition.is_outgrown {
            return unavailable(&format!(
                "waits, since agents hold more partitions of {0} than are declared, and routers would miss most keys. \
                 Apply {0} with all its `partitions`, or run `trimtab accept-loss {0}` to go on without the others",
                key.workload()
            ));
        }
        match partition.shortfall(&self.hosts) {
            Some(shortfall) => Some(self.wait_for_data(key, partition, &shortfall)),
            None if partition.has_live_replica(&self.hosts) => unavailable("has no leader"),
            None if partition.has_data => unavailable("has no live replica"),
            None => None,
        }
    }

    fn wait_for_data(&self, key: &Key, partition: &Partition, shortfall: &Shortfall) -> Trouble {
        let Shortfall { silent, failed, missing } = shortfall;
        let has = if partition.is_recovering() { "may have" } else { "has" };
        let joint = if partition.is_recovering() { " and " } else { " or " };
        let list = |hosts: &[HostName]| hosts.iter().join(joint);
        let waits = [
            (silent, format!("for {}, which {has} its latest writes", list(silent))),
            (failed, format!("for its failed copy on {}, which {has} its latest writes", list(failed))),
            (
                missing,
                format!("for {}, which {has} had its latest writes, and whose agent doesn't have it", list(missing)),
            ),
        ];
        let waits =
            waits.into_iter().filter(|(hosts, _)| !hosts.is_empty()).map(|(_, words)| words).join(&format!(",{joint}"));
        let best = partition.best_copy(&self.hosts);
        let (state, way_back) = match () {
            () if !missing.is_empty() => (format!("waits {waits}"), "Start that agent on its right --state"),
            () if !waits.is_empty() => (format!("waits {waits}"), "Bring that back"),
            () if best.is_some() => ("has no copy that is known to have every write".into(), "Look for a better one"),
            () => ("has lost every copy, and is not made anew empty".into(), "Start an agent that has one"),
        };
        let way_on = best.map_or("start it again empty".into(), |host| format!("go on from its copy on {host}"));
        let command = format!("trimtab accept-loss {} {}", key.workload(), key.partition());
        let kind = if shortfall.is_loss() { "lost" } else { "unavailable" };
        let trouble = Trouble::about(kind, key, format_args!("{state}. {way_back}, or run `{command}` to {way_on}"));
        Trouble { host: missing.iter().chain(shortfall.hosts()).next().map(ToString::to_string), ..trouble }
    }
}
