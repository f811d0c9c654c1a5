//! Living with a program's threads, signals and child processes.

use std::os::unix::thread::JoinHandleExt;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, mem, ptr, thread};

use rcoll::op::Sum;
use rcoll::{Communicator, Error, call};
use rcoll_tests::{Job, Program, TRANSPORTS, eventually, mark, wait_for};

use crate::{check, on_each_transport, together};

const _: () = {
    const fn shared<T: Send + Sync + 'static>() {}
    const fn sent<T: Send + 'static>() {}
    shared::<Communicator>();
    shared::<rcoll::join::Joining>();
    sent::<rcoll::Builder>();
    sent::<rcoll::join::Listening>();
    sent::<rcoll::Request<Vec<u8>>>();
};

#[test]
fn threads_make_calls_of_all_sizes_at_once() {
    on_each_transport(3, |world| {
        let work = |thread: usize| {
            let lane = world.lane(thread.to_string())?;
            let (next, previous) = ((world.rank() + 1) % 3, (world.rank() + 2) % 3);
            (0..60).try_for_each(|turn| {
                let count = [1, 100, 5000, 300_000][(thread + turn) % 4];
                let mine = vec![(world.rank() + thread + turn) as u32; count];
                let mut got = vec![0; count];
                lane.allreduce(&mine, &mut got, Sum)?;
                assert_eq!(got, vec![3 * (1 + thread + turn) as u32; count]);
                world.sendrecv(&mine, next, &mut got, previous, thread as u32)?;
                assert_eq!(got, vec![(previous + thread + turn) as u32; count]);
                Ok(())
            })
        };
        together(6, work).into_iter().collect()
    });
}

#[test]
fn a_blocked_thread_holds_up_no_other() {
    on_each_transport(2, |world| {
        let stuck = |turn: usize| match turn {
            0 => world.lane("stuck")?.barrier(),
            1 => world
                .sendrecv(
                    &vec![1u8; 8 << 20],
                    1 - world.rank(),
                    &mut vec![0; 8 << 20],
                    1 - world.rank(),
                    0,
                )
                .map(drop),
            _ => world.lane("stuck too")?.allreduce_in_place(&mut vec![1u8; 8 << 20], Sum),
        };
        let lively = || (0..500).try_for_each(|_| check(world, world.rank(), 2));
        if world.rank() == 1 {
            lively()?;
            return (0..3).try_for_each(stuck);
        }
        let work = |turn| {
            if turn < 3 {
                return stuck(turn);
            }
            eventually("the others block", || {
                world.status().unwrap().matches("waiting").count() == 4
            });
            lively()
        };
        together(4, work).into_iter().collect()
    });
}

#[test]
fn joining_and_calls_survive_a_hail_of_signals() {
    static CAUGHT: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn catch(_: libc::c_int) {
        CAUGHT.fetch_add(1, Ordering::Relaxed);
    }
    let work = || {
        // Whoever is early sleeps in a system call, for the signals to interrupt.
        let late =
            |rank| {
                thread::sleep(Duration::from_millis(
                    if std::env::var("RCOLL_RANK").unwrap() == rank { 50 } else { 0 },
                ))
            };
        late("1");
        let world = rcoll::init()?;
        for (turn, count) in [1, 1 << 20, 1000, 1 << 18].into_iter().enumerate() {
            late(["0", "2"][turn % 2]);
            let mut values = vec![1u32; count];
            world.allreduce_in_place(&mut values, Sum)?;
            assert_eq!(values, vec![3; count]);
        }
        world.close()
    };
    let program = || {
        Program::new((), move |()| {
            // SAFETY: the handler only counts. It is installed without `SA_RESTART`.
            unsafe {
                let mut action: libc::sigaction = mem::zeroed();
                action.sa_sigaction = catch as *const () as usize;
                libc::sigaction(libc::SIGALRM, &action, ptr::null_mut());
            }
            let worker = thread::spawn(work);
            while !worker.is_finished() {
                // SAFETY: the thread has not been joined.
                unsafe { libc::pthread_kill(worker.as_pthread_t(), libc::SIGALRM) };
                thread::sleep(Duration::from_micros(100));
            }
            worker.join().unwrap().map(|()| CAUGHT.load(Ordering::Relaxed))
        })
    };
    for job in TRANSPORTS.map(|name| Job::new(3).transport(name)) {
        for job in [job.clone(), job.by_hand()] {
            assert!(job.start(program()).wait().values().iter().all(|&caught| caught > 0));
        }
    }
}

#[test]
fn sending_to_a_rank_that_is_gone_raises_no_sigpipe() {
    for transport in TRANSPORTS {
        let running =
            Job::new(2).transport(transport).by_hand().start(Program::joined((), |world, ()| {
                // SAFETY: the default action needs no handler. It ends the process, as in a C program.
                unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
                world.barrier()?;
                if world.rank() == 1 {
                    wait_for("sending");
                    std::process::exit(3);
                }
                mark("sending");
                (0..10_000_000).try_for_each(|_| world.send(&[0u8; 100], 1, 0))
            }));
        let outcome = running.wait();
        assert!(matches!(outcome.error(0), Error::PeerLost { rank: 1, .. }), "{outcome}");
    }
}

#[test]
fn a_program_that_a_rank_runs_inherits_no_descriptor() {
    for transport in TRANSPORTS {
        let list = || Command::new("ls").arg("/proc/self/fd").output().unwrap().stdout;
        let traces = tempfile::tempdir().unwrap();
        let job = Job::new(3).transport(transport).env("RCOLL_TRACE", traces.path());
        let program = Program::new((), move |()| {
            let before = list();
            let world = rcoll::init()?;
            world.alltoall_in_place(&mut [0u8; 3])?;
            assert_eq!(list(), before);
            world.close()
        });
        job.start(program).wait().values();
    }
}

#[test]
fn a_forked_child_gets_an_error_and_disturbs_nobody() {
    for transport in TRANSPORTS {
        let program = Program::new((), |()| {
            let world = rcoll::init()?;
            let rank = world.rank();
            check(&world, rank, 3)?;
            let request = world.start(call::receive(vec![0u8; 1 << 20], (rank + 1) % 3, 0))?;
            // SAFETY: the child runs only this block, and glibc's allocator works after a fork.
            let status = unsafe {
                let child = libc::fork();
                if child == 0 {
                    let waited = request.wait().map(drop).map_err(Error::from);
                    let errors =
                        [waited, world.barrier(), world.lane("a").map(drop), world.close()];
                    libc::_exit(i32::from(errors != [const { Err(Error::Forked) }; 4]));
                }
                let mut status = -1;
                libc::waitpid(child, &mut status, 0);
                status
            };
            assert_eq!(status, 0);
            check(&world, rank, 3)?;
            world.send(&vec![7u8; 1 << 20], (rank + 2) % 3, 0)?;
            assert_eq!(request.wait()?.0, vec![7; 1 << 20]);
            world.close()
        });
        Job::new(3).transport(transport).start(program).wait().values();
    }
}

#[test]
fn library_threads_move_to_their_cpus_and_the_caller_stays() {
    let allowed = |task: &str| {
        let status = fs::read_to_string(format!("/proc/{task}/status")).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix("Cpus_allowed_list:"))
            .unwrap()
            .trim()
            .to_owned()
    };
    let all = allowed("self");
    let first = all.split(['-', ',']).next().unwrap();
    let job = Job::new(2).by_hand().env("RCOLL_CPUS", &all).wrap_all(&["taskset", "-c", first]);
    let seen = job.run(move |world| {
        let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
        let tasks = tasks.map(|task| allowed(&format!("self/task/{}", task.file_name().display())));
        Ok((tasks.collect::<Vec<_>>(), world.shape().places[0].crowded))
    });
    assert_eq!(seen, vec![(vec![first.into(), all.clone()], true); 2]);
}
