//! Point to point. Order, wildcards and sizes are in `suites::messages`.

use std::time::Duration;

use rcoll::{Any, Error, call};

use crate::{assert_fails, on};

#[test]
fn a_probe_describes_a_message_and_leaves_it() {
    on(2, |world| {
        if world.rank() == 0 {
            world.barrier()?;
            world.send(&[1.5f32; 3], 1, 7)?;
            return world.send(&vec![0u16; 9_000_000], 1, 8);
        }
        assert_eq!(world.try_probe(Any, Any)?, None);
        world.barrier()?;
        let long = world.probe(Any, 8)?;
        assert_eq!((long.source, long.count, long.bytes), (0, 9_000_000, 18_000_000));
        let short = world.try_probe(0, Any)?.expect("it came first");
        assert_eq!((short.tag, short.count), (7, 3));
        assert_eq!(world.receive_vec::<f32>(0, Any)?, (vec![1.5; 3], short));
        assert_eq!(world.receive_vec::<u16>(0, Any)?.1, long);
        Ok(())
    });
}

#[test]
fn the_oldest_receive_that_selects_a_message_gets_it() {
    on(2, |world| {
        if world.rank() == 0 {
            world.barrier()?;
            return (0..4).try_for_each(|number| world.send(&[number], 1, [5, 5, 6, 5][number]));
        }
        let receives = [
            world.start(call::receive([9usize], 0, 6))?,
            world.start(call::receive([9], Any, Any))?,
            world.start(call::receive([9], 0, 5))?,
            world.start(call::receive([9], Any, 5))?,
        ];
        world.barrier()?;
        assert!(rcoll::wait_all(receives)?.into_iter().map(|([got], _)| got).eq([2, 0, 1, 3]));
        Ok(())
    });
}

#[test]
fn a_receive_that_does_not_fit_loses_no_message() {
    on(2, |world| {
        let other = 1 - world.rank();
        assert_fails(
            world.with_timeout(Duration::from_millis(5)).receive(&mut [0u8], other, 1),
            "timed out",
        );
        let mut withdrawn = world.start(call::receive([0u32; 4], other, 1))?;
        assert!(withdrawn.cancel());
        assert_fails(withdrawn.wait(), "withdrawn");
        world.barrier()?;

        world.send(&[1u32, 2, 3], other, 1)?;
        let short = world.receive(&mut [0u32; 2], other, 1);
        assert_eq!(short, Err(Error::Truncated { from: other, bytes: 12, capacity: 8 }));
        assert_fails(world.receive(&mut [0f32; 3], other, 1), "3 x u32");
        assert_eq!(world.receive_vec::<u32>(other, 1)?.0, [1, 2, 3]);
        Ok(())
    });
}

#[test]
fn a_synchronous_send_ends_only_once_it_is_received() {
    on(2, |world| {
        for count in [0, 1] {
            if world.rank() == 0 {
                let mut send = world.start(call::send_synchronous(vec![4; count], 1, 0))?;
                world.barrier()?;
                assert!(!send.test());
                world.barrier()?;
                send.wait()?;
            } else {
                world.probe(0, 0)?;
                world.barrier()?;
                world.barrier()?;
                assert_eq!(world.receive_vec::<i32>(0, 0)?.0, vec![4; count]);
            }
        }
        Ok(())
    });
}

#[test]
fn a_ring_of_sendrecv_turns_at_any_size() {
    for size in [1, 3] {
        on(size, |world| {
            let (rank, size) = (world.rank(), world.size());
            let (left, right) = ((rank + size - 1) % size, (rank + 1) % size);
            for count in [0, 1, 3_000_000] {
                let mut got = vec![9; count];
                let status = world.sendrecv(&vec![rank; count], right, &mut got, left, 3)?;
                assert!(got == vec![left; count] && (status.source, status.count) == (left, count));
            }
            Ok(())
        });
    }
}

#[test]
fn blocking_sends_far_past_the_budget_keep_their_order() {
    on(3, |world| {
        const EACH: usize = 40_000;
        if world.rank() > 0 {
            return (0..EACH).try_for_each(|number| world.send(&[number; 16], 0, 0));
        }
        // Rank 2 uses up its budget while rank 1 is heard out.
        for (from, number) in [1, 2].into_iter().flat_map(|from| (0..EACH).map(move |n| (from, n)))
        {
            let mut got = [0; 16];
            world.receive(&mut got, from, Any)?;
            assert_eq!(got, [number; 16]);
        }
        Ok(())
    });
}

#[test]
fn what_a_rank_sent_arrives_after_it_has_left() {
    on(2, |world| {
        if world.rank() == 0 {
            world.send(&[7u8; 3000], 1, 0)?;
            world.clone().close()?;
            rcoll_tests::mark("left");
            return Ok(());
        }
        rcoll_tests::wait_for("left");
        assert!(world.receive_vec::<u8>(0, 0)?.0 == [7; 3000]);
        assert_fails(world.receive(&mut [0u8], 0, 0), "rank 0 left");
        Ok(())
    });
}

#[test]
fn short_sends_keep_leaving_at_once_for_a_rank_that_never_receives() {
    // Several budgets' worth. If one send waited for its receive, the pair would wait for ever.
    on(2, |world| {
        let mut message = [0u8; 1000];
        if world.rank() == 1 {
            // Lets the sender use up its budget, so that one letter has to ask.
            let nothing = world.with_timeout(Duration::from_secs(1)).receive(&mut message, 0, 3);
            assert_fails(nothing, "timed out");
        }
        for _ in 0..20_000 {
            if world.rank() == 0 {
                world.send(&message, 1, 1)?;
                world.send(&message, 1, 2)?;
            } else {
                world.receive(&mut message, 0, 2)?;
                world.receive(&mut message, 0, 1)?;
            }
        }
        world.barrier()?;
        assert_eq!(world.try_probe(Any, Any)?, None);
        Ok(())
    });
}

#[test]
fn cancelling_some_of_many_receives_leaves_the_others_their_messages() {
    const RECEIVES: u32 = 50_000;
    on(2, |world| {
        let other = 1 - world.rank();
        let start = |_| world.start(call::receive([0u32], other, 0));
        let mut receives = (0..RECEIVES).map(start).collect::<Result<Vec<_>, _>>()?;
        assert!(receives.iter_mut().step_by(2).all(|receive| receive.cancel()));
        world.barrier()?;
        (0..RECEIVES / 2).try_for_each(|number| world.send(&[number], other, 0))?;
        for (index, receive) in (0..).zip(receives) {
            let received = receive.wait().ok().map(|([number], _)| number);
            assert_eq!(received, (index % 2 == 1).then_some(index / 2));
        }
        Ok(())
    });
}
