//! Settings that are wrong, missing or not the same on all ranks.

use std::fs;
use std::time::Duration;

use rcoll::{Builder, Error};
use rcoll_tests::{Job, Program};

use crate::{Port, alone, assert_fails, together};

/// Each rank's error from joining.
fn errors(job: Job) -> Vec<rcoll::Result<()>> {
    let outcome = job.clone().by_hand().start(Program::joined((), |_, ()| Ok(()))).wait();
    (0..job.size()).map(|rank| Err(outcome.error(rank).clone())).collect()
}

#[test]
fn a_wrong_value_is_shown_with_the_right_ones() {
    for (name, value, right) in [
        ("RCOLL_RANK", "-1", "from 0 to"),
        ("RCOLL_SIZE", "0", "from 1 to"),
        ("RCOLL_SIZE", "99999999999", "to 1048576"),
        ("RCOLL_RENDEZVOUS", "node:7400", "tcp://HOST:PORT"),
        ("RCOLL_RENDEZVOUS", "tcp://node", "HOST:PORT"),
        ("RCOLL_RENDEZVOUS", "file://folder", "absolute"),
        ("RCOLL_TRANSPORT", "tcp,ucx", "`shm,ucx`"),
        ("RCOLL_IFACE", "10.0.0.0/33", "10.0.0.0/8"),
        ("RCOLL_BIND", "127.0.0.1:80", "no port"),
        ("RCOLL_ADVERTISE", "node:0", "node7:5000"),
        ("RCOLL_PORTS", "9-8", "5000-5100"),
        ("RCOLL_TIMEOUT", "30", "30s"),
        ("RCOLL_JOIN_TIMEOUT", "0s", "above zero"),
        ("RCOLL_SILENCE", "soon", "`none`"),
        ("RCOLL_SPIN", "-1ms", "50us"),
        ("RCOLL_CPUS", "all", "0-3,8"),
        ("RCOLL_ALGO", "allreduce:rign", "ring"),
        ("RCOLL_TUNING", "/no/such/file", "No such file"),
        ("RCOLL_REPRODUCIBLE", "maybe", "true"),
        ("RCOLL_COUNTERS", "2", "off"),
        ("RCOLL_LOG", "loud", "debug"),
        ("RCOLL_TRACE", "/dev/null/folder", "folder to write in"),
        ("RCOLL_TLS_CA", "/no/such/file", "PEM"),
    ] {
        let error = errors(Job::new(1).rank_env(0, name, value)).remove(0);
        assert!(matches!(error, Err(Error::Setting { .. })), "{error:?}");
        assert_fails(error, &[name, value, right]);
    }
}

#[test]
fn values_may_be_written_as_people_do() {
    let job = Job::new(2).by_hand().env("RCOLL_TIMEOUT", " 1.5 min\r").env("RCOLL_LOG", "WARN");
    let job = job.env("RCOLL_JOIN_TIMEOUT", "None").env("RCOLL_SPIN", "0").env("RCOLL_IFACE", "");
    let job = job.rank_env(0, "RCOLL_TRANSPORT", "TCP, shm").env("RCOLL_SILENCE", "500000 years");
    job.run(|world| world.barrier());
    alone(|| {
        let forever = |_| {
            Builder::new()
                .timeout(Duration::MAX)
                .join_timeout(Duration::MAX)
                .silence(Duration::MAX)
                .spin(Duration::MAX)
        };
        rcoll::threads_with(2, forever, |world| world.barrier()).map(drop)
    });
}

#[test]
fn half_a_job_is_never_a_world_of_one() {
    let two = || Builder::new().rank(0).size(2);
    assert_fails(Builder::new().rank(1).join(), &["RCOLL_SIZE"]);
    assert_fails(Builder::new().size(2).join(), &["RCOLL_RANK"]);
    assert_fails(Builder::new().folder("/unused").join(), &["RCOLL_RANK and RCOLL_SIZE"]);
    assert_fails(two().rank(2).join(), &["RCOLL_RANK", "ranks 0 to 1"]);
    assert_fails(two().join(), &["RCOLL_RENDEZVOUS"]);
    assert_fails(two().rendezvous(Port::reserve().url()).join(), &["RCOLL_TOKEN"]);
    assert_fails(two().folder("/dev/null/folder").join(), &["/dev/null/folder"]);
}

#[test]
fn a_world_of_one_has_no_socket_and_no_thread() {
    alone(|| {
        let count =
            || ["fd", "task"].map(|it| fs::read_dir(format!("/proc/self/{it}")).unwrap().count());
        let before = count();
        let world = rcoll::init()?;
        world.barrier()?;
        assert_eq!((world.size(), count()), (1, before));
        Ok(())
    });
}

#[test]
fn all_ranks_hear_of_a_setting_that_differs() {
    for (name, value, shown) in [
        ("RCOLL_TRANSPORT", "tcp", "`auto` on rank 0 and `tcp` on rank 2"),
        ("RCOLL_ALGO", "allreduce:ring", "`unset` on rank 0 and `allreduce:ring` on rank 2"),
        ("RCOLL_REPRODUCIBLE", "on", "`0` on rank 0 and `1` on rank 2"),
        ("RCOLL_TOKEN", "not for logs", "different token"),
    ] {
        for error in errors(Job::new(3).rank_env(2, name, value)) {
            assert!(!format!("{error:?}").contains("not for logs"));
            assert_fails(error, &[name, shown]);
        }
    }
    for error in errors(Job::new(3).transport("shm").pretend_hosts(&[0, 0, 1])) {
        assert_fails(error, &["RCOLL_TRANSPORT is shm", "rank 2"]);
    }
}

#[test]
fn all_ranks_hear_why_one_cannot_start() {
    let errors = errors(Job::new(2).rank_env(1, "RCOLL_IFACE", "nowhere0"));
    assert_fails(errors[0].clone(), &["rank 1 could not start", "nowhere0"]);
    assert_fails(errors[1].clone(), &["RCOLL_IFACE", "lo (127.0.0.1)"]);
}

#[test]
fn a_join_that_times_out_names_the_missing_ranks() {
    let port = Port::reserve();
    let builder = || Builder::new().rendezvous(port.url()).token("secret").size(4);
    for outcome in
        together(2, |rank| builder().rank(rank).join_timeout(Duration::from_secs(3)).join())
    {
        assert_fails(outcome, &["RCOLL_JOIN_TIMEOUT", "ranks 2, 3 never came"]);
    }
}
