//! Reading what the ranks write, in whole lines.

use std::io::PipeReader;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustix::buffer::spare_capacity;
use rustix::io::Errno;

use crate::protocol::Stream;

/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 1 << 20;

/// After this long, somebody who is watching gets to see an unfinished line.
const PROMPT_DELAY: Duration = Duration::from_millis(250);

/// The stdout or stderr of one rank.
pub struct Source {
    pub rank: usize,
    pub stream: Stream,
    pipe: Option<PipeReader>,
    unfinished: Vec<u8>,
    watched: bool,
    /// When to pass on the unfinished line.
    pub due: Option<Instant>,
}

impl Source {
    pub fn new(rank: usize, stream: Stream, pipe: PipeReader, watched: bool) -> Source {
        Source { rank, stream, pipe: Some(pipe), unfinished: Vec::new(), watched, due: None }
    }

    /// The pipe, until its end.
    pub fn pipe(&self) -> Option<BorrowedFd<'_>> {
        self.pipe.as_ref().map(AsFd::as_fd)
    }

    /// Reads once from a pipe that is ready, through `buffer`, and gives what can be passed on.
    pub fn read(&mut self, buffer: &mut Vec<u8>) -> Vec<u8> {
        buffer.clear();
        match self.pipe().map(|pipe| rustix::io::read(pipe, spare_capacity(buffer))) {
            Some(Ok(1..) | Err(Errno::INTR)) => {}
            _ => return self.close(),
        }
        let whole = match buffer.iter().rposition(|&byte| byte == b'\n') {
            Some(newline) => newline + 1,
            None if self.unfinished.len() + buffer.len() > LONGEST_LINE => buffer.len(),
            None => 0,
        };
        let mut lines = if whole > 0 { self.flush() } else { Vec::new() };
        lines.extend_from_slice(&buffer[..whole]);
        self.unfinished.extend_from_slice(&buffer[whole..]);
        if self.watched && !self.unfinished.is_empty() {
            self.due.get_or_insert_with(|| Instant::now() + PROMPT_DELAY);
        }
        lines
    }

    /// Gives up waiting for the end of the line.
    pub fn flush(&mut self) -> Vec<u8> {
        self.due = None;
        std::mem::take(&mut self.unfinished)
    }

    pub fn close(&mut self) -> Vec<u8> {
        self.pipe = None;
        self.flush()
    }
}
