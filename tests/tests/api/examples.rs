//! The examples check their own answers, and fail if they are wrong.

use rcoll_tests::{Job, Process, built};

use crate::jobs;

fn run(name: &str, sizes: &[usize], arguments: &[&str]) {
    let example = built::example(name);
    let command = || [example.as_os_str()].into_iter().chain(arguments.iter().map(AsRef::as_ref));
    for job in jobs(sizes.iter().copied()).chain([Job::new(4).pretend_hosts(&[0, 1, 0, 0])]) {
        let outcome = job.run_command(command()).success();
        assert!(outcome.ranks[0].stdout.contains("checked:"), "{outcome}");
    }
    let alone = Process::run(std::process::Command::new(&example).args(arguments));
    assert!(alone.contains("checked:"), "{alone}");
}

#[test]
fn kmeans() {
    run("kmeans", &[1, 2, 3, 8, 64], &["3000"]);
}

#[test]
fn heat() {
    run("heat", &[1, 2, 3, 6, 8], &["37", "40"]);
}

#[test]
fn sample_sort() {
    run("sample_sort", &[1, 2, 3, 8], &["20011"]);
    run("sample_sort", &[8], &["3"]);
}
