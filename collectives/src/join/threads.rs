//! A group whose ranks are threads of this process.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};
use std::thread;

use rcoll_core::{Error, Rank, Result};
use rcoll_transports::handshake::Secret;
use rcoll_transports::rendezvous::{MAX_RANKS, Server};

use super::Builder;
use crate::Communicator;

/// Runs `body` on `size` threads, each a rank of a new group, and returns their results in rank
/// order. Settings such as `RCOLL_TRANSPORT` come from the environment.
///
/// The first error is returned, or the first panic passed on: later ones tend to follow from it.
///
/// ```
/// let ranks = rcoll::threads(4, |world| world.barrier().map(|()| world.rank()))?;
/// assert_eq!(ranks, [0, 1, 2, 3]);
/// # Ok::<(), rcoll::Error>(())
/// ```
pub fn threads<T: Send>(
    size: usize,
    body: impl Fn(&Communicator) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    threads_with(size, |_| Builder::from_env(), body)
}

/// Like [`threads`], with the settings that `builder` gives for each rank. Rank, size, rendezvous
/// and token are added to them.
pub fn threads_with<T: Send>(
    size: usize,
    builder: impl Fn(Rank) -> Builder + Sync,
    body: impl Fn(&Communicator) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if !(1..=MAX_RANKS).contains(&size) {
        return Err(Error::Argument(format!("a group has 1 to {MAX_RANKS} ranks, not {size}")));
    }
    let cannot_start =
        |error| Error::Join(format!("cannot start {size} threads as ranks: {error}"));
    let token = Secret::fresh_token().map_err(cannot_start)?;
    let serve = |ip| Server::bind((ip, 0).into(), size, Secret::from_token(&token));
    let server = serve(std::net::IpAddr::from(Ipv4Addr::LOCALHOST))
        .or_else(|_| serve(Ipv6Addr::LOCALHOST.into()))
        .map_err(cannot_start)?;
    let url = format!("rlaunch://{}", server.address());

    let failure = FirstFailure::default();
    let run = |rank| {
        let join = || {
            let builder = Builder { is_thread: true, ..builder(rank) };
            builder.rank(rank).size(size).rendezvous(&url).token(&token).join()
        };
        let Some(world) = failure.watch(join) else {
            server.exited(rank);
            return None;
        };
        // The failure is noted before the group is dropped, which is what makes the others fail.
        let value = failure.watch(|| body(&world))?;
        failure.watch(|| world.clone().close()).map(|()| value)
    };
    let values = thread::scope(|scope| {
        let spawn = |rank| {
            let thread = thread::Builder::new().name(format!("rank {rank}"));
            let thread = failure
                .watch(|| thread.spawn_scoped(scope, move || run(rank)).map_err(cannot_start));
            thread.or_else(|| {
                server.exited(rank);
                None
            })
        };
        let threads: Vec<_> = (0..size).map_while(spawn).collect();
        threads.into_iter().filter_map(|thread| thread.join().ok()?).collect()
    });
    match failure.0.into_inner().unwrap_or_else(PoisonError::into_inner) {
        None => Ok(values),
        Some(Ok(error)) => Err(error),
        Some(Err(panic)) => panic::resume_unwind(panic),
    }
}

#[derive(Default)]
struct FirstFailure(Mutex<Option<thread::Result<Error>>>);

impl FirstFailure {
    fn watch<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let failure = match panic::catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => Ok(error),
            Err(panic) => Err(panic),
        };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(failure);
        None
    }
}
