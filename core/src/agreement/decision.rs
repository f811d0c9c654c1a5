//! What members vote on, and what follows from their votes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Rank;

/// What one member brings to an agreement.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Vote {
    /// These bits, to be combined with the others'.
    Bits(u64),
    /// It wants to go on, but cannot exchange data with these members.
    Stay(Vec<Rank>),
    /// It wants the others to go on without it.
    Leave,
}

/// What an agreement is for. Members must have the same in mind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To combine bits.
    Agree,
    /// To settle who goes on.
    Shrink,
}

/// The result of an agreement. Lists are in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Decision {
    /// The AND of the `bits` of all members but the `lost`.
    Bits { bits: u64, lost: Vec<Rank> },
    /// All members go on but those that are `out`.
    Shrunk { out: Vec<Rank> },
    /// One member came to combine bits, and another to shrink.
    CrossPurposes { agrees: Rank, shrinks: Rank },
}

impl Vote {
    /// What it is a vote on.
    pub fn purpose(&self) -> Purpose {
        match self {
            Vote::Bits(_) => Purpose::Agree,
            Vote::Stay(_) | Vote::Leave => Purpose::Shrink,
        }
    }
}

impl Decision {
    /// What follows from the `votes` of those that are left of `size` members.
    pub(super) fn of(size: usize, votes: BTreeMap<Rank, &Vote>) -> Decision {
        let first = |purpose| votes.iter().find(|(_, vote)| vote.purpose() == purpose);
        match (first(Purpose::Agree), first(Purpose::Shrink)) {
            (Some((&agrees, _)), Some((&shrinks, _))) => {
                Decision::CrossPurposes { agrees, shrinks }
            }
            (Some(_), None) => Decision::Bits {
                bits: votes.values().fold(!0, |all, vote| match vote {
                    Vote::Bits(bits) => all & bits,
                    _ => all,
                }),
                lost: (0..size).filter(|rank| !votes.contains_key(rank)).collect(),
            },
            (None, _) => {
                let staying = well_connected(&votes);
                Decision::Shrunk { out: (0..size).filter(|rank| !staying.contains(rank)).collect() }
            }
        }
    }
}

/// The members that want to stay, less one end of each broken link between them.
fn well_connected(votes: &BTreeMap<Rank, &Vote>) -> BTreeSet<Rank> {
    let (mut staying, mut broken) = (BTreeSet::new(), Vec::new());
    for (&rank, vote) in votes {
        if let Vote::Stay(cut_off) = vote {
            staying.insert(rank);
            broken.extend(cut_off.iter().map(|&other| (rank, other)));
        }
    }
    loop {
        broken.retain(|(one, other)| staying.contains(one) && staying.contains(other));
        // The likeliest culprit has the most broken links, and then the most complaints against it.
        let mut guilt: BTreeMap<Rank, (usize, usize)> = BTreeMap::new();
        for &(plaintiff, accused) in &broken {
            guilt.entry(plaintiff).or_default().0 += 1;
            let (links, complaints) = guilt.entry(accused).or_default();
            (*links, *complaints) = (*links + 1, *complaints + 1);
        }
        match guilt.into_iter().max_by_key(|&(_, guilt)| guilt) {
            Some((culprit, _)) => staying.remove(&culprit),
            None => return staying,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn out(complaints: &[&[Rank]]) -> Vec<Rank> {
        let votes: Vec<_> = complaints.iter().map(|ranks| Vote::Stay(ranks.to_vec())).collect();
        match Decision::of(votes.len(), votes.iter().enumerate().collect()) {
            Decision::Shrunk { out } => out,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn broken_links_cost_few_members() {
        assert_eq!(out(&[&[], &[], &[]]), [0; 0]);
        assert_eq!(out(&[&[1], &[0]]), [1]);
        assert_eq!(out(&[&[], &[], &[0]]), [0]);
        assert_eq!(out(&[&[1, 2, 3], &[], &[], &[]]), [0]);
        assert_eq!(out(&[&[1], &[], &[1], &[1]]), [1]);
        assert_eq!(out(&[&[1], &[0], &[3], &[2]]), [1, 3]);
    }
}
