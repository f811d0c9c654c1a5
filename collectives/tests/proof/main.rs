//! A symbolic checker, and with it the proof of every algorithm.
//!
//! The checker runs all ranks' schedules with no data. It shows that each send meets one receive,
//! that nothing deadlocks even with no buffering, that no two concurrent steps race on a byte, and
//! that each output holds exactly the right inputs, in the right order.

mod broken;
mod case;
mod checker;
mod machine;
mod program;
mod symbols;

use std::sync::Arc;

use case::{Case, Placement};
use checker::prove;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rcoll::algorithms::{Parameters, SCRATCH_BUDGET, names, parameters};
use rcoll::problem::Folding;
use rcoll::select::Tuning;
use rcoll_core::schedule::{Buffer, Schedule};
use rcoll_core::signature::Collective as C;

fn forcing(text: &str) -> Arc<Tuning> {
    Arc::new(Tuning::default().forcing(text).unwrap())
}

fn collectives() -> impl Iterator<Item = C> {
    C::ALL.iter().copied().filter(|&collective| names(collective).next().is_some())
}

fn algorithms() -> impl Iterator<Item = (C, &'static str)> {
    collectives().flat_map(|collective| names(collective).map(move |name| (collective, name)))
}

fn plan(case: &Case, rank: usize, tuning: &Arc<Tuning>) -> Schedule {
    case.with(rank, tuning, |planner, problem| planner.plan(problem))
}

fn applies(case: &Case, tuning: &Arc<Tuning>) -> bool {
    case.with(0, tuning, |planner, problem| planner.explain(problem).is_forced())
}

/// An algorithm with a random number and, half of the time, a random algorithm for each stage.
fn random_recipe(collective: C, name: &str, random: &mut SmallRng) -> String {
    let Parameters { number, stages } = parameters(collective, name).unwrap();
    let mut given =
        Vec::from_iter(number.map(|key| format!("{key}={}", random.random_range(2..10))));
    for &(key, stage) in stages {
        if random.random() {
            let inner = *Vec::from_iter(names(stage)).choose(random).unwrap();
            let inner =
                if random.random() { random_recipe(stage, inner, random) } else { inner.into() };
            given.push(format!("{key}={inner}"));
        }
    }
    format!("{name}({})", given.join(","))
}

/// Proves each algorithm on `draws` random cases at each size.
fn prove_all(sizes: impl Iterator<Item = usize> + Clone, draws: usize) {
    for (seed, (collective, name)) in algorithms().enumerate() {
        let random = &mut SmallRng::seed_from_u64(seed as u64);
        // Two ranks have no levels; there the tables' stand-in is proved.
        let can_apply = |size| size > 2 || !(name.starts_with("two_level") || name == "rotating");
        for size in sizes.clone().flat_map(|size| std::iter::repeat_n(size, draws)) {
            let draw = |_| {
                let case = Case::random(collective, size, random);
                let laps = random.random_range(1..=if size < 16 { 4 } else { 2 });
                let share = if name == "ring_segmented" { size } else { 1 };
                let tile = (case.count * case.element).div_ceil(laps * share).max(1);
                let (recipe, window) =
                    (random_recipe(collective, name, random), random.random_range(1..4));
                (case, forcing(&format!("{collective}:{recipe},tile={tile},window={window}")))
            };
            let found =
                (0..200).map(draw).find(|(case, tuning)| !can_apply(size) || applies(case, tuning));
            let (case, tuning) =
                found.unwrap_or_else(|| panic!("{name} never applies at {size} ranks"));
            prove(&case, &tuning);
        }
    }
}

#[test]
fn every_algorithm_at_1_to_9_ranks() {
    prove_all(1..=9, 25);
}

#[test]
fn every_algorithm_at_10_to_48_ranks() {
    prove_all(10..=48, 1);
}

#[test]
fn every_algorithm_at_49_to_64_ranks_and_at_127() {
    prove_all((49..=64).chain([127]), 1);
}

#[test]
fn every_root() {
    for (collective, name) in algorithms().filter(|(collective, _)| collective.has_root()) {
        let tuning = forcing(&format!("{collective}:{name}"));
        for (size, root) in (1..=17).flat_map(|size| (0..size).map(move |root| (size, root))) {
            let mut case = Case::new(collective, Placement::Blocks(3).places(size), 5);
            case.folding.iter_mut().for_each(|folding| folding.commutative = false);
            prove(&Case { root, in_place: [0, u8::MAX][(size + root) % 2], ..case }, &tuning);
        }
    }
}

/// Random cases are too short for the pieces and shares of `two_level_doubling`, and seldom have
/// enough hosts for several rounds or passes.
#[test]
fn allreduce_across_many_hosts() {
    let random = &mut SmallRng::seed_from_u64(3);
    for hosts in 2..=19 {
        for name in ["two_level_doubling", "two_level_shared"] {
            let (each, number) = (random.random_range(2..7), random.random_range(2..7));
            let size = hosts * each + random.random_range(0..hosts);
            let recipe = match name {
                "two_level_doubling" => format!("radix={number}"),
                _ => format!("across=grouped(radix={number}),lanes={}", random.random_range(1..60)),
            };
            let tuning = forcing(&format!("allreduce:{name}({recipe})"));
            let places = Placement::RoundRobin(hosts).places(size);
            let mut case = Case::new(C::ALLREDUCE, places, random.random_range(200..2000));
            case.in_place = random.random();
            assert!(applies(&case, &tuning));
            prove(&case, &tuning);
        }
    }
}

/// Proves the plain form of each algorithm whose schedules have at most `most_steps` in all.
fn prove_large(size: usize, per_host: usize, most_steps: usize) -> usize {
    let mut proved = 0;
    for (collective, name) in algorithms().filter(|algorithm| algorithm.0 <= C::ALLTOALL) {
        let tuning = forcing(&format!("{collective}:{name}"));
        let count =
            if collective == C::REDUCE_SCATTER || collective >= C::GATHER { 1 } else { size };
        let mut case = Case::new(collective, Placement::Blocks(per_host).places(size), count);
        case.root = if collective.has_root() { size / 3 } else { 0 };
        assert!(applies(&case, &tuning));
        let steps = size * plan(&case, size / 2, &tuning).size();
        // All-to-all has a block for each pair of ranks, however few its steps are.
        if steps.max(if collective == C::ALLTOALL { size * size } else { 0 }) > most_steps {
            println!("too large at {size} ranks: {collective}:{name}, with {steps} steps");
        } else {
            prove(&case, &tuning);
            proved += 1;
        }
    }
    proved
}

#[test]
fn at_1000_ranks() {
    assert!(prove_large(1000, 8, 500_000) >= 37);
}

#[test]
fn at_4096_ranks() {
    assert!(prove_large(4096, 16, 2_000_000) >= 37);
}

#[test]
#[ignore = "takes a minute and 1 GiB in a release build"]
fn every_algorithm_at_1000_ranks() {
    let all = algorithms().filter(|algorithm| algorithm.0 <= C::ALLTOALL).count();
    assert_eq!(prove_large(1000, 8, usize::MAX), all);
}

#[test]
fn the_tables_choices_at_real_sizes() {
    let (tuning, random) = (Arc::default(), &mut SmallRng::seed_from_u64(1));
    for collective in collectives() {
        for size in [1, 2, 3, 4, 5, 6, 8, 12, 16, 33] {
            for bits in (0..if size < 12 { 21 } else { 15 }).step_by(2) {
                let count = random.random_range(1 << bits..2 << bits);
                prove(&Case { count, ..Case::random(collective, size, random) }, &tuning);
            }
        }
    }
}

#[test]
fn reproducible_mode_has_one_tree_for_a_rank_count() {
    let random = &mut SmallRng::seed_from_u64(2);
    for collective in [C::REDUCE, C::ALLREDUCE, C::REDUCE_SCATTER, C::SCAN, C::EXCLUSIVE_SCAN] {
        for size in 2..=13 {
            let trees = Vec::from_iter(names(collective).map(|name| {
                let tile = random.random_range(2000..20_000);
                let text =
                    format!("{collective}:{},tile={tile}", random_recipe(collective, name, random));
                let tuning = Tuning::default().forcing(&text).unwrap().reproducible(true);
                let mut case = Case::random(collective, size, random);
                case.folding =
                    Some(Folding { commutative: random.random(), wide: 4, finishes: false });
                (case.element, case.count) = (4, 1 << random.random_range(0..14));
                let rank = if collective == C::REDUCE { case.root } else { size - 1 };
                prove(&case, &Arc::new(tuning)).spell(rank)
            }));
            assert!(trees.iter().all(|tree| tree.len() == 1 && *tree == trees[0]), "{trees:?}");
        }
    }
}

#[test]
fn leaders_that_take_turns_all_give_the_same_bits() {
    for (collective, size) in [C::ALLREDUCE, C::REDUCE_SCATTER].into_iter().zip([8, 11]) {
        let tuning = forcing(&format!("{collective}:rotating"));
        let case =
            |turn| Case { turn, ..Case::new(collective, Placement::Blocks(4).places(size), 5) };
        assert_ne!(plan(&case(0), 0, &tuning), plan(&case(1), 0, &tuning));
        let trees = Vec::from_iter((0..12).map(|turn| prove(&case(turn), &tuning).spell(0)));
        assert!(trees.iter().all(|tree| *tree == trees[0]), "{trees:?}");
    }
}

#[test]
fn scratch_memory_and_steps_do_not_grow_with_the_data() {
    for (collective, name) in algorithms() {
        for (size, widens) in [(2, false), (7, true), (8, false), (64, true), (100, false)] {
            let tuning = forcing(&format!("{collective}:{name}"));
            let mut case = Case::new(collective, Placement::Blocks(4).places(size), 1 << 32);
            case.in_place = 0b0101_0101;
            if let Some(folding) = case.folding.as_mut().filter(|_| widens) {
                (folding.wide, folding.finishes) = (8, true);
            }
            for rank in [0, 1, size / 2, size - 1] {
                let schedule = plan(&case, rank, &tuning);
                let scratch = schedule.window() * schedule.extent(Buffer::Scratch);
                let what = format!("{collective}:{name} at {size} ranks");
                assert!(scratch <= SCRATCH_BUDGET * 3 / 2, "{what} takes {scratch} bytes");
                let sections = schedule.sections().len();
                let most = if collective >= C::ALLTOALL_IN_PLACE { 2 * size } else { 2 };
                assert!(sections <= most, "{what} has {sections} sections");
            }
        }
    }
}

#[test]
fn steps_grow_at_most_linearly_with_the_ranks() {
    for (collective, name) in algorithms() {
        let tuning = forcing(&format!("{collective}:{name}"));
        let steps = |size: usize| {
            let case =
                Case { seed: 1, ..Case::new(collective, Placement::Blocks(16).places(size), 1) };
            [0, 15, size - 1]
                .map(|rank| plan(&case, rank, &tuning).size())
                .into_iter()
                .max()
                .unwrap()
        };
        let (few, many) = (steps(256), steps(4096));
        // Past the scratch budget, a second section takes the last tile.
        assert!(many <= 2 * 17 * few, "{collective}:{name}: {few} steps, then {many}");
    }
}

#[test]
fn the_segmented_ring_takes_two_segments_and_is_the_ring_below_that() {
    let (segmented, plain) = (forcing("allreduce:ring_segmented"), forcing("allreduce:ring"));
    let case = |bytes: usize| Case::new(C::ALLREDUCE, Placement::OneHost.places(5), bytes / 4);
    let large = plan(&case(100 << 20), 1, &segmented);
    assert_eq!(large.window() * large.extent(Buffer::Scratch), 2 << 20);
    let messages = |tuning| {
        let schedule = plan(&case(4 << 20), 1, tuning);
        let [section] = schedule.sections() else { panic!("{schedule}") };
        let sent = schedule.steps(section).iter().filter(|step| step.action.writes().is_none());
        (
            section.laps,
            Vec::from_iter(sent.flat_map(|step| step.action.reads()).map(|from| from.len)),
        )
    };
    assert_eq!(messages(&segmented), messages(&plain));
}
