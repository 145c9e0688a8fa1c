//! Add hosts: like which, and where.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Candidate, Case};
use crate::answers::explain::trials::Variable;
use crate::answers::names::unused_values;
use crate::model::{HOST_LABEL, HostId, LabelId, ReplicaId, UNLIMITED};
use crate::rules::matches;
use crate::{Name, Remedy};

/// Each place that may get hosts costs some trials.
const MOST_PLACES: usize = 6;
/// How many partitions in trouble have a say in where hosts go.
const MOST_ASKED: usize = 100;

impl<'a> Case<'a> {
    /// In domains that there are; failing that, in new ones.
    pub(super) fn new_hosts(&self) -> Vec<Candidate<'a>> {
        let (patterns, labels) = (self.patterns(), self.counted_labels());
        let Some(&best) = patterns.first() else { return Vec::new() };
        // The first variable is lowered first, so the best place goes last.
        let known = self.places(&patterns, &labels).into_iter().rev().map(|like| self.copies(like, BTreeMap::new()));
        let wanted = self.end.placement.row(self.host_objections.replica).wanted as usize;
        let unknown = |labels: &[LabelId]| {
            (0..wanted.clamp(1, MOST_PLACES)).rev().map(|nth| self.copies(best, self.new_domain(labels, nth))).collect()
        };
        let all_at_once = (labels.len() > 1).then_some(&labels[..]);
        [known.collect()].into_iter().chain(labels.chunks(1).chain(all_at_once).map(unknown)).collect()
    }

    /// The labels by which a hard rule counts the workload's replicas.
    fn counted_labels(&self) -> Vec<LabelId> {
        let labels = self.row().hard_rules.iter().map(|&rule| self.end.model().rules[rule].label);
        labels.filter(|&label| label != HOST_LABEL).unique().collect()
    }

    /// The hosts whose empty copy could hold the replica: those that need no other label first, then the roomiest.
    fn patterns(&self) -> Vec<HostId> {
        let (placement, model, replica) = (&self.end.placement, self.end.model(), self.host_objections.replica);
        let holds = |host: HostId| {
            let footprint = placement.footprint(replica, placement.spot_on(replica, host));
            let limits = model.limit[host].iter().enumerate().filter(|&(resource, _)| footprint.of(resource) > 0);
            limits.map(|(resource, limit)| limit / footprint.of(resource)).min().unwrap_or(UNLIMITED)
        };
        let is_avoided =
            |host: HostId| self.row().avoid.iter().any(|term| *term.0 != "host" && matches(&model.hosts[host], term));
        let admitting =
            self.host_objections.hosts.iter().filter(|miss| !miss.is_by("taint") && !miss.is_by("reservation"));
        let hosts = admitting
            .map(|miss| miss.host)
            .filter(|&host| holds(host) > 0 && !is_avoided(host) && model.rules_allow(self.row(), host));
        let quality = |&host: &HostId| {
            (self.unmet_labels(host).len(), Reverse(holds(host)), model.hosts[host].cost, model.state(host), host)
        };
        hosts.sorted_by_cached_key(quality).collect()
    }

    /// What a copy of a host must be given to meet the workload's `require`.
    fn unmet_labels(&self, host: HostId) -> BTreeMap<Name, Name> {
        let unmet = self.row().require.iter().filter(|&term| !matches(&self.end.model().hosts[host], term));
        unmet.filter_map(|(label, values)| Some((label.clone(), values.first()?.clone()))).collect()
    }

    /// The best pattern in each of a few domains, which between them are open to every replica in trouble.
    fn places(&self, patterns: &[HostId], labels: &[LabelId]) -> Vec<HostId> {
        let (placement, model) = (&self.end.placement, self.end.model());
        let place = |&host: &HostId| labels.iter().map(|&label| model.domain(label, host)).collect_vec();
        let hosts_in = patterns.iter().copied().into_group_map_by(place);
        let places = patterns.iter().map(place).unique().map(|place| &hosts_in[&place]).collect_vec();
        let is_open_to = |hosts: &[HostId], replica: ReplicaId| {
            let objectors = |&host| self.end.rules.objectors(placement, replica, placement.spot_on(replica, host));
            hosts
                .iter()
                .any(|host| objectors(host).all(|(kind, ..)| !model.rules.iter().any(|row| row.name == kind.name)))
        };
        let mut chosen: Vec<HostId> = Vec::new();
        let by_partition =
            self.troubled.chunk_by(|&left, &right| placement.partition(left) == placement.partition(right));
        for replicas in by_partition.take(MOST_ASKED) {
            let chosen_first = places.iter().sorted_by_key(|hosts| !chosen.contains(&hosts[0]));
            let open = chosen_first.filter(|hosts| replicas.iter().any(|&replica| is_open_to(hosts, replica)));
            chosen.extend(open.take(replicas.len()).map(|hosts| hosts[0]));
            chosen = chosen.into_iter().unique().collect();
        }
        // What one replica would be refused, it may be allowed once the others have their hosts.
        if self.troubled.len() > 1 || chosen.is_empty() {
            chosen.extend(places.iter().map(|hosts| hosts[0]).filter(|_| places.len() <= MOST_PLACES));
        }
        chosen.into_iter().unique().take(MOST_PLACES).collect()
    }

    /// The `nth` value that no host has, of each label.
    fn new_domain(&self, labels: &[LabelId], nth: usize) -> BTreeMap<Name, Name> {
        let model = self.end.model();
        let names = labels.iter().map(|&label| &model.labels[label].name);
        names.filter_map(|label| Some((label.clone(), unused_values(model, label).nth(nth)?))).collect()
    }

    fn copies(&self, like: HostId, mut labels: BTreeMap<Name, Name>) -> Variable<'a> {
        let (placement, model) = (&self.end.placement, self.end.model());
        let host = &model.hosts[like];
        labels.extend(self.unmet_labels(like));
        let counted = self.counted_labels().into_iter().map(|label| &model.labels[label].name);
        let domains: BTreeMap<_, _> =
            counted.filter_map(|label| Some((label.clone(), host.label(label)?.clone()))).collect();
        // Others that are in trouble may take new hosts first, and so may the spares.
        let missing: usize = model.partitions.ids().map(|partition| placement.vacancies(partition).count()).sum();
        let violators = self.end.rules.violators(placement, crate::rules::Tier::is_hard).len();
        let reserve = model.policy.spare_hosts as usize + self.row().isolated_hosts.unwrap_or(0) as usize;
        let most = (missing + violators + reserve).min(model.hosts.len().max(100));
        Variable::new(most as u64, move |count| Remedy::AddHosts {
            count: count as usize,
            like: host.name.clone(),
            labels: labels.clone(),
            domains: domains.clone(),
        })
    }
}
