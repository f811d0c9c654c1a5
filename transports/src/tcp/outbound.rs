//! Puts frames on a stream that may take only a part of them.

use std::io::{self, ErrorKind, IoSlice, Write};

use rcoll_core::frame::Header;

use super::connection::Broken;
use super::pool::{Buffer, Pool};

/// Frames are gathered up to this many bytes, so that those of one round share a system call.
const GATHER: usize = 8 << 10;

#[derive(Default)]
pub(super) struct Outbound {
    /// Gathered frames, or the tail of one that the stream did not take whole.
    backlog: Buffer,
    /// Whether the stream was full at the last try.
    stalled: bool,
    broken: Option<Broken>,
}

impl Outbound {
    pub fn is_stalled(&self) -> bool {
        self.stalled
    }

    pub fn send(
        &mut self,
        stream: &mut impl Write,
        pool: &mut Pool,
        header: &Header,
        payload: &[u8],
    ) -> io::Result<bool> {
        let header = bytemuck::bytes_of(header);
        if self.stalled && !self.flush(stream, pool) {
            return Ok(false);
        }
        let (gathered, frame) = (self.backlog.len(), header.len() + payload.len());
        let mut written = 0;
        if gathered + frame > GATHER {
            let parts = [self.backlog.bytes(), header, payload].map(IoSlice::new);
            let result = write_parts(stream, parts, &mut written);
            self.note(result);
            self.backlog.consume(written.min(gathered), pool);
            written = written.saturating_sub(gathered);
        }
        if let Some(broken) = &self.broken {
            return Err(broken.error());
        }
        if self.stalled && written == 0 {
            return Ok(false);
        }
        if written < frame {
            self.backlog.push(&header[written.min(header.len())..], pool);
            self.backlog.push(&payload[written.saturating_sub(header.len())..], pool);
        }
        Ok(true)
    }

    /// Whether nothing is left to write. A failure drops the rest, and shows in the next `send`.
    #[inline]
    pub fn flush(&mut self, stream: &mut impl Write, pool: &mut Pool) -> bool {
        let mut result = Ok(());
        while result.is_ok() && self.backlog.len() > 0 {
            result =
                stream.write(self.backlog.bytes()).map(|count| self.backlog.consume(count, pool));
        }
        self.note(result.and_then(|()| stream.flush()));
        if self.broken.is_some() {
            self.backlog = Buffer::default();
        }
        !self.stalled
    }

    #[inline]
    fn note(&mut self, result: io::Result<()>) {
        self.stalled = false;
        match result {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.stalled = true,
            Err(error) => drop(self.broken.get_or_insert(error.into())),
        }
    }
}

/// Writes until all is written or the stream fails, and counts in `written`.
fn write_parts(
    stream: &mut impl Write,
    mut parts: [IoSlice<'_>; 3],
    written: &mut usize,
) -> io::Result<()> {
    let mut rest = &mut parts[..];
    while !rest.is_empty() {
        let count = stream.write_vectored(rest)?;
        *written += count;
        IoSlice::advance_slices(&mut rest, count);
    }
    Ok(())
}
