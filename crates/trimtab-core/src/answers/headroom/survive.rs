//! If any one host or domain is lost, is everything still served and rebuilt within the rules?

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Repairs;
use crate::model::{Held, HostId, PartitionId, Table};
use crate::search::losses::{Domain, Losses};
use crate::suggest::suggestion;
use crate::{AnswerError, Fix, Name, Obstacle, Options, Planner, measures};

/// Whether a cluster survives the loss of any one host, or of any one value of a label.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Survival {
    /// How many losses were tried.
    pub domains: usize,
    /// The losses that are not survived: those that stop service first, then by name.
    pub failures: Vec<Loss>,
    /// Changes with which all of them are survived, the cheapest first.
    pub fixes: Vec<Fix>,
    /// What the answer takes as done.
    pub repairs: Repairs,
    /// What a yes can't vouch for, beside `policy.unchecked`, each with the reason.
    pub unchecked: BTreeMap<Name, String>,
}

/// A loss that is not survived.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loss {
    /// The host, or the value of the label.
    pub domain: Name,
    /// Whether every partition would still have a live replica, or restart.
    pub served: bool,
    /// What can't be rebuilt, and why.
    pub reason: Obstacle,
    /// Whether there is no way to rebuild, and not just none that was found.
    pub proven: bool,
}

impl Survival {
    /// Whether every loss is survived.
    pub fn survives(&self) -> bool {
        self.failures.is_empty()
    }

    /// Whether the verdict is certain. A yes always is.
    pub fn proven(&self) -> bool {
        self.survives() || self.failures.iter().any(|loss| loss.proven)
    }
}

/// A loss, with the replicas that it strands, each as its partition and host.
pub(super) struct Failure {
    pub loss: Loss,
    pub stranded: Vec<(PartitionId, HostId)>,
}

impl Planner {
    /// Loses each value of a label in turn, and places its replicas on the rest, moving nothing else. The label `host`
    /// is each host's name.
    pub fn survival(&self, label: &str, options: &Options) -> Result<Survival, AnswerError> {
        self.require_label(label)?;
        options.with_threads(|| {
            let (failures, repairs) = self.failures(label, options)?;
            let fixes = self.survival_fixes(label, &failures, options);
            let (model, domains) = (self.model(), Domain::all(self.model(), label));
            let mut unchecked = BTreeMap::new();
            if model.stays_put && failures.is_empty() {
                let mut losses = Losses::new(model, self.layout(), &[], Losses::LEAST_BUDGET);
                unchecked.extend(losses.crowded_out(&domains).map(|doubt| ("order".into(), doubt)));
            }
            let failures = failures.into_iter().map(|failure| failure.loss).sorted_by_key(|loss| loss.served).collect();
            Ok(Survival { domains: domains.len(), failures, fixes, repairs, unchecked })
        })?
    }

    pub(super) fn require_label(&self, label: &str) -> Result<(), AnswerError> {
        let (hosts, host) = (&self.cluster().hosts, Name::from("host"));
        if host == label || hosts.iter().any(|host| host.label(label).is_some()) {
            return Ok(());
        }
        let known = hosts.iter().flat_map(|host| host.labels.keys()).chain([&host]).sorted().dedup().collect_vec();
        let remedy = suggestion(label, known.iter().copied())
            .unwrap_or_else(|| format!("use one of {}", known.iter().take(12).join(", ")));
        Err(AnswerError::in_argument("survive", format!("no host has the label `{label}`"), Some(remedy)))
    }

    pub(super) fn failures(&self, label: &str, options: &Options) -> Result<(Vec<Failure>, Repairs), AnswerError> {
        /// The hosts that exhaustive searches may look at, in all and for one loss.
        const WORK: (usize, usize) = (10_000_000, 1_000_000);
        let (repaired, repairs) = self.repaired(options)?;
        let (model, layout) = (repaired.model(), repaired.layout());
        let domains = Domain::all(model, label);
        let budget = (WORK.0 / domains.len().max(1)).clamp(Losses::LEAST_BUDGET, WORK.1);
        let mut losses = Losses::new(model, layout, &measures::spares(model, layout), budget);
        let failed_rebuilds = losses.try_each(&domains.iter().collect_vec(), |failed_rebuild| {
            (
                failed_rebuild.reason(),
                failed_rebuild.stuck.proven,
                failed_rebuild.stranded(),
                failed_rebuild.keeps_serving(),
            )
        });
        let at_risk = if repairs.steps > 0 { self.at_risk_today(&domains) } else { vec![None; domains.len()] };
        let failures =
            itertools::izip!(domains, failed_rebuilds, at_risk).filter_map(|(domain, failed_rebuild, at_risk)| {
                let until_repaired = at_risk.map(|partition| {
                    (
                        Obstacle::AwaitsRepair { partition: self.model().partition_name(partition) },
                        true,
                        Vec::new(),
                        false,
                    )
                });
                let (reason, proven, stranded, served) = match failed_rebuild {
                    Some((.., true)) | None if until_repaired.is_some() => until_repaired,
                    failed_rebuild => failed_rebuild,
                }?;
                Some(Failure { loss: Loss { domain: domain.name, served, reason, proven }, stranded })
            });
        Ok((failures.collect(), repairs))
    }

    /// For each domain, a partition whose data is live only there. Repairs take time, and a loss may come first.
    fn at_risk_today(&self, domains: &[Domain]) -> Vec<Option<PartitionId>> {
        let model = self.model();
        let mut domain_of = Table::<HostId, _>::filled(model.hosts.len(), 0);
        for (index, domain) in domains.iter().enumerate() {
            domain.hosts.iter().for_each(|&host| domain_of[host] = index);
        }
        let mut at_risk = vec![None; domains.len()];
        for (partition, row) in model.partitions.entries() {
            let is_live = |held: &&Held| held.is_live(model);
            let places = self.layout().of(partition).iter().filter(is_live).map(|held| domain_of[held.host]);
            if let Ok(only) = places.dedup().exactly_one()
                && row.wanted > 0
                && !model.workload_of(partition).restarts()
            {
                at_risk[only].get_or_insert(partition);
            }
        }
        at_risk
    }
}
