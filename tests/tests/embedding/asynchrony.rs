//! Requests as futures, and lanes.

use std::sync::mpsc;
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use futures_executor::block_on;
use futures_util::FutureExt;
use futures_util::future::{Either, select, try_join_all};
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rcoll::op::Sum;
use rcoll::{Communicator, Error, MAX_IN_FLIGHT, call};
use rcoll_tests::{Job, LIMIT, mark, wait_for};

use crate::{assert_fails, check, on_each_transport};

/// A task's work: several calls on the lane of `key`.
async fn task(world: Communicator, key: u64) -> rcoll::Result<()> {
    let lane = world.lane(key.to_le_bytes())?;
    for count in [1, 1 + key as usize * 100, 3] {
        let sums = lane.start(call::allreduce_in_place(vec![key; count], Sum))?.await?;
        assert_eq!(sums, vec![key * world.size() as u64; count]);
    }
    Ok(())
}

#[test]
fn tasks_start_in_another_order_on_each_rank_and_on_any_executor() {
    on_each_transport(3, |world| {
        let mut keys = Vec::from_iter(0..200);
        keys.shuffle(&mut SmallRng::seed_from_u64(world.rank() as u64));
        let tasks = keys.into_iter().map(|key| task(world.clone(), key));
        let mut tokio = match world.rank() {
            0 => return block_on(try_join_all(tasks)).map(drop),
            1 => tokio::runtime::Builder::new_current_thread(),
            _ => tokio::runtime::Builder::new_multi_thread(),
        };
        let tokio = tokio.worker_threads(3).build().unwrap();
        let tasks = Vec::from_iter(tasks.map(|task| tokio.spawn(task)));
        tokio.block_on(try_join_all(tasks)).unwrap().into_iter().collect()
    });
}

#[test]
fn a_request_that_loses_a_select_carries_on_and_never_blocks_the_executor() {
    on_each_transport(2, |world| {
        let start = || world.start(call::allreduce_in_place(vec![1u32; 1 << 20], Sum));
        let tokio = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let sums = tokio.block_on(async {
            if world.rank() == 1 {
                wait_for("lost often");
                return start()?.await;
            }
            let mut request = start()?;
            for _ in 0..50 {
                let timer = std::pin::pin!(tokio::time::sleep(Duration::from_millis(1)));
                assert!(matches!(select(&mut request, timer).await, Either::Right(_)));
            }
            mark("lost often");
            request.await
        })?;
        assert_eq!(sums, vec![2; 1 << 20]);
        Ok(())
    });
}

struct Notify(mpsc::Sender<()>);

impl Wake for Notify {
    fn wake(self: std::sync::Arc<Self>) {
        let _ = self.0.send(());
    }
}

#[test]
fn the_latest_waker_is_woken() {
    on_each_transport(2, |world| {
        if world.rank() == 1 {
            wait_for("parked");
            return world.barrier();
        }
        let mut request = world.start(call::barrier())?;
        let mut park = || {
            let (sender, woken) = mpsc::channel();
            let waker = Waker::from(std::sync::Arc::new(Notify(sender)));
            while {
                assert!(request.poll_unpin(&mut Context::from_waker(&waker)).is_pending());
                woken.try_recv().is_ok()
            } {}
            woken
        };
        let (_earlier, latest) = (park(), park());
        mark("parked");
        latest.recv_timeout(LIMIT).unwrap();
        Ok(request.now_or_never().expect("it has ended")?)
    });
}

#[test]
fn a_large_request_ends_while_its_caller_does_something_else() {
    on_each_transport(2, |world| {
        let request = world.start(call::allreduce_in_place(vec![1.5f32; 4 << 20], Sum))?;
        if world.rank() == 0 {
            wait_for("ended");
        }
        assert_eq!(request.wait()?, vec![3.0; 4 << 20]);
        mark("ended");
        Ok(())
    });
}

#[test]
fn a_lane_that_fails_or_times_out_leaves_the_others_working() {
    on_each_transport(3, |world| {
        let rank = world.rank();
        let healthy = world.lane("healthy")?;
        let large = healthy.start(call::allreduce_in_place(vec![1u8; 4 << 20], Sum))?;

        let mismatched = world.lane("mismatched")?;
        let outcome = mismatched.allreduce_in_place(&mut vec![0u8; (1 << 20) + rank], Sum);
        assert!(matches!(outcome.unwrap_err().cause(), Error::Mismatch(_)));
        let deserted = world.lane("deserted")?.with_timeout(Duration::from_millis(300));
        if rank != 2 {
            let outcome = deserted.allreduce_in_place(&mut vec![0u8; 4 << 20], Sum);
            assert!(matches!(outcome.unwrap_err().cause(), Error::Timeout { .. }));
        }

        assert_eq!(large.wait()?, vec![3; 4 << 20]);
        check(&healthy, rank, 3)?;
        check(world, rank, 3)?;
        assert_fails(deserted.barrier(), &["timed out"]);
        block_on(task(world.clone(), 9))
    });
}

#[test]
fn requests_may_be_dropped_or_forgotten_at_any_point() {
    on_each_transport(3, |world| rcoll_tests::embedding::abandon_requests(world, 300, true));
}

/// Anything that took time in the square of their number would not end within the limit.
#[test]
fn a_hundred_thousand_requests_are_in_flight() {
    const COUNT: u64 = 100_000;
    on_each_transport(2, |world| {
        let mut rng = SmallRng::seed_from_u64(world.rank() as u64);
        for form in ["one communicator", "lanes", "messages"] {
            let mut keys = Vec::from_iter(0..COUNT);
            if form != "one communicator" {
                keys.shuffle(&mut rng);
            }
            if world.rank() == 1 {
                wait_for(form);
            }
            let start = |key: u64| {
                let sum = call::allreduce_in_place([key], Sum);
                Ok::<_, Error>(match (form, world.rank()) {
                    ("one communicator", _) => world.start(sum)?.boxed(),
                    ("lanes", _) => world.lane(key.to_le_bytes())?.start(sum)?.boxed(),
                    (_, 1) => world.start(call::send([2 * key], 0, key as u32))?.boxed(),
                    _ => {
                        let receive = world.start(call::receive([0u64], 1, key as u32))?;
                        receive.map(|received| Ok(received.unwrap().0)).boxed()
                    }
                })
            };
            let mut requests = keys
                .into_iter()
                .map(|key| Ok((key, start(key)?)))
                .collect::<rcoll::Result<Vec<_>>>()?;
            mark(form);
            if rng.random() {
                requests.reverse();
            }
            for (key, request) in requests {
                assert_eq!(block_on(request)?, [2 * key]);
            }
        }
        Ok(())
    });
}

#[test]
fn past_the_limit_starting_a_call_is_an_error() {
    Job::new(1).run(|world| {
        let start = || world.start(call::receive([0u8], 0, 0));
        let mut requests = (0..MAX_IN_FLIGHT).map(|_| start()).collect::<Result<Vec<_>, _>>()?;
        assert_fails(start().map_err(Error::from), &[&MAX_IN_FLIGHT.to_string(), "limit"]);
        let mut last = requests.pop().unwrap();
        assert!(last.cancel() && last.wait().is_err());
        start()?;
        Ok(())
    });
}
