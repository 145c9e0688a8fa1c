//! The real state machines, in a seeded world of crashes, pauses, partitions, lost and repeated messages, drifting
//! clocks, failing hooks and operators' slips. `TRIMTAB_SEEDS` and `TRIMTAB_FIRST_SEED` choose the runs, and
//! `TRIMTAB_TRACE` prints one.

mod aftermath;
mod clock;
mod faults;
mod losses;
mod managers;
mod network;
mod nodes;
mod outages;
mod promises;
mod scenes;
mod service;
mod slips;
mod stored;
mod succession;
mod world;

use std::panic::catch_unwind;

use rayon::prelude::*;

use crate::world::{Sabotage, Setting, World};

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

fn run(seed: u64, sabotage: Option<Sabotage>) {
    let mut world = World::new(Setting { sabotage, ..Setting::random(seed) });
    world.apply_workloads();
    world.suffer_faults();
    world.heal();
    world.accept_remaining_losses();
    world.settle();
    world.assert_all_is_placed();
    match seed % 4 {
        0 => world.assert_change_of_manager_goes_unnoticed(),
        1 => world.assert_blip_moves_no_data(),
        2 => world.assert_mass_silence_moves_no_data(),
        _ => world.assert_service_outlives_managers(),
    }
}

/// The message of a run that breaks a promise.
fn failure(seed: u64, sabotage: Option<Sabotage>) -> Option<String> {
    let panic = catch_unwind(|| run(seed, sabotage)).err()?;
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Some(format!("seed {seed}: {}", message.unwrap_or_default()))
}

#[test]
fn no_fault_breaks_a_promise() {
    let first = number("TRIMTAB_FIRST_SEED", 0);
    let seeds = first..first + number("TRIMTAB_SEEDS", 300);
    let failures: Vec<_> = seeds.into_par_iter().filter_map(|seed| failure(seed, None)).collect();
    assert!(failures.is_empty(), "{} runs failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn a_move_that_is_planned_before_a_surplus_is_dropped_goes_through() {
    assert_eq!(failure(2781, None), None);
}

#[test]
fn balance_is_not_left_for_a_later_blip_when_a_step_ends_during_planning() {
    assert_eq!(failure(5993, None), None);
}

#[test]
fn a_blip_starts_no_stopped_copy_in_place_of_a_live_one() {
    assert_eq!(failure(5426, None), None);
}

#[test]
fn a_replica_that_failed_to_shrink_still_holds_its_room() {
    assert_eq!(failure(2263, None), None);
}

#[test]
fn an_agent_that_is_refused_still_ends_a_hung_verb_at_its_time_limit() {
    assert_eq!(failure(5291, None), None);
}

fn assert_caught(sabotage: Sabotage, promise: &str) {
    let is_caught = |seed| failure(seed, Some(sabotage)).is_some_and(|message| message.contains(promise));
    assert!((0..200).any(is_caught), "no run broke {promise}");
}

#[test]
fn leases_that_agents_take_for_longer_are_caught() {
    assert_caught(Sabotage::LongLeases, "promise 1");
}

#[test]
fn a_service_that_does_not_fence_is_caught() {
    assert_caught(Sabotage::NoFencing, "an acknowledged write");
}

#[test]
fn a_drop_before_its_copy_is_caught() {
    assert_caught(Sabotage::EarlyDrops, "promise 2");
}
