//! Calls that fail while the fabric has the caller's memory.

use std::process::Command;
use std::time::Duration;

use rcoll::{Communicator, Error, Result};
use rcoll_tests::{Process, Program, Signal, mark, wait_for};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::*;

/// More than any socket holds, so that a transfer is under way whenever a rank stops.
const HUGE: usize = 8 * LARGE;

/// Exchanges huge messages until that fails, and frees their memory at once.
fn exchange_until_failure(group: &Communicator) -> Error {
    let (input, mut output) = (vec![1u32; HUGE / 2 * 3], vec![0u32; HUGE / 2 * 3]);
    loop {
        if let Err(error) = group.alltoall(&input, &mut output) {
            return error;
        }
        mark(&format!("{}-exchanges", group.rank()));
    }
}

#[test]
fn a_death_amid_large_messages_leaves_the_others_working() {
    // The libraries' own shared memory does not survive a killed rank: see docs/fabrics.md.
    for fabric in in_both_builds(&[FI_TCP, UCX_TCP]) {
        let job = fabric.job(3).by_hand().start(Program::joined((), |world, ()| {
            let pair = world.split(world.rank() / 2, 0)?;
            let error = exchange_until_failure(world);
            assert!(matches!(error.cause(), Error::PeerLost { rank: 2, .. }), "{error}");
            pass_large_message(&pair)
        }));
        (0..3).for_each(|rank| job.wait_for(&format!("{rank}-exchanges")));
        job.signal(2, Signal::KILL);
        let outcome = job.wait();
        assert!(outcome.ranks[..2].iter().all(|rank| rank.result == Some(Ok(()))), "{outcome}");
    }
}

#[test]
fn a_call_gives_up_on_a_stopped_rank_and_later_works_with_it() {
    // In libfabric's shm the rank could stop with a spin lock that its peers then wait for.
    for fabric in in_both_builds(&[FI_TCP, FI_SOCKETS, UCX_TCP, UCX_SM]) {
        let job = fabric.job(3).start(Program::joined((), |world, ()| -> Result<()> {
            let doomed = world.duplicate()?;
            let error = std::thread::scope(|scope| {
                if world.rank() == 0 {
                    scope.spawn(|| {
                        wait_for("stopped");
                        std::thread::sleep(Duration::from_millis(100));
                        doomed.abort("enough");
                    });
                }
                exchange_until_failure(&doomed)
            });
            assert!(matches!(error.cause(), Error::Aborted(_)), "{error}");
            mark(&format!("{}-gave-up", world.rank()));
            world.barrier()?;
            pass_large_message(world)
        }));
        (0..3).for_each(|rank| job.wait_for(&format!("{rank}-exchanges")));
        job.signal(2, Signal::STOP);
        job.mark("stopped");
        (0..2).for_each(|rank| job.wait_for(&format!("{rank}-gave-up")));
        job.signal(2, Signal::CONT);
        job.wait().values();
    }
}

#[test]
fn a_short_soak() {
    // The soak looks for leftover files, so this thread gets a `/dev/shm` that no other test fills.
    // SAFETY: the file descriptors stay shared.
    unsafe { unshare_unsafe(UnshareFlags::NEWNS) }.unwrap();
    let script = "mount --make-rprivate / && mount -t tmpfs tmpfs /dev/shm";
    Process::run(Command::new("sh").args(["-c", script]));
    for library in ["libfabric", "ucx"] {
        println!("{library}: {}", rcoll_tests::soak::soak(library, 15, 1));
    }
}
