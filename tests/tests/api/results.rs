//! Results against the sequential model, on real processes.

use std::collections::BTreeSet;

use rcoll::{Collective, algorithms, call};
use rcoll_tests::model::{self, Wiring};
use rcoll_tests::{Job, LIMIT, suites};

use crate::{jobs, on_hosts};

/// Every algorithm applies on these jobs, unless it needs what their transport or placement lacks.
fn force_every_algorithm(jobs: impl IntoIterator<Item = Job>, may_not_apply: &[&str]) {
    let applied: BTreeSet<String> = jobs
        .into_iter()
        .flat_map(|job| job.limit(4 * LIMIT).run(suites::every_algorithm).remove(0))
        .collect();
    for collective in model::collectives().chain([Collective::BARRIER]) {
        for name in algorithms::names(collective) {
            let excused = may_not_apply.iter().any(|prefix| name.starts_with(prefix));
            assert!(
                excused || applied.contains(&format!("{collective}:{name}")),
                "{collective}:{name}"
            );
        }
    }
}

#[test]
fn every_algorithm_on_1_to_17_ranks_in_shared_memory() {
    let jobs = (1..=17).map(|size| Job::new(size).transport("shm"));
    force_every_algorithm(jobs, &["offload", "two_level", "rotating"]);
}

#[test]
fn every_algorithm_on_1_to_17_ranks_over_tcp() {
    let jobs = (1..=17).map(|size| Job::new(size).transport("tcp"));
    force_every_algorithm(jobs, &["offload", "two_level", "rotating"]);
}

#[test]
fn every_algorithm_on_uneven_hosts() {
    force_every_algorithm(on_hosts(), &["offload"]);
}

#[test]
fn every_collective_as_the_tables_choose() {
    for job in jobs([1, 2, 3, 5, 8]).chain(on_hosts()) {
        job.run(suites::every_collective);
    }
}

#[test]
fn every_collective_in_every_form() {
    for job in jobs([1, 2, 5]).chain(on_hosts()) {
        job.run(suites::every_form);
    }
}

/// `SEEDS=1000` makes a soak of it.
#[test]
fn random_programs() {
    let seeds = std::env::var("SEEDS").map_or(1, |seeds| seeds.parse().expect("SEEDS is a number"));
    let jobs = Vec::from_iter(jobs([2, 3, 4, 7]).chain(on_hosts()));
    for (seed, job) in jobs.iter().cycle().take(seeds * jobs.len()).enumerate() {
        println!("seed {seed}");
        job.run_with(seed as u64, suites::random_program);
    }
}

#[test]
fn every_rank_and_every_rerun_gets_the_same_bits() {
    for job in jobs([3, 4, 8]).chain(on_hosts()) {
        assert_eq!(job.run(suites::same_bits), job.run(suites::same_bits));
    }
}

#[test]
fn nan_wins_under_min_and_max() {
    for job in jobs([2, 5]) {
        job.run(suites::nan_wins);
    }
}

#[test]
fn nobody_leaves_a_barrier_before_the_last_enters() {
    for job in jobs([3, 5, 6, 7]).chain(on_hosts()) {
        job.run(suites::barriers_hold);
    }
}

#[test]
fn calls_that_differ_give_an_error_that_shows_both() {
    for job in jobs([2, 3, 8]).chain(on_hosts()) {
        job.run(suites::mismatches);
    }
}

#[test]
fn messages_arrive_intact_and_in_order() {
    for job in jobs([1, 2, 5]).chain(on_hosts()) {
        job.run(suites::messages);
    }
}

#[test]
fn neighbors_on_periodic_and_open_grids() {
    let grids: [(&[usize], &[bool]); 7] = [
        (&[1], &[true]),
        (&[2], &[true]),
        (&[4, 1, 1], &[true; 3]),
        (&[1], &[false]),
        (&[3], &[false]),
        (&[2, 3], &[false, false]),
        (&[2, 2], &[true, false]),
    ];
    for (dimensions, periodic) in grids {
        for job in jobs([dimensions.iter().product()]) {
            job.run_with(
                (dimensions.to_vec(), periodic.to_vec()),
                |world, (dimensions, periodic)| {
                    let grid = world.grid(&dimensions, &periodic)?;
                    suites::neighbors(&grid, &Wiring::grid(&dimensions, &periodic))
                },
            );
        }
    }
}

#[test]
fn neighbors_on_a_graph_with_repeated_edges_self_edges_and_a_lone_rank() {
    const EDGES: [(usize, usize); 8] =
        [(0, 1), (2, 1), (0, 1), (1, 1), (1, 0), (0, 1), (1, 1), (0, 2)];
    for job in jobs([4]) {
        job.run(|world| {
            let edges = EDGES.map(|(from, to)| rcoll::topology::Edge { from, to, weight: 0 });
            let graph =
                world.graph_from_edges(if world.rank() == 3 { &edges } else { &[] }, false)?;
            suites::neighbors(&graph, &Wiring::graph(4, &EDGES))
        });
    }
}

/// Ranks whose schedules are planned must agree with those whose schedules are only refitted.
#[test]
fn allgatherv_with_counts_that_change_across_every_threshold() {
    for job in jobs([2, 3, 8]).chain(on_hosts()) {
        job.run(|world| {
            let block = |rank: usize, call: usize| {
                vec![(rank + call) as u32; ((rank + call) % 3) << (call % 18)]
            };
            for call in 0..40 {
                let blocks = Vec::from_iter((0..world.size()).map(|rank| block(rank, call)));
                let (counts, wanted) =
                    (Vec::from_iter(blocks.iter().map(Vec::len)), blocks.concat());
                let (own, mut all) = (blocks[world.rank()].clone(), vec![0; wanted.len()]);
                match call % world.size() == world.rank() {
                    true => all.clone_from(
                        &world.plan(call::allgatherv(own, all.clone(), counts))?.run()?.1,
                    ),
                    false => world.allgatherv(&own, &mut all, &counts)?,
                }
                assert_eq!(all, wanted);
            }
            Ok(())
        });
    }
}

#[test]
fn an_output_that_is_larger_than_the_cache_is_intact() {
    const BLOCK: usize = 17_000_003;
    Job::new(3).run(|world| {
        let block = |rank: usize| (0..BLOCK).map(move |index| (index % 251 + rank) as u8);
        let mut all = vec![0; 3 * BLOCK];
        world.allgather(&Vec::from_iter(block(world.rank())), &mut all)?;
        assert!(all.into_iter().eq((0..3).flat_map(block)));
        Ok(())
    });
}
