//! What a cluster lacks in sum. That rules a purchase out without a plan, and so bounds the price.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use crate::Planner;
use crate::model::{Amount, HostId, Model, to_f64};
use crate::search::losses::Domain;

/// How many hosts of each kind.
pub(super) type Counts = Vec<usize>;

/// The most purchases that are listed.
const MOST_PURCHASES: usize = 200_000;

pub(super) struct Shortage {
    prices: Vec<Amount>,
    sums: Vec<Sum>,
}

/// One resource, or the number of hosts, once one domain or none is lost.
#[derive(PartialEq)]
struct Sum {
    need: Amount,
    /// What the hosts of today supply.
    owned: Amount,
    /// What one host of each kind adds.
    each: Vec<Amount>,
    /// The kind of which one host is lost.
    short_of_one: Option<usize>,
}

impl Shortage {
    /// The planner's last hosts are one of each kind, in the order of `prices`.
    pub fn new(planner: &Planner, prices: Vec<Amount>, survive: &[&str]) -> Self {
        let (model, hosts) = (&**planner.model(), &planner.cluster().hosts);
        let samples = &hosts[hosts.len() - prices.len()..];
        let kinds = samples.iter().filter_map(|host| model.host_id(&host.name)).collect_vec();
        let labelled =
            survive.iter().flat_map(|&label| Domain::all(model, label).into_iter().map(move |it| (label, it)));
        let losses = labelled.map(|(label, domain)| {
            // Each host is a domain of its own where the label doesn't put it with others.
            let is_alone = |&host: &HostId| label == "host" || model.hosts[host].label(label).is_none();
            let one = kinds.iter().position(|kind| domain.hosts.contains(kind) && is_alone(kind));
            (if one.is_some() { Vec::new() } else { domain.hosts }, one)
        });
        let losses = losses.chain([(Vec::new(), None)]).collect_vec();

        let mut sums = Vec::new();
        for (measure, need) in needs(planner).into_iter().enumerate().filter(|&(_, need)| need > 0) {
            let supply = |host: HostId| supply(model, host, measure, need);
            let of_owned = |host: HostId| if kinds.contains(&host) { 0 } else { supply(host) };
            let owned: Amount = model.hosts.ids().map(of_owned).sum();
            let all = losses.iter().map(|(lost, short_of_one)| Sum {
                need,
                owned: owned - lost.iter().copied().map(of_owned).sum::<Amount>(),
                each: kinds.iter().map(|kind| if lost.contains(kind) { 0 } else { supply(*kind) }).collect(),
                short_of_one: *short_of_one,
            });
            sums.extend(all.sorted_by_key(|sum| sum.owned).unique_by(|sum| (sum.each.clone(), sum.short_of_one)));
        }
        Self { prices, sums }
    }

    pub fn price(&self, counts: &[usize]) -> Amount {
        counts.iter().zip(&self.prices).map(|(&count, price)| count as Amount * price).sum()
    }

    /// The least share that a purchase leaves to spare. `None` if it leaves something short.
    pub fn slack(&self, counts: &[usize]) -> Option<f64> {
        self.sums.iter().try_fold(f64::INFINITY, |least, sum| {
            let left = |kind: usize| counts[kind].saturating_sub((sum.short_of_one == Some(kind)).into()) as Amount;
            let bought: Amount = sum.each.iter().enumerate().map(|(kind, each)| left(kind) * each).sum();
            let spare = sum.owned + bought - sum.need;
            (spare >= 0).then(|| least.min(to_f64(spare) / to_f64(sum.need)))
        })
    }

    /// The purchases below a price that leave nothing short, the cheapest first, each with its slack.
    pub fn candidates(&self, ceiling: Amount) -> impl Iterator<Item = (Counts, f64)> {
        let listed = self.by_price().take(MOST_PURCHASES).take_while(move |(price, _)| *price < ceiling);
        listed.filter_map(|(_, counts)| self.slack(&counts).map(|slack| (counts, slack)))
    }

    /// No purchase for less leaves nothing short, and none at all if this is `None`. `known` is the price of one that does.
    pub fn least_price(&self, known: Option<Amount>) -> Option<Amount> {
        let in_fractions = |sum: &Sum| {
            let kinds = sum.each.iter().zip(&self.prices).filter(|&(&each, _)| each > 0);
            let price =
                |(&each, &price): (&Amount, &Amount)| to_f64(sum.need - sum.owned) / to_f64(each) * price as f64;
            // Rounding must not lift a bound.
            kinds.map(|kind| (price(kind) * (1.0 - 1e-12)) as Amount).min()
        };
        let short = self.sums.iter().filter(|sum| sum.owned < sum.need);
        let fractional = short.map(in_fractions).try_fold(0, |most: Amount, price| Some(most.max(price?)))?;
        let is_last = |(listed, (price, counts)): &(usize, (Amount, Counts))| {
            *listed == MOST_PURCHASES || Some(*price) == known || self.slack(counts).is_some()
        };
        self.by_price().enumerate().find(is_last).map(|(_, (price, _))| price.max(fractional))
    }

    /// Every purchase, the cheapest first.
    fn by_price(&self) -> impl Iterator<Item = (Amount, Counts)> {
        let mut next = BinaryHeap::from([Reverse((0, vec![0; self.prices.len()]))]);
        std::iter::from_fn(move || {
            let Reverse((price, counts)) = next.pop()?;
            // Adding only to the last kind bought, and to later ones, reaches each purchase once.
            for kind in counts.iter().rposition(|&count| count > 0).unwrap_or(0)..counts.len() {
                let mut more = counts.clone();
                more[kind] += 1;
                next.push(Reverse((price + self.prices[kind], more)));
            }
            Some((price, counts))
        })
    }
}

/// The least that all wanted replicas use of each resource, and last the hosts that the widest partition needs.
fn needs(planner: &Planner) -> Vec<Amount> {
    let model = planner.model();
    let mut needs = vec![0; model.resources.len()];
    for (partition, row) in model.partitions.entries().filter(|(_, row)| row.wanted > 0) {
        let sizes = planner.layout().of(partition).iter().map(|held| held.size);
        for (resource, need) in needs.iter_mut().enumerate() {
            let of = |size| model.sizes[size][resource];
            *need += sizes.clone().map(of).fold(of(row.size), Amount::min) * Amount::from(row.wanted);
            *need += row.leader.map_or(0, of);
        }
    }
    needs.push(model.partitions.iter().map(|row| row.wanted).max().unwrap_or(0).into());
    needs
}

/// The most of a need that a host could meet.
fn supply(model: &Model, host: HostId, measure: usize, need: Amount) -> Amount {
    if model.state(host).must_empty() { 0 } else { model.limit[host].get(measure).map_or(1, |&limit| limit.min(need)) }
}
