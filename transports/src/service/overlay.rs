//! Which ranks keep control links with each other.
//!
//! Each rank links to the ranks 1, 4, 16, ... places after it on a ring, or to the next ones that
//! are still there. The first of these links keeps the group connected, and the others carry news
//! to all in O(log p) hops.

use std::collections::BTreeSet;
use std::iter;

use rcoll_core::Rank;
use rcoll_core::place::Place;

fn strides(size: usize) -> impl Iterator<Item = usize> {
    iter::successors(Some(1usize), |stride| stride.checked_mul(4)).take_while(move |&s| s < size)
}

/// For each of `rank`'s links, the peers that can serve, in the order in which to try them.
pub(super) fn walks(rank: Rank, size: usize) -> impl Iterator<Item = impl Iterator<Item = Rank>> {
    strides(size).map(move |stride| (stride..size).map(move |ahead| (rank + ahead) % size))
}

/// The peers with which `rank` has links at the start. They count `rank` among theirs.
///
/// Besides the ring, every rank has a link to the next host, so that all ranks of a host that goes
/// silent are missed at the same time.
pub(super) fn neighbors(rank: Rank, places: &[Place]) -> BTreeSet<Rank> {
    let size = places.len();
    let mut neighbors: BTreeSet<Rank> =
        strides(size).flat_map(|s| [(rank + s) % size, (rank + size - s) % size]).collect();

    let count = places.iter().map(|place| place.host as usize + 1).max().unwrap_or(0);
    let mut hosts = vec![Vec::new(); count];
    for (rank, place) in places.iter().enumerate() {
        hosts[place.host as usize].push(rank);
    }
    hosts.retain(|ranks| !ranks.is_empty());
    if hosts.len() > 1 {
        for (host, next) in hosts.iter().zip(hosts.iter().cycle().skip(1)) {
            for (&watched, &watcher) in host.iter().zip(next.iter().cycle()) {
                neighbors.extend((watched == rank).then_some(watcher));
                neighbors.extend((watcher == rank).then_some(watched));
            }
        }
    }
    neighbors
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbors_are_mutual_few_and_reach_another_host() {
        for (size, per_host) in [(1, 1), (2, 1), (7, 3), (64, 64), (200, 50), (512, 128)] {
            let place = |rank| Place { host: (rank / per_host) as u32, ..Place::default() };
            let places: Vec<Place> = (0..size).map(place).collect();
            let all: Vec<_> = (0..size).map(|rank| neighbors(rank, &places)).collect();
            for (rank, peers) in all.iter().enumerate() {
                assert!(peers.iter().all(|&peer| peer != rank && all[peer].contains(&rank)));
                assert!(peers.len() <= size.ilog2() as usize + 4);
                let abroad = peers.iter().any(|&peer| places[peer].host != places[rank].host);
                assert_eq!(abroad, per_host < size);
            }
        }
    }
}
