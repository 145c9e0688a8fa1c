//! Colours hosts so that no partition has more of one colour than it can spare.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::outage::Outages;
use crate::Obstacle;
use crate::model::{HostId, Layout, Model, PartitionId, Table};

/// With up to so many hosts, every colouring is tried for as long as the budget lasts.
const FEW_HOSTS: usize = 64;

/// The live replicas that an outage must leave.
pub(super) fn min_active(model: &Model, partition: PartitionId) -> usize {
    let wanted = model.partitions[partition].wanted;
    let usual = wanted.saturating_sub(1).max(model.workload_of(partition).min_in_sync);
    if wanted == 0 { 0 } else { model.workload_of(partition).min_active.unwrap_or(usual) as usize }
}

/// A partition that can spare some of its live replicas, but not all.
struct Quorum {
    hosts: SmallVec<[HostId; 4]>,
    spare: usize,
}

pub(super) struct Quorums {
    quorums: Vec<Quorum>,
    /// For each host, the quorums that it is in.
    memberships: Table<HostId, Vec<u32>>,
    /// For each host, the partitions that can spare nothing.
    needing: Table<HostId, Vec<PartitionId>>,
    /// Why some of those can't, although they have replicas enough.
    objections: FxHashMap<(HostId, PartitionId), Obstacle>,
}

/// Each host's batch, if it has one yet.
type Colours = Table<HostId, Option<usize>>;
type Batches = Vec<Vec<HostId>>;

impl Quorums {
    pub fn new(model: &Model, layout: &Layout) -> Self {
        Self::with_outages(model, layout, Outages::new(model, layout).as_ref())
    }

    pub fn with_outages(model: &Model, layout: &Layout, outages: Option<&Outages>) -> Self {
        let (mut quorums, mut needing) = (Vec::new(), Table::filled(model.hosts.len(), Vec::new()));
        let mut memberships = Table::filled(model.hosts.len(), Vec::new());
        for partition in model.partitions.ids() {
            let live = layout.of(partition).iter().filter(|held| held.is_live(model));
            let hosts: SmallVec<_> = live.map(|held| held.host).collect();
            match hosts.len().saturating_sub(min_active(model, partition)) {
                0 => hosts.iter().for_each(|&host| needing[host].push(partition)),
                spare if spare < hosts.len() => {
                    hosts.iter().for_each(|&host| memberships[host].push(quorums.len() as u32));
                    quorums.push(Quorum { hosts, spare });
                }
                _ => {}
            }
        }
        let mut objections = FxHashMap::default();
        if let Some(outages) = outages {
            for host in model.hosts.ids() {
                let counted = needing[host].len();
                for (partition, objection) in outages.objections(&[host]) {
                    if needing[host][..counted].binary_search(&partition).is_err() {
                        needing[host].push(partition);
                        objections.insert((host, partition), objection);
                    }
                }
            }
        }
        Self { quorums, memberships, needing, objections }
    }

    pub fn objection(&self, host: HostId, partition: PartitionId) -> Option<&Obstacle> {
        self.objections.get(&(host, partition))
    }

    /// The partitions that can't spare their replica on a host. Batches take no account of them.
    pub fn needing(&self, host: HostId) -> &[PartitionId] {
        &self.needing[host]
    }

    /// The fewest batches found, the largest first, and whether no fewer would do.
    pub fn fewest_batches(&self, model: &Model, hosts: &[HostId]) -> (Batches, bool) {
        let busiest_first = hosts.iter().copied().sorted_by_key(|&host| Reverse(self.memberships[host].len()));
        let busiest_first = busiest_first.collect_vec();
        let least = self.least_batches(&busiest_first);
        // Replicas are spread by labels, so a zone or a rack at a time is often best.
        let labels = model.labels.iter().skip(1).map(|label| &label.name);
        let labels = labels.chain(hosts.iter().take(1).flat_map(|&host| model.hosts[host].labels.keys())).unique();
        let by_labels = labels.take(16).map(|label| {
            self.first_fit(busiest_first.iter().copied().sorted_by_key(|&host| model.hosts[host].label(label)))
        });
        let starts = [self.first_fit(busiest_first.iter().copied())].into_iter().chain(by_labels);
        let mut best = self.reshuffled(starts.min_by_key(Vec::len).unwrap_or_default(), least);
        let (mut is_proven, mut budget) = (best.len() <= least, 200_000);
        while !is_proven && hosts.len() <= FEW_HOSTS {
            let mut colours = Table::filled(self.memberships.len(), None);
            match self.colour_all(&busiest_first, &mut colours, 0, best.len() - 1, &mut budget) {
                Some(true) => best = batches(&colours),
                Some(false) => is_proven = true,
                None => break,
            }
            is_proven |= best.len() <= least;
        }
        best.iter_mut().for_each(|batch| batch.sort_unstable());
        best.sort_by_key(|batch| (Reverse(batch.len()), batch[0]));
        (best, is_proven)
    }

    /// Puts each host in the first batch that it may join.
    pub fn first_fit(&self, hosts: impl Iterator<Item = HostId>) -> Batches {
        let (mut colours, mut batches) = (Table::filled(self.memberships.len(), None), Batches::new());
        for host in hosts {
            let colour = self.open_colours(host, &colours, batches.len()).next().unwrap_or(batches.len());
            batches.resize(batches.len().max(colour + 1), Vec::new());
            batches[colour].push(host);
            colours[host] = Some(colour);
        }
        batches
    }

    /// Fits the hosts again, a batch at a time in another order. That never takes more batches, and may take fewer.
    fn reshuffled(&self, mut batches: Batches, least: usize) -> Batches {
        let work: usize = self.memberships.iter().map(|quorums| 1 + quorums.len()).sum();
        for pass in 0..(2_000_000 / work.max(1)).clamp(2, 200) {
            match pass % 3 {
                _ if batches.len() <= least => break,
                0 => batches.reverse(),
                1 => batches.sort_by_key(|batch| Reverse(batch.len())),
                _ => batches.rotate_left(1),
            }
            batches = self.first_fit(batches.into_iter().flatten());
        }
        batches
    }

    /// Those of the first `count` batches that a host may join.
    fn open_colours(&self, host: HostId, colours: &Colours, count: usize) -> impl Iterator<Item = usize> + use<> {
        let mut is_full: SmallVec<[bool; 32]> = smallvec::smallvec![false; count];
        for quorum in self.memberships[host].iter().map(|&index| &self.quorums[index as usize]) {
            let away = quorum.hosts.iter().filter_map(|&other| colours[other]);
            for colour in away.clone() {
                is_full[colour] |= quorum.spare == 1 || away.clone().filter(|&it| it == colour).count() >= quorum.spare;
            }
        }
        is_full.into_iter().positions(|is_full| !is_full)
    }

    /// What one partition needs alone, or a set of hosts of which no two may be away together.
    fn least_batches(&self, busiest_first: &[HostId]) -> usize {
        let mut is_chosen = Table::filled(self.memberships.len(), false);
        busiest_first.iter().for_each(|&host| is_chosen[host] = true);
        let alone =
            |quorum: &Quorum| quorum.hosts.iter().filter(|&&host| is_chosen[host]).count().div_ceil(quorum.spare);
        let rivals = |host: HostId| {
            let quorums = self.memberships[host].iter().map(|&index| &self.quorums[index as usize]);
            let rivals = quorums.filter(|quorum| quorum.spare == 1).flat_map(|quorum| &quorum.hosts);
            rivals.copied().filter(|&other| other != host && is_chosen[other]).sorted().dedup().collect_vec()
        };
        let clique = |&first: &HostId| {
            let (mut candidates, mut size) = (rivals(first), 1);
            while let Some(&next) = candidates.iter().max_by_key(|&&host| self.memberships[host].len()) {
                let rivals = rivals(next);
                candidates.retain(|host| rivals.binary_search(host).is_ok());
                size += 1;
            }
            size
        };
        self.quorums.iter().map(alone).chain(busiest_first.iter().take(64).map(clique)).max().unwrap_or(0)
    }

    /// Whether `most` batches will do, of which `used` have hosts so far. `None` if the budget runs out.
    fn colour_all(
        &self,
        hosts: &[HostId],
        colours: &mut Colours,
        used: usize,
        most: usize,
        budget: &mut usize,
    ) -> Option<bool> {
        let pending = hosts.iter().copied().filter(|&host| colours[host].is_none());
        let work: usize = pending.clone().map(|host| 1 + self.memberships[host].len() / 16).sum();
        *budget = budget.checked_sub(work)?;
        // Empty batches are alike, so only the first is tried.
        let choices = pending.map(|host| (host, self.open_colours(host, colours, most.min(used + 1)).collect_vec()));
        let Some((host, choices)) = choices.min_by_key(|(_, choices)| choices.len()) else { return Some(true) };
        for colour in choices {
            colours[host] = Some(colour);
            if self.colour_all(hosts, colours, used.max(colour + 1), most, budget)? {
                return Some(true);
            }
        }
        colours[host] = None;
        Some(false)
    }
}

fn batches(colours: &Colours) -> Batches {
    let coloured = colours.entries().filter_map(|(host, &colour)| Some((colour?, host))).sorted().collect_vec();
    coloured.chunk_by(|left, right| left.0 == right.0).map(|batch| batch.iter().map(|it| it.1).collect()).collect()
}
