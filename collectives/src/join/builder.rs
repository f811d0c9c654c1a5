//! The settings of a join, as methods.

use std::ffi::OsString;
use std::fmt;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;
use rcoll_core::runtime::Hook;
use rcoll_core::store::Store;
use rcoll_core::transport::Transport;
use rcoll_core::{Rank, Result};
use rcoll_transports::backend::{Backend, Roster};

use super::settings::Texts;
use super::{Joining, Listening, Meet};
use crate::Communicator;

/// Forms a group in a program that has its own way to start processes.
///
/// Each method has an environment variable, named in its description, and takes the same values. A
/// wrong value is an error from the method that joins.
///
/// ```no_run
/// # let (rank, token) = (0, "secret");
/// let world = rcoll::Builder::new()
///     .rank(rank)
///     .size(3)
///     .rendezvous("tcp://trainer-0:7400")
///     .token(token)
///     .join()?;
/// # Ok::<(), rcoll::Error>(())
/// ```
#[derive(Default)]
#[must_use = "a builder does nothing until it joins"]
pub struct Builder {
    pub(super) texts: Texts,
    /// Whether to look for the variables of other launchers.
    pub(super) detect: bool,
    /// Set for threads as ranks, which are no part of the job that their process may be in.
    pub(super) is_thread: bool,
    /// A meeting place that `texts` cannot name. It wins over one that they do name.
    pub(super) meet: Option<Meet>,
    pub(super) backend: Option<Box<dyn Backend>>,
    pub(super) yield_hook: Option<Hook>,
}

impl Builder {
    /// Starts from the defaults, whatever the environment says.
    pub fn new() -> Builder {
        Builder::default()
    }

    /// Starts from the environment. Methods override what it says.
    pub fn from_env() -> Builder {
        Builder { texts: Texts::from_env(), detect: true, ..Builder::default() }
    }

    /// Waits for all ranks, and returns their group.
    pub fn join(self) -> Result<Communicator> {
        super::join(self, Arc::default())
    }

    /// Like [`join`](Self::join), but returns at once. Joining starts now, not at the first poll.
    pub fn join_async(self) -> Joining {
        Joining::spawn(|cancelled| super::join(self, cancelled))
    }

    /// The first of two steps, for a program that passes the ranks' addresses around by itself.
    /// It needs no rank, size or rendezvous, and waits for nobody.
    pub fn listen(self) -> Result<Listening> {
        Listening::open(self)
    }

    /// This process's rank, from 0 (`RCOLL_RANK`).
    pub fn rank(self, rank: Rank) -> Builder {
        self.set("RCOLL_RANK", rank.to_string())
    }

    /// How many ranks there are (`RCOLL_SIZE`).
    pub fn size(self, size: usize) -> Builder {
        self.set("RCOLL_SIZE", size.to_string())
    }

    /// Where to meet (`RCOLL_RENDEZVOUS`): `tcp://host:port`, which rank 0 serves and which needs
    /// a [`token`](Self::token), or `file:///folder`.
    pub fn rendezvous(self, url: impl Into<String>) -> Builder {
        Builder { meet: None, ..self }.set("RCOLL_RENDEZVOUS", url.into())
    }

    /// Meets in a folder that all ranks can see, and that no other group is joining in.
    pub fn folder(self, path: impl AsRef<Path>) -> Builder {
        Builder { meet: Some(Meet::Folder(path.as_ref().into())), ..self }
    }

    /// Meets in the program's own store.
    pub fn store(self, store: impl Store + 'static) -> Builder {
        Builder { meet: Some(Meet::Store(Box::new(store))), ..self }
    }

    /// Joins a running group through any of the lobbies in `addresses`, such as `a:7400,b:7400`
    /// (`RCOLL_MEMBERS`). That takes a [`token`](Self::token), and no rank, size or rendezvous.
    pub fn members(self, addresses: impl Into<String>) -> Builder {
        self.set("RCOLL_MEMBERS", addresses.into())
    }

    /// The secret that all ranks share (`RCOLL_TOKEN`). It should be too long to guess.
    pub fn token(self, token: impl Into<String>) -> Builder {
        self.set("RCOLL_TOKEN", token.into())
    }

    /// How long to wait for the other ranks (`RCOLL_JOIN_TIMEOUT`).
    pub fn join_timeout(self, timeout: Duration) -> Builder {
        self.set_time("RCOLL_JOIN_TIMEOUT", timeout)
    }

    /// What carries the data (`RCOLL_TRANSPORT`), such as `tcp` or `shm,ucx`.
    pub fn transport(self, name: impl Into<String>) -> Builder {
        Builder { backend: None, ..self }.set("RCOLL_TRANSPORT", name.into())
    }

    /// Carries the data over the program's own transport, whose addresses are swapped while
    /// joining. The control links still use TCP.
    pub fn backend(self, backend: impl Backend + 'static) -> Builder {
        Builder { backend: Some(Box::new(backend)), ..self }
    }

    /// Like [`backend`](Self::backend), for a transport that knows its peers already.
    pub fn connected_transport(self, transport: impl Transport + 'static) -> Builder {
        self.backend(Ready(Box::new(transport)))
    }

    /// The network to use, by interface name or as a CIDR block (`RCOLL_IFACE`).
    pub fn iface(self, iface: impl Into<String>) -> Builder {
        self.set("RCOLL_IFACE", iface.into())
    }

    /// The address to listen on (`RCOLL_BIND`).
    pub fn bind(self, ip: impl Into<IpAddr>) -> Builder {
        self.set("RCOLL_BIND", ip.into().to_string())
    }

    /// The `host` or `host:port` at which the others reach this rank (`RCOLL_ADVERTISE`).
    pub fn advertise(self, address: impl Into<String>) -> Builder {
        self.set("RCOLL_ADVERTISE", address.into())
    }

    /// The ports to listen on, of which a rank takes one (`RCOLL_PORTS`).
    pub fn ports(self, ports: RangeInclusive<u16>) -> Builder {
        self.set("RCOLL_PORTS", format!("{}-{}", ports.start(), ports.end()))
    }

    /// Mutual TLS, from the PEM files of the authority, this rank's certificate and its key
    /// (`RCOLL_TLS_CA`, `RCOLL_TLS_CERT`, `RCOLL_TLS_KEY`). It needs the feature `tls`.
    pub fn tls(
        self,
        ca: impl AsRef<Path>,
        cert: impl AsRef<Path>,
        key: impl AsRef<Path>,
    ) -> Builder {
        self.set("RCOLL_TLS_CA", ca.as_ref())
            .set("RCOLL_TLS_CERT", cert.as_ref())
            .set("RCOLL_TLS_KEY", key.as_ref())
    }

    /// The host to count as. Ranks share memory if theirs is the same (`RCOLL_HOST`).
    pub fn host(self, host: impl Into<String>) -> Builder {
        self.set("RCOLL_HOST", host.into())
    }

    /// The deadline of each call (`RCOLL_TIMEOUT`).
    pub fn timeout(self, timeout: Duration) -> Builder {
        self.set_time("RCOLL_TIMEOUT", timeout)
    }

    /// How long a rank's service thread may be silent before it counts as lost (`RCOLL_SILENCE`).
    pub fn silence(self, silence: Duration) -> Builder {
        self.set_time("RCOLL_SILENCE", silence)
    }

    /// How long a waiting call stays on its core before it sleeps (`RCOLL_SPIN`).
    pub fn spin(self, spin: Duration) -> Builder {
        self.set_time("RCOLL_SPIN", spin)
    }

    /// Makes blocking calls run `hook` while they wait, so that a scheduler of user-level threads
    /// can run others. No lock is held meanwhile.
    pub fn yield_hook(self, hook: impl Fn() + Send + Sync + 'static) -> Builder {
        Builder { yield_hook: Some(Arc::new(hook)), ..self }
    }

    /// The CPUs of rcoll's own threads, such as `0-3,8` (`RCOLL_CPUS`).
    pub fn cpus(self, list: impl Into<String>) -> Builder {
        self.set("RCOLL_CPUS", list.into())
    }

    /// Forces algorithms, such as `allreduce:ring,barrier:offload` (`RCOLL_ALGO`).
    pub fn algo(self, choices: impl Into<String>) -> Builder {
        self.set("RCOLL_ALGO", choices.into())
    }

    /// Chooses algorithms by the tables in a tuning file (`RCOLL_TUNING`).
    pub fn tuning(self, path: impl AsRef<Path>) -> Builder {
        self.set("RCOLL_TUNING", path.as_ref())
    }

    /// Makes floating-point results depend on the number of ranks alone (`RCOLL_REPRODUCIBLE`).
    pub fn reproducible(self, on: bool) -> Builder {
        self.set("RCOLL_REPRODUCIBLE", on.to_string())
    }

    /// Prints this process's events to stderr, from `error` down to `level` (`RCOLL_LOG`).
    pub fn log(self, level: impl Into<String>) -> Builder {
        self.set("RCOLL_LOG", level.into())
    }

    /// Counts calls and times waits, which reads the clock in every call (`RCOLL_COUNTERS`).
    pub fn counters(self, on: bool) -> Builder {
        self.set("RCOLL_COUNTERS", on.to_string())
    }

    /// Writes a timeline of the group's calls into `folder` (`RCOLL_TRACE`).
    pub fn trace(self, folder: impl AsRef<Path>) -> Builder {
        self.set("RCOLL_TRACE", folder.as_ref())
    }

    fn set_time(self, name: &str, time: Duration) -> Builder {
        self.set(name, format_duration(time.min(super::settings::CENTURY)).to_string())
    }

    fn set(mut self, name: &str, text: impl Into<OsString>) -> Builder {
        self.texts.set(name, text);
        self
    }
}

/// Shows no setting, since one is the token.
impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}

/// A transport that needs no addresses.
struct Ready(Box<dyn Transport>);

impl Backend for Ready {
    fn address(&self) -> Vec<u8> {
        Vec::new()
    }

    fn connect(self: Box<Self>, _: &Roster<'_>) -> Result<Box<dyn Transport>> {
        Ok(self.0)
    }
}
