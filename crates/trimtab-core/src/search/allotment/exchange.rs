//! Passes empty hosts between owners, one way or in exchange, until each owner's hosts fit what it needs.

use itertools::{Itertools, izip};

use crate::search::Rng;
use crate::search::anneal::Acceptance;

/// An owner whose hosts are within this share of its needs has no more to gain.
const NEAR_ENOUGH: f64 = 0.03;
/// How much it matters that an owner's capacity is even over the domains, which leaves more ways to fill it.
const EVENNESS_WEIGHT: f64 = 0.15;

/// A host, with its share of each resource.
pub(super) struct Allotted {
    pub capacity: Vec<f64>,
    pub domain: usize,
    /// An index among the claims. With `None`, it is left for shared workloads, of which there are none.
    pub owner: Option<usize>,
    pub is_empty: bool,
}

/// What one owner needs, and what it has been allotted, as shares of the whole.
pub(super) struct Claim {
    pub needed: Vec<f64>,
    pub most_hosts: usize,
    /// The most capacity in one domain that it can use, summed over the resources.
    pub most_per_domain: f64,
    pub capacity: Vec<f64>,
    pub by_domain: Vec<f64>,
    pub hosts: usize,
}

impl Claim {
    fn count(&mut self, host: &Allotted, sign: isize) {
        izip!(&mut self.capacity, &host.capacity).for_each(|(sum, own)| *sum += sign as f64 * own);
        self.by_domain[host.domain] += sign as f64 * host.capacity.iter().sum::<f64>();
        self.hosts = self.hosts.saturating_add_signed(sign);
    }

    fn is_met(&self) -> bool {
        self.hosts <= self.most_hosts
            && izip!(&self.capacity, &self.needed).all(|(has, needs)| (has - needs).abs() <= NEAR_ENOUGH * needs)
            && self.by_domain.iter().all(|&has| has <= (1.0 + NEAR_ENOUGH) * self.most_per_domain)
    }

    /// How badly its hosts suit it, in average hosts, of which there are `count`.
    fn misfit(&self, count: usize) -> f64 {
        let (resources, needed) = (self.needed.len() as f64, self.needed.iter().sum::<f64>());
        let gaps: f64 = izip!(&self.capacity, &self.needed).map(|(has, needs)| (has - needs).powi(2)).sum();
        let unusable: f64 = self.by_domain.iter().map(|has| (has - self.most_per_domain).max(0.0)).sum();
        let gap = ((gaps / resources).sqrt() + unusable / resources) * count as f64;
        let unevenness: f64 =
            self.by_domain.iter().map(|has| (has - needed / self.by_domain.len() as f64).powi(2)).sum();
        // The gap itself draws it to an exact fit. The squares share out what can't be helped.
        let squares = gap * gap + EVENNESS_WEIGHT * unevenness * (count as f64 / resources).powi(2);
        let share = (needed / resources * count as f64).max(1e-3);
        // A host beyond its cap is worse than any lack of capacity.
        gap + squares / share + 1e9 * self.hosts.saturating_sub(self.most_hosts) as f64
    }
}

fn hand(claims: &mut [Claim], host: &mut Allotted, to: Option<usize>) {
    std::mem::replace(&mut host.owner, to).into_iter().for_each(|from| claims[from].count(host, -1));
    to.into_iter().for_each(|to| claims[to].count(host, 1));
}

pub(super) fn anneal(hosts: &mut [Allotted], mut claims: Vec<Claim>) {
    const TRIALS_PER_HOST: usize = 8_000;
    const MOST_TRIALS: usize = 800_000;
    /// The first temperature, in average hosts, and the share of the trials after which it is 0.
    const HEAT: f64 = 0.3;
    const COOLED: f64 = 0.8;
    hosts.iter().for_each(|host| host.owner.into_iter().for_each(|owner| claims[owner].count(host, 1)));
    if claims.iter().all(Claim::is_met) {
        return;
    }
    let (empty, mut rng) = (hosts.iter().positions(|host| host.is_empty).collect_vec(), Rng::new(0));
    let trials = (TRIALS_PER_HOST * empty.len()).min(MOST_TRIALS);
    let (count, acceptance) = (hosts.len(), Acceptance::new());
    for trial in 0..trials {
        let temperature = HEAT * (1.0 - trial as f64 / trials as f64 / COOLED).max(0.0);
        let leeway = temperature * f64::from(acceptance.draw(&mut rng));
        let Some((one, other)) = rng.pick(&empty).zip(rng.pick(&empty)) else { break };
        let is_exchange = rng.below(2) == 0;
        let (from, to) =
            (hosts[one].owner, if is_exchange { hosts[other].owner } else { Some(rng.below(claims.len())) });
        if from == to {
            continue;
        }
        let misfit =
            |claims: &[Claim]| from.into_iter().chain(to).map(|owner| claims[owner].misfit(count)).sum::<f64>();
        let mut pass = |claims: &mut [Claim], (there, back)| {
            hand(claims, &mut hosts[one], there);
            if is_exchange {
                hand(claims, &mut hosts[other], back);
            }
        };
        let before = misfit(&claims);
        pass(&mut claims, (to, from));
        // A rounding error is no reason for a change.
        if misfit(&claims) > before * (1.0 - 1e-9) + leeway {
            pass(&mut claims, (from, to));
        }
    }
}
