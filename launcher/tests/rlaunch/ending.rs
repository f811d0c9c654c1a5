//! Failures, signals, and leaving nothing behind.

use crate::*;

/// A wrapper script whose program ignores every polite signal. It notes the agent's process id.
const WRAPPED: &str =
    "trap '' TERM INT HUP; (echo $PPID > up$RCOLL_RANK; exec sleep 100); echo unreachable";

/// Starts two ranks, and waits for each to write the file `up$RCOLL_RANK`.
fn start(folder: &Path, options: &str, script: &str) -> Running {
    let job = Running::start(&mut rlaunch(folder, &format!("-n 2 {options}"), script));
    line_in(folder, "up0");
    line_in(folder, "up1");
    job
}

#[test]
fn the_first_failure_ends_the_job_with_its_status_and_one_line() {
    let outcome = run("-n 4", "[ $RCOLL_RANK = 2 ] && exit 3; sleep 100").ends(3, "");
    assert_eq!(outcome.err, "rlaunch: rank 2 exited with status 3\n");
    run("-n 4", "[ $RCOLL_RANK = 1 ] && kill -KILL $$; sleep 100")
        .ends(137, "rank 1 was killed by signal 9 (SIGKILL)");
}

#[test]
fn killing_the_launcher_or_its_agent_or_both_ends_wrapped_ranks() {
    for (head, agent) in [(true, false), (false, true), (true, true)] {
        let folder = folder();
        let job = start(folder.path(), "--grace 200ms", WRAPPED);
        if agent {
            signal(line_in(folder.path(), "up0"), Signal::KILL);
        }
        if head {
            job.signal(Signal::KILL);
        } else {
            job.finish().ends(125, "lost localhost, with ranks 0-1: its agent was killed");
        }
        until(|| processes(folder.path()).is_empty());
    }
}

#[test]
fn daemons_that_ranks_start_end_with_the_job() {
    let daemon = "setsid sh -c 'sleep 100 & echo > up$RCOLL_RANK; wait' & \
                  until [ -e up$RCOLL_RANK ]; do sleep 0.01; done";
    run("-n 2", daemon).succeeds();
    let folder = folder();
    start(folder.path(), "", &format!("{daemon}; sleep 100")).signal(Signal::KILL);
    until(|| processes(folder.path()).is_empty());
}

#[test]
fn signals_reach_the_ranks() {
    for (signal, name) in [(Signal::TERM, "TERM"), (Signal::INT, "INT"), (Signal::USR2, "USR2")] {
        let folder = folder();
        let script = format!(
            "trap 'echo saved; exit 0' {name}; echo > up$RCOLL_RANK; while :; do sleep 0.05; done"
        );
        let job = start(folder.path(), "--grace 60", &script);
        job.signal(signal);
        assert_eq!(job.finish().succeeds().lines(), ["saved"; 2]);
    }
}

#[test]
fn ranks_that_ignore_a_signal_are_killed_after_the_grace_or_at_the_next_one() {
    for (grace, again) in [("100ms", false), ("1h", true)] {
        let folder = folder();
        let job = start(folder.path(), &format!("--grace {grace}"), WRAPPED);
        job.signal(Signal::INT);
        if again {
            until(|| {
                thread::sleep(Duration::from_millis(500));
                job.signal(Signal::INT);
                processes(folder.path()).len() <= 2
            });
        }
        job.finish().ends(130, "");
        until(|| processes(folder.path()).is_empty());
    }
}

#[test]
fn suspending_the_launcher_suspends_the_ranks() {
    let folder = folder();
    let job = start(folder.path(), "", "echo $$ > up$RCOLL_RANK; exec sleep 100");
    let rank = line_in(folder.path(), "up1");
    let is_stopped =
        |pid: &str| fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains(") T ");
    job.signal(Signal::TSTP);
    until(|| is_stopped(&job.0.id().to_string()) && is_stopped(&rank));
    job.signal(Signal::CONT);
    until(|| !is_stopped(&rank));
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let script = "nohup rlaunch -n 1 sh -c 'echo > up; until [ -e go ]; do sleep 0.05; done; echo done' &
                  until [ -e up ]; do sleep 0.05; done; kill -HUP $!; sleep 0.3; echo > go; wait $!";
    assert_eq!(shell(folder().path(), script).succeeds().lines(), ["done"]);
}

#[test]
fn a_timeout_ends_the_job() {
    run("-n 2 --timeout 300ms", "sleep 100").ends(124, "the job timed out after 300ms");
}

#[test]
fn survivors_keep_going_when_asked_to() {
    let script = "[ $RCOLL_RANK = 1 ] && echo > failed && exit 3
                  until [ -e failed ]; do sleep 0.05; done; sleep 1; echo survived";
    let outcome = run("-n 3 --keep-going", script).ends(3, "rank 1 exited with status 3");
    assert_eq!(outcome.lines(), ["survived"; 2]);
}

#[test]
fn ranks_that_keep_going_outlive_the_launcher_but_not_the_timeout() {
    let script =
        "echo > up$RCOLL_RANK; until [ -e go ]; do sleep 0.05; done; seq 500000; echo > on";
    let [first, second] = [folder(), folder()];
    drop(start(first.path(), "--keep-going", script));
    fs::write(first.path().join("go"), "").unwrap();
    line_in(first.path(), "on");
    let job = Running::start(&mut rlaunch(second.path(), "-n 1 --keep-going --timeout 5", script));
    line_in(second.path(), "up0");
    drop(job);
    until(|| processes(first.path()).is_empty() && processes(second.path()).is_empty());
}

#[test]
fn failed_ranks_are_replaced_up_to_a_limit() {
    let script = "echo $RCOLL_RANK:$RCOLL_RESTART; [ $RCOLL_RANK = 0 ] || [ \"$RCOLL_RESTART\" = 2 ] || exit 7";
    let outcome = run("-n 2 --max-restarts 2", script).ends(0, "status 7; restart 2 of 2");
    assert_eq!(outcome.lines(), ["0:", "1:", "1:1", "1:2"]);
    let outcome = run("-n 2 --max-restarts 1", script).ends(7, "rank 1 exited with status 7\n");
    assert_eq!(outcome.lines(), ["0:", "1:", "1:1"]);
}
