//! What is particular to requests, scopes and persistent calls.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rcoll::op::Sum;
use rcoll::{Awaited, Error, call, wait_all, wait_any};
use rcoll_tests::{Job, mark, wait_for};

use crate::{assert_fails, on};

#[test]
fn thousands_of_calls_are_in_flight_and_end_in_any_order() {
    on(3, |world| {
        let start = |term| world.start(call::allreduce_in_place([term], Sum));
        let mut requests = (0..3000).map(start).collect::<Result<Vec<_>, _>>()?;
        if world.rank() == 1 {
            requests.reverse();
        }
        let mut sums = wait_all(requests)?.concat();
        if world.rank() == 1 {
            sums.reverse();
        }
        assert!(sums.into_iter().eq((0..3000).map(|term| 3 * term)));
        Ok(())
    });
}

#[test]
fn wait_any_finds_the_call_that_can_end() {
    on(2, |world| {
        if world.rank() == 0 {
            for tag in [2, 0, 1] {
                world.send(&[tag], 1, tag)?;
                world.barrier()?;
            }
            return Ok(());
        }
        let start = |tag: u32| world.start(call::receive([9u32], 0, tag));
        let (mut requests, mut order) = (vec![start(0)?, start(1)?, start(2)?], Vec::new());
        while let Some(ended) = wait_any(&mut requests) {
            order.extend(requests.swap_remove(ended).wait()?.0);
            assert!(!requests.iter_mut().any(|request| request.test()));
            world.barrier()?;
        }
        assert_eq!(order, [2, 0, 1]);
        Ok(())
    });
}

#[test]
fn wait_any_does_not_let_a_call_that_ends_at_once_hide_an_earlier_one() {
    on(2, |world| {
        let peer = 1 - world.rank();
        let mut receive = world.start(call::receive([0u32], peer, 0))?;
        world.send(&[7u32], peer, 0)?;
        // The message comes before the barrier's, so the receive has ended after it.
        world.barrier()?;
        let send = world.start(call::send([1u32], peer, 1))?;
        let mut idle = world.plan(call::receive([0u32], peer, 1))?;

        assert_eq!(wait_any([Awaited::from(&mut receive), (&mut idle).into()]), Some(0));
        assert_eq!((receive.wait()?.0, idle.run()?.0), ([7], [1]));
        Ok(send.wait().map(drop)?)
    });
}

#[test]
fn calls_advance_while_their_rank_is_elsewhere() {
    on(3, |world| {
        let start = || world.start(call::allreduce_in_place(vec![1u64; 300_000], Sum));
        let (first, second, third) = (start()?, start()?, start()?);
        if world.rank() == 0 {
            drop(first);
            std::mem::forget(second);
            wait_for("rank 1 has its sums");
            wait_for("rank 2 has its sums");
            assert!(third.wait()? == [3; 300_000]);
        } else {
            assert!(wait_all([first, second, third])?.concat() == vec![3; 900_000]);
            mark(&format!("rank {} has its sums", world.rank()));
        }
        Ok(())
    });
}

#[test]
fn a_scope_ends_its_calls_on_borrowed_buffers() {
    on(3, |world| {
        let (mine, mut all, mut sums) = ([world.rank()], [9; 3], vec![1; 200_000]);
        let mut forgotten = [world.rank()];
        world.scope(|scope| {
            scope.start(call::allgather(&mine, &mut all))?;
            std::mem::forget(scope.start(call::broadcast(&mut forgotten, 2))?);
            let sums = scope.start(call::allreduce_in_place(&mut sums[..], Sum))?.wait()?;
            sums[0] = 0;
            Ok(())
        })?;
        assert_eq!((all, forgotten, &sums[..2]), ([0, 1, 2], [2], &[0, 3][..]));
        Ok(())
    });
}

#[test]
fn a_scope_that_fails_or_panics_lets_go_of_its_buffers() {
    on(2, |world| {
        for (panics, words) in [(false, "given up"), (true, "a scope panicked")] {
            let (on, mut buffer) = (world.duplicate()?, vec![0u8; 1 << 20]);
            if world.rank() == 0 {
                let left = catch_unwind(AssertUnwindSafe(|| {
                    on.scope(|scope| {
                        scope.start(call::broadcast(&mut buffer, 1))?;
                        assert!(!panics, "on purpose");
                        Err::<(), _>(Error::Aborted("given up".into()))
                    })
                }));
                assert_eq!(left.is_err(), panics);
                world.barrier()?;
            } else {
                world.barrier()?;
                let sent = on.broadcast(&mut vec![1u8; 1 << 20], 1);
                assert_fails(sent.and_then(|()| on.barrier()), words);
            }
            world.barrier()?;
            assert!(buffer == vec![0; 1 << 20]);
        }
        Ok(())
    });
}

#[test]
fn a_persistent_call_reads_its_buffers_at_each_start() {
    on(3, |world| {
        let mut sum = world.plan(call::allreduce(vec![0; 4], vec![0; 4], Sum))?;
        let mut shift = (
            world.plan(call::send([0], (world.rank() + 1) % 3, 0))?,
            world.plan(call::receive([0], (world.rank() + 2) % 3, 0))?,
        );
        for step in 0..50 {
            sum.buffers().0.fill(step);
            *shift.0.buffers() = [step];
            sum.start()?;
            assert_fails(sum.start(), "started again");
            shift.1.start()?;
            shift.0.run()?;
            assert_eq!((&sum.wait()?.1[..], shift.1.wait()?.0), (&[3 * step; 4][..], [step]));
        }
        *sum.buffers() = (vec![1; 9000], vec![0; 9000]);
        sum.run()?;
        assert!(sum.into_buffers().1 == [3; 9000]);
        Ok(())
    });
}

#[test]
fn a_buffer_that_panics_when_it_is_dropped_harms_no_other_call() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("dropped");
        }
    }
    on(2, |world| {
        let bomb = Bomb;
        let add = rcoll::op::commutative(move |a: u32, b: u32| {
            let _held = &bomb;
            a + b
        });
        drop(world.start(call::allreduce_in_place([1], add))?);
        for _ in 0..100 {
            assert_eq!(world.start(call::allreduce_in_place([1], rcoll::op::Sum))?.wait()?, [2]);
        }
        Ok(())
    });
}

#[test]
fn a_scoped_request_may_be_dropped_after_a_wait_on_several_groups() {
    on(2, |world| {
        let alone = rcoll::Builder::new().rank(0).size(1).join()?;
        let (mut message, mut never) = ([0], [0]);
        world.send(&[7], 1 - world.rank(), 0)?;
        let (message_slot, never) = (&mut message, &mut never);
        world.scope(|ours| {
            alone.scope(|theirs| {
                let mut requests = [
                    theirs.start(call::receive(never, 0, 0))?,
                    ours.start(call::receive(message_slot, 1 - world.rank(), 0))?,
                ];
                assert_eq!(rcoll::wait_any(&mut requests), Some(1));
                let [mut endless, _dropped] = requests;
                assert!(endless.cancel() && endless.wait().is_err());
                Ok(())
            })
        })?;
        assert_eq!(message, [7]);
        Ok(())
    });
}

#[test]
fn leaders_take_turns_whichever_form_each_rank_uses() {
    let job =
        Job::new(6).pretend_hosts(&[0, 0, 0, 0, 1, 1]).env("RCOLL_ALGO", "allreduce:rotating");
    job.run(|world| {
        let mut planned = world.plan(call::allreduce([1], [0], Sum))?;
        for turn in 0..12 {
            let sum = match (turn + world.rank()) % 3 {
                0 => planned.run()?.1[0],
                1 => world.start(call::allreduce([1], [0], Sum))?.wait()?.1[0],
                _ => world.allreduce_one(1, Sum)?,
            };
            assert_eq!(sum, 6);
        }
        Ok(())
    });
}

#[test]
fn a_scope_fails_the_communicator_even_if_its_call_has_ended_at_once() {
    on(1, |world| {
        let failed = world.scope(|scope| {
            let _barrier = scope.start(call::barrier())?;
            Err::<(), _>(rcoll::Error::Argument("the body gives up".into()))
        });
        assert_fails(failed, "the body gives up");
        assert_fails(world.barrier(), "the body gives up");
        Ok(())
    });
}

#[test]
fn a_call_that_ends_within_its_start_records_its_end_once() {
    on(1, |world| {
        let counting = || call::allreduce([1], [0], Sum).recording(|buffers, _| buffers.1[0] += 10);
        assert_eq!(world.start(counting())?.wait()?.1, [11]);
        assert_eq!(world.plan(counting())?.run()?.1, [11]);
        Ok(())
    });
}
