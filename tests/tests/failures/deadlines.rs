//! Ranks that are late.

use std::time::Duration;

use rcoll::op::Sum;
use rcoll::{Collective, Error, call};
use rcoll_tests::{Job, Program, Signal, eventually, mark, wait_for};

use crate::ranks;

const DEADLINE: Duration = Duration::from_secs(2);

#[test]
fn a_timeout_names_the_call_and_those_that_had_not_arrived() {
    let errors = ranks(8, |world| {
        let comm = world.duplicate()?;
        (0..3).try_for_each(|_| comm.barrier())?;
        let outcome = match world.rank() {
            2 | 5 => {
                eventually("the timeout", || comm.health().is_err());
                comm.health()
            }
            // Only one rank has a deadline, and it waits for neither of the two.
            7 => comm.with_timeout(DEADLINE).allreduce_in_place(&mut [1], Sum),
            _ => comm.allreduce_in_place(&mut [1], Sum),
        };
        world.barrier().map(|()| outcome.unwrap_err().to_string())
    });
    assert_eq!(errors, ["allreduce (call 3) timed out after 2s, waiting for ranks 2, 5"; 8]);
}

#[test]
fn a_timeout_names_a_rank_that_is_stopped() {
    let program = Program::joined((), |world, ()| {
        world.barrier()?;
        mark(&format!("joined {}", world.rank()));
        wait_for("stopped");
        let outcome = world.run(call::barrier().timeout(DEADLINE));
        mark(&format!("done {}", world.rank()));
        outcome
    });
    let job = Job::new(6).by_hand().env("RCOLL_ALGO", "barrier:dissemination");
    let running = job.env("RCOLL_SILENCE", "none").start(program);
    (0..6).for_each(|rank| running.wait_for(&format!("joined {rank}")));
    running.signal(5, Signal::STOP);
    running.mark("stopped");
    (0..5).for_each(|rank| running.wait_for(&format!("done {rank}")));
    running.signal(5, Signal::KILL);
    let outcome = running.wait();
    let timeout = Error::Timeout {
        collective: Collective::BARRIER,
        call: 1,
        after: DEADLINE,
        waiting_for: vec![5],
    };
    (0..5).for_each(|rank| assert_eq!(*outcome.error(rank), timeout, "{outcome}"));
}

#[test]
fn a_receive_that_times_out_leaves_the_communicator_working() {
    ranks(2, |world| {
        let hasty = world.with_timeout(Duration::from_millis(20));
        let error = hasty.receive(&mut [0u8], 1 - world.rank(), 0).unwrap_err();
        assert!(
            matches!(&error, Error::Timeout { waiting_for, .. } if *waiting_for == [1 - world.rank()])
        );
        world.barrier()
    });
}

/// This sleeps for a minute, and needs no core meanwhile.
#[test]
fn under_rlaunch_a_long_wait_is_shown_once() {
    let program = Program::joined((), |world, ()| {
        if world.rank() == 2 {
            wait_for("seen");
        }
        world.barrier()
    });
    let running = Job::new(4).start(program);
    let log =
        |rank| std::fs::read_to_string(running.program().folder().join(format!("rank-{rank}.err")));
    std::thread::sleep(Duration::from_secs(59));
    eventually("the lines", || {
        [0, 1, 3].iter().all(|&rank| log(rank).is_ok_and(|log| !log.is_empty()))
    });
    std::thread::sleep(Duration::from_secs(1));
    running.mark("seen");
    let outcome = running.wait().success();
    for rank in [0, 1, 3] {
        let lines = Vec::from_iter(outcome.ranks[rank].stderr.lines());
        assert!(
            matches!(lines[..], [line] if line.contains("barrier (call 0) has waited 60s for rank 2")),
            "{outcome}"
        );
    }
}
