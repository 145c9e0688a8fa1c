//! Going on without some of a partition's writes. Only an operator decides that.

use itertools::Itertools;

use super::{Context, Partition, Phase, Replica};
use crate::manager::host::{Host, HostName, Hosts};

impl Partition {
    /// Of the copies that work, the one that had every write most lately.
    pub fn best_copy(&self, hosts: &Hosts) -> Option<&HostName> {
        let works = |replica: &&Replica| {
            let is_online = hosts.get(&replica.host).is_some_and(Host::is_online);
            is_online && replica.is_reported_held() && replica.seen.failed_since.is_none()
        };
        most_recent(self.replicas.iter().filter(works))
    }

    /// What accepting the loss would do, for people. `kept` is the copy to go on from.
    pub fn describe_loss(&self, kept: Option<&HostName>, hosts: &Hosts) -> String {
        let shortfall = self.shortfall(hosts).unwrap_or_default();
        let Some(kept) = kept else {
            let copies = self.replicas.iter().filter(|replica| replica.phase.is_held()).map(|replica| &replica.host);
            let copies = shortfall.hosts().chain(copies).unique().join(" and ");
            let copies = if copies.is_empty() { copies } else { format!(", with any copy on {copies}") };
            return format!("starts again empty, and gives up all its data{copies}");
        };
        let others = shortfall.hosts().filter(|host| *host != kept).join(" or ");
        let writes = if others.is_empty() {
            "any write that it lacks".into()
        } else {
            format!("any write that only {others} has")
        };
        if self.replica(kept).is_some_and(Replica::is_reported_held) {
            return format!("goes on from its copy on {kept}, and gives up {writes}");
        }
        let copies = self.replicas.iter().filter(|it| it.phase.is_held()).map(|it| &it.host).join(" and ");
        let copies = if copies.is_empty() { copies } else { format!(", since the copy on {copies} is overwritten") };
        format!(
            "goes on from whatever {kept} has, though its agent has no record of it, and gives up {writes}. If {kept} \
             has nothing, all is lost{copies}"
        )
    }

    /// Goes on from the copy on one host, or from nothing.
    pub fn accept_loss(&mut self, kept: Option<&HostName>, context: &mut Context) {
        self.is_inherited = true;
        if self.is_recovering() {
            // A host that has not reported may have led in any epoch.
            context.store.raise_epoch_floor(context.wall_ms);
        }
        if let Some(host) = kept.filter(|host| self.replica(host).is_none()) {
            self.replicas.push(Replica::new(host.clone(), Phase::Adopting, self.desired.size.clone()));
        }
        let kept_index = kept.and_then(|host| self.position(host));
        let is_recorded = kept_index.is_some_and(|index| self.replicas[index].is_reported_held());
        if let Some(index) = kept_index {
            self.replicas[index].phase = Phase::Live;
        }
        self.go_on_from(kept.cloned().as_slice(), context);
        match kept_index {
            Some(index) if !is_recorded => self.replicas[index].phase = Phase::Adopting,
            Some(_) => {}
            None => self.drop_every_copy(context),
        }
    }

    fn drop_every_copy(&mut self, context: &mut Context) {
        let is_gone = |replica: &Replica| replica.phase == Phase::Missing && !replica.is_reported_held();
        let is_left = |replica: &Replica| !replica.phase.is_leaving() && !is_gone(replica);
        while let Some(index) = self.replicas.iter().position(is_left) {
            self.dismiss(index, context);
        }
    }

    /// An operator has removed the hosts of the last copies with every write, and has allowed that to lose data.
    pub fn fall_back_on_older_copy(&mut self, context: &mut Context) {
        let held = self.replicas.iter().filter(|replica| replica.phase.is_held());
        let best = self.best_copy(context.hosts).or(most_recent(held)).cloned();
        if let Some(host) = best.filter(|_| !self.is_recovering() && !self.replicas.iter().any(|it| it.is_whole)) {
            context.tell("lost", &host, format!("goes on from its copy on {host}, which may lack the latest writes"));
            self.go_on_from(&[host], context);
        }
    }
}

fn most_recent<'a>(copies: impl DoubleEndedIterator<Item = &'a Replica>) -> Option<&'a HostName> {
    copies.rev().max_by_key(|replica| (replica.whole_until, replica.seen.epoch)).map(|replica| &replica.host)
}
