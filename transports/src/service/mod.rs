//! The service thread of a group: its listener, its control plane, and the dialer for TCP.
//!
//! | Module | Job |
//! |---|---|
//! | `mesh`, `overlay`, `note` | the control protocol, with no sockets and no clock |
//! | `switchboard`, `dial`, `greeting` | authenticated connections, one a pair and purpose |
//! | `driver`, `link` | the thread that runs both on mio |
//!
//! The thread sleeps between heartbeats, blocks all signals, and never runs the user's code.

mod dial;
mod driver;
mod greeting;
mod link;
mod mesh;
mod note;
mod overlay;
#[cfg(test)]
mod simulation;
mod status;
mod switchboard;

use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, process};

use mio::{Poll, Waker};
use rcoll_core::control::{Control, Listener};
use rcoll_core::{Error, Rank, Result};

use self::driver::{Command, Driver};
use self::mesh::Mesh;
pub use self::status::ask_status;
use self::switchboard::{Switchboard, WAKER};
use crate::backend::{Backend, Roster};
use crate::net::{self, Directory, Listeners, Reach, Settings, Tls};
use crate::sys;
use crate::tcp::{Handover, TcpBackend};

/// How long a service that is dropped takes at most to tell its peers.
const DROP_PATIENCE: Duration = Duration::from_secs(1);

/// How the service thread runs.
pub struct Options {
    /// How long a peer may be silent before it is given up.
    pub silence: Duration,
    /// Runs first in the new thread, for example to set its affinity.
    pub on_start: Option<Box<dyn FnOnce() + Send>>,
}

impl Default for Options {
    fn default() -> Options {
        Options { silence: Duration::from_secs(30), on_start: None }
    }
}

/// A service that listens, and does not know its peers yet. Early callers wait in the kernel.
pub struct Door {
    listeners: Listeners,
    tls: Option<Tls>,
    poll: Poll,
    mailbox: Mailbox,
    commands: mpsc::Receiver<Command>,
    handover: Arc<Handover>,
}

impl Door {
    /// Starts listening.
    pub fn open(settings: &Settings, reach: Reach) -> Result<Door> {
        let listeners = Listeners::open(settings, reach)?;
        let poll = Poll::new().map_err(cannot_start)?;
        let waker = Arc::new(Waker::new(poll.registry(), WAKER).map_err(cannot_start)?);
        let (sender, commands) = mpsc::channel();
        let mailbox = Mailbox { sender, waker, process: process::id() };
        let handover = Arc::default();
        Ok(Door { listeners, tls: settings.tls.clone(), poll, mailbox, commands, handover })
    }

    /// What peers need in order to reach this rank.
    pub fn address(&self) -> Vec<u8> {
        self.listeners.address().to_bytes()
    }

    /// The TCP backend, whose connections this service makes. A door has only one.
    pub fn tcp(&self) -> Box<dyn Backend> {
        let mailbox = self.mailbox.clone();
        let dial = Box::new(move |peer| mailbox.post(Command::DialData(peer)));
        Box::new(TcpBackend { dial, handover: self.handover.clone() })
    }

    /// Starts the thread, given every rank's [`Door::address`]. Returns when each of this rank's
    /// control links is up, or its other end is known to be lost.
    pub fn start(self, roster: &Roster<'_>, options: Options) -> Result<Arc<Service>> {
        let Door { mut listeners, tls, poll, mailbox, commands, handover } = self;
        let &Roster { rank, addresses, places, secret, deadline } = roster;
        let Options { silence, on_start } = options;
        let directory = Directory::new(rank, addresses, deadline)?;
        if directory.is_one_host() {
            listeners.keep_to_loopback();
        }
        let switchboard = (poll.registry().try_clone())
            .and_then(|events| {
                Switchboard::new(rank, secret.clone(), tls, events, listeners, directory)
            })
            .map_err(cannot_start)?;
        let (starter, started) = mpsc::channel();
        let driver = Driver {
            size: places.len(),
            silence,
            mesh: Mesh::new(rank, places, silence),
            switchboard,
            commands,
            handover,
            starter: Some((starter, deadline)),
            state: Default::default(),
        };
        let thread = sys::thread::spawn("rcoll-service", move || {
            on_start.into_iter().for_each(|prepare| prepare());
            driver.run(poll);
        });
        let thread = Mutex::new(Some(thread.map_err(cannot_start)?));
        let service = Arc::new(Service { mailbox, thread });
        started
            .recv()
            .map_err(|_| Error::Join("the service thread ended at its start".into()))??;
        Ok(service)
    }
}

fn cannot_start(error: io::Error) -> Error {
    Error::Join(format!("cannot start the service thread: {}", net::explain(error)))
}

/// A running service thread. Dropping it without [`Control::leave`] counts as a death.
pub struct Service {
    mailbox: Mailbox,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Control for Service {
    fn listen(&self, listener: Arc<dyn Listener>) {
        self.mailbox.post(Command::Listen(listener));
    }

    fn send(&self, to: Rank, message: Vec<u8>) {
        self.mailbox.post(Command::Send(to, message));
    }

    fn broadcast(&self, message: Vec<u8>) {
        self.mailbox.post(Command::Broadcast(message));
    }

    fn leave(&self, clean: bool, deadline: Instant) {
        if self.mailbox.is_forked() {
            return;
        }
        let thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner).take();
        let Some(thread) = thread else { return };
        self.mailbox.post(Command::Leave { clean, deadline });
        // A listener may hold the last handle, and drop it on the service thread itself.
        if thread.thread().id() != thread::current().id() {
            let _ = thread.join();
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.leave(false, Instant::now() + DROP_PATIENCE);
        // What is left is a forked child's handle to a thread that it does not have.
        std::mem::forget(self.thread.get_mut().map(Option::take));
    }
}

/// The way to the service thread.
#[derive(Clone)]
struct Mailbox {
    sender: mpsc::Sender<Command>,
    waker: Arc<Waker>,
    process: u32,
}

impl Mailbox {
    /// Does nothing once the thread has ended, and in a forked child.
    fn post(&self, command: Command) {
        if !self.is_forked() && self.sender.send(command).is_ok() {
            let _ = self.waker.wake();
        }
    }

    fn is_forked(&self) -> bool {
        process::id() != self.process
    }
}
