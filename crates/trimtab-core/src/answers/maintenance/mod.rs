//! In which fewest batches can hosts be restarted, so that every partition keeps `min_active` live replicas?

mod batching;
mod drains;
mod evacuate;
mod leader_rules;
mod outage;

use itertools::Itertools;

use self::batching::Quorums;
use self::outage::Outages;
use crate::model::{HostId, Model};
use crate::suggest::suggestion;
use crate::{AnswerError, Name, Obstacle, Options, Plan, Planner};

/// An order in which to restart hosts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Maintenance {
    /// Each begins once the hosts of the last are back, and their replicas have caught up.
    pub batches: Vec<Batch>,
    /// The hosts that can't be restarted even alone, by name.
    pub blocked: Vec<Blocked>,
    /// Whether it is certain that no fewer batches would do.
    pub proven: bool,
}

/// Hosts that may be away at once.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Batch {
    /// By name.
    pub hosts: Vec<Name>,
    /// When evacuating: what to run first, on the cluster as the plans of earlier batches leave it.
    pub plan: Option<Plan>,
}

/// A host that can't be restarted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blocked {
    /// The host.
    pub host: Name,
    /// How many partitions can't spare their replica on it.
    pub needed_by: usize,
    /// Why the first of them can't.
    pub need: Option<Obstacle>,
    /// When evacuating, why its replicas can't be moved off first.
    pub evacuation: Option<Obstacle>,
}

impl Planner {
    /// Sorts hosts into the fewest batches for a rolling restart. Nothing moves.
    pub fn maintenance(&self, hosts: &[Name]) -> Result<Maintenance, AnswerError> {
        let (model, outages) = (self.model(), Outages::new(self.model(), self.layout()));
        let quorums = Quorums::with_outages(model, self.layout(), outages.as_ref());
        let hosts = self.host_ids(hosts)?;
        let (free, blocked): (Vec<_>, Vec<_>) = hosts.iter().partition(|&&host| quorums.needing(host).is_empty());
        let blocked = blocked.into_iter().map(|host| self.blocked(&quorums, host, None));
        let (mut batches, is_least) = quorums.fewest_batches(model, &free);
        let least = batches.len();
        if let Some(outages) = outages {
            batches = outages.split(batches);
        }
        let proven = is_least && batches.len() == least;
        let batches = batches.iter().map(|hosts| Batch::new(model, hosts, None)).collect();
        Ok(Maintenance { batches, blocked: blocked.collect(), proven })
    }

    /// The same, but each batch comes with a plan that first moves off it the replicas that can't be spared.
    pub fn maintenance_with_evacuation(&self, hosts: &[Name], options: &Options) -> Result<Maintenance, AnswerError> {
        let hosts = self.host_ids(hosts)?;
        if self.model().stays_put {
            return drains::in_batches(self.clone(), &hosts, options);
        }
        options.with_threads(|| evacuate::in_batches(self.clone(), &hosts, options))?
    }

    fn host_ids(&self, names: &[Name]) -> Result<Vec<HostId>, AnswerError> {
        let id = |name: &Name| {
            self.model().host_id(name).ok_or_else(|| {
                let nearest = suggestion(name, self.model().hosts.iter().map(|host| &host.name));
                AnswerError::in_argument("hosts", format!("there is no host `{name}`"), nearest)
            })
        };
        names.iter().map(id).process_results(|ids| ids.sorted().dedup().collect())
    }

    fn blocked(&self, quorums: &Quorums, host: HostId, evacuation: Option<Obstacle>) -> Blocked {
        let (model, partitions) = (self.model(), quorums.needing(host));
        let need = partitions.first().map(|&first| {
            quorums.objection(host, first).cloned().unwrap_or_else(|| Obstacle::MinActive {
                partition: model.partition_name(first),
                live: self.layout().of(first).iter().filter(|held| held.is_live(model)).count(),
                needed: batching::min_active(model, first),
            })
        });
        Blocked { host: model.host_name(host), needed_by: partitions.len(), need, evacuation }
    }
}

impl Batch {
    fn new(model: &Model, hosts: &[HostId], plan: Option<Plan>) -> Self {
        Self { hosts: hosts.iter().sorted().map(|&host| model.hosts[host].name.clone()).collect(), plan }
    }
}
