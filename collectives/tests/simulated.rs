//! The real engine and the real schedules, on the simulated cluster.

use std::sync::Arc;
use std::time::Duration;

use rcoll::algorithms::names;
use rcoll::problem::{Folding, Problem, Shape};
use rcoll::select::{Planner, Tuning};
use rcoll::transport::{LinkKind, Place};
use rcoll::{Collective, Error, Loss, Rank, Signature, op};
use rcoll_core::element::Element;
use rcoll_core::schedule::Schedule;
use rcoll_transports::sim::{Call, Carry, Model, Simulation};

const LIMIT: Duration = Duration::from_secs(60);

fn cluster(hosts: u32, each: u32) -> Vec<Place> {
    (0..hosts * each).map(|rank| Place { host: rank / each, ..Place::default() }).collect()
}

/// A call on `count` numbers of 8 bytes.
fn plan(
    places: &[Place],
    rank: Rank,
    forced: &str,
    collective: Collective,
    count: usize,
) -> Schedule {
    let (places, local_link) = (places.to_vec(), LinkKind::Memory);
    let shape = Shape { rank, places, local_link, offloaded_barrier: false, neighbors: None };
    let reduces = collective == Collective::ALLREDUCE;
    let problem = Problem {
        turn: 0,
        collective,
        count,
        element: 8,
        root: 0,
        in_place: collective == Collective::BROADCAST,
        folding: reduces.then_some(Folding { commutative: true, wide: 8, finishes: false }),
        sends: &[],
        receives: &[],
    };
    Planner::new(shape, Arc::new(Tuning::default().forcing(forced).unwrap())).plan(&problem)
}

fn nanoseconds(
    model: Model,
    places: &[Place],
    forced: &str,
    collective: Collective,
    count: usize,
) -> u128 {
    let mut simulation = Simulation::new(model, places, Carry::Lengths);
    let schedule = |rank| plan(places, rank, forced, collective, count);
    simulation.time(Signature::of(collective), schedule).unwrap().as_nanos()
}

#[test]
fn times_are_those_of_loggp() {
    let time = |places: &[Place], forced, collective, count| {
        nanoseconds(Model::REFERENCE, places, forced, collective, count)
    };
    // o + L + o, and 100 kB at 12.5 or 10 GB/s.
    assert_eq!(time(&cluster(2, 1), "", Collective::BARRIER, 0), 1900);
    assert_eq!(time(&cluster(1, 2), "", Collective::BARRIER, 0), 300);
    assert_eq!(
        time(&cluster(2, 1), "broadcast:direct", Collective::BROADCAST, 12_500),
        1900 + 8000
    );
    assert_eq!(
        time(&cluster(1, 2), "broadcast:direct", Collective::BROADCAST, 12_500),
        300 + 10_000
    );
    assert_eq!(time(&cluster(64, 1), "barrier:dissemination", Collective::BARRIER, 0), 6 * 1900);
    // Three senders share the root's card.
    assert_eq!(time(&cluster(4, 1), "gather:direct", Collective::GATHER, 12_500), 1900 + 3 * 8000);
}

#[test]
fn the_ranks_of_a_host_share_its_card() {
    let time = |places: &[Place]| {
        nanoseconds(Model::REFERENCE, places, "allreduce:ring", Collective::ALLREDUCE, 1 << 20)
    };
    let round_robin =
        Vec::from_iter((0..8).map(|rank| Place { host: rank % 2, ..Place::default() }));
    let ratio = time(&round_robin) as f64 / time(&cluster(8, 1)) as f64;
    assert!((3.5..4.1).contains(&ratio), "{ratio}");
}

#[test]
fn delays_follow_the_seed() {
    let time = |seed| {
        let model = Model { jitter: Duration::from_micros(5), seed, ..Model::REFERENCE };
        nanoseconds(model, &cluster(4, 4), "", Collective::ALLREDUCE, 1000)
    };
    assert_eq!(time(1), time(1));
    assert_ne!(time(1), time(2));
}

#[test]
fn on_a_cluster_the_default_beats_the_flat_algorithms() {
    let places = cluster(12, 8);
    for count in [1, 1 << 10, 1 << 15, 1 << 20] {
        let time =
            |forced| nanoseconds(Model::REFERENCE, &places, forced, Collective::ALLREDUCE, count);
        let flat = ["allreduce:recursive_doubling", "allreduce:rabenseifner", "allreduce:ring"];
        let ratio = flat.map(time).into_iter().min().unwrap() as f64 / time("") as f64;
        assert!(ratio > 0.95, "{ratio} at {count}");
    }
}

/// Starts a sum in which element `i` of rank `r` is `i * (r + 1)`.
fn start_sum(places: &[Place], forced: &str, count: usize, seed: u64) -> Simulation {
    let model =
        Model { jitter: Duration::from_micros(20), seed, max_payload: 8192, ..Model::REFERENCE };
    let mut simulation = Simulation::new(model, places, Carry::Data);
    let (collective, element) = (Collective::ALLREDUCE, Element::of::<u64>());
    for rank in 0..places.len() {
        let call = Call {
            signature: Signature { count: count as u64, element, ..Signature::of(collective) },
            schedule: Arc::new(plan(places, rank, forced, collective, count)),
            input: multiples(rank + 1, count),
            output: vec![0; 8 * count],
            kernel: Arc::new(op::Vectorised::<u64, _>::new(op::Sum)),
            grain: 8,
            timeout: None,
        };
        simulation.start(rank, simulation.world(rank), call);
    }
    simulation
}

fn multiples(factor: usize, count: usize) -> Vec<u8> {
    (0..count).flat_map(|i| ((i * factor) as u64).to_ne_bytes()).collect()
}

#[test]
fn data_arrives_whatever_the_delays() {
    for (seed, name) in names(Collective::ALLREDUCE).enumerate() {
        let forced = format!("allreduce:{name},tile=20000");
        let outcomes = start_sum(&cluster(3, 2), &forced, 9001, seed as u64).run(LIMIT);
        assert_eq!(outcomes.len(), 6, "{name}");
        for outcome in outcomes {
            assert!(outcome.result.unwrap() == multiples(21, 9001), "{name}");
        }
    }
}

#[test]
fn a_death_at_any_frame_ends_every_call() {
    let start = || start_sum(&cluster(2, 2), "allreduce:ring", 100, 0);
    let mut whole = start();
    whole.run(LIMIT);
    // The first frame leaves with the start of the call.
    for frames in 0..whole.frames_sent(1) - 1 {
        let mut simulation = start();
        simulation.kill_after(1, frames);
        let outcomes = simulation.run(LIMIT);
        assert!(!simulation.is_alive(1));
        assert_eq!(outcomes.len(), 3);
        assert!(outcomes.iter().any(|outcome| outcome.result.is_err()));
        for outcome in outcomes {
            match outcome.result {
                Ok(sums) => assert_eq!(sums, multiples(10, 100)),
                Err(error) => {
                    assert_eq!(*error.cause(), Error::PeerLost { rank: 1, loss: Loss::Died })
                }
            }
        }
    }
}
