//! What a group costs the process that it lives in.

use std::time::Duration;
use std::{fs, thread};

use futures_executor::block_on;
use rcoll::op::Sum;
use rcoll::{Builder, call};
use rcoll_tests::{Job, Program, TRANSPORTS};
use rustix::time::{ClockId, clock_gettime};

use crate::{alone, check, on_each_transport};

#[derive(Debug)]
struct Footprint {
    descriptors: usize,
    threads: usize,
    shared_mappings: usize,
    heap: usize,
}

impl Footprint {
    fn now() -> Footprint {
        let count = |folder| fs::read_dir(folder).unwrap().count();
        // SAFETY: it only reads the allocator's statistics.
        let heap = unsafe { libc::mallinfo2() };
        Footprint {
            descriptors: count("/proc/self/fd"),
            threads: count("/proc/self/task"),
            shared_mappings: fs::read_to_string("/proc/self/maps")
                .unwrap()
                .matches(" rw-s ")
                .count(),
            heap: heap.uordblks + heap.hblkhd,
        }
    }

    /// Waits, since a thread that has been joined is listed for a moment longer.
    #[track_caller]
    fn assert_flat(&self, heap_slack: usize) {
        let is_flat = |now: &Footprint| {
            now.descriptors <= self.descriptors
                && now.threads <= self.threads
                && now.shared_mappings <= self.shared_mappings
                && now.heap <= self.heap + heap_slack
        };
        let mut looks = (0..1000).map(|look| {
            thread::sleep(Duration::from_millis(look.min(10)));
            Footprint::now()
        });
        assert!(looks.any(|now| is_flat(&now)), "{self:?} became {:?}", Footprint::now());
    }
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap()
}

#[test]
fn a_million_lanes_leave_memory_flat() {
    Job::new(2).run(|world| {
        let batch = |batch: u64| {
            let start = |key: u64| {
                Ok(world.lane(key.to_le_bytes())?.start(call::allreduce_in_place([key], Sum))?)
            };
            let keys = batch * 1000..(batch + 1) * 1000;
            let sums =
                rcoll::wait_all(keys.clone().map(start).collect::<rcoll::Result<Vec<_>>>()?)?;
            assert!(keys.map(|key| [2 * key]).eq(sums));
            Ok::<_, rcoll::Error>(())
        };
        (0..20).try_for_each(batch)?;
        let mut before = Footprint::now();
        // The thread that advances requests starts whenever it is first needed.
        before.threads += 1;
        (20..1000).try_for_each(batch)?;
        before.assert_flat(900_000);
        world.barrier()
    });
}

#[test]
fn ten_thousand_communicators_leave_nothing_behind() {
    on_each_transport(3, |world| {
        let duplicate = |_| check(&world.duplicate()?, world.rank(), 3);
        (0..500).try_for_each(duplicate)?;
        let mut before = Footprint::now();
        // A call that waits long opens a control link, to ask why.
        before.descriptors += 2;
        (0..10_000).try_for_each(duplicate)?;
        before.assert_flat(200_000);
        // The schedules of a split stay in the cache after it, until that has about 8 MiB.
        (0..2000).try_for_each(|key| world.split(world.rank() % 2, key)?.barrier())?;
        before.assert_flat(8 << 20);
        world.barrier()
    });
}

#[test]
fn groups_can_be_made_and_dropped_for_ever() {
    alone(|| {
        let churn = |turn: usize| {
            let builder = |_| Builder::new().transport(["auto", "tcp"][turn % 2]);
            let body = |world: &rcoll::Communicator| Ok(world.start(call::barrier())?.wait()?);
            rcoll::threads_with(3, builder, body).map(drop)
        };
        let mut before = Footprint::now();
        (0..50).try_for_each(churn)?;
        before.heap = Footprint::now().heap;
        (0..400).try_for_each(churn)?;
        before.assert_flat(100_000);
        Ok(())
    });
}

#[test]
fn a_wait_of_two_seconds_takes_under_five_percent_of_a_core() {
    const WAIT: Duration = Duration::from_secs(2);
    let program = |form: usize| {
        Program::joined(form, |world, form| {
            world.barrier()?;
            let before = cpu_time();
            match (world.rank(), form) {
                (1, _) => thread::sleep(WAIT),
                (_, 0) => {}
                (_, 1) => {
                    return Ok(
                        block_on(world.start(call::barrier())?).map(|()| cpu_time() - before)?
                    );
                }
                _ => {
                    let request = world.start(call::barrier())?;
                    thread::sleep(WAIT);
                    return Ok(request.wait().map(|()| cpu_time() - before)?);
                }
            }
            world.barrier().map(|()| cpu_time() - before)
        })
    };
    let jobs = TRANSPORTS
        .map(|name| [0, 1, 2].map(|form| Job::new(2).transport(name).start(program(form))));
    for running in jobs.into_iter().flatten() {
        let used = running.wait().values();
        assert!(used.iter().all(|&used| used < WAIT / 20), "{used:?}");
    }
}

#[test]
fn spinning_lasts_as_long_as_it_is_set_to() {
    let sleeps = |spin| {
        let job = Job::new(2).transport("shm").env("RCOLL_SPIN", spin);
        job.run(|world| {
            let sleeps = || {
                let status = fs::read_to_string("/proc/thread-self/status").unwrap();
                let count =
                    status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
                count.unwrap().trim().parse::<usize>().unwrap()
            };
            let before = sleeps();
            for _ in 0..40 {
                thread::sleep(Duration::from_millis(10 * world.rank() as u64));
                world.barrier()?;
            }
            Ok(sleeps() - before)
        })[0]
    };
    let (at_once, never) = (sleeps("0s"), sleeps("1h"));
    assert!(never < 10 && at_once > 10, "{at_once} and {never} sleeps");
}

/// Busy for twice the silence that would count as a death.
#[test]
fn a_rank_that_computes_while_a_large_message_waits_is_not_taken_for_dead() {
    let program = || {
        Program::joined((), |world, ()| {
            let mut values = vec![world.rank() as u8 + 1; 32 << 20];
            if world.rank() == 1 {
                thread::sleep(Duration::from_secs(10));
            }
            world.broadcast(&mut values, 0)?;
            Ok(values == vec![1; 32 << 20])
        })
    };
    let jobs = TRANSPORTS
        .map(|name| Job::new(2).transport(name).env("RCOLL_SILENCE", "5s").start(program()));
    jobs.into_iter().for_each(|running| assert_eq!(running.wait().values(), [true; 2]));
}

#[test]
fn a_low_limit_on_open_files_works_or_is_named() {
    for transport in TRANSPORTS {
        let works = [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 18, 20, 40].map(|limit| {
            let job = Job::new(4).transport(transport).options(["--keep-going"]);
            let script = format!(r#"ulimit -n {limit} && exec "$@""#);
            let outcome = job
                .wrap(1, ["sh", "-c", &script, "sh"])
                .start(Program::joined((), |world, ()| {
                    let outcome =
                        world.alltoall_in_place(&mut [0u8; 4]).and_then(|()| world.barrier());
                    // The harness needs a file for the result.
                    world.clone().close().and(outcome)
                }))
                .wait();
            let works = outcome.ranks.iter().all(|rank| rank.result == Some(Ok(())));
            // A peer that dials the rank may find out before the rank itself does.
            let by_peer = |rank: usize| outcome.ranks[rank].stderr.contains("limit on open files");
            let named = outcome.ranks[1].stderr.contains(&format!("open files is {limit}"))
                || [0, 2, 3].into_iter().any(by_peer);
            assert!(works || named, "{limit} files: {outcome}");
            works
        });
        assert_eq!((works[0], works[14]), (false, true));
    }
}
