//! What has happened, and who did it.

use std::cmp::Reverse;
use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use trimtab_status::Event;

use super::now::Now;
use super::store::{Entry, Store};

/// No more events than this are kept.
const MOST_EVENTS: usize = 2_000;

#[derive(Debug)]
pub(super) struct History {
    stored: VecDeque<Event>,
    new: VecDeque<Event>,
}

impl History {
    pub fn new(mut events: Vec<Event>) -> Self {
        events.sort_by_key(|event| event.id);
        Self { stored: events.into(), new: VecDeque::new() }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.stored.iter()
    }

    pub fn push(&mut self, event: Event, now: Now) {
        let id = self.new.back().or(self.stored.back()).map_or(1, |last| last.id + 1);
        self.new.push_back(Event { id, time_ms: now.wall_ms(), ..event });
    }

    /// Stores the events that are new, and returns them.
    pub fn take_new(&mut self, store: &mut Store) -> Vec<Event> {
        let new: Vec<_> = self.new.drain(..).collect();
        new.iter().for_each(|event| store.put(Entry::Event(event.id), event));
        self.stored.extend(new.iter().cloned());
        if self.stored.len() > MOST_EVENTS {
            let surplus = oldest_of_busiest(&self.stored, self.stored.len() - MOST_EVENTS);
            self.stored.retain(|event| !surplus.contains(&event.id));
            surplus.into_iter().for_each(|id| store.delete(Entry::Event(id)));
        }
        new
    }
}

/// The ids of so many events to forget, so that no actor or tenant can push out another's few.
fn oldest_of_busiest(events: &VecDeque<Event>, count: usize) -> FxHashSet<u64> {
    let mut later = FxHashMap::<_, usize>::default();
    let ranked = events.iter().rev().map(|event| {
        let later = later.entry((&event.actor, &event.tenant)).or_default();
        *later += 1;
        (Reverse(*later), event.id)
    });
    ranked.k_smallest(count).map(|(_, id)| id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_actor_pushes_out_only_its_own_events() {
        let event = |(actor, id): (&str, u64)| Event { id, actor: Some(actor.into()), ..Event::default() };
        let events = ["ops", "ci", "ci", "ci", "ci"].into_iter().zip(1..).map(event).collect();
        assert_eq!(oldest_of_busiest(&events, 3), FxHashSet::from_iter([2, 3, 4]));
    }
}
