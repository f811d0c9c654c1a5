//! Everything that can go wrong, with its cause.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Rank;
use crate::signature::{Collective, Signature};

/// The result of an rcoll call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// Ranks are those of the joined group (the world), also for a call on a part of it or after a
/// shrink, so that they match the launcher's reports. Growing makes a new world.
#[derive(Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// An argument cannot be right, such as a root outside the group or a buffer that is too short.
    #[error("{0}")]
    Argument(String),

    /// A setting has a value that means nothing.
    #[error("{name}={value:?} is not valid: {expected}")]
    Setting {
        /// The setting, as its environment variable.
        name: String,
        /// What it was set to.
        value: String,
        /// What would be right.
        expected: String,
    },

    /// The group could not be formed.
    #[error("cannot join the job: {0}")]
    Join(String),

    /// A rank that the call needs is gone.
    #[error("rank {rank} {loss}")]
    PeerLost {
        /// Who is gone.
        rank: Rank,
        /// How it went.
        loss: Loss,
    },

    /// Two ranks made different calls at the same point.
    #[error("{0}")]
    Mismatch(Box<Mismatch>),

    /// A deadline passed.
    #[error(
        "{collective} (call {call}) timed out after {after:?}, waiting for {}",
        Ranks(waiting_for)
    )]
    Timeout {
        /// What was called.
        collective: Collective,
        /// Its number on the communicator, from 0.
        call: u32,
        /// The deadline.
        after: Duration,
        /// The ranks that had not arrived.
        waiting_for: Vec<Rank>,
    },

    /// A message is longer than the buffer that was to receive it.
    #[error("rank {from} sent {bytes} bytes, but the buffer holds {capacity}")]
    Truncated {
        /// The sender.
        from: Rank,
        /// The length of the message.
        bytes: usize,
        /// The length of the buffer.
        capacity: usize,
    },

    /// The communicator was aborted, for the reason given.
    #[error("aborted: {0}")]
    Aborted(String),

    /// A reduction operator panicked, with this message.
    #[error("the reduction operator panicked: {0}")]
    OperatorPanicked(String),

    /// The communicator failed on another rank, and so on all.
    #[error("on rank {rank}: {error}")]
    Remote {
        /// Where it failed first.
        rank: Rank,
        /// What went wrong there.
        error: Box<Error>,
    },

    /// This rank cannot reach enough members to go on. Those that it cannot reach may do so.
    #[error(
        "no majority: only {present} of {} members are in reach, with no word from {}",
        present + silent.len(),
        Ranks(silent)
    )]
    NoMajority {
        /// How many members are in reach, this one included.
        present: usize,
        /// The members that are out of reach, and whose exit is not confirmed.
        silent: Vec<Rank>,
    },

    /// The other members have gone on without this rank, since they or one of them lost it.
    #[error("the other members have gone on without this rank")]
    Excluded,

    /// The communicator was used after it had grown.
    #[error("the communicator has been replaced by the one that `grow` returned")]
    Outgrown,

    /// A stated limit was reached.
    #[error("{0}")]
    Limit(String),

    /// The transport itself broke.
    #[error("the transport failed: {0}")]
    Transport(String),

    /// The communicator was used after `close`.
    #[error("the group is closed")]
    Closed,

    /// The communicator was used in the child of a `fork`.
    #[error("a forked child cannot use its parent's group")]
    Forked,
}

impl Error {
    /// The first cause, wherever it happened: this error without its [`Error::Remote`] wrapping.
    pub fn cause(&self) -> &Error {
        match self {
            Error::Remote { error, .. } => error.cause(),
            error => error,
        }
    }

    /// This error of `rank`, as it is shown on other ranks.
    pub(crate) fn as_seen_from_afar(&self, rank: Rank) -> Error {
        match self {
            Error::PeerLost { .. }
            | Error::Mismatch(_)
            | Error::Timeout { .. }
            | Error::Remote { .. } => self.clone(),
            _ => Error::Remote { rank, error: Box::new(self.clone()) },
        }
    }

    /// Whether not even `agree` and `shrink` work after it.
    pub(crate) fn is_final(&self) -> bool {
        matches!(self, Error::NoMajority { .. } | Error::Excluded | Error::Outgrown)
    }

    /// An [`Error::Setting`].
    pub fn setting(name: &str, value: impl fmt::Display, expected: impl fmt::Display) -> Error {
        Error::Setting {
            name: name.into(),
            value: value.to_string(),
            expected: expected.to_string(),
        }
    }
}

/// Shows the message, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// How a rank was lost.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Loss {
    /// It closed the group in good order.
    #[error("left the job before this call could finish")]
    Left,
    /// Its process ended or panicked without closing the group.
    #[error("died")]
    Died,
    /// It has not answered for this long. It may still be running.
    #[error("has been silent for {0:?}")]
    Silent(Duration),
    /// The link to it broke, or carried something that is not rcoll's protocol.
    #[error("is unreachable: {0}")]
    Unreachable(String),
}

/// Two calls that should have been the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mismatch {
    /// The number of the call on the communicator, from 0.
    pub call: u32,
    /// The two ranks, each with what it called.
    pub sides: [(Rank, Signature); 2],
}

impl Mismatch {
    /// Orders the sides by rank, so that both ranks report the same.
    pub(crate) fn new(call: u32, one: (Rank, Signature), other: (Rank, Signature)) -> Mismatch {
        Mismatch { call, sides: if one.0 <= other.0 { [one, other] } else { [other, one] } }
    }
}

impl From<Mismatch> for Error {
    fn from(mismatch: Mismatch) -> Error {
        Error::Mismatch(Box::new(mismatch))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [(a, first), (b, second)] = &self.sides;
        write!(
            f,
            "call {} differs: rank {a} called {first}, but rank {b} called {second}",
            self.call
        )
    }
}

/// A list of ranks in a sentence, cut short when long.
pub(crate) struct Ranks<'a>(pub &'a [Rank]);

impl fmt::Display for Ranks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 16;
        let shown: Vec<String> = self.0.iter().take(SHOWN).map(Rank::to_string).collect();
        match self.0.len() {
            0 => write!(f, "any rank"),
            1 => write!(f, "rank {}", shown[0]),
            2..=SHOWN => write!(f, "ranks {}", shown.join(", ")),
            all => write!(f, "ranks {} and {} more", shown.join(", "), all - SHOWN),
        }
    }
}
