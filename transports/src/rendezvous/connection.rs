//! The server's end of one connection: the handshake, then requests in and replies out.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use bytemuck::Pod;
use rcoll_core::Rank;

use super::MAX_OFFER;
use super::wire::{self, Request};
use crate::handshake::{Challenge, Hello, Proof, Secret};
use crate::net::Stream;

pub struct Connection {
    stream: Stream,
    stage: Stage,
    inbox: Vec<u8>,
    /// Replies are shared, since a copy for each rank would take memory in the square of the size.
    outbox: VecDeque<Arc<[u8]>>,
    /// How much of the first reply has gone.
    sent: usize,
    has_last_reply: bool,
    /// Whether all replies are with the kernel.
    flushed: bool,
}

#[derive(Clone)]
enum Stage {
    New,
    /// With the secret that goes with this connection's TLS session, here and in the next stage.
    Secured(Secret),
    Challenged(Secret, Hello, Challenge),
    Proven(Rank),
}

impl Connection {
    pub fn new(stream: Stream) -> Connection {
        let (inbox, outbox) = Default::default();
        Connection {
            stream,
            stage: Stage::New,
            inbox,
            outbox,
            sent: 0,
            has_last_reply: false,
            flushed: true,
        }
    }

    /// The rank that the caller claims, once it has proved that it knows the secret.
    pub fn rank(&self) -> Option<Rank> {
        match self.stage {
            Stage::Proven(rank) => Some(rank),
            _ => None,
        }
    }

    pub fn has_last_reply(&self) -> bool {
        self.has_last_reply
    }

    pub fn is_flushed(&self) -> bool {
        self.flushed
    }

    pub fn socket(&self) -> &TcpStream {
        self.stream.socket()
    }

    pub fn is_finished(&self) -> bool {
        self.has_last_reply && self.flushed
    }

    /// Sends as much of `reply` as the socket takes now.
    pub fn reply(&mut self, reply: Arc<[u8]>, last: bool) -> io::Result<()> {
        self.outbox.push_back(reply);
        self.has_last_reply |= last;
        self.flush()
    }

    /// Writes and reads until there is a request, or the socket would block.
    pub fn advance(&mut self, secret: &Secret) -> io::Result<Option<(Rank, Request)>> {
        loop {
            self.flush()?;
            match self.stage.clone() {
                _ if self.has_last_reply => return Ok(None),
                Stage::New => {
                    let Some(secret) = unless_blocked(self.stream.secure(secret))? else {
                        return Ok(None);
                    };
                    self.stage = Stage::Secured(secret);
                }
                Stage::Secured(secret) => {
                    if let Some(hello) = self.take::<Hello>() {
                        let challenge = hello.challenge(&secret)?;
                        self.outbox.push_back(bytemuck::bytes_of(&challenge).into());
                        self.stage = Stage::Challenged(secret, hello, challenge);
                        continue;
                    }
                }
                Stage::Challenged(secret, hello, challenge) => {
                    if let Some(proof) = self.take::<Proof>() {
                        let claim = hello.accept(&challenge, &proof, &secret)?;
                        if claim.purpose != wire::PURPOSE {
                            return Err(io::Error::other("the caller wants another listener"));
                        }
                        self.stage = Stage::Proven(claim.from as Rank);
                        continue;
                    }
                }
                Stage::Proven(rank) => {
                    if let Some(request) = wire::take(&mut self.inbox, MAX_OFFER + 32)? {
                        return Ok(Some((rank, request)));
                    }
                }
            }
            let mut chunk = [0; 4096];
            match unless_blocked(self.stream.read(&mut chunk))? {
                Some(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Some(count) => self.inbox.extend_from_slice(&chunk[..count]),
                None => return Ok(None),
            }
        }
    }

    fn take<T: Pod>(&mut self) -> Option<T> {
        let message = bytemuck::pod_read_unaligned(self.inbox.get(..size_of::<T>())?);
        self.inbox.drain(..size_of::<T>());
        Some(message)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.flushed = false;
        while let Some(reply) = self.outbox.front() {
            let Some(count) = unless_blocked(self.stream.write(&reply[self.sent..]))? else {
                return Ok(());
            };
            self.sent += count;
            if self.sent == reply.len() {
                self.outbox.pop_front();
                self.sent = 0;
            }
        }
        self.flushed = unless_blocked(self.stream.flush())?.is_some();
        Ok(())
    }
}

fn unless_blocked<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        outcome => outcome.map(Some),
    }
}
