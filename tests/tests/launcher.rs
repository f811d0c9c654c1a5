//! `rlaunch` with ranks that use the library. `launcher/tests` has all that a script can show.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use rcoll::op::Sum;
use rcoll_tests::{Job, LIMIT, Process, Program, Signal, TRANSPORTS, eventually, mark, wait_for};

#[test]
fn the_rank_that_failed_first_is_reported_although_it_exits_last() {
    for transport in TRANSPORTS {
        for way in ["exit", "drop", "close"] {
            let program = Program::<()>::new(way.to_owned(), |way| {
                let world = rcoll::init()?;
                world.barrier()?;
                if world.rank() == 2 {
                    match way.as_str() {
                        "drop" => drop(world),
                        "close" => _ = world.close(),
                        _ => {}
                    }
                    std::process::exit(3);
                }
                loop {
                    world.allreduce_one(1, Sum)?;
                }
            });
            let slow = ["sh", "-c", r#""$@"; status=$?; sleep 0.5; exit $status"#, "sh"];
            let outcome = Job::new(6).transport(transport).wrap(2, slow).start(program).wait();
            assert_eq!(outcome.status.code(), Some(3), "{way}: {outcome}");
            assert_eq!(outcome.report, "rlaunch: rank 2 exited with status 3\n");
        }
    }
}

#[test]
fn a_rank_that_never_joins_is_named() {
    let absent = |script| Job::new(3).wrap(1, ["sh", "-c", script]);
    let join = || Program::joined((), |_, ()| Ok(()));
    let outcome = absent("exit 0").options(["--keep-going"]).start(join()).wait();
    assert!(outcome.error(0).to_string().contains("rank 1 exited"), "{outcome}");

    let job = absent("sleep 300").start(join());
    job.pid(0);
    shows(job.launcher(), "rlaunch: rank 1: not yet in rcoll::init\n");
}

/// Asks the launcher what the ranks are doing, until it says this.
fn shows(launcher: &Process, line: &str) {
    eventually(line, || {
        let seen = launcher.stderr().contains(line);
        if !seen {
            launcher.signal(Signal::USR1);
            sleep(Duration::from_millis(300));
        }
        seen
    });
}

/// Rank 0 waits for rank 1, which is busy until the mark `go`.
fn stuck() -> Program<()> {
    Program::joined((), |world, ()| {
        mark(&format!("joined {}", world.rank()));
        if world.rank() == 1 {
            wait_for("go");
        }
        world.barrier()
    })
}

#[test]
fn a_signal_shows_the_calls_and_the_job_goes_on() {
    let job = Job::new(2).start(stuck());
    job.wait_for("joined 0");
    job.wait_for("joined 1");
    shows(
        job.launcher(),
        "rank 0: in barrier (call 0), waiting for rank 1\nrlaunch: rank 1: not in a call",
    );
    job.signal(1, Signal::STOP);
    shows(job.launcher(), "rank 1: does not answer");
    job.signal(1, Signal::CONT);
    job.mark("go");
    job.wait().values();
}

#[test]
fn a_timeout_shows_the_calls() {
    // On a loaded machine, the time may be up before the ranks are in their calls.
    let shown = ["1s", "5s", "60s"].into_iter().any(|timeout| {
        let outcome = Job::new(2).options(["--timeout", timeout]).start(stuck()).wait();
        assert_eq!(outcome.status.code(), Some(124), "{outcome}");
        outcome.report.starts_with("rlaunch: rank 0: in barrier (call 0), waiting for rank 1\n")
    });
    assert!(shown);
}

#[test]
fn five_hundred_and_twelve_ranks_start_without_a_mesh_and_swap_under_the_usual_file_limit() {
    const SIZE: usize = 512;
    let program = Program::joined((), |world, ()| {
        let files = std::fs::read_dir("/proc/self/fd").unwrap().count();
        let input = Vec::from_iter((0..SIZE).map(|to| world.rank() * SIZE + to));
        let mut output = vec![0; SIZE];
        world.alltoall(&input, &mut output)?;
        assert!(output.iter().enumerate().all(|(from, &got)| got == from * SIZE + world.rank()));
        Ok(files)
    });
    let mut command = Command::new("sh");
    command
        .args(["-c", r#"ulimit -Sn 1024 && exec "$@""#, "sh"])
        .arg(rcoll_tests::built::rlaunch());
    Process::run(command.args(["-n", &SIZE.to_string()]).args(program.words()));
    // On a loaded machine, ranks open further links to ask a slow one what it is doing.
    let files: usize = (0..SIZE).map(|rank| program.result(rank).unwrap().unwrap()).sum();
    assert!(files / SIZE < SIZE / 4, "a rank has {} files open", files / SIZE);
}

/// This is simulated: the test sets the variables that the manifest in `docs/clusters.md` would.
#[test]
fn a_kubernetes_job_needs_its_size_and_then_joins() {
    let program = Program::joined((), |world, ()| world.allreduce_one(world.rank(), Sum));
    let pod = |index: usize, size: &str| {
        let mut command = Command::new(&program.words()[0]);
        command.args(&program.words()[1..]).env("JOB_COMPLETION_INDEX", index.to_string());
        command.env("RCOLL_RENDEZVOUS", format!("file://{}/meet", program.folder().display()));
        Process::start(command.env("RCOLL_SIZE", size), LIMIT)
    };
    assert!(pod(0, "").wait().stderr.contains("set RCOLL_SIZE"));
    for pod in [2, 0, 1].map(|index| pod(index, "3")) {
        let ended = pod.wait();
        assert!(ended.status.success(), "{ended}");
    }
    assert_eq!(program.result(2), Some(Ok(3)));
}
