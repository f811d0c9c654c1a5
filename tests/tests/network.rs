//! Sockets and the service thread, as far as they show from outside a process.

use std::fs::{self, File};
use std::thread;
use std::time::Duration;

use rcoll::op::Sum;
use rcoll::{Communicator, Error, Loss};
use rcoll_tests::{Job, Program, Signal, mark, wait_for};
use rustix::process::{Resource, Rlimit, setrlimit};

/// The local address, in the kernel's hexadecimal, of each of this process's TCP sockets in `state`.
fn sockets(state: &str) -> Vec<String> {
    let links = fs::read_dir("/proc/self/fd").unwrap().flat_map(|fd| fs::read_link(fd?.path()));
    let links: Vec<String> = links.map(|link| link.display().to_string()).collect();
    let tables = ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/self/net/{name}")));
    let rows = tables.iter().flatten().flat_map(|table| table.lines().skip(1));
    let rows = rows.map(|row| row.split_whitespace().collect::<Vec<_>>());
    let own = rows.filter(|row| row[3] == state && links.contains(&format!("socket:[{}]", row[9])));
    own.map(|row| row[1].split(':').next().unwrap().to_owned()).collect()
}

const ESTABLISHED: &str = "01";
const LISTENING: &str = "0A";

#[test]
fn a_job_on_one_host_listens_on_loopback_only() {
    let loopback = format!("{:08X}", u32::from_ne_bytes([127, 0, 0, 1]));
    for job in [Job::new(2), Job::new(2).by_hand()] {
        for listeners in job.transport("tcp").run(|_| Ok(sockets(LISTENING))) {
            assert_eq!(listeners, [loopback.as_str()]);
        }
    }
}

#[test]
fn connections_are_made_only_when_needed() {
    let counts = Job::new(32).transport("tcp").run(|world| {
        let count = sockets(ESTABLISHED).len();
        world.barrier()?;
        Ok(count)
    });
    // Six control links, and some peers may be in the barrier already.
    assert!(counts.iter().sum::<usize>() <= 32 * 12, "{counts:?}");
}

#[test]
fn the_service_thread_blocks_signals() {
    Job::new(2).transport("tcp").run(|_| {
        let tasks = fs::read_dir("/proc/self/task").unwrap();
        let mut statuses = tasks.flat_map(|task| fs::read_to_string(task?.path().join("status")));
        let status = statuses.find(|status| status.contains("rcoll-service")).unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:")).unwrap();
        let mask = u64::from_str_radix(mask.trim(), 16).unwrap();
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGCHLD, libc::SIGUSR1] {
            assert_eq!(mask >> (signal - 1) & 1, 1, "signal {signal}");
        }
        Ok(())
    });
}

#[test]
fn writing_to_a_dead_rank_raises_no_sigpipe() {
    let job = Job::new(2).by_hand().transport("tcp");
    let running = job.start(Program::joined((), |world, ()| {
        // SAFETY: this only restores the default, which Rust programs change at their start.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        world.barrier()?;
        if world.rank() == 1 {
            mark("connected");
            wait_for("what never comes");
        }
        world.broadcast(&mut vec![0u8; 256 << 20], 0)
    }));
    running.wait_for("connected");
    running.signal(1, Signal::KILL);
    assert_eq!(*running.wait().error(0).cause(), Error::PeerLost { rank: 1, loss: Loss::Died });
}

#[test]
fn a_forked_child_does_not_hide_its_parent_s_death() {
    let job = Job::new(2).by_hand().transport("tcp").env("RCOLL_SILENCE", "none");
    let running = job.start(Program::joined((), |world, ()| {
        world.barrier()?;
        if world.rank() == 1 {
            // SAFETY: the child makes only system calls.
            unsafe {
                if libc::fork() == 0 {
                    libc::close(1);
                    libc::close(2);
                    libc::sleep(20);
                    libc::_exit(0);
                }
            }
            mark("forked");
            wait_for("what never comes");
        }
        wait_for("killed");
        world.with_timeout(Duration::from_secs(10)).barrier()
    }));
    running.wait_for("forked");
    running.signal(1, Signal::KILL);
    running.mark("killed");
    assert_eq!(*running.wait().error(0).cause(), Error::PeerLost { rank: 1, loss: Loss::Died });
}

fn meet_after_a_mark(world: &Communicator, (): ()) -> rcoll::Result<u32> {
    world.barrier()?;
    mark(&format!("ready {}", world.rank()));
    wait_for("go");
    world.allreduce_one(1, Sum)
}

#[test]
fn a_job_that_is_stopped_as_a_whole_carries_on() {
    let job = Job::new(3).by_hand().env("RCOLL_SILENCE", "3s");
    let running = job.start(Program::joined((), meet_after_a_mark));
    (0..3).for_each(|rank| running.wait_for(&format!("ready {rank}")));
    (0..3).for_each(|rank| running.signal(rank, Signal::STOP));
    thread::sleep(Duration::from_secs(4));
    for rank in 0..3 {
        running.signal(rank, Signal::CONT);
        thread::sleep(Duration::from_millis(350));
    }
    running.mark("go");
    assert_eq!(running.wait().values(), [3; 3]);
}

#[test]
fn running_out_of_files_later_is_an_error_that_names_the_limit() {
    // Rank 0 dials, and rank 1 answers.
    thread::scope(|scope| {
        for starved in [0, 1] {
            scope.spawn(move || starve(starved));
        }
    });
}

fn starve(starved: usize) {
    // A folder is a mark that takes no descriptor to set.
    let folder = tempfile::tempdir().unwrap();
    let job = Job::new(2).by_hand().transport("tcp");
    let flag = folder.path().join("starved");
    let running = job.start(Program::joined((starved, flag), |world, (starved, flag)| {
        let mut hoard = Vec::new();
        if world.rank() == starved {
            setrlimit(Resource::Nofile, Rlimit { current: Some(64), maximum: Some(64) }).unwrap();
            hoard.extend(std::iter::from_fn(|| File::open("/dev/null").ok()));
            fs::create_dir(&flag).unwrap();
        }
        while !fs::exists(&flag).unwrap() {
            thread::sleep(Duration::from_millis(5));
        }
        world.broadcast(&mut [0u8], 0)
    }));
    let outcome = running.wait();
    for rank in 0..2 {
        assert!(outcome.error(rank).to_string().contains("limit on open files"), "{outcome}");
    }
}
