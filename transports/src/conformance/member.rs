//! One rank of a check, which drives its transport the way the engine does.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{panic, thread};

use rcoll_core::Rank;
use rcoll_core::frame::{Header, Kind};
use rcoll_core::signature::{Collective, Signature};
use rcoll_core::transport::{Bell, Link, Transport};

/// The longest that anything may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

/// A sleep that lasts this long has missed its bell.
pub(super) const LONG_SLEEP: Duration = Duration::from_secs(30);

/// What the ranks of a check share behind the transport's back.
pub(super) struct Party {
    pub size: usize,
    pub arrivals: AtomicUsize,
    pub failed: AtomicBool,
    pub notes: Mutex<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    pub links: Vec<(Rank, Rank, Link)>,
    pub count: usize,
}

/// The frame that one rank sends as its `number`th. Any rank can work out its content.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub from: Rank,
    pub number: usize,
    pub len: usize,
}

impl Frame {
    pub fn header(self) -> Header {
        let count = u64::MAX - self.number as u64;
        Header {
            context: 0x0123_4567_89ab_cdef ^ self.from as u64,
            call: self.number as u32,
            tag: !(self.number as u32),
            len: self.len as u32,
            signature: Signature { count, root: u32::MAX, ..Signature::of(Collective::ALLTOALL) },
            kind: Kind::GRANTED,
        }
    }

    pub fn payload(self) -> Vec<u8> {
        // A prime period, so that a piece in the wrong place shows.
        let seed = self.from * 101 + self.number * 7;
        let period: Vec<u8> = (0..self.len.min(251)).map(|i| (seed + i * 13) as u8).collect();
        let mut payload = period.repeat(self.len / 251 + 1);
        payload.truncate(self.len);
        payload
    }
}

pub(super) struct Member<'a> {
    pub rank: Rank,
    pub party: &'a Party,
    pub bell: Arc<dyn Bell>,
    transport: Option<Box<dyn Transport>>,
    meetings: usize,
}

impl<'a> Member<'a> {
    pub fn new(rank: Rank, transport: Box<dyn Transport>, party: &'a Party) -> Member<'a> {
        Member { rank, party, bell: transport.bell(), transport: Some(transport), meetings: 0 }
    }

    pub fn transport(&mut self) -> &mut dyn Transport {
        self.transport.as_deref_mut().expect("the transport is open")
    }

    pub fn peers(&self) -> Vec<Rank> {
        (0..self.party.size).filter(|&peer| peer != self.rank).collect()
    }

    pub fn max_payload(&mut self, peer: Rank) -> usize {
        self.transport().link(peer).max_payload
    }

    pub fn frame(&self, number: usize, len: usize) -> Frame {
        Frame { from: self.rank, number, len }
    }

    pub fn poll(&mut self, wanted: Option<&[Rank]>) -> Vec<Rank> {
        let mut ready = Vec::new();
        self.transport().poll(wanted, &mut ready).expect("`poll` failed");
        ready
    }

    /// Repeats `step` until it gives `Some(true)`. It gives `Some(false)` if it got further, and
    /// `None` if not. Only the bell ends a sleep in between.
    pub fn wait(&mut self, what: &str, mut step: impl FnMut(&mut Self) -> Option<bool>) {
        let mut armed = false;
        let mut progress = Instant::now();
        loop {
            self.check_on_others(what, progress);
            let outcome = step(self);
            self.transport().flush();
            if outcome.is_none() && !armed {
                self.transport().arm();
                armed = true;
                continue;
            }
            if outcome.is_none() {
                let start = Instant::now();
                self.bell.sleep(LONG_SLEEP);
                assert!(start.elapsed() < LONG_SLEEP, "the bell did not ring for {what}");
            }
            if std::mem::take(&mut armed) {
                self.transport().disarm();
            }
            match outcome {
                Some(true) => return,
                Some(false) => progress = Instant::now(),
                None => {}
            }
        }
    }

    /// Keeps the transport going, without relying on its bell, until `done`.
    pub fn tend(&mut self, what: &str, mut done: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !done(self) {
            self.check_on_others(what, start);
            if self.transport.is_some() {
                self.transport().flush();
                self.poll(None);
            }
            thread::sleep(Duration::from_micros(200));
        }
    }

    /// Waits for all ranks to get here.
    pub fn meet(&mut self) {
        self.meetings += 1;
        self.party.arrivals.fetch_add(1, Ordering::SeqCst);
        let all = self.meetings * self.party.size;
        self.tend("the other ranks", |member| member.party.arrivals.load(Ordering::SeqCst) >= all);
    }

    pub fn try_send(&mut self, to: Rank, frame: Frame) -> bool {
        self.transport().send(to, &frame.header(), &frame.payload()).expect("`send` failed")
    }

    pub fn send(&mut self, to: Rank, frame: Frame) {
        self.wait("room to send", |member| {
            member.poll(Some(&[]));
            member.try_send(to, frame).then_some(true)
        });
    }

    /// Whether the oldest frame from `from` is there. It must be `frame`.
    pub fn sees(&mut self, from: Rank, frame: Frame) -> bool {
        let header = self.transport().peek(from).expect("`peek` failed");
        header.inspect(|&header| assert_eq!(header, frame.header(), "from rank {from}")).is_some()
    }

    /// Takes `frame` if it has arrived: in place if its number is odd, and on loan if not.
    /// `buffer` keeps a part of it between calls.
    pub fn try_receive(&mut self, from: Rank, frame: Frame, buffer: &mut Vec<u8>) -> bool {
        if !self.sees(from, frame) {
            return false;
        }
        let taken = if frame.number % 2 == 1 {
            buffer.resize(frame.len, 0);
            self.transport().receive_into(from, buffer)
        } else {
            self.transport().receive(from, &mut |payload| payload.clone_into(buffer))
        };
        let taken = taken.expect("receiving failed");
        let Frame { number, len, .. } = frame;
        assert!(!taken || *buffer == frame.payload(), "frame {number} of {len} bytes is damaged");
        taken
    }

    pub fn receive(&mut self, from: Rank, frame: Frame) {
        let mut buffer = Vec::new();
        self.wait("a frame", |member| {
            let ready = member.poll(Some(&[from])).contains(&from);
            (ready && member.try_receive(from, frame, &mut buffer)).then_some(true)
        });
    }

    /// Drops the transport as soon as it allows.
    pub fn close(&mut self) {
        self.tend("`delivered`", |member| member.transport().delivered());
        self.transport = None;
    }

    fn check_on_others(&self, what: &str, since: Instant) {
        if self.party.failed.load(Ordering::SeqCst) {
            panic::resume_unwind(Box::new("another rank failed"));
        }
        assert!(since.elapsed() < PATIENCE, "waited in vain for {what}");
    }
}
