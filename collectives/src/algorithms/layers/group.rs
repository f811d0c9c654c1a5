//! A group's hierarchy: hosts, and within a host the CPUs that ranks share.

use std::ops::Range;

use rcoll_core::Rank;
use rcoll_core::place::Place;
use rcoll_core::schedule::Region;
use rcoll_core::transport::LinkKind;
use rustc_hash::FxHashMap;

use super::blocks::join;
use crate::problem::{Neighbors, Shape};

const MOST_TURNS: usize = 20;

/// A group or a sub-group, with the facts that tables ask about.
#[derive(Debug)]
pub(crate) struct Group {
    pub rank: Rank,
    pub hosts: usize,
    /// On the fullest host.
    pub ranks_per_host: usize,
    /// The CPUs in use, if the group is on one host and each rank is bound to one. Otherwise 0.
    pub cpus: usize,
    /// The slowest link between two members.
    pub link: LinkKind,
    /// Whether any member's host has more ranks than cores.
    pub crowded: bool,
    pub offloaded_barrier: bool,
    pub neighbors: Neighbors,
    /// The next level down, if there is one.
    pub parts: Option<Parts>,
    places: Vec<Place>,
    local_link: LinkKind,
}

impl Group {
    pub fn new(shape: &Shape) -> Group {
        Group {
            offloaded_barrier: shape.offloaded_barrier,
            neighbors: shape.neighbors.clone().unwrap_or_default(),
            ..Group::placed(shape.rank, shape.places.clone(), shape.local_link)
        }
    }

    pub fn size(&self) -> usize {
        self.places.len()
    }

    /// The group of `members`, if this rank is one of them.
    pub fn subgroup(&self, members: &[Rank]) -> Option<Group> {
        let rank = members.iter().position(|&member| member == self.rank)?;
        let places = members.iter().map(|&member| self.places[member]).collect();
        Some(Group::placed(rank, places, self.local_link))
    }

    fn placed(rank: Rank, places: Vec<Place>, local_link: LinkKind) -> Group {
        let by_host = Parts::new(rank, places.iter().map(|place| place.host));
        let (hosts, ranks_per_host) = (by_host.count(), by_host.largest());
        let by_cpu = (hosts == 1 && places.iter().all(|place| place.cpu.is_some()))
            .then(|| Parts::new(rank, places.iter().filter_map(|place| place.cpu)));
        let cpus = by_cpu.as_ref().map_or(0, Parts::count);
        let parts = by_cpu.unwrap_or(by_host);
        Group {
            rank,
            hosts,
            ranks_per_host,
            cpus,
            link: if hosts == 1 { local_link } else { LinkKind::Network },
            crowded: places.iter().any(|place| place.crowded),
            offloaded_barrier: false,
            neighbors: Neighbors::default(),
            parts: (1 < parts.count() && parts.count() < places.len()).then_some(parts),
            places,
            local_link,
        }
    }
}

/// A division of a group into parts, numbered in the order of their lowest ranks.
#[derive(Debug)]
pub(crate) struct Parts {
    /// This rank's part.
    pub mine: usize,
    /// Whether each part is a run of ranks.
    pub consecutive: bool,
    /// All ranks in *part order*: part by part, and rising within each.
    ranks: Vec<Rank>,
    /// Where each part starts in `ranks`, and where the last one ends.
    starts: Vec<usize>,
}

/// Who speaks for each part.
pub(crate) struct Leaders {
    /// One rank for each part.
    pub ranks: Vec<Rank>,
    /// The position of this rank's leader within its part.
    pub local: usize,
    /// The part of the root, which leads it.
    pub root: usize,
}

impl Parts {
    /// Ranks with the same key form a part. A counting sort keeps this linear.
    fn new(rank: Rank, keys: impl Iterator<Item = u32>) -> Parts {
        let mut numbers = FxHashMap::default();
        let (mut part_of, mut starts) = (Vec::new(), vec![0]);
        for run in Vec::from_iter(keys).chunk_by(|a, b| a == b) {
            let part = *numbers.entry(run[0]).or_insert(starts.len() - 1);
            starts.resize(starts.len().max(part + 2), 0);
            starts[part + 1] += run.len();
            part_of.resize(part_of.len() + run.len(), part);
        }
        (1..starts.len()).for_each(|part| starts[part] += starts[part - 1]);
        let (mut ranks, mut next) = (vec![0; part_of.len()], starts.clone());
        for (rank, &part) in part_of.iter().enumerate() {
            ranks[next[part]] = rank;
            next[part] += 1;
        }
        Parts { mine: part_of[rank], consecutive: part_of.is_sorted(), ranks, starts }
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn smallest(&self) -> usize {
        self.spans().map(|span| span.len()).min().unwrap_or(0)
    }

    pub fn largest(&self) -> usize {
        self.spans().map(|span| span.len()).max().unwrap_or(0)
    }

    /// Where each part lies in part order.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.starts.windows(2).map(|ends| ends[0]..ends[1])
    }

    /// Where this rank's part lies in part order.
    pub fn span(&self) -> Range<usize> {
        self.starts[self.mine]..self.starts[self.mine + 1]
    }

    /// The ranks of this rank's part.
    pub fn local(&self) -> &[Rank] {
        &self.ranks[self.span()]
    }

    /// The position of `rank` within this rank's part.
    pub fn position(&self, rank: Rank) -> usize {
        self.local().partition_point(|&member| member < rank)
    }

    /// The rank at `position` in `part`.
    pub fn member(&self, part: usize, position: usize) -> Rank {
        self.ranks[self.starts[part] + position]
    }

    /// The leaders of a `turn`. It starts with the last rank of each part, and goes backwards.
    pub fn leaders_in(&self, turn: usize) -> Leaders {
        let ranks =
            Vec::from_iter(self.spans().map(|span| self.ranks[span.end - 1 - turn % span.len()]));
        Leaders { local: self.position(ranks[self.mine]), root: 0, ranks }
    }

    /// The turns after which the leaders repeat, or 1 if that would take too many schedules.
    pub fn period(&self) -> usize {
        let repeats = |turns: &usize| self.spans().all(|span| turns.is_multiple_of(span.len()));
        (1..=MOST_TURNS).find(repeats).unwrap_or(1)
    }

    /// The last rank of each part, where a chain in rank order ends. A root leads its own part.
    pub fn leaders(&self, root: Option<Rank>) -> Leaders {
        let mut ranks = self.leaders_in(0).ranks;
        let mut roots_part = 0;
        if let Some(root) = root {
            roots_part =
                self.spans().take_while(|s| !self.ranks[s.clone()].contains(&root)).count();
            ranks[roots_part] = root;
        }
        Leaders { local: self.position(ranks[self.mine]), root: roots_part, ranks }
    }

    /// One block for each rank, put in part order.
    pub fn in_order(&self, blocks: &[Region]) -> Vec<Region> {
        self.ranks.iter().map(|&rank| blocks[rank]).collect()
    }

    /// One block for each part, from blocks that lie end to end in part order.
    pub fn merge(&self, blocks: &[Region]) -> Vec<Region> {
        self.spans().map(|span| join(&blocks[span])).collect()
    }
}
