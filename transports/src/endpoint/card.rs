//! All that a rank tells the others in order to form a group.

use std::fmt;
use std::time::SystemTime;

use rcoll_core::frame::WIRE_VERSION;
use rcoll_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::net;
use crate::sys::cpu::{self, CpuSet, Quota};
use crate::sys::host;
use crate::sys::memory::Locator;

const MAGIC: [u8; 4] = *b"card";
const EXCUSE: &[u8] = b"sorry";

/// One rank's introduction. It does not hold the rank, which is its place in the list of cards.
#[derive(Clone, Serialize, Deserialize)]
pub struct Card {
    /// The name of its host, for messages.
    pub host_name: String,
    /// Its process, as numbered in its own namespace.
    pub pid: u32,
    /// Where its service thread listens.
    pub door: Vec<u8>,
    pub(super) opened: SystemTime,
    pub(super) backend: Vec<u8>,
    pub(super) site: Site,
    /// The memory for its [`Cycle`](crate::cycle::Cycle).
    pub(super) cycle: Option<Locator>,
    /// The settings that must be the same on all ranks, by name.
    pub(super) terms: Vec<(String, String)>,
    /// This rank's share of the group's secret.
    pub(super) nonce: [u8; 32],
    /// The nonce, signed with the token.
    pub(super) seal: [u8; 32],
}

impl Card {
    /// Reads a card. The error completes a sentence that starts with the rank.
    pub fn decode(bytes: &[u8]) -> Result<Card, String> {
        if let Some(error) = bytes.strip_prefix(EXCUSE) {
            return Err(format!("could not start: {}", String::from_utf8_lossy(error)));
        }
        match postcard::take_from_bytes::<([u8; 4], u32)>(bytes) {
            Ok(((MAGIC, WIRE_VERSION), rest)) => match postcard::take_from_bytes(rest) {
                Ok((card, [])) => Ok(card),
                _ => Err("has a damaged address".into()),
            },
            Ok(((MAGIC, version), _)) => {
                Err(format!("speaks wire version {version}, and this rank {WIRE_VERSION}"))
            }
            _ => Err("has an address that is not from rcoll".into()),
        }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(&(MAGIC, WIRE_VERSION, self)).expect("a vector has room")
    }
}

/// What a rank sends in place of a card that it could not make.
pub(super) fn excuse(error: &Error) -> Vec<u8> {
    let reason = match error {
        Error::Join(reason) => reason.clone(),
        error => error.to_string(),
    };
    [EXCUSE, reason.as_bytes()].concat()
}

/// Leaves out the share of the secret.
impl fmt::Debug for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut card = f.debug_struct("Card");
        card.field("host_name", &self.host_name).field("pid", &self.pid).finish_non_exhaustive()
    }
}

/// The digest of a text that is only ever compared.
pub(super) type Identity = [u8; 16];

pub(super) fn identity(text: &str) -> Identity {
    *blake3::hash(text.as_bytes()).as_bytes().first_chunk().expect("a hash has 32 bytes")
}

pub(super) fn machine() -> Result<String> {
    host::machine()
        .map_err(|error| Error::Join(format!("cannot identify the host: {}", net::explain(error))))
}

/// Where a rank runs, as it sees that by itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Site {
    /// The same for ranks that share memory.
    pub host: Identity,
    /// The same for ranks that compete for CPUs, which may be on several hosts in containers.
    pub machine: Identity,
    pub cpus: CpuSet,
    pub quota: Option<Quota>,
}

impl Site {
    /// The calling thread's site, on the host called `host` if that is given.
    pub fn here(host: Option<&str>) -> Result<Site> {
        let machine = machine()?;
        let host = host.map_or_else(|| format!("{machine} {}", host::network()), String::from);
        let cpus = cpu::affinity()
            .map_err(|error| Error::Join(format!("cannot read the CPU affinity: {error}")))?;
        Ok(Site { host: identity(&host), machine: identity(&machine), cpus, quota: cpu::quota() })
    }
}
