//! Agreeing, shrinking and leaving.

use std::time::Duration;

use rcoll::op::Sum;
use rcoll::{Agreement, Collective, Error, Regrouped};
use rcoll_tests::{Job, Program, TRANSPORTS, eventually, mark, suites, wait_for};

use crate::{die, died, ranks};

#[test]
fn agree_tells_all_whether_a_step_succeeded_everywhere() {
    for size in [1, 2, 5] {
        ranks(size, |world| {
            for step in 0..100 {
                assert_eq!(world.agree(step % 7 != world.rank())?, step % 7 >= size);
            }
            let bits = !0 << size;
            assert_eq!(world.agree_bits(!(1 << world.rank()))?, Agreement { bits, lost: vec![] });
            // A lane's key may be used again, by some ranks before others are done with it.
            (0..50).try_for_each(|use_| {
                assert_eq!(world.lane("key")?.agree(use_ % 2 == 0)?, use_ % 2 == 0);
                Ok(())
            })
        });
    }
}

#[test]
fn a_job_of_two_survives_either_crash() {
    for (transport, victim) in TRANSPORTS.into_iter().flat_map(|name| [(name, 0), (name, 1)]) {
        let program = Program::joined(victim, |world, victim| {
            world.barrier()?;
            if world.rank() == victim {
                die();
            }
            assert_eq!(world.agree_bits(5)?, Agreement { bits: 5, lost: vec![victim] });
            world.shrink()?.comm.allreduce_one(1, Sum)
        });
        let job = Job::new(2).transport(transport).options(["--keep-going"]);
        let outcome = job.start(program).wait();
        assert_eq!(outcome.ranks[1 - victim].result, Some(Ok(1)), "{outcome}");
    }
}

#[test]
fn coordinators_die_during_a_shrink() {
    for transport in TRANSPORTS {
        let program = Program::joined((), |world, ()| {
            let comm = world.duplicate()?;
            world.barrier()?;
            match world.rank() {
                3 => die(),
                // These two coordinate in turn, and wait in vain for rank 5.
                rank @ (0 | 1) => std::thread::scope(|scope| {
                    scope.spawn(|| comm.shrink());
                    eventually("its turn", || world.lost().unwrap().len() > rank);
                    eventually("the reports", || world.status().unwrap().ends_with("for rank 5"));
                    die()
                }),
                5 => eventually("three deaths", || world.lost().unwrap().len() == 3),
                _ => {}
            }
            let Regrouped { comm, new_ranks } = comm.shrink()?;
            assert_eq!(new_ranks, [None, None, Some(0), None, Some(1), Some(2)]);
            assert_eq!(comm.world_ranks(), [2, 4, 5]);
            suites::every_form(&comm)
        });
        let outcome = Job::new(6).by_hand().transport(transport).start(program).wait();
        for rank in [2, 4, 5] {
            assert_eq!(outcome.ranks[rank].result, Some(Ok(())), "{outcome}");
        }
    }
}

#[test]
fn shrinking_gives_a_fresh_start_after_an_abort() {
    ranks(3, |world| {
        let mut comm = world.duplicate()?;
        for round in 0..50 {
            if comm.rank() == round % 3 {
                comm.abort("again");
            }
            // What is left of this call must not meet the same call on the next communicator.
            comm.allreduce_in_place(&mut vec![1000; 100_000], Sum).unwrap_err();
            comm = comm.shrink()?.comm;
            let mut ones = vec![1; 100_000];
            comm.allreduce_in_place(&mut ones, Sum)?;
            assert!(ones.iter().all(|&sum| sum == 3));
            assert!(comm.agree(true)?);
        }
        Ok(())
    });
}

#[test]
fn ranks_that_agree_while_others_shrink_get_an_error_and_follow() {
    let program = Program::joined((), |world, ()| {
        world.barrier()?;
        match world.rank() {
            3 => die(),
            0 | 2 => {
                assert_eq!(world.barrier(), Err(died(3)));
                assert_eq!(world.agree(false), Err(died(3)));
            }
            _ => assert_eq!(world.barrier(), Err(died(3))),
        }
        world.shrink()?.comm.allreduce_one(1, Sum)
    });
    let outcome = Job::new(4).by_hand().start(program).wait();
    assert!(outcome.ranks[..3].iter().all(|rank| rank.result == Some(Ok(3))), "{outcome}");
}

#[test]
fn a_shrink_that_timed_out_is_taken_up_again() {
    let totals = Job::new(3).run(|world| {
        if world.rank() == 2 {
            ["timed out 0", "timed out 1"].into_iter().for_each(wait_for);
        } else {
            let error = world.with_timeout(Duration::from_secs(1)).shrink().unwrap_err();
            assert!(
                matches!(error, Error::Timeout { collective: Collective::SHRINK, .. }),
                "{error}"
            );
            mark(&format!("timed out {}", world.rank()));
        }
        // Rank 0 coordinates though it is not in the call.
        if world.rank() == 0 {
            wait_for("shrunk");
        }
        let comm = world.shrink()?.comm;
        mark("shrunk");
        comm.allreduce_one(1, Sum)
    });
    assert_eq!(totals, [3; 3]);
}

#[test]
fn members_leave_on_purpose_until_one_is_left() {
    let sizes = ranks(4, |world| {
        let (mut comm, mut sizes) = (world.clone(), Vec::new());
        loop {
            sizes.push(comm.allreduce_one(1, Sum)?);
            if comm.rank() == 0 {
                return comm.leave().map(|()| sizes);
            }
            comm = comm.shrink()?.comm;
        }
    });
    assert_eq!(sizes, [vec![4], vec![4, 3], vec![4, 3, 2], vec![4, 3, 2, 1]]);
}

#[test]
fn a_rank_that_closes_while_the_other_shrinks_loses_its_vote() {
    for leaver in 0..2 {
        ranks(2, |world| {
            if world.rank() == leaver {
                std::thread::sleep(Duration::from_millis(100));
                return world.clone().close();
            }
            assert_eq!(world.shrink()?.comm.size(), 1);
            Ok(())
        });
    }
}
