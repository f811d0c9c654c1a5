//! Mismatches that no frame shows by itself. `suites::mismatches` has the plain ones.

use rcoll::op::Sum;
use rcoll::{Communicator, Error, Result};
use rcoll_tests::eventually;

use crate::ranks;

/// The error that every rank gets, from `call` or soon after, with no further call to prompt it.
fn errors(size: usize, call: impl Fn(&Communicator) -> Result<()> + Sync) -> Vec<Error> {
    ranks(size, |world| {
        let comm = world.duplicate()?;
        if call(&comm).is_ok() {
            eventually("the error", || comm.health().is_err());
        }
        let error = comm.health().unwrap_err();
        world.barrier().map(|()| error)
    })
}

#[track_caller]
fn assert_shown(errors: Vec<Error>, sides: [&str; 2]) {
    for error in errors {
        let text = error.to_string();
        assert!(text.contains("differs") && sides.iter().all(|side| text.contains(side)), "{text}");
    }
}

#[test]
fn two_ranks_that_each_wait_for_the_other_as_root() {
    assert_shown(errors(2, |comm| comm.broadcast(&mut [0], 1 - comm.rank())), ["root 0", "root 1"]);
    let in_a_circle = |comm: &Communicator| comm.broadcast(&mut [0], (comm.rank() + 1) % 5);
    assert_shown(errors(5, in_a_circle), ["broadcast", "root"]);
}

#[test]
fn counts_that_select_different_algorithms() {
    for (size, odd) in [(2, 0), (5, 3), (8, 7)] {
        let count = |comm: &Communicator| if comm.rank() == odd { 1 << 22 } else { 1 };
        let sides = ["(1 x u8", "(4194304 x u8"];
        assert_shown(
            errors(size, |comm| comm.allreduce_in_place(&mut vec![0u8; count(comm)], Sum)),
            sides,
        );
        assert_shown(errors(size, |comm| comm.broadcast(&mut vec![0u8; count(comm)], 1)), sides);
    }
}

#[test]
fn v_forms_that_disagree() {
    for (sent, expected) in [(3, 5), (5, 3), (0, 5), (5, 0)] {
        let sides = [format!("({sent} x u8"), format!("({expected} x u8")];
        let sides = sides.each_ref().map(String::as_str);
        let own = |comm: &Communicator| if comm.rank() == 2 { sent } else { 1 };
        let gather = |comm: &Communicator| {
            comm.gatherv(&vec![0u8; own(comm)], &mut vec![0; 2 + expected], [1, 1, expected], 0)
        };
        assert_shown(errors(3, gather), sides);
        let scatter = |comm: &Communicator| {
            comm.scatterv(&vec![0u8; 2 + expected], &mut vec![0; own(comm)], [1, 1, expected], 0)
        };
        assert_shown(errors(3, scatter), sides);
        let exchange = |comm: &Communicator| {
            let receives = [1, 1, if comm.rank() == 0 { expected } else { 1 }];
            comm.alltoallv(
                &vec![0u8; 2 + own(comm)],
                &mut vec![0; receives.iter().sum()],
                [own(comm), 1, 1],
                receives,
            )
        };
        assert_shown(errors(3, exchange), sides);
    }
    // The totals are the same, and so is what each rank believes of its own block.
    let shifted = |comm: &Communicator| {
        let counts = if comm.rank() == 0 { [1, 2, 3] } else { [1, 3, 2] };
        comm.allgatherv_in_place(&mut [0u8; 6], counts)
    };
    assert_shown(errors(3, shifted), ["allgatherv", "digest"]);
}

#[test]
fn an_agreement_against_a_collective() {
    let errors = errors(3, |comm| {
        if comm.rank() != 1 {
            comm.barrier().unwrap_err();
        }
        comm.agree(true).map(drop)
    });
    assert_shown(errors, ["rank 1 called agree", "barrier"]);
}
