//! Collectives against the model, case by case.

use std::collections::BTreeSet;

use rcoll::op::Sum;
use rcoll::select::Tuning;
use rcoll::topology::Neighborhood;
use rcoll::{Collective as C, Communicator, Result, algorithms, call};

use super::barriers_hold;
use crate::model::{self, Case, Form, Kind, NEIGHBORLY, REDUCTIONS, Wiring};

/// The elements of 8 bytes in a tile, when tiles are forced to be tiny.
const TILE: usize = 4;

/// Every collective as the tables choose it, from nothing up to several of a transport's chunks.
pub fn every_collective(world: &Communicator) -> Result<()> {
    let mut seed = 0;
    for collective in model::collectives() {
        let largest = if is_one_vector(collective) { 140_001 } else { 140_001 / world.size() };
        for count in [0, 1, 2, 3, 33, 1024, 1025, 2049, largest] {
            for in_place in [false, true] {
                seed += 1;
                let kind = Kind::ALL[seed % Kind::ALL.len()];
                let (root, gaps) = (seed / 2 % world.size(), seed % 3 == 0);
                Case { kind, root, in_place, gaps, seed, ..Case::new(collective, count) }
                    .check(world)?;
            }
        }
    }
    Ok(())
}

/// Every collective in every call form. Those that can be are all in flight at once, and are
/// completed last to first.
pub fn every_form(world: &Communicator) -> Result<()> {
    for form in Form::ALL {
        let mut started = Vec::new();
        for (seed, collective) in model::collectives().enumerate() {
            for (count, in_place) in [(5, false), (5, true), (3000, seed % 2 == 0)] {
                let root = seed % world.size();
                let case =
                    Case { root, in_place, gaps: true, seed, ..Case::new(collective, count) };
                started.push(case.start(world, form)?);
            }
        }
        started.into_iter().rev().try_for_each(model::Started::finish)?;
    }
    let ring = world.grid(&[world.size()], &[true])?;
    neighbors(&ring, &Wiring::grid(&[world.size()], &[true]))
}

/// The neighbor collectives in every call form, on a topology that should be wired like this.
pub fn neighbors(topology: &Neighborhood, wiring: &Wiring) -> Result<()> {
    assert_eq!(topology.sources(), wiring.sources(topology.rank()));
    for collective in NEIGHBORLY {
        for (seed, form) in Form::ALL.into_iter().enumerate() {
            for count in [0, 1, 7, if seed == 0 { 40_000 } else { 2500 }] {
                let (wiring, gaps) = (Some(wiring), seed % 2 == 1);
                let case = Case { seed, gaps, wiring, ..Case::new(collective, count) };
                case.start(topology, form)?.finish()?;
            }
        }
    }
    Ok(())
}

/// Forces each algorithm in turn, with tiny segments. It gives those that could apply to this
/// world, as `allreduce:ring`.
pub fn every_algorithm(world: &Communicator) -> Result<BTreeSet<String>> {
    let mut applied = BTreeSet::new();
    for collective in model::collectives().chain([C::BARRIER]) {
        for name in algorithms::names(collective) {
            if algorithm(world, collective, name)? {
                applied.insert(format!("{collective}:{name}"));
            }
        }
    }
    Ok(applied)
}

/// Forces one recipe, such as `knomial(radix=3)`, with tiny segments: every root, in place and not,
/// with counts of 0, 1, fewer than the ranks and around each segment's edge. It gives `false` if the
/// recipe cannot apply to this world.
pub fn algorithm(world: &Communicator, collective: C, recipe: &str) -> Result<bool> {
    let forcing = format!("{collective}:{recipe},tile={}", TILE * size_of::<u64>());
    let forced = world.with_tuning(Tuning::default().forcing(&forcing)?)?;
    if !is_forced(&forced, collective)? {
        return Ok(false);
    }
    let checked = match collective {
        C::BARRIER => barriers_hold(&forced),
        _ => edge_cases(collective, world.size()).iter().try_for_each(|case| case.check(&forced)),
    };
    checked.inspect_err(|_| eprintln!("with {forcing}")).map(|()| true)
}

fn edge_cases(collective: C, size: usize) -> Vec<Case<'static>> {
    let mut counts = BTreeSet::from([0, 1, size - 1, TILE - 1, TILE, TILE + 1, 2 * TILE + 1]);
    if is_one_vector(collective) {
        counts.extend([size * TILE - 1, size * TILE, size * TILE + 1, 2 * size * TILE + 3]);
    }
    let mut kinds = vec![Kind::Words];
    if REDUCTIONS.contains(&collective) {
        kinds.extend([Kind::Matrices, Kind::Halves]);
    }
    let has_two_forms = !collective.name().starts_with("alltoall") && collective != C::BROADCAST;
    let mut cases = Vec::new();
    for root in 0..if collective.has_root() { size } else { 1 } {
        for &count in &counts {
            for in_place in [false, true].into_iter().take(1 + usize::from(has_two_forms)) {
                // Words meet every case; the other kinds take turns.
                let seed = cases.len();
                let other =
                    kinds[1..].get(model::mix(&[seed]) as usize % 2).filter(|_| root % 4 == 0);
                for &kind in [&Kind::Words].into_iter().chain(other) {
                    let case = Case::new(collective, count);
                    cases.push(Case { kind, root, in_place, gaps: seed % 3 > 0, seed, ..case });
                }
            }
        }
    }
    cases
}

/// Whether the count is that of a whole vector, not of one block among many.
pub(super) fn is_one_vector(collective: C) -> bool {
    matches!(collective, C::BROADCAST | C::REDUCE | C::ALLREDUCE | C::SCAN | C::EXCLUSIVE_SCAN)
}

/// Whether the forced algorithm is the one that a call on words gets.
fn is_forced(on: &Communicator, collective: C) -> Result<bool> {
    let ones = vec![1; on.size()];
    let (one, all) = (|| vec![0u64], || vec![0u64; on.size()]);
    let choice = match collective {
        C::BARRIER => on.explain(call::barrier()),
        C::BROADCAST => on.explain(call::broadcast(one(), 0)),
        C::REDUCE => on.explain(call::reduce_in_place(one(), Sum, 0)),
        C::ALLREDUCE => on.explain(call::allreduce_in_place(one(), Sum)),
        C::SCAN => on.explain(call::scan_in_place(one(), Sum)),
        C::EXCLUSIVE_SCAN => on.explain(call::exclusive_scan_in_place(one(), Sum)),
        C::REDUCE_SCATTER => on.explain(call::reduce_scatter_in_place(all(), Sum)),
        C::REDUCE_SCATTERV => on.explain(call::reduce_scatterv_in_place(all(), &ones, Sum)),
        C::GATHER => on.explain(call::gather(one(), all(), 0)),
        C::GATHERV => on.explain(call::gatherv(one(), all(), &ones, 0)),
        C::SCATTER => on.explain(call::scatter(all(), one(), 0)),
        C::SCATTERV => on.explain(call::scatterv(all(), one(), &ones, 0)),
        C::ALLGATHER => on.explain(call::allgather_in_place(all())),
        C::ALLGATHERV => on.explain(call::allgatherv_in_place(all(), &ones)),
        C::ALLTOALL => on.explain(call::alltoall(all(), all())),
        C::ALLTOALLV => on.explain(call::alltoallv(all(), all(), &ones, &ones)),
        C::ALLTOALL_IN_PLACE => on.explain(call::alltoall_in_place(all())),
        C::ALLTOALLV_IN_PLACE => on.explain(call::alltoallv_in_place(all(), &ones)),
        other => panic!("{other} has no model"),
    };
    Ok(choice?.is_forced())
}
