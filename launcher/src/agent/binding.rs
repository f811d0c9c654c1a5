//! Which CPUs each rank of a host gets.

use crate::cli::BindTo;
use crate::sys::Cpu;

pub fn cores(cpus: &[Cpu]) -> usize {
    cpus.chunk_by(|a, b| a.core == b.core).count()
}

/// The CPUs of each of `ranks` ranks, out of `cpus` with neighbours first. None means unbound.
///
/// Ranks spread over all NUMA nodes and cores before they share any, and those that share are
/// consecutive.
pub fn bind(cpus: &[Cpu], ranks: usize, bind_to: BindTo) -> Vec<Vec<usize>> {
    let cores: Vec<&[Cpu]> = cpus.chunk_by(|a, b| a.core == b.core).collect();
    let places: Vec<&[Cpu]> = match bind_to {
        // Small jobs would all pile onto the same cores.
        BindTo::Auto if ranks < cores.len() => vec![&[]],
        BindTo::None => vec![&[]],
        BindTo::Numa => cpus.chunk_by(|a, b| a.numa == b.numa).collect(),
        BindTo::Core if ranks <= cores.len() => cores,
        BindTo::Auto | BindTo::Core => {
            let mut threads: Vec<_> = cores.iter().flat_map(|c| c.chunks(1).enumerate()).collect();
            threads.sort();
            threads.truncate(ranks);
            threads.sort_by_key(|&(_, thread)| thread);
            threads.into_iter().map(|(_, thread)| thread).collect()
        }
    };
    (0..ranks).map(|rank| ids(places[rank * places.len() / ranks])).collect()
}

/// Local ranks in the order to start them: one for each CPU in turn, so that all CPUs have work.
pub fn starting_order(bindings: &[Vec<usize>]) -> Vec<usize> {
    let turns = bindings.chunk_by(|a, b| a == b).flat_map(|sharing| 0..sharing.len());
    let mut order: Vec<(usize, usize)> = turns.zip(0..).collect();
    order.sort();
    order.into_iter().map(|(_, local)| local).collect()
}

/// The numbers of `cpus`, ascending.
pub fn ids(cpus: &[Cpu]) -> Vec<usize> {
    let mut ids: Vec<usize> = cpus.iter().map(|cpu| cpu.id).collect();
    ids.sort();
    ids
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::ranges;

    /// Two NUMA nodes with alternating cores, as many servers number them. CPU n + 4 is the second
    /// thread of core n.
    fn bound(allowed: &[usize], ranks: usize, bind_to: BindTo) -> String {
        let mut cpus: Vec<_> =
            allowed.iter().map(|&id| Cpu { numa: id % 2, core: id % 4, id }).collect();
        cpus.sort();
        bind(&cpus, ranks, bind_to).into_iter().map(ranges).collect::<Vec<_>>().join(" ")
    }

    const ALL: [usize; 8] = [0, 1, 2, 3, 4, 5, 6, 7];

    #[test]
    fn by_default_ranks_are_bound_once_they_fill_the_cores() {
        assert_eq!(bound(&ALL, 3, BindTo::Auto), "  ");
        assert_eq!(bound(&ALL, 4, BindTo::Auto), "0 2 1 3");
        assert_eq!(bound(&ALL, 6, BindTo::Auto), "0 4 2 6 1 3");
        assert_eq!(bound(&ALL, 8, BindTo::Auto), "0 4 2 6 1 5 3 7");
        assert_eq!(bound(&[0, 1], 8, BindTo::Auto), "0 0 0 0 1 1 1 1");
    }

    #[test]
    fn cores_and_nodes_are_taken_whole_within_the_cpuset() {
        assert_eq!(bound(&ALL, 2, BindTo::Core), "0,4 1,5");
        assert_eq!(bound(&[2, 3, 7], 2, BindTo::Core), "2 3,7");
        assert_eq!(bound(&[0, 1, 2, 7], 4, BindTo::Numa), "0,2 0,2 1,7 1,7");
        assert_eq!(bound(&ALL, 8, BindTo::None).trim(), "");
    }
}
