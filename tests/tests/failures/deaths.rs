//! Ranks that die, leave, or stop.

use std::thread;
use std::time::Duration;

use rcoll::op::Sum;
use rcoll::{Any, Error, Loss};
use rcoll_tests::{Job, Program, Signal, TRANSPORTS, eventually, mark, wait_for};

use crate::{die, died, ranks};

#[test]
fn every_waiter_names_the_dead_rank_and_other_communicators_go_on() {
    for (transport, victim) in TRANSPORTS.into_iter().flat_map(|name| [(name, 0), (name, 4)]) {
        let program = Program::joined(victim, |world, victim| {
            let rest = world.split(usize::from(world.rank() == victim), 0)?;
            world.barrier()?;
            rest.barrier()?;
            if world.rank() == victim {
                wait_for("go");
                die();
            }
            mark(&format!("waiting {}", world.rank()));
            // In a ring, all but one wait for a rank that is alive.
            assert_eq!(world.allreduce_in_place(&mut vec![1u8; 1 << 20], Sum), Err(died(victim)));
            assert_eq!(world.barrier(), Err(died(victim)));
            assert_eq!(world.lost()?, [victim]);
            rest.allreduce_one(1, Sum)
        });
        let job = Job::new(6).by_hand().transport(transport).env("RCOLL_ALGO", "allreduce:ring");
        let running = job.start(program);
        let survivors = || (0..6).filter(|&rank| rank != victim);
        survivors().for_each(|rank| running.wait_for(&format!("waiting {rank}")));
        running.mark("go");
        let outcome = running.wait();
        survivors()
            .for_each(|rank| assert_eq!(outcome.ranks[rank].result, Some(Ok(5)), "{outcome}"));
    }
}

#[test]
fn a_rank_that_exits_before_its_first_collective_is_named() {
    for (transport, closes) in TRANSPORTS.into_iter().flat_map(|name| [(name, false), (name, true)])
    {
        let program = Program::joined(closes, |world, closes| match world.rank() {
            2 if closes => Ok(()),
            2 => std::process::exit(0),
            _ => world.barrier(),
        });
        let outcome = Job::new(7).by_hand().transport(transport).start(program).wait();
        for rank in (0..7).filter(|&rank| rank != 2) {
            assert!(matches!(outcome.error(rank), Error::PeerLost { rank: 2, .. }), "{outcome}");
        }
    }
}

#[test]
fn all_that_a_rank_sent_arrives_after_it_has_left() {
    for transport in TRANSPORTS {
        let program = Program::new((), |()| {
            let world = rcoll::init()?;
            if world.rank() == 0 {
                wait_for("posted");
                for tag in 0..20 {
                    world.send(&[tag; 2000], 1, tag)?;
                    world.broadcast(&mut [tag; 2000], 0)?;
                }
                drop(world);
                mark("left");
                return Ok(());
            }
            // One receive is posted when the departure is heard of, and the others are not.
            let first = world.start(rcoll::call::receive(vec![9u32; 2000], 0, 0))?;
            mark("posted");
            wait_for("left");
            let (mut buffer, _) = first.wait()?;
            for tag in 0..20 {
                if tag > 0 {
                    world.receive(&mut buffer, 0, tag)?;
                }
                assert_eq!(buffer, [tag; 2000]);
                buffer.fill(99);
                world.broadcast(&mut buffer, 0)?;
                assert_eq!(buffer, [tag; 2000]);
            }
            let left = Err(Error::PeerLost { rank: 0, loss: Loss::Left });
            assert_eq!(world.receive(&mut buffer, Any, Any), left);
            world.close()
        });
        Job::new(2).transport(transport).start(program).wait().values();
    }
}

#[test]
fn two_communicators_stuck_on_one_rank_are_aborted_in_either_order() {
    for first in 0..2 {
        let program = Program::joined(first, |world, first| {
            let both = [world.duplicate()?, world.duplicate()?];
            world.barrier()?;
            mark(&format!("joined {}", world.rank()));
            wait_for("stopped");
            thread::scope(|scope| {
                let mut waiters = both.each_ref().map(|comm| Some(scope.spawn(|| comm.barrier())));
                eventually("two calls", || world.status().unwrap().matches("barrier").count() == 2);
                mark(&format!("stuck {}", world.rank()));
                ["stuck 0", "stuck 1"].into_iter().for_each(wait_for);
                for index in [first, 1 - first] {
                    if world.rank() == 0 {
                        both[index].abort(format!("number {index}"));
                    }
                    let error = waiters[index].take().unwrap().join().unwrap().unwrap_err();
                    assert_eq!(*error.cause(), Error::Aborted(format!("number {index}")));
                }
            });
            mark(&format!("released {}", world.rank()));
            Ok(())
        });
        // To its peers, a stopped rank is a dead one that they have not yet heard of.
        let running = Job::new(3).by_hand().env("RCOLL_SILENCE", "none").start(program);
        running.wait_for("joined 2");
        running.signal(2, Signal::STOP);
        running.mark("stopped");
        ["released 0", "released 1"].into_iter().for_each(|name| running.wait_for(name));
        running.signal(2, Signal::KILL);
        let outcome = running.wait();
        assert!(outcome.ranks[..2].iter().all(|rank| rank.result == Some(Ok(()))), "{outcome}");
    }
}

#[test]
fn an_abort_releases_every_kind_of_waiter() {
    let errors = ranks(4, |world| {
        let comm = world.duplicate()?;
        let outcome = match world.rank() {
            0 => comm.barrier(),
            1 => comm.receive(&mut [0u8], Any, Any).map(drop),
            2 => {
                futures_executor::block_on(async { Ok(comm.start(rcoll::call::barrier())?.await?) })
            }
            _ => thread::scope(|scope| {
                scope.spawn(|| {
                    thread::sleep(Duration::from_millis(100));
                    comm.abort("enough");
                });
                comm.send(&vec![0u8; 32 << 20], 0, 0)
            }),
        };
        world.barrier().map(|()| outcome.unwrap_err().to_string())
    });
    assert_eq!(errors[..3], ["on rank 3: aborted: enough"; 3]);
    assert_eq!(errors[3], "aborted: enough");
}

#[test]
fn a_stopped_rank_is_given_up_and_learns_of_it_when_it_goes_on() {
    let program = Program::joined((), |world, ()| {
        world.barrier()?;
        mark(&format!("joined {}", world.rank()));
        wait_for("stopped");
        let error = world.barrier().and_then(|()| world.barrier()).unwrap_err();
        if world.rank() != 1 {
            assert!(matches!(error, Error::PeerLost { rank: 1, loss: Loss::Silent(_) }), "{error}");
        }
        let total = world.shrink()?.comm.allreduce_one(1, Sum)?;
        mark(&format!("shrunk {}", world.rank()));
        Ok(total)
    });
    let running = Job::new(3).by_hand().env("RCOLL_SILENCE", "3s").start(program);
    running.wait_for("joined 1");
    running.signal(1, Signal::STOP);
    running.mark("stopped");
    // The others are gone for good when it wakes up, and still it must not go on alone.
    eventually("the others", || {
        [0, 2].iter().all(|&rank| running.program().result(rank).is_some())
    });
    running.signal(1, Signal::CONT);
    let outcome = running.wait();
    assert_eq!(
        [&outcome.ranks[0].result, &outcome.ranks[2].result],
        [&Some(Ok(2)); 2],
        "{outcome}"
    );
    assert!(matches!(outcome.error(1), Error::NoMajority { .. }), "{outcome}");
}
