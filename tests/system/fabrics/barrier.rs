//! The offloaded barrier.

use std::thread;
use std::time::Duration;

use rcoll::{Communicator, Result, call};
use rcoll_tests::{Job, Network, Program, mark, wait_for};
use rustix::time::{ClockId, clock_gettime};

use super::*;

/// libfabric 2 has a barrier only under `ofi_rxm`, and only while `off_coll` is not filtered out.
const FI_RXM: Fabric = Fabric { provider: "tcp;ofi_rxm,off_coll", current: true, ..FI_TCP };

fn with_barriers() -> impl Iterator<Item = Fabric> {
    [FI_TCP, FI_RXM].into_iter().chain(in_both_builds(&[UCX_TCP, UCX_SM]))
}

fn offloading(job: Job) -> Job {
    job.env("RCOLL_ALGO", "barrier:offload")
}

fn algorithm(group: &Communicator) -> Result<String> {
    Ok(group.explain(call::barrier())?.algorithm().into())
}

/// The time, on a clock that all ranks share.
fn now() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap()
}

/// Lets each rank be late for one barrier, and checks that nobody left that one before it came.
/// Gives each rank's log.
fn hold_for_late_ranks(job: Job) -> Vec<String> {
    let program = Program::joined((), |world, ()| {
        let pass = |late| {
            if world.rank() == late {
                let others = (0..world.size()).filter(|&rank| rank != late);
                others.for_each(|rank| wait_for(&format!("{rank}-waits-for-{late}")));
                thread::sleep(Duration::from_millis(50));
            }
            mark(&format!("{}-waits-for-{late}", world.rank()));
            let entered = now();
            match late % 2 {
                0 => world.barrier()?,
                _ => world.start(call::barrier())?.wait()?,
            }
            Ok((entered, now()))
        };
        (0..world.size()).map(pass).collect::<Result<Vec<_>>>()
    });
    let outcome = offloading(job).env("RCOLL_LOG", "trace").start(program).wait();
    let logs = outcome.ranks.iter().map(|rank| rank.stderr.clone()).collect();
    let times = outcome.values();
    for late in 0..times.len() {
        let (arrival, _) = times[late][late];
        assert!(times.iter().all(|rank| rank[late].1 >= arrival), "rank {late} was left behind");
    }
    logs
}

fn barriers_on_the_fabric(log: &str) -> usize {
    log.matches("fi_barrier is over").count() + log.matches("barrier of atomics is over").count()
}

#[test]
fn the_fabric_runs_the_barrier_and_holds_everyone_for_a_late_rank() {
    for fabric in with_barriers() {
        for log in hold_for_late_ranks(fabric.job(5)) {
            assert_eq!(barriers_on_the_fabric(&log), 5, "{fabric:?}: {log}");
        }
    }
}

#[test]
fn it_does_so_between_hosts_with_shared_memory_inside_them() {
    let network = Network::new(2);
    for fabric in [FI_TCP, UCX_TCP] {
        let job = fabric.on(network.job(&[0, 1, 0])).transport(&format!("shm,{}", fabric.library));
        for log in hold_for_late_ranks(job) {
            assert_eq!(barriers_on_the_fabric(&log), 3, "{fabric:?}: {log}");
        }
    }
}

#[test]
fn a_provider_without_a_barrier_gets_an_algorithm() {
    for fabric in [FI_SHM, Fabric { current: true, ..FI_TCP }] {
        for log in hold_for_late_ranks(fabric.job(3)) {
            assert_eq!(barriers_on_the_fabric(&log), 0, "{fabric:?}: {log}");
        }
    }
}

#[test]
fn many_barriers_of_many_duplicates_are_in_flight_at_once() {
    for fabric in with_barriers() {
        offloading(fabric.job(3)).run(|world| {
            // More than the fabric has slots for, and each rank starts them in another order.
            let mut duplicates = (0..40).map(|_| world.duplicate()).collect::<Result<Vec<_>>>()?;
            assert_eq!(algorithm(&duplicates[0])?, "offload");
            duplicates.rotate_left(13 * world.rank());
            let thrice = duplicates.iter().flat_map(|duplicate| [duplicate; 3]);
            let requests: Vec<_> = thrice.map(|group| group.start(call::barrier())).collect();
            for request in requests.into_iter().rev() {
                request?.wait()?;
            }

            let part = world.split(world.rank() / 2, 0)?;
            assert_ne!(algorithm(&part)?, "offload");
            part.barrier()
        });
    }
}
