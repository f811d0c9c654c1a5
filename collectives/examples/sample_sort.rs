//! Sorts keys that are spread over the ranks. Samples give each rank a range of about equal weight,
//! and one all-to-all-v takes every key to the rank whose range it is in.
//!
//!     rlaunch -n 8 sample_sort [KEYS]

use std::time::Instant;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rcoll::Communicator;
use rcoll::op::{Max, Sum};

/// From each rank. More of them make the ranges more even.
const SAMPLES: usize = 64;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let world = rcoll::init()?;
    let count: usize = std::env::args().nth(1).map_or(Ok(10_000_000), |count| count.parse())?;
    let (rank, size) = (world.rank(), world.size());
    let keys = (rank..count).step_by(size).map(key).collect();

    let start = Instant::now();
    let sorted = sort(&world, keys)?;
    let fullest = world.allreduce_one(sorted.len(), Max)?;
    let time = start.elapsed();

    // Each rank compares its part with the same stretch of a sort that rank 0 does alone.
    let mut all = Vec::from_iter((0..if rank == 0 { count } else { 0 }).map(key));
    all.sort_unstable();
    let lengths = world.allgather_vec(&[sorted.len()])?.values;
    let expected = world.scatter_vec(&all, &lengths, 0)?;
    assert_eq!(world.allreduce_one(usize::from(sorted != expected), Sum)?, 0, "parts are wrong");
    if rank == 0 {
        println!("{count} keys on {size} ranks, at most {fullest} on one: sorted in {time:.1?}");
        println!("checked: one rank finds the same order");
    }
    Ok(world.close()?)
}

/// Afterwards each rank's keys are in order, and none is above any of the next rank's.
fn sort(world: &Communicator, mut keys: Vec<u64>) -> rcoll::Result<Vec<u64>> {
    keys.sort_unstable();
    let mine = keys.iter().step_by(keys.len().div_ceil(SAMPLES).max(1));
    let mut samples = world.allgather_vec(&Vec::from_iter(mine.copied()))?.values;
    samples.sort_unstable();

    // Where the keys for each rank start. The last rank's range has no upper limit.
    let start = |rank: usize| match samples.get(samples.len() * rank / world.size()) {
        Some(limit) => keys.partition_point(|key| key < limit),
        None => keys.len(),
    };
    let counts = Vec::from_iter((0..world.size()).map(|rank| start(rank + 1) - start(rank)));

    let mut received = world.alltoall_vec(&keys, &counts)?.values;
    // This sort merges the runs that it finds.
    received.sort();
    Ok(received)
}

/// Small keys are far more common than large ones, so ranges of equal width would not do.
fn key(index: usize) -> u64 {
    let mut random = SmallRng::seed_from_u64(index as u64);
    random.random::<u64>() >> random.random_range(0..48)
}
