//! The link from a rank to itself.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::Rank;
use crate::frame::Header;
use crate::transport::{Bell, Link, LinkKind, Transport};

/// Carries the frames that a rank sends to itself. It is all the transport that a world of one needs.
#[derive(Debug)]
pub struct Loopback {
    rank: Rank,
    frames: VecDeque<(Header, Box<[u8]>)>,
}

impl Loopback {
    /// The link of `rank`.
    pub fn new(rank: Rank) -> Loopback {
        Loopback { rank, frames: VecDeque::new() }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }
}

impl Transport for Loopback {
    fn link(&self, _: Rank) -> Link {
        Link { kind: LinkKind::Memory, max_payload: 64 << 10, bulk_from: None }
    }

    fn send(&mut self, _: Rank, header: &Header, payload: &[u8]) -> io::Result<bool> {
        self.frames.push_back((*header, payload.into()));
        Ok(true)
    }

    fn flush(&mut self) -> bool {
        true
    }

    fn poll(&mut self, _: Option<&[Rank]>, ready: &mut Vec<Rank>) -> io::Result<()> {
        ready.extend(self.frames.front().map(|_| self.rank));
        Ok(())
    }

    fn peek(&mut self, _: Rank) -> io::Result<Option<Header>> {
        Ok(self.frames.front().map(|frame| frame.0))
    }

    fn receive(&mut self, _: Rank, read: &mut dyn FnMut(&[u8])) -> io::Result<bool> {
        Ok(self.frames.pop_front().map(|(_, payload)| read(&payload)).is_some())
    }

    fn bell(&self) -> Arc<dyn Bell> {
        Arc::new(ThreadBell::default())
    }

    fn forget(&mut self, _: Rank) {}
}

/// A bell that only other threads ring.
#[derive(Default)]
struct ThreadBell {
    rung: Mutex<bool>,
    changed: Condvar,
}

impl Bell for ThreadBell {
    fn sleep(&self, timeout: Duration) {
        let rung = self.rung.lock().unwrap_or_else(PoisonError::into_inner);
        let woken = self.changed.wait_timeout_while(rung, timeout, |rung| !*rung);
        *woken.unwrap_or_else(PoisonError::into_inner).0 = false;
    }

    fn ring(&self) {
        *self.rung.lock().unwrap_or_else(PoisonError::into_inner) = true;
        self.changed.notify_one();
    }
}
