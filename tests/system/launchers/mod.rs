//! Jobs under real launchers: `rlaunch` through sshd, Slurm, `mpiexec` and `mpirun`.

mod container;
mod mpi;
mod slurm;
mod ssh;

use std::fs;
use std::path::Path;
use std::process::Command;

use rcoll::op::Sum;
use rcoll_tests::{Ended, Host, LIMIT, Process, Program};

/// Sums the ranks over a megabyte, and gives the size and the ranks that share memory with each.
fn census() -> Program<(usize, Vec<usize>)> {
    Program::joined((), |world, ()| {
        let mut sums = vec![world.rank(); 1 << 17];
        world.allreduce_in_place(&mut sums, Sum)?;
        assert!(sums.iter().all(|&sum| sum == (0..world.size()).sum::<usize>()));
        Ok((world.size(), world.split_by_host()?.world_ranks().to_vec()))
    })
}

/// Runs a [`census`] through `launcher`, and checks that it has formed these `hosts`.
#[track_caller]
fn forms(launcher: &mut Command, hosts: &[&[usize]]) {
    let program = census();
    Process::run(launcher.args(program.words()));
    check(&program, hosts);
}

#[track_caller]
fn check(census: &Program<(usize, Vec<usize>)>, hosts: &[&[usize]]) {
    let size = hosts.concat().len();
    for &mates in hosts {
        for &rank in mates {
            assert_eq!(census.result(rank), Some(Ok((size, mates.to_vec()))), "rank {rank}");
        }
    }
}

fn run(command: &mut Command) -> Ended {
    Process::start(command, LIMIT).wait()
}

/// Starts a shell script in `folder` on `host`, in a PID namespace of its own. So all that it
/// starts ends with it, even a daemon.
fn serve(host: &Host, folder: &Path, script: &str) -> Process {
    let mut command = host.command("unshare");
    command.args(["--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec"]);
    Process::start(command.arg(format!("{script} & wait")).current_dir(folder), LIMIT)
}

/// How many processes have `text` in their command lines.
fn processes_with(text: impl AsRef<Path>) -> usize {
    let text = text.as_ref().to_str().unwrap();
    let lines =
        fs::read_dir("/proc").unwrap().flat_map(|entry| fs::read(entry?.path().join("cmdline")));
    lines.filter(|line| String::from_utf8_lossy(line).contains(text)).count()
}
