//! What is the cheapest purchase of hosts with which everything fits and survives?

use std::collections::BTreeMap;

use super::buy_bound::{Counts, Shortage};
use crate::answers::bisect::smallest;
use crate::model::Amount;
use crate::{AnswerError, Cluster, Invalid, Name, Options, Plan, Planner, Quantity, Status, WhatIf};
use itertools::Itertools;

/// A kind of host that can be bought.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    /// The host that it is a copy of.
    pub like: Name,
    /// The labels and capacities that it has [in place of that host's](Cluster::add_hosts).
    #[serde(default)]
    pub labels: BTreeMap<Name, Name>,
    /// What one costs.
    pub price: f64,
}

impl Offer {
    /// The most offers that one question may have.
    pub const MOST: usize = 16;

    /// The arrival of so many.
    pub fn what_if(&self, count: usize) -> WhatIf {
        WhatIf::AddHosts { count, like: self.like.clone(), labels: self.labels.clone() }
    }

    fn checked_price(&self) -> Result<Amount, AnswerError> {
        if (0.001..=1e12).contains(&self.price) {
            return Ok((self.price * 1000.0).round() as Amount);
        }
        let message = format!("the price of a host like {} must be from 0.001 to a trillion", self.like);
        Err(AnswerError::in_argument("buy", message, None))
    }
}

/// What to buy.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Buy {
    /// The cheapest purchase that was found. `None` if none was found to be enough.
    pub purchase: Option<Purchase>,
    /// No purchase for less is enough. `None` if none is at any price.
    pub bound: Option<Quantity>,
}

/// Hosts with which everything fits and survives. There are none if it does already.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Purchase {
    /// How many of each offer.
    pub counts: Vec<usize>,
    /// What they cost in all.
    pub price: Quantity,
    /// Their arrival.
    pub what_ifs: Vec<WhatIf>,
    /// A checked plan for the cluster with them.
    pub plan: Plan,
}

impl Buy {
    /// Whether it is certain that nothing cheaper is enough.
    pub fn proven(&self) -> bool {
        self.purchase.as_ref().map(|purchase| purchase.price) == self.bound
    }
}

impl Planner {
    /// Finds the cheapest hosts it can with which a plan leaves nothing missing or broken, and a cluster that
    /// [survives](Self::survival) the loss of any one value of `survive`, and of each label of `policy.survive`.
    pub fn buy(&self, offers: &[Offer], survive: Option<&str>, options: &Options) -> Result<Buy, AnswerError> {
        if !(1..=Offer::MOST).contains(&offers.len()) {
            return Err(AnswerError::in_argument("buy", format!("give from 1 to {} kinds of host", Offer::MOST), None));
        }
        let prices: Vec<_> = offers.iter().map(Offer::checked_price).try_collect()?;
        let with_one_of_each = self.with_hosts(offers, &vec![1; offers.len()]).map_err(|mut invalid| {
            invalid.mistakes.iter_mut().for_each(|mistake| mistake.path = vec!["buy".into()]);
            invalid
        })?;
        let survive = with_one_of_each.labels_to_survive(survive)?;
        let shortage = Shortage::new(&with_one_of_each, prices, &survive);
        let most_useful = self.model().partitions.iter().map(|row| u64::from(row.wanted)).sum::<u64>() + 1;
        let mut search =
            Search { planner: self, offers, survive, options, shortage, most_useful, failed: Vec::new(), best: None };
        options.with_threads(|| search.run())?;
        let known = search.best.as_ref().map(|best| best.price.0);
        Ok(Buy { bound: search.shortage.least_price(known).map(Quantity), purchase: search.best })
    }

    fn with_hosts(&self, offers: &[Offer], counts: &[usize]) -> Result<Self, Invalid> {
        let mut cluster = self.cluster().clone();
        for (offer, &count) in offers.iter().zip(counts) {
            cluster.add_hosts(count, &offer.like, &offer.labels)?;
        }
        Self::new(cluster)
    }
}

struct Search<'a> {
    planner: &'a Planner,
    offers: &'a [Offer],
    survive: Vec<&'a str>,
    options: &'a Options,
    shortage: Shortage,
    /// With a host for each replica and one to lose, more of a kind would not help.
    most_useful: u64,
    failed: Vec<Counts>,
    best: Option<Purchase>,
}

impl Search<'_> {
    fn run(&mut self) {
        let kinds = self.offers.len();
        if self.is_enough(&vec![0; kinds]) {
            return;
        }
        let alone = (0..kinds).map(|kind| (0..kinds).map(|other| usize::from(other == kind)).collect());
        for (done, mix) in alone.chain([vec![1; kinds]]).unique().enumerate() {
            self.options.report("buying", done, kinds + 2);
            self.try_multiples_of(&mix);
        }
        self.options.report("buying", kinds + 1, kinds + 2);
        self.try_cheaper_mixes();
    }

    fn try_multiples_of(&mut self, mix: &Counts) {
        let times = |factor: u64| mix.iter().map(|count| count * factor as usize).collect_vec();
        let model = self.planner.model();
        let allowed = (Cluster::MAX_HOSTS.saturating_sub(model.hosts.len()) / mix.iter().sum::<usize>()) as u64;
        let affordable = u64::try_from((self.ceiling() - 1) / self.shortage.price(mix)).unwrap_or(u64::MAX);
        let most = self.most_useful.min(allowed).min(affordable);
        let Some(least) = smallest(1..=most, |factor| self.shortage.slack(&times(factor)).is_some()) else { return };
        // Rules may need many more hosts than the sums do, but a trial with all that could help would take long.
        let likely = (2 * least + model.hosts.len() as u64).min(most);
        let mut is_enough = |factor| self.is_enough(&times(factor));
        smallest(least..=likely, &mut is_enough).or_else(|| smallest(likely + 1..=most, is_enough));
    }

    fn try_cheaper_mixes(&mut self) {
        let cheaper = self.shortage.candidates(self.ceiling()).collect_vec();
        // The more room a purchase has to spare, the likelier it is enough. So those that have more than every
        // cheaper one can be bisected, which a large cluster needs, as it gets few trials.
        let mut most_slack = f64::NEG_INFINITY;
        let is_roomier = |(_, slack): &&(Counts, f64)| {
            let before = most_slack;
            most_slack = before.max(*slack);
            *slack > before
        };
        let roomiest = cheaper.iter().filter(is_roomier).collect_vec();
        if self.best.is_some() {
            smallest(1..=roomiest.len() as u64, |number| self.is_enough(&roomiest[number as usize - 1].0));
        }

        let size = self.planner.model().partitions.len() + self.planner.model().hosts.len();
        let most_failures = self.failed.len() + (20_000 / size).clamp(4, 500);
        for (counts, _) in &cheaper {
            let is_useless = counts.iter().any(|&count| count as u64 > self.most_useful);
            let is_over = self.failed.len() >= most_failures || self.shortage.price(counts) >= self.ceiling();
            if is_over || (!is_useless && self.is_enough(counts)) {
                break;
            }
        }
    }

    /// The price to beat.
    fn ceiling(&self) -> Amount {
        self.best.as_ref().map_or(Amount::MAX, |best| best.price.0)
    }

    /// Fewer hosts of the same kinds do no better than a purchase that failed. Fewer kinds may, as a new zone can harm.
    fn is_ruled_out(&self, counts: &Counts) -> bool {
        let is_within =
            |failed: &Counts| counts.iter().zip(failed).all(|(&own, &most)| (most.min(1)..=most).contains(&own));
        self.shortage.slack(counts).is_none() || self.failed.iter().any(is_within)
    }

    /// Tries a purchase, and keeps it if it is the cheapest so far.
    fn is_enough(&mut self, counts: &Counts) -> bool {
        if self.is_ruled_out(counts) || self.options.should_stop() {
            return false;
        }
        let Some(plan) = self.plan_with(counts) else {
            self.failed.push(counts.clone());
            return false;
        };
        let price = Quantity(self.shortage.price(counts));
        if price.0 < self.ceiling() {
            let bought = self.offers.iter().zip(counts).filter(|&(_, &count)| count > 0);
            let what_ifs = bought.map(|(offer, &count)| offer.what_if(count)).collect();
            self.best = Some(Purchase { counts: counts.clone(), price, what_ifs, plan });
        }
        true
    }

    fn plan_with(&self, counts: &Counts) -> Option<Plan> {
        let mut planner = self.planner.with_hosts(self.offers, counts).ok()?;
        planner.trial_plan(&self.survive, self.options, |plan| plan.status == Status::Ok).ok()?
    }
}
