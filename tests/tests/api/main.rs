//! The public API on real processes, over shared memory and TCP.

mod allocation;
mod arguments;
mod buffers;
mod examples;
mod forms;
mod groups;
mod harness;
mod messages;
mod operators;
mod results;
mod sized;
mod topologies;

use rcoll_tests::{Job, TRANSPORTS};

/// Jobs of these sizes on each transport.
fn jobs(sizes: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Job> {
    sizes.into_iter().flat_map(|size| TRANSPORTS.map(|name| Job::new(size).transport(name)))
}

/// Uneven hosts, with consecutive ranks and round robin.
fn on_hosts() -> [Job; 2] {
    [[0, 0, 0, 1, 2, 2], [0, 1, 2, 0, 1, 0]].map(|hosts| Job::new(6).pretend_hosts(&hosts))
}

/// Runs a closure on so many ranks, on each transport.
fn on(size: usize, body: impl Fn(&rcoll::Communicator) -> rcoll::Result<()> + Copy) {
    for job in jobs([size]) {
        job.run(body);
    }
}

/// Asserts that a call has failed, with a message that has `words` in it.
#[track_caller]
fn assert_fails<T, E: std::fmt::Display>(result: Result<T, E>, words: &str) {
    let Err(error) = result else { panic!("no error, instead of {words:?}") };
    assert!(error.to_string().contains(words), "\"{error}\" lacks {words:?}");
}
