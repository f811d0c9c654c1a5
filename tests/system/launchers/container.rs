//! `rlaunch` as a container runs it: as PID 1, and as an ordinary user.

use rcoll_tests::{Signal, built};

use super::*;

const NEW_PIDS: [&str; 3] = ["--pid", "--fork", "--kill-child"];

#[test]
fn as_pid_1_it_runs_jobs_reaps_orphans_and_takes_signals() {
    // Without `--mount-proc`, /proc has other numbers for the same processes.
    for proc in [&["--mount-proc"][..], &[]] {
        let rlaunch = || {
            let mut command = Command::new("unshare");
            command.args(NEW_PIDS).args(proc).arg(built::rlaunch()).args(["-n", "3"]);
            command
        };
        forms(&mut rlaunch(), &[&[0, 1, 2]]);
        Process::run(rlaunch().args(["sh", "-c", "setsid sleep 1000 &"]));

        let job = Process::start(rlaunch().args(["sh", "-c", "echo up; sleep 1000"]), LIMIT);
        rcoll_tests::eventually("the ranks", || job.stdout().lines().count() == 3);
        let unshare = job.pid().as_raw_pid();
        let first = fs::read_to_string(format!("/proc/{unshare}/task/{unshare}/children")).unwrap();
        let first = rustix::process::Pid::from_raw(first.trim().parse().unwrap()).unwrap();
        rustix::process::kill_process(first, Signal::TERM).unwrap();
        assert_eq!(job.wait().status.code(), Some(143));
    }
}

#[test]
fn an_ordinary_user_needs_no_home_and_no_privilege() {
    let program = census();
    // The user may not be able to enter the folder of the build.
    let [rlaunch, rank] = ["rlaunch", "rank"].map(|name| program.folder().join(name));
    fs::copy(built::rlaunch(), &rlaunch).unwrap();
    fs::copy(&program.words()[0], &rank).unwrap();
    Process::run(Command::new("chown").args(["-R", "65534"]).arg(program.folder()));
    let mut command = Command::new("setpriv");
    command
        .args(["--reuid=65534", "--regid=65534", "--clear-groups", "env", "-i"])
        .current_dir("/");
    Process::run(command.arg(rlaunch).args(["-n", "4"]).arg(rank).args(&program.words()[1..]));
    check(&program, &[&[0, 1, 2, 3]]);
}
