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

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn samples() -> Vec<Note> {
        vec![
            Note::Ping,
            Note::Ack(u64::MAX),
            Note::Direct { number: 7, message: vec![1, 2, 3] },
            Note::News(News::Message { from: 3, number: 1, message: vec![9; 40] }),
            Note::News(News::Lost { rank: 2, loss: Loss::Unreachable("why".into()) }),
            Note::News(News::Lost { rank: 1, loss: Loss::Silent(std::time::Duration::MAX) }),
            Note::Goodbye { clean: true },
        ]
    }

    #[test]
    fn a_note_is_taken_only_when_whole() {
        let message = vec![0xff; MAX_MESSAGE];
        let longest = Note::News(News::Message { from: 3, number: u64::MAX, message });
        for note in samples().into_iter().chain([longest]) {
            let mut bytes = Vec::new();
            note.encode(&mut bytes);
            for cut in (0..bytes.len()).take(100) {
                assert_eq!(Note::decode(&mut &bytes[..cut], 4).unwrap(), None);
            }
            assert_eq!(Note::decode(&mut &bytes[..], 4).unwrap(), Some(note));
        }
        assert!(Note::decode(&mut &(MAX_NOTE as u32 + 1).to_le_bytes()[..], 4).is_err());
    }

    #[test]
    fn damaged_notes_never_panic_the_protocol() {
        let mut rng = SmallRng::seed_from_u64(1);
        let mut clean = Vec::new();
        samples().iter().for_each(|note| note.encode(&mut clean));
        let (mut taken, mut refused) = (0, 0);
        for _ in 0..10_000 {
            let mut bytes = clean.clone();
            for _ in 0..rng.random_range(1..4) {
                let byte = rng.random::<u8>() >> rng.random_range(0..8);
                bytes[rng.random_range(0..clean.len())] = byte;
            }
            let silence = std::time::Duration::from_secs(30);
            let mut mesh = super::super::mesh::Mesh::new(0, &[Default::default(); 4], silence);
            mesh.connected(1);
            let mut rest = &bytes[..];
            while let Ok(Some(note)) = Note::decode(&mut rest, 4).inspect_err(|_| refused += 1) {
                mesh.received(1, note);
                taken += 1;
            }
            mesh.tick(silence);
        }
        assert!(taken > 10_000 && refused > 1000, "{taken} taken, {refused} refused");
    }
}
