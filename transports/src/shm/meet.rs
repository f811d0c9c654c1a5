//! How the ranks of a host come to share one segment: the lowest makes it, and hands it to each of
//! the others that proves to know the job's secret.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use rcoll_core::transport::Transport;
use rcoll_core::{Error, Rank, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::Shm;
use super::segment::{Layout, Segment};
use crate::backend::{Backend, Roster};
use crate::handshake::{self, Claim};
use crate::sys::memory;

/// How long a caller may take over its handshake. A rank that was too slow calls again.
const HANDSHAKE: Duration = Duration::from_secs(1);

pub(super) struct Meeting {
    name: Vec<u8>,
    listener: UnixListener,
}

impl Meeting {
    pub fn open() -> Result<Meeting> {
        let open = || {
            let name =
                format!("rcoll-{:032x}", u128::from_le_bytes(handshake::random()?)).into_bytes();
            Ok(Meeting {
                listener: UnixListener::bind_addr(&memory::socket_address(&name)?)?,
                name,
            })
        };
        open().map_err(failed)
    }

    fn serve(&self, roster: &Roster<'_>, locals: &[Rank], memory: &OwnedFd) -> io::Result<()> {
        let mut missing = BTreeSet::from_iter(locals[1..].iter().copied());
        // A call that is never answered ends when the callee's process does.
        let mut watched: Option<(Rank, UnixStream)> = None;
        while let Some(&first) = missing.first() {
            let exited = || {
                io::Error::other(format!("rank {first} has exited, or is not really on this host"))
            };
            let watch = match watched.take() {
                Some((rank, watch)) if rank == first => watch,
                _ => UnixStream::connect_addr(&memory::socket_address(&roster.addresses[first])?)
                    .map_err(|error| {
                    if error.kind() == io::ErrorKind::ConnectionRefused { exited() } else { error }
                })?,
            };
            let (_, watch) = &*watched.insert((first, watch));
            let left = roster.deadline.checked_duration_since(Instant::now());
            let left = left
                .ok_or_else(|| io::Error::other(format!("ranks {missing:?} never came for it")))?;
            let sockets = &mut [
                PollFd::new(&self.listener, PollFlags::IN),
                PollFd::new(watch, PollFlags::IN),
            ];
            if !matches!(poll(sockets, Timespec::try_from(left).ok().as_ref()), Ok(1..)) {
                continue;
            }
            if !sockets[1].revents().is_empty() {
                return Err(exited());
            }
            let (mut caller, _) = self.listener.accept()?;
            caller.set_read_timeout(Some(HANDSHAKE))?;
            if let Ok(claim) = handshake::answer(&mut caller, roster.secret)
                && claim.to as Rank == roster.rank
                && memory::give(&caller, memory).is_ok()
            {
                missing.remove(&(claim.from as Rank));
            }
        }
        Ok(())
    }
}

fn fetch(roster: &Roster<'_>, owner: Rank) -> io::Result<OwnedFd> {
    let attempt = || {
        let mut socket =
            UnixStream::connect_addr(&memory::socket_address(&roster.addresses[owner])?)?;
        let left = roster.deadline.saturating_duration_since(Instant::now());
        socket.set_read_timeout(Some(left.max(HANDSHAKE)))?;
        handshake::call(
            &mut socket,
            Claim { purpose: 0, from: roster.rank as u32, to: owner as u32 },
            roster.secret,
        )?;
        memory::take(&socket)
    };
    loop {
        use io::ErrorKind::*;
        match attempt() {
            Err(error) if error.kind() == ConnectionRefused => {
                return Err(io::Error::other(format!(
                    "rank {owner} has exited, or is not really on this host"
                )));
            }
            Err(error)
                if matches!(
                    error.kind(),
                    BrokenPipe | ConnectionReset | UnexpectedEof | Interrupted
                ) && Instant::now() < roster.deadline => {}
            outcome => return outcome,
        }
    }
}

impl Backend for Meeting {
    fn address(&self) -> Vec<u8> {
        self.name.clone()
    }

    fn connect(self: Box<Self>, roster: &Roster<'_>) -> Result<Box<dyn Transport>> {
        let host = roster.places[roster.rank].host;
        let locals: Vec<Rank> =
            (0..roster.places.len()).filter(|&rank| roster.places[rank].host == host).collect();
        let layout = Layout::new(locals.len());
        let memory = match locals[0] {
            owner if owner == roster.rank => memory::create(layout.len)
                .and_then(|memory| self.serve(roster, &locals, &memory).map(|()| memory)),
            owner => fetch(roster, owner),
        };
        let segment = memory.and_then(|memory| Segment::map(&memory, layout)).map_err(failed)?;
        Ok(Box::new(Shm::new(segment, roster.rank, locals, roster.places)))
    }
}

fn failed(error: io::Error) -> Error {
    Error::Join(format!("cannot set up shared memory: {}", crate::net::explain(error)))
}
