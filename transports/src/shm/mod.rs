//! Shared memory between the processes of one host.
//!
//! Each ordered pair of ranks has a ring of cells, one cache line each. A payload travels within
//! its cell, in the pair's ring of bytes, or in a chunk from the sender's pool, by its length. A
//! chunk can be lent to many readers at once, or be passed on by its only reader.
//!
//! Nothing is locked, so a rank that dies at any point blocks no other. Whatever is read from the
//! segment is checked before it is used as a length or an offset.

mod answers;
mod meet;
mod pool;
mod prefetch;
mod protocol;
mod receive;
mod segment;
mod send;
mod turns;

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use rcoll_core::frame::Header;
use rcoll_core::place::Place;
use rcoll_core::transport::{Bell, Link, LinkKind, Pause, Transport};
use rcoll_core::{Rank, Result};

use self::answers::Answers;
use self::pool::{Holding, Pool};
use self::protocol::{Reader, Writer, alarm};
use self::segment::{CLASSES, Pair, Segment};
use self::turns::Turns;
use crate::backend::Backend;
use crate::sys::futex;

const MAX_PAYLOAD: usize = CLASSES[1].0;

/// A rank that has sent more frames than this without an answer is probably as many ahead.
const STREAM: u32 = 4;

/// A payload in the ring of bytes is written in one go if it is this short. Its reader can then ask
/// for it along with its cell. Asking for a longer one would get in the writer's way.
const BRIEF: usize = 512;

/// The shared-memory transport. It reaches the ranks on this rank's host, and no others.
pub struct Shm {
    segment: Segment,
    /// This rank's number on its host.
    local: usize,
    /// By number on the host.
    peers: Vec<Peer>,
    /// The number on the host of each rank of the job, up to the last that has one.
    locals: Vec<usize>,
    /// Set if other ranks are bound to this one's CPU.
    turns: Option<Turns>,
    pools: [Pool; 2],
    /// The peers that may have chunks of this rank's.
    borrowers: Vec<usize>,
    /// The peers that were sent to since the last flush.
    unflushed: Vec<usize>,
    latest: Option<Latest>,
    answers: Answers,
    frames_read: u32,
    /// Whether a pool has run out since the last poll.
    starved: bool,
    /// Whether a send has been refused since the last sleep.
    refused: bool,
}

struct Peer {
    rank: Rank,
    outbound: Pair,
    cells: Writer,
    bytes: Writer,
    /// Oldest first.
    loans: VecDeque<Loan>,
    /// Whether this rank's bit is set among the peer's senders.
    introduced: bool,
    inbound: Pair,
    cells_read: Reader,
    bytes_read: Reader,
    /// Frames read from it since the last one written to it, and the other way round.
    streak: u32,
    unanswered: u32,
    /// How much of its next payload to fetch before that is announced.
    expected: usize,
    forgotten: bool,
}

/// A chunk that the peer may still be reading.
#[derive(Clone, Copy)]
struct Loan {
    position: u32,
    class: usize,
    holding: Holding,
}

/// The chunk that was sent last, which more readers may get until the next flush.
#[derive(Clone, Copy)]
struct Latest {
    class: usize,
    holding: Holding,
    /// Its first reader. That one's cell is filled only once it is clear whether there are others,
    /// since a sole reader may keep and change the chunk.
    first: Option<usize>,
}

impl Shm {
    /// Opens this rank's end.
    pub fn open() -> Result<Box<dyn Backend>> {
        Ok(Box::new(meet::Meeting::open()?))
    }

    /// `ranks` are those of the host, in order.
    fn new(segment: Segment, rank: Rank, ranks: Vec<Rank>, places: &[Place]) -> Shm {
        let mut locals = vec![usize::MAX; ranks[ranks.len() - 1] + 1];
        ranks.iter().enumerate().for_each(|(local, &rank)| locals[rank] = local);
        let local = locals[rank];
        let shares_cpu = |other: &usize| places[ranks[*other]].shares_cpu_with(&places[rank]);
        let turns = Turns::new(local, (0..ranks.len()).filter(shares_cpu).collect());
        let peer = |(other, rank)| Peer {
            rank,
            outbound: segment.pair(local, other),
            cells: Writer::default(),
            bytes: Writer::default(),
            loans: VecDeque::new(),
            introduced: false,
            inbound: segment.pair(other, local),
            cells_read: Reader::default(),
            bytes_read: Reader::default(),
            streak: 0,
            unanswered: 0,
            expected: 0,
            forgotten: false,
        };
        Shm {
            peers: ranks.into_iter().enumerate().map(peer).collect(),
            segment,
            local,
            locals,
            turns,
            pools: CLASSES.map(|(_, count)| Pool::new(local, count)),
            borrowers: Vec::new(),
            unflushed: Vec::new(),
            latest: None,
            answers: Answers::default(),
            frames_read: 0,
            starved: false,
            refused: false,
        }
    }

    /// Wakes a peer that sleeps and has this `interest`. [`alarm::publish`] must come first.
    #[inline]
    fn notify(&self, local: usize, interest: u32) {
        let word = self.segment.alarm(local);
        if alarm::is_armed(word, interest) {
            alarm::ring(word, futex::wake);
        }
    }
}

impl Transport for Shm {
    fn link(&self, _: Rank) -> Link {
        Link { kind: LinkKind::Memory, max_payload: MAX_PAYLOAD, bulk_from: None }
    }

    fn send(&mut self, peer: Rank, header: &Header, payload: &[u8]) -> io::Result<bool> {
        let sent = self.write(self.locals[peer], header, payload)?;
        self.refused |= !sent;
        Ok(sent)
    }

    fn resend(&mut self, peer: Rank, header: &Header) -> bool {
        self.share(self.locals[peer], header)
    }

    fn relay(
        &mut self,
        from: Rank,
        to: Rank,
        header: &Header,
        amend: &mut dyn FnMut(&mut [u8]),
    ) -> bool {
        self.pass_on(self.locals[from], self.locals[to], header, amend).is_some()
    }

    fn flush(&mut self) -> bool {
        self.seal();
        alarm::publish::<AtomicU32>();
        while let Some(local) = self.unflushed.pop() {
            self.notify(local, alarm::FRAMES);
        }
        true
    }

    fn poll(&mut self, wanted: Option<&[Rank]>, ready: &mut Vec<Rank>) -> io::Result<()> {
        self.starved = false;
        if let Some(wanted) = wanted {
            for &rank in wanted {
                if self.peers[self.locals[rank]].has_frame() {
                    ready.push(rank);
                }
            }
            return Ok(());
        }
        for (word, peers) in self.segment.senders(self.local).iter().zip(self.peers.chunks(32)) {
            let bits = word.load(Acquire);
            let senders = peers
                .iter()
                .enumerate()
                .filter(|(bit, _)| bits >> bit & 1 == 1)
                .map(|(_, peer)| peer);
            ready.extend(
                senders.filter(|peer| !peer.forgotten && peer.has_frame()).map(|peer| peer.rank),
            );
        }
        Ok(())
    }

    fn peek(&mut self, peer: Rank) -> io::Result<Option<Header>> {
        let local = self.locals[peer];
        self.answers.look(local, || {
            self.peers[local].fetch_ahead();
            self.peers[local].header()
        })
    }

    fn receive(&mut self, peer: Rank, read: &mut dyn FnMut(&[u8])) -> io::Result<bool> {
        self.read(self.locals[peer], read)
    }

    fn receive_into(&mut self, peer: Rank, buffer: &mut [u8]) -> io::Result<bool> {
        self.read(self.locals[peer], |payload| {
            let len = payload.len().min(buffer.len());
            buffer[..len].copy_from_slice(&payload[..len]);
        })
    }

    fn advise(&mut self, awaited: &[Rank]) -> Option<Pause> {
        self.take_turns(awaited)
    }

    fn bell(&self) -> Arc<dyn Bell> {
        Arc::new(Alarm { segment: self.segment.clone(), local: self.local })
    }

    fn arm(&mut self) {
        // The engine tries refused sends again before it sleeps, so the next sleep knows of them too.
        let room = if std::mem::take(&mut self.refused) { alarm::ROOM } else { 0 };
        alarm::arm(self.segment.alarm(self.local), alarm::FRAMES | room);
    }

    fn disarm(&mut self) {
        alarm::disarm(self.segment.alarm(self.local));
    }

    fn forget(&mut self, peer: Rank) {
        self.revoke(self.locals[peer]);
    }
}

struct Alarm {
    segment: Segment,
    local: usize,
}

impl Bell for Alarm {
    fn sleep(&self, timeout: Duration) {
        alarm::sleep(self.segment.alarm(self.local), |word, value| {
            futex::wait(word, value, timeout)
        });
    }

    fn ring(&self) {
        alarm::ring(self.segment.alarm(self.local), futex::wake);
    }
}

/// The class of chunks for a payload that fits no ring.
#[inline]
fn class_of(len: usize) -> usize {
    usize::from(len > CLASSES[0].0)
}

#[cold]
fn corrupt() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "it wrote a frame that points outside the shared memory",
    )
}

#[cfg(test)]
#[test]
fn conforms() {
    crate::conformance::check(|_, _| Shm::open());
}
