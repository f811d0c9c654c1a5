//! A port with a pool of buffers that are registered once and used again and again.

use std::io;
use std::ptr;

use super::pages::Pages;
use super::port::{Completion, Port, Posted, Region, Transfer, Way};

/// A buffer of the pool that the port is not using, and how much of it is filled.
pub(super) struct Buffer {
    index: usize,
    pages: Pages,
    region: Region,
    len: usize,
}

impl Buffer {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `Pool::post` takes the buffer away for as long as the port uses it.
        unsafe { &(&*self.pages.bytes())[..self.len] }
    }

    pub fn room(&self) -> usize {
        self.pages.bytes().len() - self.len
    }

    pub fn append(&mut self, bytes: &[u8]) {
        // SAFETY: as in `bytes`.
        let whole = unsafe { &mut *self.pages.bytes() };
        whole[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }
}

/// Owns the port and what it has borrowed.
///
/// Buffers must come back through `recycle`, or else be dropped after the pool, since their
/// registrations last as long as the port.
pub(super) struct Pool {
    /// First, so that it is dropped before the memory that it uses.
    pub port: Box<dyn Port>,
    /// By index, the buffers that the port is using.
    posted: Vec<Option<(Way, Buffer)>>,
    /// The last one is the likeliest to be in the cache.
    free: Vec<Buffer>,
    buffer_size: usize,
    /// The oldest last.
    completions: Vec<Completion>,
}

/// Why a buffer was not posted.
pub(super) enum Refusal {
    /// The port is full for now.
    Later(Buffer),
    Failed(io::Error),
}

impl Pool {
    pub fn new(port: Box<dyn Port>, buffer_size: usize) -> Pool {
        Pool { port, posted: Vec::new(), free: Vec::new(), buffer_size, completions: Vec::new() }
    }

    /// An empty buffer.
    #[inline]
    pub fn take(&mut self) -> io::Result<Buffer> {
        self.free.pop().map_or_else(|| self.grow(), Ok)
    }

    #[cold]
    fn grow(&mut self) -> io::Result<Buffer> {
        let pages = Pages::new(self.buffer_size)?;
        // SAFETY: buffers outlive the port.
        let region = unsafe { self.port.register(pages.bytes(), None)? };
        self.posted.push(None);
        Ok(Buffer { index: self.posted.len() - 1, pages, region, len: 0 })
    }

    pub fn recycle(&mut self, buffer: Buffer) {
        self.free.push(Buffer { len: 0, ..buffer });
    }

    /// Sends what `buffer` holds, or receives into all of it. Returns whether that has yet to end.
    #[inline(always)]
    pub fn post(&mut self, way: Way, tag: u64, buffer: Buffer) -> Result<bool, Refusal> {
        let len = if way == Way::In { self.buffer_size } else { buffer.len };
        let bytes = ptr::slice_from_raw_parts_mut(buffer.pages.bytes().cast(), len);
        let index = buffer.index;
        let transfer = Transfer { token: index as u64, way, tag, bytes, region: buffer.region };
        // SAFETY: the buffer stays in `posted` until the transfer completes.
        match unsafe { self.port.post(transfer) } {
            Ok(Posted::Started) => {
                self.posted[index] = Some((way, buffer));
                Ok(true)
            }
            Ok(Posted::Sent) => {
                self.recycle(buffer);
                Ok(false)
            }
            Ok(Posted::Later) => Err(Refusal::Later(buffer)),
            Err(error) => {
                self.recycle(buffer);
                Err(Refusal::Failed(error))
            }
        }
    }

    /// Moves transfers along. True if any has ended, and `next_ended` must then be asked for all.
    #[inline]
    pub fn progress(&mut self) -> io::Result<bool> {
        let result = self.port.progress(&mut self.completions);
        self.completions.reverse();
        result.map(|()| !self.completions.is_empty())
    }

    #[inline]
    pub fn next_ended(&mut self) -> Option<(Way, io::Result<Buffer>)> {
        let Completion { token, outcome } = self.completions.pop()?;
        let (way, buffer) = self.posted[token as usize].take().expect("completes once");
        match outcome {
            Ok(len) => Some((way, Ok(Buffer { len: len.min(self.buffer_size), ..buffer }))),
            Err(error) => {
                self.recycle(buffer);
                Some((way, Err(error)))
            }
        }
    }
}
