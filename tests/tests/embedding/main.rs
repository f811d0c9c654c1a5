//! rcoll as a guest in a program that has its own processes, threads and runtime.
//!
//! Ranks that are threads run inside a process of their own too, which gives them a time limit.

mod asynchrony;
mod examples;
mod footprint;
mod joining;
mod observing;
mod own_transport;
mod settings;
mod threads;

use std::net::{Ipv4Addr, SocketAddr};
use std::thread;

use rcoll::op::Sum;
use rcoll::{Communicator, Rank, Result};
use rcoll_tests::{Job, Program, TRANSPORTS};
use socket2::{Domain, Socket, Type};

/// Runs `body` in a process of its own, which belongs to no job.
#[track_caller]
fn alone(body: impl Fn() -> Result<()>) {
    let job =
        Job::new(1).by_hand().wrap_all(&["env", "RCOLL_RANK=", "RCOLL_SIZE=", "RCOLL_RENDEZVOUS="]);
    job.start(Program::new((), move |()| body())).wait().values();
}

/// Runs `body` on `size` processes, once for each transport.
#[track_caller]
fn on_each_transport(size: usize, body: impl Fn(&Communicator) -> Result<()> + Copy) {
    for transport in TRANSPORTS {
        Job::new(size).transport(transport).run(body);
    }
}

/// Runs `work` on `count` threads at once.
fn together<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Checks that `world` is `rank` of `size`, and that it works.
#[track_caller]
fn check(world: &Communicator, rank: Rank, size: usize) -> Result<()> {
    assert_eq!((world.rank(), world.size()), (rank, size));
    assert_eq!(world.allreduce_one(1u64 << rank, Sum)?, (1 << size) - 1);
    Ok(())
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, parts: &[&str]) {
    let error = outcome.map(drop).expect_err("it fails").to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{error:?} lacks one of {parts:?}");
}

/// A loopback port that a rank can listen on, and that no other test is given meanwhile.
struct Port(Socket);

impl Port {
    fn reserve() -> Port {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.set_reuse_address(true).unwrap();
        socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
        Port(socket)
    }

    fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap().as_socket().unwrap()
    }

    fn url(&self) -> String {
        format!("tcp://{}", self.address())
    }
}
