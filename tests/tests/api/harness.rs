//! A harness that hid failures would make every other test worthless.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use rcoll::op::Sum;
use rcoll_tests::{Job, Program, Signal, mark, wait_for};

#[test]
fn every_rank_is_a_process_that_gets_the_argument() {
    for job in [Job::new(3), Job::new(3).by_hand(), Job::new(3).pretend_hosts(&[0, 1, 0])] {
        let values = job.run_with(5, |world, term: u32| {
            Ok((world.allreduce_one(term, Sum)?, std::process::id()))
        });
        assert!(values.iter().all(|&(sum, pid)| sum == 15 && pid != std::process::id()));
        assert_ne!(values[0], values[1]);
    }
}

#[test]
#[should_panic(expected = "[1] rank one objects")]
fn a_panic_in_one_rank_fails_the_test() {
    Job::new(2).run(|world| {
        assert!(world.rank() != 1, "rank one objects");
        Ok(())
    });
}

#[test]
#[should_panic(expected = "waited in vain for its end")]
fn a_job_that_hangs_fails_the_test() {
    Job::new(2).by_hand().limit(Duration::from_millis(200)).run(|_| {
        wait_for("what never comes");
        Ok(())
    });
}

#[test]
fn a_test_can_kill_a_rank_at_a_mark() {
    let running = Job::new(2).by_hand().start(Program::joined((), |world, ()| {
        if world.rank() == 1 {
            mark("joined");
            wait_for("what never comes");
        }
        world.barrier()
    }));
    running.wait_for("joined");
    running.signal(1, Signal::KILL);
    let outcome = running.wait();
    assert!(outcome.error(0).to_string().contains("rank 1"), "{outcome}");
    assert_eq!(outcome.ranks[1].status.and_then(|status| status.signal()), Some(libc::SIGKILL));
}
