//! Makes a [`Transport`] of any [`Port`].

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rcoll_core::frame::Header;
use rcoll_core::transport::{Bell, Link, LinkKind, MIN_PAYLOAD, Offload, Transport, Work};
use rcoll_core::{Error, Rank, Result, log};
use serde::{Deserialize, Serialize};

use super::barrier::Barriers;
use super::bell::{PortBell, Watch};
use super::bulk::{Bulk, Message};
use super::courier::Courier;
use super::packet::{Note, OVERHEAD, Passwords};
use super::parting::Parting;
use super::port::{Abilities, Port, SEGMENTED, SOCKET_PAYLOAD, Seat, Wake, Way};
use crate::backend::{Backend, Roster};

/// Where no descriptor tells of news, sleeps start this short and double up to `LONGEST_NAP`.
const SHORTEST_NAP: Duration = Duration::from_micros(16);
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// Providers have timers, for connections and retransmission, that run only when they are polled.
const LONGEST_SLEEP: Duration = Duration::from_millis(250);

/// A port that does not know its peers yet.
pub(super) struct Opened {
    pub port: Box<dyn Port>,
    /// Ranks can talk only if this is the same on all.
    pub provider: String,
}

#[derive(Serialize, Deserialize)]
struct Card {
    provider: String,
    abilities: Abilities,
    address: Vec<u8>,
}

impl Backend for Opened {
    fn address(&self) -> Vec<u8> {
        let (abilities, address) = (self.port.abilities(), self.port.address());
        let card = Card { provider: self.provider.clone(), abilities, address };
        postcard::to_stdvec(&card).expect("a card can be serialised")
    }

    fn connect(self: Box<Self>, roster: &Roster<'_>) -> Result<Box<dyn Transport>> {
        let provider = self.provider.clone();
        match Fabric::new(*self, roster) {
            Ok(fabric) => Ok(Box::new(fabric)),
            Err(error) => Err(Error::Join(format!("{provider}: {error}"))),
        }
    }
}

struct Fabric {
    courier: Courier,
    bulk: Bulk,
    barriers: Barriers,
    parting: Parting,
    link: Link,
    has_barrier: bool,
    crowded: bool,
    bell: Arc<PortBell>,
    armed: bool,
    nap: Duration,
    /// What broke the port in a call that could not say so.
    fault: Option<io::Error>,
}

impl Fabric {
    fn new(Opened { mut port, provider }: Opened, roster: &Roster<'_>) -> io::Result<Fabric> {
        let seat = Seat { rank: roster.rank, size: roster.addresses.len() };
        let mut abilities = port.abilities();
        for (peer, card) in roster.addresses.iter().enumerate() {
            let card: Card = postcard::from_bytes(card)
                .map_err(|_| io::Error::other(format!("rank {peer} uses another transport")))?;
            if card.provider != provider {
                return Err(io::Error::other(format!("rank {peer} uses {}", card.provider)));
            }
            abilities = abilities.shared_with(card.abilities);
            port.introduce(peer, &card.address)
                .map_err(|error| io::Error::other(format!("cannot reach rank {peer}: {error}")))?;
        }
        // On sockets a round trip takes as long as copying a few hundred KiB, and small frames cost
        // system calls. Elsewhere it is cheap, and buffers are pinned.
        let (mut best_payload, mut bulk_from) = match abilities.on_sockets {
            true => (SOCKET_PAYLOAD, 2 * SOCKET_PAYLOAD),
            false => (64 << 10, 64 << 10),
        };
        if abilities.fears_segments {
            best_payload = SEGMENTED.start() - 1 - OVERHEAD;
            bulk_from = bulk_from.max(SEGMENTED.end() + 1);
        }
        let bulk_from = abilities.closes_safely.then_some(bulk_from);
        let max_payload = best_payload.min(abilities.max_message.saturating_sub(OVERHEAD));
        if max_payload < MIN_PAYLOAD {
            let (limit, needed) = (abilities.max_message, OVERHEAD + MIN_PAYLOAD);
            let why = format!("its messages hold {limit} bytes, and rcoll needs {needed}");
            return Err(io::Error::other(why));
        }
        log::info!(provider, max_payload, barrier = abilities.barrier, "the fabric is open");
        let passwords: Vec<_> = (0..seat.size)
            .map(|rank| Passwords::new(roster.secret, rank, abilities.tag_mask))
            .collect();
        Ok(Fabric {
            courier: Courier::new(port, seat, &passwords, max_payload)?,
            bulk: Bulk::new(seat.rank, abilities, passwords),
            barriers: Barriers::new(seat),
            parting: Parting::default(),
            link: Link { kind: LinkKind::Network, max_payload, bulk_from },
            has_barrier: abilities.barrier,
            crowded: roster.places[seat.rank].crowded,
            bell: Arc::new(PortBell::new()?),
            armed: false,
            nap: SHORTEST_NAP,
            fault: None,
        })
    }

    /// Moves everything along.
    fn progress(&mut self) {
        // Bulk data comes first, so that a note which revokes it is seen before it is reported.
        let mut news = self.bulk.progress(&mut self.courier);
        news |= self.courier.progress().unwrap_or_else(|error| {
            self.fault = Some(error);
            true
        });
        while let Some((peer, note)) = self.courier.next_note() {
            self.read_note(peer, note);
        }
        news |= self.barriers.progress(&mut self.courier);
        self.parting.answer(&mut self.courier, |peer| self.bulk.involves(peer));
        if news {
            self.nap = SHORTEST_NAP;
            if self.armed {
                self.bell.ring();
            }
        }
    }

    fn read_note(&mut self, peer: Rank, note: Note) {
        let courier = &mut self.courier;
        match note {
            Note::Read { bytes } => courier.on_read(peer, bytes),
            Note::BulkOpened(address) => self.bulk.on_opened(peer, address),
            Note::BulkClosed => self.bulk.on_closed(courier, peer),
            Note::Slot { context } => self.barriers.assign(courier, context),
            Note::Round { context, call, round } => self.barriers.on_round(context, call, round),
            Note::Leaving { waits } => self.parting.on_leaving(courier, peer, waits),
            Note::Heard => courier.close(peer),
        }
    }

    fn is_flushed(&mut self) -> bool {
        !self.courier.is_sending() && self.bulk.is_settled()
    }

    /// Keeps the promise of `arm`. The libraries want this to be their last call before a sleep.
    #[inline(always)]
    fn rearm(&mut self) {
        if self.armed {
            self.watch();
        }
    }

    fn watch(&mut self) {
        // Descriptors tell of arrivals. They are silent when there is room to send again, and when
        // a remote atomic lands.
        let mut must_nap =
            !self.is_flushed() || self.barriers.is_waiting() || self.bulk.is_active();
        let wakes = [Some(self.courier.port().arm()), self.bulk.arm()];
        let descriptors = wakes.map(|wake| {
            match wake? {
                Wake::On(descriptor) => return Some(descriptor),
                Wake::Now => self.bell.ring(),
                Wake::Never => must_nap = true,
            }
            None
        });
        if self.courier.is_failing() {
            self.bell.ring();
        }
        let limit = if must_nap { self.nap } else { LONGEST_SLEEP };
        self.bell.watch(Watch { descriptors, limit });
    }
}

impl Transport for Fabric {
    fn link(&self, _peer: Rank) -> Link {
        self.link
    }

    fn send(&mut self, peer: Rank, header: &Header, payload: &[u8]) -> io::Result<bool> {
        let taken = self.courier.send(peer, header, payload);
        self.rearm();
        taken
    }

    fn flush(&mut self) -> bool {
        self.courier.push();
        // A look at the port may be a system call, so a stream of frames shares one. Should the
        // stream end here, the engine flushes again, but from a thread that needs a core too.
        let can_wait = self.courier.is_streaming() && !self.crowded;
        if !can_wait && !self.is_flushed() {
            self.progress();
        }
        self.rearm();
        self.is_flushed()
    }

    fn poll(&mut self, _wanted: Option<&[Rank]>, ready: &mut Vec<Rank>) -> io::Result<()> {
        self.progress();
        self.rearm();
        self.courier.list_ready(ready);
        self.fault.take().map_or(Ok(()), Err)
    }

    fn peek(&mut self, peer: Rank) -> io::Result<Option<Header>> {
        self.courier.peek(peer)
    }

    fn receive(&mut self, peer: Rank, read: &mut dyn FnMut(&[u8])) -> io::Result<bool> {
        let received = self.courier.receive(peer, read);
        self.rearm();
        received
    }

    fn bell(&self) -> Arc<dyn Bell> {
        self.bell.clone()
    }

    fn arm(&mut self) {
        self.armed = true;
        self.nap = LONGEST_NAP.min(2 * self.nap);
        self.rearm();
    }

    fn disarm(&mut self) {
        self.armed = false;
    }

    fn forget(&mut self, peer: Rank) {
        self.courier.forget(peer);
        self.bulk.forget(peer);
    }

    fn delivered(&mut self) -> bool {
        let heard = self.parting.leave(&mut self.courier);
        self.flush() && heard
    }

    fn offload(&mut self) -> Option<&mut dyn Offload> {
        Some(self)
    }
}

impl Offload for Fabric {
    fn has_barrier(&self) -> bool {
        self.has_barrier
    }

    unsafe fn post(&mut self, ticket: u64, work: Work) -> io::Result<()> {
        let message = match work {
            Work::Send { peer, key, bytes } => {
                Message { ticket, peer, way: Way::To(peer), key, bytes: bytes.cast_mut() }
            }
            Work::Receive { peer, key, bytes } => {
                Message { ticket, peer, way: Way::In, key, bytes }
            }
            Work::Barrier { .. } if !self.has_barrier => {
                return Err(io::Error::new(
                    io::ErrorKind::Unsupported,
                    "the fabric has no barrier",
                ));
            }
            Work::Barrier { context, call } => {
                self.barriers.post(&mut self.courier, ticket, context, call);
                self.rearm();
                return Ok(());
            }
        };
        // SAFETY: the caller's promise is the same.
        let posted = unsafe { self.bulk.post(&mut self.courier, message) };
        self.rearm();
        posted
    }

    fn finished(&mut self) -> Option<(u64, io::Result<()>)> {
        self.bulk.finished().or_else(|| self.barriers.finished())
    }

    fn cancel(&mut self, ticket: u64) {
        self.barriers.cancel(ticket);
        self.bulk.cancel(&mut self.courier, ticket);
        // Other work may have ended meanwhile.
        if self.armed {
            self.bell.ring();
        }
    }
}
