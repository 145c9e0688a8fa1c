//! Whether safe steps lead to an assignment. Leaders take no room here, so they play no part.

use std::collections::HashSet;

use itertools::Itertools;

use super::exhaustive::Draft;
use super::puzzle::{Loads, Puzzle, Zoning, add};

/// The least move cost of getting there, directly or with one replica going by way of a third host.
pub fn safe_cost(puzzle: &Puzzle, end: &Draft) -> Option<u32> {
    let is_reached = |detour| {
        let start = puzzle.shards.iter().map(|shard| shard.start.clone()).collect();
        Journey { puzzle, end, seen: HashSet::new() }.arrives(start, detour)
    };
    if is_reached(None) {
        return Some(end.cost);
    }
    let price = |&index: &usize| puzzle.price(&puzzle.shards[index]);
    let cheapest = (0..puzzle.shards.len()).sorted_by_key(price).find(|&index| is_reached(Some(index)))?;
    Some(end.cost + price(&cheapest) * extra_moves(puzzle, end, cheapest))
}

/// A replica that was to stay has to leave and come back.
fn extra_moves(puzzle: &Puzzle, end: &Draft, index: usize) -> u32 {
    if puzzle.shards[index].start.iter().any(|host| end.hosts[index].contains(host)) { 2 } else { 1 }
}

struct Journey<'a> {
    puzzle: &'a Puzzle,
    end: &'a Draft<'a>,
    seen: HashSet<(Vec<Vec<usize>>, Option<usize>)>,
}

impl Journey<'_> {
    /// `detour` is the shard that may still make one move which brings it no nearer.
    fn arrives(&mut self, mut now: Vec<Vec<usize>>, detour: Option<usize>) -> bool {
        now.iter_mut().for_each(|hosts| hosts.sort_unstable());
        if now.iter().zip(&self.end.hosts).all(|(now, end)| end.iter().all(|host| now.contains(host))) {
            return true;
        }
        if !self.seen.insert((now.clone(), detour)) {
            return false;
        }
        let (puzzle, mut loads) = (self.puzzle, Loads::default());
        for (shard, hosts) in puzzle.shards.iter().zip(&now) {
            hosts.iter().for_each(|&host| add(&mut loads[host], &shard.size));
        }
        for (index, to) in (0..now.len()).cartesian_product(puzzle.hosts()) {
            let (shard, hosts, end) = (&puzzle.shards[index], &now[index], self.end.hosts[index]);
            if hosts.contains(&to) || !puzzle.allows(shard, to) || !puzzle.fits(shard, to, &loads) {
                continue;
            }
            let as_new = (hosts.len() < end.len() && end.contains(&to)).then_some(None);
            for from in hosts.iter().copied().map(Some).chain(as_new) {
                let is_direct = end.contains(&to) && from.is_none_or(|from| !end.contains(&from));
                if !is_direct && detour != Some(index) {
                    continue;
                }
                let mut next = now.clone();
                next[index].retain(|&host| Some(host) != from);
                next[index].push(to);
                if self.keeps_zones(index, &next[index], to) && self.arrives(next, detour.filter(|_| is_direct)) {
                    return true;
                }
            }
        }
        false
    }

    fn keeps_zones(&self, index: usize, hosts: &[usize], arrival: usize) -> bool {
        let (shard, zone) = (&self.puzzle.shards[index], |&host: &usize| self.puzzle.machines[host].zone);
        let zones = |hosts: &[usize]| hosts.iter().map(zone).unique().count();
        let is_wide = zones(hosts) >= zones(&shard.start).min(zones(self.end.hosts[index]));
        match shard.zoning {
            Zoning::Any => true,
            Zoning::Even => is_wide,
            Zoning::OnePerZone => is_wide && hosts.iter().filter(|host| zone(host) == zone(&arrival)).count() == 1,
        }
    }
}
