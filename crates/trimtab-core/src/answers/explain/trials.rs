//! Proves a remedy by planning with it, and turns it down as far as it still works.

use std::iter::zip;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::ending::Ending;
use crate::answers::fix::smallest;
use crate::model::ReplicaId;
use crate::state::State;
use crate::{Cluster, Effort, Fix, Name, Options, Planner, WhatIf};

/// Up to so many replicas, every trial is the very plan that the user would get.
const FEW_REPLICAS: usize = 500;

/// What to do in words, and as changes.
pub(super) type Turn = (String, Vec<WhatIf>);

/// One number of a remedy. At 0 it changes nothing, and the higher, the more it gives.
pub(super) struct Dial<'a> {
    most: u64,
    likely: Option<u64>,
    turn: Box<dyn Fn(u64) -> Turn + Send + Sync + 'a>,
}

impl<'a> Dial<'a> {
    pub fn new(most: impl Into<u64>, turn: impl Fn(u64) -> Turn + Send + Sync + 'a) -> Self {
        Self { most: most.into(), likely: None, turn: Box::new(turn) }
    }

    /// A change that is made or not.
    pub fn switch(message: String, changes: Vec<WhatIf>) -> Self {
        Self::new(1_u64, move |_| (message.clone(), changes.clone()))
    }

    /// A good guess saves trials.
    pub fn likely(self, number: u64) -> Self {
        Self { likely: Some(number), ..self }
    }
}

pub(super) struct Trials<'a> {
    cluster: &'a Cluster,
    ending: &'a Ending,
    /// The partitions to mend, by workload and name.
    asked: Vec<(Name, Name)>,
    options: Options,
    /// If so, numbers are found by quick repairs, and only confirmed in earnest.
    is_large: bool,
}

pub(super) fn is_large(state: &State) -> bool {
    state.spots().len() > FEW_REPLICAS
}

impl<'a> Trials<'a> {
    pub fn new(
        cluster: &'a Cluster,
        ending: &'a Ending,
        end: &State,
        troubled: &[ReplicaId],
        options: &Options,
    ) -> Self {
        let model = &ending.model;
        let partitions = troubled.iter().map(|&replica| end.placement.partition(replica)).dedup();
        let asked = partitions.map(|id| (model.workload_of(id).name.clone(), model.partition_names[id].clone()));
        Self {
            cluster,
            ending,
            asked: asked.collect(),
            options: options.clone().on_progress(|_| {}),
            is_large: is_large(end),
        }
    }

    /// The remedy with its dials as low as they go, if it works at all.
    pub fn prove(&self, dials: &[Dial]) -> Option<Fix> {
        let turns = |numbers: &[u64]| -> (Vec<String>, Vec<WhatIf>) {
            let turned = zip(dials, numbers).filter(|&(_, &number)| number > 0);
            let (messages, changes): (Vec<_>, Vec<_>) = turned.map(|(dial, &number)| (dial.turn)(number)).unzip();
            (messages, changes.concat())
        };
        let works = |numbers: &[u64]| self.works(&turns(numbers).1);
        let numbers = if self.is_large {
            let estimate = lowest(dials, |numbers| self.works_quickly(&turns(numbers).1))?;
            if works(&estimate) { estimate } else { lowest(dials, works)? }
        } else {
            lowest(dials, works)?
        };
        let (messages, changes) = turns(&numbers);
        (!self.options.should_stop()).then(|| Fix::new(messages.join(", and "), &changes))
    }

    fn works(&self, changes: &[WhatIf]) -> bool {
        // A plan begins with the same repairs, and the goal undoes none, so a large cluster is spared balancing.
        let repairs_all = || self.plan(changes, &self.repairs(self.options.effort)).is_some_and(|it| it.is_flawless());
        (self.is_large && repairs_all()) || self.mends(self.plan(changes, &self.options))
    }

    fn works_quickly(&self, changes: &[WhatIf]) -> bool {
        self.mends(self.plan(changes, &self.repairs(Effort::Quick)))
    }

    fn repairs(&self, effort: Effort) -> Options {
        let mut options = self.options.clone();
        (options.repair_only, options.ignores_goal, options.effort) = (true, true, effort);
        options
    }

    fn mends(&self, ending: Option<Ending>) -> bool {
        ending.is_some_and(|ending| ending.mends(&self.asked, self.ending))
    }

    fn plan(&self, changes: &[WhatIf], options: &Options) -> Option<Ending> {
        let mut cluster = (!options.should_stop()).then(|| self.cluster.clone())?;
        changes.iter().try_for_each(|change| change.apply(&mut cluster)).ok()?;
        Ending::of(&mut Planner::new(cluster).ok()?, options).ok()
    }
}

/// Numbers that work, none of which works one lower. The first dial is turned down first.
fn lowest(dials: &[Dial], works: impl Fn(&[u64]) -> bool) -> Option<Vec<u64>> {
    let mut known = FxHashMap::from_iter([(vec![0; dials.len()], false)]);
    let mut works = |numbers: Vec<u64>| *known.entry(numbers).or_insert_with_key(|numbers| works(numbers));
    let mut numbers = dials.iter().map(|dial| dial.most).collect_vec();
    if !works(numbers.clone()) {
        return None;
    }
    loop {
        let before = numbers.clone();
        for (index, dial) in dials.iter().enumerate() {
            let mut works_at = |number| works([&numbers[..index], &[number], &numbers[index + 1..]].concat());
            let high =
                dial.likely.filter(|&likely| likely < numbers[index] && works_at(likely)).unwrap_or(numbers[index]);
            let lower = high.checked_sub(1).filter(|&lower| works_at(lower));
            numbers[index] = lower.and_then(|lower| smallest(0..=lower, works_at)).unwrap_or(high);
        }
        if numbers == before {
            return Some(numbers);
        }
    }
}
