//! The checker must reject what is wrong.

use rcoll_core::schedule::{Action, Buffer, Builder, Operand, Region};
use rcoll_core::signature::Collective as C;

use crate::case::{Case, Placement};
use crate::checker::{check, programs};
use crate::forcing;
use crate::program::Program;

const INPUT: Region = Region { buffer: Buffer::Input, offset: 0, len: 8 };
const OUTPUT: Region = Region { buffer: Buffer::Output, offset: 0, len: 8 };

fn pair(collective: C) -> Case {
    Case::new(collective, Placement::OneHost.places(2), 2)
}

/// What the checker says of two ranks that follow `algorithm`, given each one's peer.
fn verdict(case: &Case, algorithm: impl Fn(&mut Builder, usize)) -> String {
    let program = |peer| {
        let mut plan = Builder::new(2);
        algorithm(&mut plan, peer);
        Program::new(&plan.build())
    };
    check(case, &[program(1), program(0)]).err().unwrap_or("right".into())
}

fn in_order(peer: usize, own: Region) -> Operand {
    if peer == 1 { Operand::Left(own) } else { Operand::Right(own) }
}

#[track_caller]
fn says(verdict: String, words: &str) {
    assert!(verdict.contains(words), "{verdict:?} does not say {words:?}");
}

#[test]
fn faults_of_order() {
    let mut case = pair(C::ALLREDUCE);
    let exchange = |with: fn(usize) -> Operand| {
        move |plan: &mut Builder, peer| {
            plan.send(peer, INPUT);
            plan.receive_reduce(peer, with(peer), OUTPUT);
        }
    };
    says(verdict(&case, exchange(|peer| in_order(peer, INPUT))), "right");
    says(verdict(&case, exchange(|_| Operand::Left(INPUT))), "different bits");
    says(verdict(&case, exchange(|peer| in_order(1 - peer, INPUT))), "right");
    case.folding.as_mut().unwrap().commutative = false;
    says(verdict(&case, exchange(|peer| in_order(1 - peer, INPUT))), "the fold of [1, 0]");
}

#[test]
fn faults_of_matching() {
    let in_place = Case { in_place: u8::MAX, ..pair(C::ALLREDUCE) };
    let needs_buffering = |plan: &mut Builder, peer| {
        plan.send(peer, OUTPUT);
        plan.receive_reduce(peer, in_order(peer, OUTPUT), OUTPUT);
    };
    says(verdict(&in_place, needs_buffering), "deadlock");
    says(verdict(&pair(C::ALLREDUCE), |plan, peer| plan.send(peer, INPUT)), "deadlock");
    let short = |plan: &mut Builder, peer| {
        plan.send(peer, INPUT.slice(0..4));
        plan.receive(peer, OUTPUT);
    };
    says(verdict(&pair(C::ALLREDUCE), short), "4 bytes meets a receive of 8");
    let one_way = |plan: &mut Builder, peer| match peer {
        1 => plan.send(1, Region::EMPTY),
        _ => plan.receive(0, Region::EMPTY),
    };
    says(verdict(&pair(C::BARRIER), one_way), "rank 0 may leave the barrier early");
}

#[test]
fn faults_of_memory() {
    let case = pair(C::ALLREDUCE);
    says(verdict(&case, |plan, _| plan.repeat(2, 0, |plan| plan.copy(INPUT, OUTPUT))), "a race");
    says(
        verdict(&case, |plan, _| plan.repeat(2, 8, |plan| plan.copy(INPUT, OUTPUT))),
        "out of bounds",
    );
    let stale = |plan: &mut Builder, _| {
        let scratch = plan.scratch(8);
        plan.copy(scratch, OUTPUT);
    };
    says(verdict(&case, stale), "holds nothing");
    says(verdict(&case, |plan, _| plan.copy(INPUT.slice(0..2), OUTPUT.slice(0..2))), "cut in two");
}

/// Breaks each step of real schedules in turn, in each of several ways.
#[test]
fn no_mutant_survives() {
    let mutations: [fn(&mut crate::program::Step) -> bool; 4] = [
        |step| !std::mem::take(&mut step.followers).is_empty(),
        |step| std::mem::replace(&mut step.action, Action::Fence) != Action::Fence,
        |step| match &mut step.action {
            Action::Receive { with: Some(with), .. } => {
                *with = match *with {
                    Operand::Left(own) => Operand::Right(own),
                    Operand::Right(own) => Operand::Left(own),
                };
                true
            }
            _ => false,
        },
        |step| match &mut step.action {
            Action::Send { from, .. } => {
                from.offset += 4;
                true
            }
            _ => false,
        },
    ];
    let mut mutants = 0;
    for (collective, algorithm) in [
        (C::ALLREDUCE, "allreduce:rabenseifner"),
        (C::ALLREDUCE, "allreduce:two_level(up=chain),tile=32"),
        (C::SCAN, "scan:recursive_doubling"),
        (C::ALLTOALL, "alltoall:bruck"),
    ] {
        let mut case = Case::new(collective, Placement::Blocks(3).places(6), 16);
        case.folding.iter_mut().for_each(|folding| folding.commutative = false);
        let sound = programs(&case, &forcing(algorithm));
        assert!(check(&case, &sound).is_ok());
        for (rank, program) in sound.iter().enumerate() {
            for (index, mutate) in
                (0..program.laps[0].len()).flat_map(|i| mutations.map(|m| (i, m)))
            {
                let mut broken = sound.clone();
                if mutate(&mut broken[rank].laps[0][index]) {
                    let step = program.laps[0][index].action;
                    assert!(check(&case, &broken).is_err(), "{algorithm}, rank {rank}: {step}");
                    mutants += 1;
                }
            }
        }
    }
    assert!(mutants > 300, "only {mutants} mutants");
}
