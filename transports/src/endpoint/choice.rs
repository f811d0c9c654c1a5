//! Which backends carry a group's data.

use std::fmt;
use std::str::FromStr;

/// A backend that reaches other hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are those of the backends")]
pub enum Network {
    Tcp,
    Libfabric,
    Ucx,
}

/// The value of `RCOLL_TRANSPORT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// Shared memory alone, so all ranks must be on one host.
    Shm,
    /// One backend for all pairs of ranks.
    Only(Network),
    /// Shared memory within a host, and this between hosts.
    ShmAnd(Network),
}

/// Where a choice has two names, it is shown by the first.
const NAMES: [(&str, Choice); 8] = [
    ("auto", Choice::ShmAnd(Network::Tcp)),
    ("shm", Choice::Shm),
    ("tcp", Choice::Only(Network::Tcp)),
    ("libfabric", Choice::Only(Network::Libfabric)),
    ("ucx", Choice::Only(Network::Ucx)),
    ("shm,tcp", Choice::ShmAnd(Network::Tcp)),
    ("shm,libfabric", Choice::ShmAnd(Network::Libfabric)),
    ("shm,ucx", Choice::ShmAnd(Network::Ucx)),
];

impl Default for Choice {
    fn default() -> Choice {
        NAMES[0].1
    }
}

impl FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> Result<Choice, String> {
        let mut parts: Vec<_> = text.split(',').map(|part| part.trim().to_lowercase()).collect();
        parts.sort_by_key(|part| part != "shm");
        let text = parts.join(",");
        let known = NAMES.iter().find(|(name, _)| *name == text);
        known.map(|&(_, choice)| choice).ok_or_else(|| {
            format!("expected one of {}", NAMES.map(|(name, _)| format!("`{name}`")).join(", "))
        })
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, _) = NAMES.iter().find(|(_, choice)| choice == self).ok_or(fmt::Error)?;
        f.pad(name)
    }
}
