//! What a rank and the server say after the handshake: a 32-bit length, then a message.

use std::io;
use std::net::SocketAddr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Invitation, Terms};

/// The purpose that a rank claims in the handshake.
pub const PURPOSE: u32 = u32::from_le_bytes(*b"meet");

/// From a rank.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// This rank's part of a round, in a group that it believes to have `size` ranks.
    Offer { size: usize, last: bool, offer: Vec<u8> },
    /// Its deadline has passed, and it would like to know who is missing.
    GiveUp,
    /// It is a newcomer with these settings, and waits to be invited.
    Knock(Terms),
    /// It asks for the members' lobbies, and adds its own if it has one.
    Post(Option<SocketAddr>),
}

/// From the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// The round is complete.
    Offers(Vec<Vec<u8>>),
    /// The group cannot form, for this reason.
    Failed(String),
    /// The wait is over, because the rank gave up or the server stops. These ranks are missing.
    Missing(String),
    /// The group is growing, and rounds of offers follow.
    Invited(Invitation),
    /// Where members take newcomers.
    Lobbies(Vec<SocketAddr>),
}

/// `message` with its length in front.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_extend(message, vec![0; 4]).expect("a vector has room");
    let length = u32::try_from(bytes.len() - 4).unwrap_or(u32::MAX);
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    bytes
}

/// Takes the first message out of `inbox`, if all of it has arrived.
pub fn take<T: DeserializeOwned>(inbox: &mut Vec<u8>, limit: usize) -> io::Result<Option<T>> {
    let Some((length, rest)) = inbox.split_first_chunk() else { return Ok(None) };
    let length = u32::from_le_bytes(*length) as usize;
    if length > limit {
        let excess = format!("a message of {length} bytes is over the limit of {limit}");
        return Err(io::Error::new(io::ErrorKind::InvalidData, excess));
    }
    let Some(body) = rest.get(..length) else { return Ok(None) };
    let message = postcard::from_bytes(body)
        .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
    inbox.drain(..4 + length);
    Ok(Some(message))
}
