//! Checks the agreement protocol against every order of events in small groups, and against seeded
//! ones in larger groups.
//!
//! In every run all decisions are the same, count exactly the survivors' votes, and no living rank
//! waits for ever. Exits alone make nobody resign, and neither does a partition on its larger side.

mod world;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rustc_hash::FxHashSet;
use world::{Event, Faults, World};

/// Visits every state that can be reached, and gives their number.
fn explore(size: usize, faults: Faults) -> usize {
    fn visit(
        world: &World,
        links: bool,
        path: &mut Vec<Event>,
        seen: &mut FxHashSet<u64>,
    ) -> Result<(), String> {
        if !seen.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(world)) {
            return Ok(());
        }
        let progress = world.progress();
        if progress.is_empty() {
            world.check_end(links)?;
        }
        for event in progress.into_iter().chain(world.faults()) {
            let mut next = world.clone();
            path.push(event);
            next.apply(event)?;
            visit(&next, links, path, seen)?;
            path.pop();
        }
        Ok(())
    }
    let (mut path, mut seen) = (Vec::new(), FxHashSet::default());
    if let Err(fault) =
        visit(&World::new(size, faults), faults.broken_links > 0, &mut path, &mut seen)
    {
        panic!("{size} ranks with {faults:?}: {fault}, after {path:?}");
    }
    println!("{size} ranks with {faults:?}: {} states", seen.len());
    seen.len()
}

fn faults(exits: usize, partitions: usize, broken_links: usize) -> Faults {
    Faults { exits, partitions, broken_links }
}

#[test]
fn every_run_of_up_to_three_ranks() {
    explore(1, faults(1, 0, 0));
    explore(2, faults(2, 1, 0));
    assert!(explore(3, faults(3, 2, 0)) > 10_000);
    explore(3, faults(1, 0, 3));
}

#[test]
fn every_run_of_four_ranks_with_two_exits_or_a_broken_link() {
    explore(4, faults(2, 0, 0));
    explore(4, faults(0, 0, 1));
}

#[test]
#[ignore = "visits a million states: run it with `-- --ignored`"]
fn every_run_of_four_and_five_ranks_with_more_faults() {
    explore(4, faults(3, 0, 0));
    explore(4, faults(0, 1, 0));
    explore(5, faults(1, 0, 0));
}

#[test]
fn seeded_runs_of_up_to_eight_ranks() {
    for seed in 0..10_000 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let size = rng.random_range(4..=8);
        // Many exits can outweigh links that are broken at random: see "Assumptions" in the docs.
        let faults = match seed % 4 {
            0 => faults(0, 0, rng.random_range(1..2 * size)),
            _ => faults(rng.random_range(0..size), rng.random_range(0..3), 0),
        };
        let (mut world, mut path) = (World::new(size, faults), Vec::new());
        // Faults come in bursts, since it is those that are dangerous.
        let (mut calm, mut outcome) = (rng.random_range(0..5 * size), Ok(()));
        while outcome.is_ok() {
            let events = if calm == 0 { world.faults() } else { Vec::new() };
            calm = calm
                .checked_sub(1)
                .unwrap_or_else(|| rng.random_range(0..4 * size).saturating_sub(2 * size));
            let events = if events.is_empty() { world.progress() } else { events };
            let Some(&event) = events.choose(&mut rng) else { break };
            path.push(event);
            outcome = world.apply(event);
        }
        if let Err(fault) = outcome.and_then(|()| world.check_end(faults.broken_links > 0)) {
            panic!("seed {seed}: {fault}, after {path:?}");
        }
    }
}

/// Ranks 1 and 2 accept a proposal and die, and then rank 0 is cut off from ranks 3 and 4. These
/// two have a majority of the three votes that are left, so rank 0 must not decide.
#[test]
fn acceptance_from_before_a_partition_does_not_count() {
    let mut world = World::new(5, faults(2, 1, 0));
    let deliver = |from, to| Event::Deliver { from, to };
    let notice = |by, rank| Event::Notice { by, rank };
    let reports = (1..5).flat_map(|rank| [deliver(0, rank), deliver(rank, 0)]);
    let accepts = (1..3).flat_map(|rank| [deliver(0, rank), deliver(rank, 0)]);
    let deaths = [Event::Exit(1), Event::Exit(2), Event::Partition(1)];
    let silences = [notice(0, 3), notice(0, 4), notice(3, 0), notice(4, 0)];
    reports
        .chain(accepts)
        .chain(deaths)
        .chain(silences)
        .try_for_each(|event| world.apply(event))
        .unwrap();
    while let Some(&event) = world.progress().first() {
        world.apply(event).unwrap();
    }
    world.check_end(false).unwrap();
}
