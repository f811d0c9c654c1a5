//! The libfabric and UCX backends, on the real libraries' software providers.

mod barrier;
mod data;
mod failures;
mod manners;

use rcoll::transport::{Backend, Roster, Transport};
use rcoll_tests::{Job, built};
use rcoll_transports::fabric::{self, Demands};
use rcoll_transports::net::{Reach, Settings};

/// A library, one of its providers, and whose build of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Fabric {
    library: &'static str,
    provider: &'static str,
    /// conda-forge's current build, and not Debian's.
    current: bool,
}

const FI_TCP: Fabric = Fabric { library: "libfabric", provider: "tcp", current: false };
const FI_SHM: Fabric = Fabric { provider: "shm", ..FI_TCP };
const FI_SOCKETS: Fabric = Fabric { provider: "sockets", ..FI_TCP };
const UCX_TCP: Fabric = Fabric { library: "ucx", provider: "tcp", current: false };
const UCX_SM: Fabric = Fabric { provider: "sm", ..UCX_TCP };
const ALL: [Fabric; 5] = [FI_TCP, FI_SHM, FI_SOCKETS, UCX_TCP, UCX_SM];

impl Fabric {
    fn job(self, size: usize) -> Job {
        self.on(Job::new(size))
    }

    fn on(self, job: Job) -> Job {
        let variable = if self.library == "ucx" { "UCX_TLS" } else { "FI_PROVIDER" };
        let job = job.transport(self.library).env(variable, self.provider);
        match self.current {
            true => job.env("LD_LIBRARY_PATH", built::conda("mpich").join("lib")),
            false => job.env("LD_LIBRARY_PATH", ""),
        }
    }
}

fn in_both_builds(fabrics: &[Fabric]) -> impl Iterator<Item = Fabric> {
    fabrics.iter().flat_map(|&fabric| [fabric, Fabric { current: true, ..fabric }])
}

/// In a rank: opens the backend that its job names, without joining.
fn open() -> rcoll::Result<Box<dyn Backend>> {
    let open = match std::env::var("RCOLL_TRANSPORT").unwrap().as_str() {
        "ucx" => fabric::ucx,
        _ => fabric::libfabric,
    };
    open(&Settings::default(), Reach::OneHost)
}

/// In a rank: opens libfabric as if its provider were a network card's.
fn open_demanding(max_message: usize) -> rcoll::Result<Box<dyn Backend>> {
    let demands = Demands { registration: true, max_message: Some(max_message) };
    fabric::demanding_libfabric(&Settings::default(), Reach::OneHost, demands)
}

/// In a rank: joins the job on [`open_demanding`].
fn join_demanding(max_message: usize) -> rcoll::Result<rcoll::Communicator> {
    struct Boxed(Box<dyn Backend>);
    impl Backend for Boxed {
        fn address(&self) -> Vec<u8> {
            self.0.address()
        }
        fn connect(self: Box<Self>, roster: &Roster<'_>) -> rcoll::Result<Box<dyn Transport>> {
            self.0.connect(roster)
        }
    }
    rcoll::Builder::from_env().backend(Boxed(open_demanding(max_message)?)).join()
}

/// Elements of a message that goes from buffer to buffer on every provider.
const LARGE: usize = 1 << 20;

/// Passes a large message around the ring, and checks it.
fn pass_large_message(group: &rcoll::Communicator) -> rcoll::Result<()> {
    let (rank, size) = (group.rank(), group.size());
    let (input, mut output) = (vec![rank as u32; LARGE], vec![u32::MAX; LARGE]);
    let from = (rank + size - 1) % size;
    group.sendrecv(&input, (rank + 1) % size, &mut output, from, 0)?;
    assert!(output == vec![from as u32; LARGE]);
    Ok(())
}
