//! What control links carry: notes in postcard's encoding, each after its length in four bytes.

use std::io;

use rcoll_core::control::MAX_MESSAGE;
use rcoll_core::{Loss, Rank};
use serde::{Deserialize, Serialize};

/// The longest message, with room for the numbers around it.
const MAX_NOTE: usize = MAX_MESSAGE + 64;

/// One message between two service threads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Note {
    /// Asks for a sign of life.
    Ping,
    /// A sign of life, which says how many direct messages have arrived.
    Ack(u64),
    /// From now on, both ends pass all news along this link.
    Follow,
    /// A message for the receiver alone. Each pair numbers them from 0.
    Direct { number: u64, message: Vec<u8> },
    /// Something for everybody.
    News(News),
    /// The sender leaves the group.
    Goodbye { clean: bool },
    /// The answer to `Goodbye` from a rank that stays, and now looks after the leaver's news.
    Farewell,
    /// The sender has given the receiver up.
    Shun,
}

/// What is flooded through the group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum News {
    /// A broadcast. Each rank numbers its own from 1.
    Message { from: Rank, number: u64, message: Vec<u8> },
    /// A death or a silence.
    Lost { rank: Rank, loss: Loss },
}

impl Note {
    /// Appends the note to `bytes`.
    pub fn encode(&self, bytes: &mut Vec<u8>) {
        let body = postcard::to_stdvec(self).expect("plain data can be serialized");
        bytes.extend((body.len() as u32).to_le_bytes());
        bytes.extend(body);
    }

    /// Takes the first note off `bytes`, if it is whole. It names only ranks below `size`.
    pub fn decode(bytes: &mut &[u8], size: usize) -> io::Result<Option<Note>> {
        let malformed = || io::Error::new(io::ErrorKind::InvalidData, "it sent a malformed note");
        let Some((&length, rest)) = bytes.split_first_chunk() else { return Ok(None) };
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_NOTE {
            return Err(malformed());
        }
        let Some((body, rest)) = rest.split_at_checked(length) else { return Ok(None) };
        *bytes = rest;
        match postcard::from_bytes(body).map_err(|_| malformed())? {
            Note::News(News::Message { from: rank, .. } | News::Lost { rank, .. })
                if rank >= size =>
            {
                Err(malformed())
            }
            note => Ok(Some(note)),
        }
    }
}
