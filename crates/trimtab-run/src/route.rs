//! The places that one partition has on its way through a plan. By these the runner tells how far it has come.

use itertools::Itertools;
use trimtab_core::Name;

use crate::{Change, Observed, Place};

pub(crate) struct Route {
    pub start: Vec<Place>,
    /// By index, in order.
    pub changes: Vec<usize>,
    /// Whether the order of its replicas means something.
    pub is_ordered: bool,
}

impl Route {
    /// Its places once so many of its changes are over.
    pub fn after<'a>(&'a self, count: usize, changes: &'a [Change]) -> &'a [Place] {
        self.changes[..count].last().map_or(&self.start, |&last| &changes[last].after)
    }

    pub fn end<'a>(&'a self, changes: &'a [Change]) -> &'a [Place] {
        self.after(self.changes.len(), changes)
    }

    /// How many of its changes are over, given that `known` were. `None` if the partition is off this route.
    pub fn position(&self, observed: &Observed, known: usize, changes: &[Change]) -> Option<usize> {
        let mut later = (known..self.changes.len()).map(|count| (count, &changes[self.changes[count]]));
        if let Some(target) = &observed.target {
            // A copy toward `before` is one of the same plan that is now run the other way.
            let is_under_way = |change: &Change| {
                change.passes_through(&observed.places)
                    && (self.has_hosts(&change.after, target) || self.has_hosts(&change.before, target))
            };
            return later.find(|(_, change)| is_under_way(change)).map(|(count, _)| count);
        }
        let hosts = observed.places.iter().map(|place| place.host.clone()).collect_vec();
        let is_reached = |&count: &usize| {
            let places = self.after(count, changes);
            self.has_hosts(places, &hosts)
                && places.iter().all(|it| observed.places.iter().any(|is| is.agrees_with(it)))
        };
        match (known..=self.changes.len()).find(is_reached) {
            Some(count) if count > known && observed.is_unsettled => Some(count - 1),
            Some(count) => Some(count),
            None => later.find(|(_, change)| change.passes_through(&observed.places)).map(|(count, _)| count),
        }
    }

    pub fn has_hosts(&self, places: &[Place], hosts: &[Name]) -> bool {
        let own = places.iter().map(|place| &place.host);
        if self.is_ordered { own.eq(hosts) } else { own.sorted().eq(hosts.iter().sorted()) }
    }
}
