//! What has become of each rank, and whose failure came first.

use std::fmt;

use crate::protocol::End;
use crate::status;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Fate {
    Running,
    Ended(End),
    /// Its host was lost, or it ended after the job was told to stop: it says nothing of causes.
    Dismissed,
}

pub struct Ledger {
    fates: Vec<Fate>,
    /// The first rank that each one has blamed for an error.
    blames: Vec<Option<usize>>,
    running: usize,
    /// The ranks that have failed and were not replaced, in the order in which that was heard.
    failed: Vec<usize>,
}

impl Ledger {
    pub fn new(size: usize) -> Ledger {
        let (fates, blames) = (vec![Fate::Running; size], vec![None; size]);
        Ledger { fates, blames, running: size, failed: Vec::new() }
    }

    pub fn running(&self) -> usize {
        self.running
    }

    pub fn is_running(&self, rank: usize) -> bool {
        self.fates.get(rank) == Some(&Fate::Running)
    }

    /// How `rank` has ended, if it has.
    pub fn describe(&self, rank: usize) -> Option<String> {
        match &self.fates[rank] {
            Fate::Running => None,
            Fate::Ended(end) => Some(end.to_string()),
            Fate::Dismissed => Some("is gone".into()),
        }
    }

    pub fn blame(&mut self, rank: usize, culprit: usize) {
        if culprit < self.fates.len() && self.is_running(rank) {
            self.blames[rank].get_or_insert(culprit);
        }
    }

    pub fn end(&mut self, rank: usize, end: End) {
        self.failed.extend((end.status() != 0).then_some(rank));
        self.settle(rank, Fate::Ended(end));
    }

    pub fn dismiss(&mut self, rank: usize) {
        self.settle(rank, Fate::Dismissed);
    }

    fn settle(&mut self, rank: usize, fate: Fate) {
        self.running -= usize::from(self.is_running(rank));
        self.fates[rank] = fate;
    }

    /// The first failure, followed back through the ranks that were blamed for it.
    pub fn cause(&self) -> Option<Cause<'_>> {
        let mut cause: Option<Cause<'_>> = None;
        // Bounded, since two ranks may blame each other.
        let chain = std::iter::successors(self.failed.first().copied(), |&rank| self.blames[rank]);
        for rank in chain.take(self.fates.len()) {
            match (&self.fates[rank], &mut cause) {
                (Fate::Ended(end), _) if end.status() != 0 => {
                    cause = Some(Cause { rank, end, blamed: None, certain: true });
                }
                (fate, Some(cause)) => {
                    cause.blamed.get_or_insert(rank);
                    cause.certain &= *fate != Fate::Running;
                }
                (_, None) => {}
            }
        }
        cause
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Cause<'a> {
    pub rank: usize,
    pub end: &'a End,
    /// A rank that it blamed, and that did not fail itself.
    pub blamed: Option<usize>,
    /// False while a rank that was blamed is still running.
    pub certain: bool,
}

impl End {
    /// As a shell would give it.
    pub fn status(&self) -> u8 {
        match *self {
            End::Exited(status) | End::NeverRan { status, .. } => status,
            End::Killed(signal) => status::signalled(signal),
        }
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            End::Exited(status) => write!(f, "exited with status {status}"),
            End::Killed(signal) => match signal_hook::low_level::signal_name(*signal) {
                Some(name) => write!(f, "was killed by signal {signal} ({name})"),
                None => write!(f, "was killed by signal {signal}"),
            },
            End::NeverRan { why, .. } => f.write_str(why),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(ledger: &Ledger) -> (usize, u8, Option<usize>, bool) {
        let cause = ledger.cause().unwrap();
        (cause.rank, cause.end.status(), cause.blamed, cause.certain)
    }

    #[test]
    fn a_culprit_that_exits_last_is_still_the_cause() {
        let mut ledger = Ledger::new(3);
        ledger.blame(0, 1);
        ledger.blame(1, 2);
        ledger.end(0, End::Exited(1));
        ledger.end(1, End::Exited(101));
        assert_eq!(cause(&ledger), (1, 101, Some(2), false));
        ledger.end(2, End::Exited(3));
        assert_eq!(cause(&ledger), (2, 3, None, true));
    }

    #[test]
    fn a_culprit_that_succeeds_is_only_mentioned() {
        let mut ledger = Ledger::new(2);
        ledger.end(1, End::Exited(0));
        assert_eq!(ledger.cause(), None);
        ledger.blame(0, 1);
        ledger.end(0, End::Exited(1));
        assert_eq!(cause(&ledger), (0, 1, Some(1), true));
    }

    #[test]
    fn mutual_blame_ends() {
        let mut ledger = Ledger::new(2);
        ledger.blame(0, 1);
        ledger.blame(1, 0);
        ledger.end(0, End::Exited(1));
        ledger.end(1, End::Exited(1));
        assert!(ledger.cause().unwrap().certain);
    }
}
