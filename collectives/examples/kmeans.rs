//! Data-parallel k-means. Each rank holds a share of the points, and one allreduce a round gives all
//! of them the new centres.
//!
//!     rlaunch -n 8 kmeans [POINTS]

use std::ops::Range;
use std::time::Instant;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rcoll::op::Sum;

const CLUSTERS: usize = 16;
const DIMENSIONS: usize = 8;

type Point = [f64; DIMENSIONS];
type Centres = [Point; CLUSTERS];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let world = rcoll::init()?;
    let count: usize = std::env::args().nth(1).map_or(Ok(400_000), |count| count.parse())?;

    let (rank, size) = (world.rank(), world.size());
    let share = points(count * rank / size..count * (rank + 1) / size);
    let start = Instant::now();
    let (centres, rounds) = kmeans(&share, |tallies| world.allreduce_in_place(tallies, Sum))?;
    let time = start.elapsed();
    world.close()?;

    if rank == 0 {
        println!(
            "{count} points, {CLUSTERS} clusters, {size} ranks: {rounds} rounds in {time:.1?}"
        );
        let (alone, _) = kmeans(&points(0..count), |_| Ok(()))?;
        assert_eq!(centres, alone);
        println!("checked: one rank finds the same centres");
    }
    Ok(())
}

/// Lloyd's algorithm, until no centre moves. `add_up` turns this rank's tallies into everyone's.
fn kmeans(
    points: &[Point],
    add_up: impl Fn(&mut [f64]) -> rcoll::Result<()>,
) -> rcoll::Result<(Centres, usize)> {
    let mut centres: Centres = std::array::from_fn(point);
    let mut rounds = 0;
    loop {
        // For each cluster, the sum of its points and then their number.
        let mut tallies = [[0.0; DIMENSIONS + 1]; CLUSTERS];
        for point in points {
            let tally = &mut tallies[nearest(&centres, point)];
            tally.iter_mut().zip(point).for_each(|(sum, x)| *sum += x);
            tally[DIMENSIONS] += 1.0;
        }
        add_up(tallies.as_flattened_mut())?;

        let before = centres;
        for (centre, [sums @ .., members]) in centres.iter_mut().zip(tallies) {
            if members > 0.0 {
                *centre = sums.map(|sum| sum / members);
            }
        }
        rounds += 1;
        // Every rank has the same bits, so all of them stop in the same round.
        if centres == before {
            return Ok((centres, rounds));
        }
    }
}

fn nearest(centres: &Centres, point: &Point) -> usize {
    let distances: [f64; CLUSTERS] =
        centres.map(|centre| centre.iter().zip(point).map(|(a, b)| (a - b) * (a - b)).sum());
    (1..CLUSTERS).fold(0, |best, next| if distances[next] < distances[best] { next } else { best })
}

fn points(indices: Range<usize>) -> Vec<Point> {
    indices.map(point).collect()
}

/// A point from one of several clouds that overlap. Its coordinates are whole numbers, so that sums
/// are exact however the points are shared out.
fn point(index: usize) -> Point {
    let mut cloud = SmallRng::seed_from_u64(!(index % CLUSTERS) as u64);
    let mut noise = SmallRng::seed_from_u64(index as u64);
    [(); DIMENSIONS].map(|()| f64::from(cloud.random_range(0..1000) + noise.random_range(0..800)))
}
