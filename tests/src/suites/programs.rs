//! Seeded random programs.

use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rcoll::select::Tuning;
use rcoll::{Collective as C, Communicator, Rank, Result, algorithms};

use super::collectives::is_one_vector;
use crate::model::{self, Case, Form, Kind, NEIGHBORLY, Started, Wiring};

const CALLS: usize = 300;
const GROUPS: usize = 8;

/// A communicator of the program. All ranks know of it, so that they draw the same numbers.
struct Group {
    /// `None` on the ranks outside it.
    communicator: Option<Communicator>,
    size: usize,
    wiring: Option<Wiring>,
}

/// Mixes collectives, call forms, sizes, types and operators on communicators that overlap. Each
/// rank picks its own forms, and its own order in which to complete the calls in flight.
pub fn random_program(world: &Communicator, seed: u64) -> Result<()> {
    let shared = &mut SmallRng::seed_from_u64(seed);
    let own = &mut SmallRng::seed_from_u64(seed << 20 | world.rank() as u64);
    let groups: Vec<Group> = (0..GROUPS).map(|_| group(world, shared)).collect::<Result<_>>()?;
    let mut in_flight: Vec<Started> = Vec::new();
    for _ in 0..CALLS {
        let group = groups.choose(shared).expect("there are groups");
        let (case, persistent) = (case(group, shared), shared.random_ratio(1, 6));
        if let Some(communicator) = &group.communicator {
            let form =
                if persistent { Form::Persistent } else { Form::ALL[own.random_range(0..5)] };
            in_flight.push(case.start(communicator, form)?);
        }
        if own.random_ratio(1, 8) {
            in_flight.shuffle(own);
            let kept = own.random_range(0..=in_flight.len() / 2);
            in_flight.drain(kept..).try_for_each(Started::finish)?;
        }
    }
    in_flight.into_iter().try_for_each(Started::finish)
}

fn case<'a>(group: &'a Group, random: &mut SmallRng) -> Case<'a> {
    let wiring = group.wiring.as_ref().filter(|_| random.random());
    let choices = wiring.map_or_else(|| model::collectives().collect(), |_| NEIGHBORLY.to_vec());
    let collective = *choices.choose(random).expect("there are collectives");
    let blocks = if is_one_vector(collective) { 1 } else { group.size };
    let bits = if random.random_ratio(1, 10) { 17 } else { random.random_range(0..13) };
    Case {
        collective,
        kind: *Kind::ALL.choose(random).expect("there are kinds"),
        count: random.random_range(0..=(1usize << bits).div_ceil(blocks)),
        root: random.random_range(0..group.size),
        in_place: random.random(),
        gaps: random.random(),
        seed: random.random::<u32>() as usize,
        wiring,
    }
}

fn group(world: &Communicator, random: &mut SmallRng) -> Result<Group> {
    let mut ranks = Vec::from_iter(0..world.size());
    if random.random_ratio(2, 3) {
        ranks.shuffle(random);
        ranks.truncate(random.random_range(world.size().div_ceil(2)..=world.size()));
    }
    let (size, place) = (ranks.len(), ranks.iter().position(|&rank| rank == world.rank()));
    let part = match random.random() {
        true => place.map(|_| world.subgroup(&ranks)).transpose()?,
        false => place.and(Some(world.split(place.is_some().into(), place.unwrap_or(0))?)),
    };
    let (communicator, wiring) = match random.random_range(0..5) {
        0 => (part.map(|part| part.lane("a lane")).transpose()?, None),
        1 => {
            let tuning = tuning(random)?;
            (part.map(|part| part.with_tuning(tuning)).transpose()?, None)
        }
        2 => {
            let dimensions = rcoll::topology::balanced_dimensions(size, &[0, 0])?;
            let periodic: [bool; 2] = random.random();
            let grid = part.map(|part| part.grid(&dimensions, &periodic)).transpose()?;
            (
                grid.map(|grid| Communicator::clone(&grid)),
                Some(Wiring::grid(&dimensions, &periodic)),
            )
        }
        3 => {
            let mut end = || random.random_range(0..size);
            let edges = Vec::from_iter((0..2 * size).map(|_| (end(), end())));
            (part.map(|part| graph(&part, &edges)).transpose()?, Some(Wiring::graph(size, &edges)))
        }
        _ => (part, None),
    };
    Ok(Group { communicator, size, wiring })
}

fn graph(on: &Communicator, edges: &[(Rank, Rank)]) -> Result<Communicator> {
    let sources = edges.iter().filter(|edge| edge.1 == on.rank()).map(|edge| edge.0);
    let destinations = edges.iter().filter(|edge| edge.0 == on.rank()).map(|edge| edge.1);
    let graph = on.distributed_graph(Vec::from_iter(sources), Vec::from_iter(destinations))?;
    Ok(Communicator::clone(&graph))
}

/// A random algorithm for each collective, on tiles that make large calls take many laps.
fn tuning(random: &mut SmallRng) -> Result<Tuning> {
    let force = |collective: C| {
        let names = Vec::from_iter(algorithms::names(collective));
        format!("{collective}:{},", names.choose(random).expect("it has an algorithm"))
    };
    let forced: String = model::collectives().map(force).collect();
    Tuning::default().forcing(&format!("{forced}tile={}", random.random_range(1000..50_000)))
}
