//! Cuts a stream of bytes into frames.

use std::io::{self, ErrorKind, Read};

use rcoll_core::frame::Header;

use super::MAX_PAYLOAD;
use super::connection::Broken;
use super::pool::{Buffer, Pool};

const HEADER: usize = size_of::<Header>();

/// How much is read in search of a header. A frame up to this size costs one system call, and of a
/// larger one only so much is copied twice.
const READ_AHEAD: usize = (16 << 10) + HEADER;

pub(super) struct Inbound {
    /// What was read and not yet received, after the header in `head`.
    buffer: Buffer,
    head: Option<Header>,
    /// How much of the head's payload has gone into the caller's buffer.
    placed: usize,
    source: Source,
}

/// What is known about the stream.
struct Source {
    /// Whether a read may give something. If not, epoll will tell when it does.
    promising: bool,
    /// Whether a short read shows that there is no more. It does not under TLS, nor when the end of
    /// the stream is still to be read.
    exact: bool,
    broken: Option<Broken>,
}

impl Inbound {
    pub fn new(plain: bool) -> Inbound {
        let source = Source { promising: true, exact: plain, broken: None };
        Inbound { buffer: Buffer::default(), head: None, placed: 0, source }
    }

    /// Notes that the stream may have more, and whether its end has come.
    #[inline]
    pub fn expect(&mut self, closed: bool) {
        self.source.promising = true;
        self.source.exact &= !closed;
    }

    /// Whether `peek` has a header or an error.
    #[inline]
    pub fn has_news(&mut self, stream: &mut impl Read, pool: &mut Pool) -> bool {
        !matches!(self.peek(stream, pool), Ok(None))
    }

    #[inline]
    pub fn peek(&mut self, stream: &mut impl Read, pool: &mut Pool) -> io::Result<Option<Header>> {
        if self.head.is_none() && self.fill(stream, pool, HEADER, READ_AHEAD)? {
            let header: Header = bytemuck::pod_read_unaligned(&self.buffer.bytes()[..HEADER]);
            if header.len as usize > MAX_PAYLOAD {
                let message = format!("it sent a frame of {} bytes, above the limit", header.len);
                return Err(io::Error::new(ErrorKind::InvalidData, message));
            }
            self.buffer.consume(HEADER, pool);
            self.head = Some(header);
        }
        Ok(self.head)
    }

    pub fn receive(
        &mut self,
        stream: &mut impl Read,
        pool: &mut Pool,
        read: &mut dyn FnMut(&[u8]),
    ) -> io::Result<bool> {
        let Some(header) = self.peek(stream, pool)? else { return Ok(false) };
        // After an abandoned `receive_into` only the rest is left, and the engine discards it.
        let rest = header.len as usize - self.placed;
        self.source.promising |= self.buffer.len() < rest;
        if !self.fill(stream, pool, rest, rest + HEADER)? {
            return Ok(false);
        }
        read(&self.buffer.bytes()[..rest]);
        self.buffer.consume(rest, pool);
        (self.head, self.placed) = (None, 0);
        Ok(true)
    }

    pub fn receive_into(
        &mut self,
        stream: &mut impl Read,
        pool: &mut Pool,
        target: &mut [u8],
    ) -> io::Result<bool> {
        let Some(header) = self.peek(stream, pool)? else { return Ok(false) };
        let target = &mut target[..header.len as usize];
        let early = self.buffer.len().min(target.len() - self.placed);
        target[self.placed..][..early].copy_from_slice(&self.buffer.bytes()[..early]);
        self.buffer.consume(early, pool);
        self.placed += early;
        self.source.promising |= self.placed < target.len();
        while self.placed < target.len() {
            match self.source.read(stream, &mut target[self.placed..])? {
                0 => return Ok(false),
                count => self.placed += count,
            }
        }
        (self.head, self.placed) = (None, 0);
        Ok(true)
    }

    /// Tries to have `least` bytes in the buffer, and reads up to `most`.
    #[inline]
    fn fill(
        &mut self,
        stream: &mut impl Read,
        pool: &mut Pool,
        least: usize,
        most: usize,
    ) -> io::Result<bool> {
        while self.buffer.len() < least {
            if !self.source.promising {
                self.buffer.consume(0, pool);
                return Ok(false);
            }
            let count =
                self.source.read(stream, self.buffer.room(most - self.buffer.len(), pool))?;
            self.buffer.commit(count);
        }
        Ok(true)
    }
}

impl Source {
    /// Gives 0 if nothing is there now.
    #[inline]
    fn read(&mut self, stream: &mut impl Read, target: &mut [u8]) -> io::Result<usize> {
        if let Some(broken) = &self.broken {
            return Err(broken.error());
        }
        if !self.promising {
            return Ok(0);
        }
        let error = match stream.read(target) {
            Ok(0) => io::Error::new(ErrorKind::UnexpectedEof, "it closed the connection"),
            Ok(count) => {
                self.promising = count == target.len() || !self.exact;
                return Ok(count);
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.promising = false;
                return Ok(0);
            }
            Err(error) => error,
        };
        Err(self.broken.insert(error.into()).error())
    }
}
