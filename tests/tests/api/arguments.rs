//! Bad input gives an error that names the cause. Nothing hangs or panics.

use rcoll::buffer::{Displaced, Part};
use rcoll::op::{self, Sum};
use rcoll::topology::{Edge, Edges};
use rcoll::{Communicator, Error, Result, call};
use rcoll_tests::{Job, Program};

use crate::{assert_fails, jobs, on};

type Mistake = (fn(&Communicator) -> Result<()>, &'static str);

fn placed(displacements: [usize; 3]) -> Displaced<[usize; 3], [usize; 3]> {
    Displaced { counts: [2; 3], displacements }
}

/// On three ranks, as rank 1 makes them.
const MISTAKES: &[Mistake] = &[
    (|on| on.broadcast(&mut [0], 3), "broadcast: the root is 3, but the ranks are 0 to 2"),
    (|on| on.reduce(&[0], &mut [0], Sum, usize::MAX), "the root is"),
    (|on| on.broadcast_vec(&mut vec![0], 3), "the root is 3"),
    (|on| on.reduce(&[0; 2], &mut [], Sum, 1), "the output has 0 elements, but must have 2"),
    (|on| on.allreduce(&[0; 4], &mut [0; 5], Sum), "the output has 5 elements, but must have 4"),
    (|on| on.allgather(&[0; 2], &mut [0; 5]), "5 elements, which is not 3 blocks of 2"),
    (|on| on.alltoall_in_place(&mut [0; 7]), "7 elements, which is not 3 blocks"),
    (|on| on.alltoall(&[0; 3], &mut [0; 6]), "the output has 6 elements"),
    (|on| on.reduce_scatter(&[0; 4], &mut [0; 1], Sum), "the input has 4 elements"),
    (|on| on.scatter(&[0; 2], &mut [0; 1], 1), "the input has 2 elements"),
    (|on| on.allgatherv(&[0], &mut [0; 2], [1, 1]), "needs 3 counts, not 2"),
    (|on| on.allgatherv(&[0], &mut [0; 4], [1, 1, 1]), "its counts add up to 3"),
    (|on| on.allgatherv(&[0; 2], &mut [0; 3], [1, 1, 1]), "own block has 2 elements"),
    (|on| on.allgatherv(&[0], &mut [0; 3], [usize::MAX, 1, 3]), "its counts add up to"),
    (
        |on| on.gatherv(&[0; 2], &mut [0; 6], placed([0, 1, 4]), 1),
        "0..2 and 1..3 of the output overlap",
    ),
    (|on| on.gatherv(&[0; 2], &mut [0; 6], placed([0, 2, 5]), 1), "block 2 of the output"),
    (|on| on.gatherv(&[0; 2], &mut [0; 6], placed([0, 2, usize::MAX]), 1), "block 2 of the output"),
    (|on| on.alltoall_vec(&[0; 2], &[1, 1]).map(drop), "2 elements"),
    (|on| on.run(call::broadcast(Part::new([0; 2], 1..3), 0)).map(drop), "the range 1..3"),
    (|on| on.run(call::neighbor_alltoall([0; 2], [0; 2])).map(drop), "has no topology"),
    (|on| Ok(on.start(call::broadcast([0], 9)).map(drop)?), "the root is 9"),
    (|on| on.plan(call::broadcast([0], 9)).map(drop), "the root is 9"),
    (|on| on.grid(&[2, 0], &[true; 2]).map(drop), "a grid of [2, 0] cannot have 3 ranks"),
    (|on| on.grid(&[3], &[]).map(drop), "1 dimensions but 0 periodic flags"),
    (|on| on.graph(&[[0]]).map(drop), "1 nodes for 3 ranks"),
    (|on| on.distributed_graph([7], [0]).map(drop), "rank 7"),
    (|on| on.distributed_graph(Edges::weighted([(0, 1)]), [0]).map(drop), "has weights"),
    (|on| on.graph_from_edges(&[Edge { from: 0, to: 3, weight: 0 }], false).map(drop), "rank 3"),
];

#[test]
fn a_bad_collective_on_one_rank_fails_its_communicator_on_all() {
    on(3, |world| {
        for (mistake, words) in MISTAKES {
            let on = world.duplicate()?;
            let result = if world.rank() == 1 { mistake(&on) } else { on.barrier() };
            assert_fails(result.clone(), words);
            assert_eq!(matches!(result, Err(Error::Remote { rank: 1, .. })), world.rank() != 1);
            assert_fails(on.barrier(), words);
            assert_eq!(world.allreduce_one(1, Sum)?, 3);
        }
        Ok(())
    });
}

#[test]
fn counts_that_two_ends_disagree_on_are_an_error() {
    type Call = fn(&Communicator, usize) -> Result<()>;
    const CALLS: [Call; 5] = [
        |on, odd| on.gatherv(&vec![0; 1 + odd], &mut [0; 3], [1; 3], 0),
        |on, odd| on.gatherv(&vec![0; 1 - odd], &mut [0; 3], [1; 3], 0),
        |on, odd| on.scatterv(&[0; 3], &mut vec![0; 1 - odd], [1; 3], 0),
        |on, odd| on.alltoallv(&vec![0; 3 + odd], &mut [0; 3], [1 + odd, 1, 1], [1; 3]),
        |on, odd| on.allgatherv_in_place(&mut [0; 3], [1 + odd, 1, 1 - odd]),
    ];
    on(3, |world| {
        for (index, call) in CALLS.iter().enumerate() {
            let on = world.duplicate()?;
            let mut result = call(&on, usize::from(world.rank() == 1));
            rcoll_tests::eventually(&format!("an error from call {index}"), || {
                result = result.clone().and_then(|()| on.barrier());
                result.is_err()
            });
            assert_fails(result, "call 0 differs");
        }
        Ok(())
    });
}

#[test]
fn a_bad_message_or_group_fails_that_call_alone() {
    on(2, |world| {
        assert_fails(world.send(&[0], 2, 0), "cannot send to rank 2: the ranks are 0 to 1");
        assert_fails(world.receive(&mut [0], 2, 0), "cannot receive from rank 2");
        assert_fails(world.try_probe(2, 0), "rank 2");
        assert_fails(world.subgroup(&[0, 1, 0]), "rank 0 is listed twice");
        assert_fails(world.subgroup(&[0, 1, 2]), "rank 2");
        assert_fails(world.subgroup(&[1 - world.rank()]), "is not in the group");
        assert_fails(world.explain(call::send([0], 0, 0)), "only a collective");
        world.barrier()
    });
}

#[test]
fn a_panicking_operator_fails_the_call_on_every_rank() {
    on(3, |world| {
        for count in [1, 100_000] {
            let on = world.duplicate()?;
            let fussy = op::commutative(|_: u32, _| panic!("no sums today"));
            assert_fails(on.allreduce_in_place(&mut vec![1; count], fussy), "no sums today");
        }
        world.barrier()
    });
}

#[test]
fn a_bad_setting_is_an_error_that_says_what_is_right() {
    for (name, value, words) in [
        ("RCOLL_TRANSPORT", "pigeon", "shm"),
        ("RCOLL_TIMEOUT", "soon", "RCOLL_TIMEOUT"),
        ("RCOLL_ALGO", "allreduce:magic", "ring"),
    ] {
        let job = Job::new(2).by_hand().env(name, value);
        let outcome = job.start(Program::joined((), |_, ()| Ok(()))).wait();
        assert_fails(Err::<(), _>(outcome.error(1)), words);
    }
}

#[test]
fn a_rank_that_exits_before_its_first_collective_is_named() {
    for job in jobs([4]) {
        let program = Program::joined((), |world, ()| match world.rank() {
            2 => std::process::exit(0),
            _ => world.allreduce_one(1, Sum),
        });
        let outcome = job.by_hand().start(program).wait();
        for rank in [0, 1, 3] {
            assert!(matches!(outcome.error(rank), Error::PeerLost { rank: 2, .. }), "{outcome}");
        }
    }
}

#[test]
fn a_closed_group_refuses_every_call() {
    for job in jobs([2]) {
        let program = Program::new((), |()| {
            let world = rcoll::init()?;
            let twin = world.duplicate()?;
            world.close()?;
            assert_eq!(twin.barrier(), Err(Error::Closed));
            assert_eq!(twin.send(&[1], 0, 0), Err(Error::Closed));
            Ok(())
        });
        job.start(program).wait().values();
    }
}
