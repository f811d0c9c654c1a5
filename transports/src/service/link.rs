//! A control link: notes over a nonblocking stream.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;

use super::note::Note;
use crate::net::Stream;

/// What an empty buffer may keep of its memory.
const IDLE_CAPACITY: usize = 256;

pub(super) struct Link {
    stream: Stream,
    input: Vec<u8>,
    output: Vec<u8>,
    shut: bool,
}

impl Link {
    pub fn new(stream: Stream) -> Link {
        Link { stream, input: Vec::new(), output: Vec::new(), shut: false }
    }

    /// What the next [`Link::flush`] sends.
    pub fn output(&mut self) -> &mut Vec<u8> {
        &mut self.output
    }

    /// Writes as much as fits, and says whether that was all. A failure shows when reading, after
    /// all that the peer had sent.
    pub fn flush(&mut self) -> bool {
        while !self.output.is_empty() {
            match self.stream.write(&self.output) {
                Ok(count) => drop(self.output.drain(..count)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
                Err(_) => self.output.clear(),
            }
        }
        self.output.shrink_to(IDLE_CAPACITY);
        !self.stream.flush().is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    /// Passes on every note that has arrived. An error ends the link.
    pub fn read(&mut self, size: usize, mut take: impl FnMut(Note)) -> io::Result<()> {
        let mut chunk = [0; 4096];
        loop {
            match self.stream.read(&mut chunk) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(count) => self.input.extend(&chunk[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) => return Err(error),
            }
            let mut rest = &self.input[..];
            while let Some(note) = Note::decode(&mut rest, size)? {
                take(note);
            }
            self.input.drain(..self.input.len() - rest.len());
            if self.input.is_empty() {
                self.input.shrink_to(IDLE_CAPACITY);
            }
        }
    }

    /// Works towards a close that loses nothing, and says whether the link can be dropped.
    pub fn wind_down(&mut self) -> bool {
        // Only once: a shutdown is itself an event on the socket, which would lead back here.
        if !self.shut && self.flush() {
            self.shut = true;
            let _ = self.stream.socket().shutdown(Shutdown::Write);
        }
        let unread = io::copy(&mut self.stream, &mut io::sink());
        !unread.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}
