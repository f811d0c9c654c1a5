//! What travels in one message: an envelope, and then either frames or one note.

use std::collections::{BTreeMap, VecDeque};
use std::io;

use bytemuck::{Pod, Zeroable};
use rcoll_core::Rank;
use rcoll_core::frame::Header;
use serde::{Deserialize, Serialize};

use super::buffers::Buffer;
use crate::handshake::Secret;

/// What a packet with one frame has besides the payload: one cache line.
pub(super) const OVERHEAD: usize = size_of::<Envelope>() + size_of::<Header>();

/// A fabric reorders far fewer packets than this, so one has been lost.
const MAX_EARLY: usize = 4096;

/// The start of every packet.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Envelope {
    /// The receiver's [`Passwords::proof`].
    pub proof: u64,
    /// Counts the packets from this sender to this receiver.
    pub sequence: u64,
    pub from: u32,
    /// 1 before a note, 0 before frames.
    pub is_note: u32,
}

impl Envelope {
    pub fn of(packet: &[u8]) -> Option<Envelope> {
        packet.get(..size_of::<Envelope>()).map(bytemuck::pod_read_unaligned)
    }
}

/// What the two ends of a link tell each other, in order with the frames.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Note {
    /// The sender has read this many more bytes of frames.
    Read { bytes: u64 },
    /// The sender receives bulk data at this address.
    BulkOpened(Vec<u8>),
    /// The sender closed its bulk port, with whatever was on its way through it.
    BulkClosed,
    /// The next barrier slot belongs to this context.
    Slot { context: u64 },
    /// One round of a barrier that has no slot.
    Round { context: u64, call: u32, round: u32 },
    /// The sender is closing. If it `waits`, it stays until it gets `Heard` or `Leaving`.
    Leaving { waits: bool },
    /// All that came before `Leaving` has arrived.
    Heard,
}

/// What a message must know to be accepted by one rank.
///
/// The libraries take connections from anyone. These numbers follow from the job's secret, and
/// differ by receiver so that whoever inherits a dead rank's port learns nothing of use.
#[derive(Clone, Copy)]
pub(super) struct Passwords {
    /// The tag of packets.
    pub tag: u64,
    /// Goes in the envelope, since some fabrics have short tags.
    pub proof: u64,
    /// Is mixed into the tags of bulk data.
    pub bulk: u64,
}

impl Passwords {
    pub fn new(secret: &Secret, receiver: Rank, tag_mask: u64) -> Passwords {
        let code = secret.sign(&[b"fabric", &(receiver as u64).to_le_bytes()]);
        let [tag, proof, bulk, _]: [u64; 4] = bytemuck::cast(code);
        Passwords { tag: tag & tag_mask, proof, bulk }
    }
}

/// A packet that has arrived.
pub(super) enum Packet {
    /// Still where the fabric put it.
    InPlace(Buffer),
    /// Moved out of the way, because too many buffers were waiting to be read.
    Copied(Vec<u8>),
}

impl Packet {
    /// What follows the envelope.
    pub fn body(&self) -> &[u8] {
        let bytes = match self {
            Packet::InPlace(buffer) => buffer.bytes(),
            Packet::Copied(bytes) => bytes,
        };
        &bytes[size_of::<Envelope>()..]
    }
}

/// Puts one peer's packets in order, and takes them apart into frames.
#[derive(Default)]
pub(super) struct Inbox {
    /// How many packets have been put in order.
    ordered: u64,
    early: BTreeMap<u64, (Envelope, Packet)>,
    frames: VecDeque<Packet>,
    /// How much of the first packet's body has been read.
    cursor: usize,
}

impl Inbox {
    /// An inbox that expects nothing.
    pub fn closed() -> Inbox {
        Inbox { ordered: u64::MAX, ..Inbox::default() }
    }

    /// Whether a packet with this envelope can be one that is still to come.
    pub fn expects(&self, envelope: &Envelope) -> bool {
        envelope.sequence >= self.ordered
            && !self.early.contains_key(&envelope.sequence)
            && self.early.len() < MAX_EARLY
    }

    /// Takes an expected packet, and passes to `note` each note whose turn has come.
    #[inline]
    pub fn insert(&mut self, envelope: Envelope, packet: Packet, mut note: impl FnMut(Packet)) {
        if envelope.sequence != self.ordered {
            self.early.insert(envelope.sequence, (envelope, packet));
            return;
        }
        let mut next = Some((envelope, packet));
        while let Some((envelope, packet)) = next {
            match envelope.is_note {
                0 => self.frames.push_back(packet),
                _ => note(packet),
            }
            self.ordered += 1;
            next = if self.early.is_empty() { None } else { self.early.remove(&self.ordered) };
        }
    }

    pub fn has_frames(&self) -> bool {
        !self.frames.is_empty()
    }

    /// The oldest frame.
    #[inline]
    pub fn front(&self, max_payload: usize) -> io::Result<Option<(Header, &[u8])>> {
        let Some(packet) = self.frames.front() else { return Ok(None) };
        let frame = packet.body()[self.cursor..].split_at_checked(size_of::<Header>()).and_then(
            |(header, rest)| {
                let header: Header = bytemuck::pod_read_unaligned(header);
                let payload = rest.get(..header.len as usize)?;
                (payload.len() <= max_payload).then_some((header, payload))
            },
        );
        let malformed = || io::Error::new(io::ErrorKind::InvalidData, "a frame has a wrong length");
        frame.map(Some).ok_or_else(malformed)
    }

    /// Drops the oldest frame, whose payload has `len` bytes. Gives back a packet that is used up.
    #[inline]
    pub fn pop(&mut self, len: usize) -> Option<Packet> {
        self.cursor += size_of::<Header>() + len;
        if self.cursor < self.frames.front()?.body().len() {
            return None;
        }
        self.cursor = 0;
        self.frames.pop_front()
    }

    /// All the packets, read or not.
    pub fn into_packets(self) -> impl Iterator<Item = Packet> {
        self.frames.into_iter().chain(self.early.into_values().map(|(_, packet)| packet))
    }
}
