//! Deaths on the simulated cluster: at every step of every algorithm, and while shrinking and growing.

#[allow(dead_code, reason = "the proofs use the rest")]
#[path = "proof/case.rs"]
mod case;

use std::sync::Arc;
use std::time::Duration;

use case::{Case, Placement};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rcoll::algorithms::names;
use rcoll::select::Tuning;
use rcoll::{Collective, Error, Loss, Rank, Result, Signature, op};
use rcoll_core::control::Event;
use rcoll_core::element::Element;
use rcoll_core::engine::{CallId, Context, ContextId, Engine, Membership, Verdict};
use rcoll_core::schedule::{Buffer, Schedule};
use rcoll_transports::sim::{Call, Carry, Model, Simulation};

/// In virtual time, the promise for a death.
const PROMPTLY: Duration = Duration::from_millis(100);

/// One collective, planned for all ranks.
struct Planned {
    case: Case,
    schedules: Vec<Arc<Schedule>>,
}

impl Planned {
    fn new(collective: Collective, placement: Placement, size: usize, forced: &str) -> Planned {
        let mut case = Case::new(collective, placement.places(size), 6);
        (case.root, case.seed) = (usize::from(collective.has_root()), 7);
        let tuning = Arc::new(Tuning::default().forcing(forced).unwrap());
        let plan = |rank| case.with(rank, &tuning, |planner, problem| planner.plan(problem).into());
        Planned { schedules: (0..size).map(plan).collect(), case }
    }

    fn start(&self, simulation: &mut Simulation, rank: Rank) {
        let schedule = self.schedules[rank].clone();
        let data = |buffer| {
            (0..schedule.extent(buffer)).map(|at| (at * 7 + rank * 31 + 1) as u8).collect()
        };
        let call = Call {
            signature: Signature {
                element: Element::of::<u32>(),
                ..Signature::of(self.case.collective)
            },
            input: data(Buffer::Input),
            output: data(Buffer::Output),
            schedule,
            kernel: Arc::new(op::Vectorised::<u32, _>::new(op::Sum)),
            grain: 4,
            timeout: None,
        };
        simulation.start(rank, simulation.world(rank), call);
    }

    fn start_all(&self, simulation: &mut Simulation) {
        (0..self.case.size()).for_each(|rank| self.start(simulation, rank));
    }
}

fn cluster(case: &Case, seed: u64) -> Simulation {
    let model = Model { jitter: Duration::from_micros(20), seed, ..Model::REFERENCE };
    Simulation::new(model, &case.places, Carry::Data)
}

/// The proofs show that a run without deaths is right, so it serves as the model here.
#[test]
fn a_death_at_every_step_of_every_algorithm() {
    let mut runs = 0;
    for &collective in Collective::ALL {
        // The simulated fabric has no barrier of its own.
        for name in names(collective).filter(|&name| name != "offload") {
            for size in [2, 5] {
                let forced = format!("{collective}:{name},tile=16");
                let planned = Planned::new(collective, Placement::Blocks(2), size, &forced);
                runs += kill_at_every_step(&planned, &forced);
            }
        }
    }
    println!("{runs} deaths");
    assert!(runs > 1000);
}

fn kill_at_every_step(planned: &Planned, label: &str) -> u64 {
    let (size, mut whole, mut runs) = (planned.case.size(), cluster(&planned.case, 0), 0);
    planned.start_all(&mut whole);
    let mut right = whole.run(PROMPTLY);
    right.sort_by_key(|outcome| outcome.rank);
    let right: Vec<_> = right.into_iter().map(|outcome| outcome.result.unwrap()).collect();
    assert_eq!(right.len(), size, "{label}");

    for (victim, frames) in
        (0..size).flat_map(|rank| (0..=whole.frames_sent(rank)).map(move |n| (rank, n)))
    {
        runs += 1;
        let mut simulation = cluster(&planned.case, runs);
        simulation.kill_after(victim, frames);
        planned.start_all(&mut simulation);
        // A rank that has sent its last frame may still be receiving.
        while simulation.frames_sent(victim) < frames && simulation.step() {}
        if frames == whole.frames_sent(victim) {
            simulation.kill(victim);
        }
        let mut outcomes = simulation.run(PROMPTLY);
        outcomes.retain(|outcome| outcome.rank != victim);
        let label = format!("{label}: rank {victim} of {size} dies after {frames} frames");
        assert_eq!(outcomes.len(), size - 1, "a hang in {label}");
        for outcome in outcomes {
            match outcome.result {
                Ok(data) => assert_eq!(data, right[outcome.rank], "{label}"),
                Err(error) => {
                    assert_eq!(error, Error::PeerLost { rank: victim, loss: Loss::Died }, "{label}")
                }
            }
        }
    }
    runs
}

/// Where one rank is in a series of agreements.
#[derive(Default)]
struct Agreeing {
    call: Option<CallId>,
}

impl Agreeing {
    /// Starts the call if it has not started, and gives its result once it has ended.
    fn poll(
        &mut self,
        simulation: &mut Simulation,
        rank: Rank,
        start: impl FnOnce(&mut Engine, Context) -> Result<CallId>,
    ) -> Option<Verdict> {
        let world = simulation.world(rank);
        simulation.with_engine(rank, |engine| {
            let id = *self.call.get_or_insert_with(|| start(engine, world).unwrap());
            engine.take(id)?.unwrap();
            self.call = None;
            engine.take_verdict(id)
        })
    }
}

/// Lets a little time pass, in which a rank may die. The others hear of that at different times.
fn drift(simulations: &mut [&mut Simulation], size: usize, deaths: &mut usize, rng: &mut SmallRng) {
    let span = Model::REFERENCE.control_latency.mul_f64(rng.random());
    let victim = rng.random_range(0..size);
    let dies = *deaths > 0 && rng.random_ratio(1, 5) && simulations[0].is_alive(victim);
    *deaths -= usize::from(dies);
    for simulation in simulations {
        if dies {
            simulation.kill(victim);
            let died = Event::Lost { rank: victim, loss: Loss::Died };
            simulation.tell((victim + rng.random_range(1..size)) % size, Duration::ZERO, died);
        }
        simulation.wait(span);
    }
}

#[test]
fn seeded_deaths_while_shrinking() {
    for seed in 0..1500 {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let size = rng.random_range(2..=9);
        let planned = Planned::new(Collective::ALLREDUCE, Placement::Blocks(3), size, "tile=16");
        let (mut simulation, mut deaths) =
            (cluster(&planned.case, seed), rng.random_range(1..size));
        let mut ranks: Vec<(Agreeing, Option<Verdict>)> =
            (0..size).map(|_| Default::default()).collect();
        while (0..size).any(|rank| simulation.is_alive(rank) && ranks[rank].1.is_none()) {
            assert!(simulation.now() < 10 * PROMPTLY, "seed {seed} hangs");
            drift(&mut [&mut simulation], size, &mut deaths, rng);
            for (rank, (agreeing, verdict)) in ranks.iter_mut().enumerate() {
                if simulation.is_alive(rank) && verdict.is_none() && rng.random() {
                    *verdict = agreeing.poll(&mut simulation, rank, |engine, world| {
                        engine.shrink(world, true, None)
                    });
                }
            }
        }
        // Those that have died since count too.
        let mut verdicts = ranks.into_iter().filter_map(|(_, verdict)| verdict);
        let verdict = verdicts.next().unwrap();
        assert!(verdicts.all(|other| other == verdict), "seed {seed} disagrees");
        assert!(verdict.out.iter().all(|&rank| !simulation.is_alive(rank)), "seed {seed}");
        sum_among_survivors(&mut simulation, size, &verdict);
    }
}

/// The new context works, unless a member died too late to be left out.
fn sum_among_survivors(simulation: &mut Simulation, size: usize, verdict: &Verdict) {
    let members: Arc<[Rank]> = (0..size).filter(|rank| !verdict.out.contains(rank)).collect();
    let planned = Planned::new(Collective::ALLREDUCE, Placement::OneHost, members.len(), "tile=16");
    let alive: Vec<_> =
        members.iter().enumerate().filter(|&(_, &member)| simulation.is_alive(member)).collect();
    for &(rank, &member) in &alive {
        let membership =
            Membership { id: verdict.successor, members: members.clone(), rank, reusable: false };
        let context = simulation.with_engine(member, |engine| engine.open(membership)).unwrap();
        let call = Call {
            signature: Signature::of(Collective::ALLREDUCE),
            schedule: planned.schedules[rank].clone(),
            input: bytemuck::cast_slice(&[1u32 << member; 6]).into(),
            output: vec![0; 24],
            kernel: Arc::new(op::Vectorised::<u32, _>::new(op::Sum)),
            grain: 4,
            timeout: None,
        };
        simulation.start(member, context, call);
    }
    let (outcomes, sum) =
        (simulation.run(PROMPTLY), members.iter().map(|member| 1 << member).sum::<u32>());
    assert_eq!(outcomes.len(), alive.len());
    for outcome in outcomes {
        match outcome.result {
            Ok(sums) => assert_eq!(sums, bytemuck::cast_slice::<_, u8>(&[sum; 6])),
            Err(Error::PeerLost { rank, .. }) => {
                assert!(members.contains(&rank) && !simulation.is_alive(rank))
            }
            Err(error) => panic!("{error}"),
        }
    }
}

/// The three steps by which a grown group replaces the old one.
#[derive(Clone, Debug, PartialEq)]
enum Growing {
    AtBarrier,
    Agreeing { connected: bool },
    Shrinking,
    Grown(Verdict),
    Unchanged,
}

/// Joining needs real sockets, so this starts where `grow` has two groups and must choose.
#[test]
fn seeded_deaths_while_growing() {
    let mut ends = [0; 2];
    for seed in 0..1500 {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let (members, newcomers) = (rng.random_range(1..=5), rng.random_range(1..=3));
        let (size, mut deaths) = (members + newcomers, rng.random_range(1..=3));
        let barrier =
            Planned::new(Collective::BARRIER, Placement::Blocks(1), size, "barrier:dissemination");
        // The old group is a context of the members, in a simulation of its own.
        let (mut old, mut new) = (cluster(&barrier.case, seed), cluster(&barrier.case, seed));
        let old_context = |engine: &mut Engine, rank| {
            let id = ContextId::WORLD.child(&[]);
            engine.open(Membership { id, members: (0..members).collect(), rank, reusable: false })
        };
        if rng.random() {
            let (victim, frames) = (rng.random_range(0..size), rng.random_range(0..3));
            new.kill_after(victim, frames);
        }
        barrier.start_all(&mut new);

        let mut ranks: Vec<_> =
            (0..size).map(|_| (Growing::AtBarrier, Agreeing::default())).collect();
        let is_done = |stage: &Growing| matches!(stage, Growing::Grown(_) | Growing::Unchanged);
        while (0..size).any(|rank| old.is_alive(rank) && !is_done(&ranks[rank].0)) {
            assert!(old.now() < 10 * PROMPTLY, "seed {seed} hangs");
            drift(&mut [&mut old, &mut new], size, &mut deaths, rng);
            for outcome in new.run(Duration::ZERO) {
                let connected = outcome.result.is_ok();
                ranks[outcome.rank].0 = if outcome.rank < members {
                    Growing::Agreeing { connected }
                } else {
                    Growing::Shrinking
                };
            }
            for (rank, (stage, agreeing)) in ranks.iter_mut().enumerate() {
                if !new.is_alive(rank) && *stage != Growing::Unchanged {
                    old.kill(rank);
                    continue;
                }
                let next = match *stage {
                    Growing::Agreeing { connected } => agreeing
                        .poll(&mut old, rank, |engine, _| {
                            old_context(engine, rank)
                                .and_then(|old| engine.agree(old, connected.into(), None))
                        })
                        .map(|verdict| {
                            if verdict.bits == 1 { Growing::Shrinking } else { Growing::Unchanged }
                        }),
                    Growing::Shrinking => agreeing
                        .poll(&mut new, rank, |engine, world| engine.shrink(world, true, None))
                        .map(|verdict| {
                            match (0..members).all(|member| verdict.out.contains(&member)) {
                                true => Growing::Unchanged,
                                false => Growing::Grown(verdict),
                            }
                        }),
                    _ => None,
                };
                if next == Some(Growing::Unchanged) {
                    new.kill(rank);
                }
                *stage = next.unwrap_or(stage.clone());
            }
        }
        let mut stages = ranks.iter().map(|(stage, _)| stage).filter(|stage| is_done(stage));
        let Some(end) = stages.next() else { continue };
        assert!(stages.all(|other| other == end), "seed {seed} disagrees");
        ends[usize::from(*end == Growing::Unchanged)] += 1;
    }
    assert!(ends.iter().all(|&count| count > 100), "grown and unchanged: {ends:?}");
}
