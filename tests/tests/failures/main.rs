//! Dead, silent, late and mistaken ranks, and how the others go on.

mod deadlines;
mod deaths;
mod growing;
mod mismatches;
mod shrinking;

use rcoll::{Builder, Communicator, Error, Loss, Rank, Result};
use rcoll_tests::Signal;

/// Runs ranks as threads, whatever the environment says.
fn ranks<T: Send>(size: usize, body: impl Fn(&Communicator) -> Result<T> + Sync) -> Vec<T> {
    rcoll::threads_with(size, |_| Builder::new(), body).unwrap()
}

/// Ends this process with no goodbye.
fn die() -> ! {
    raise(Signal::KILL);
    unreachable!("SIGKILL cannot be caught")
}

fn raise(signal: Signal) {
    rustix::process::kill_process(rustix::process::getpid(), signal).unwrap();
}

fn died(rank: Rank) -> Error {
    Error::PeerLost { rank, loss: Loss::Died }
}
