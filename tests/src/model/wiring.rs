//! Which block arrives where, in a topology.

use std::fmt;

use rcoll::Rank;

/// The edges of a topology, for all of its ranks.
pub struct Wiring {
    /// For each rank and each slot of its output: the sender, and the slot of the sender's input.
    pub(super) sources: Vec<Vec<Option<(Rank, usize)>>>,
    pub(super) out_degrees: Vec<usize>,
}

impl Wiring {
    /// A grid in row-major order: the block sent in slot `s` arrives in slot `s ^ 1`.
    pub fn grid(dimensions: &[usize], periodic: &[bool]) -> Wiring {
        let (size, slots) = (dimensions.iter().product(), 2 * dimensions.len());
        let mut sources = vec![vec![None; slots]; size];
        for (rank, slot) in (0..size).flat_map(|rank| (0..slots).map(move |slot| (rank, slot))) {
            let (axis, upwards) = (slot / 2, slot % 2 == 1);
            let (extent, stride) =
                (dimensions[axis], dimensions[axis + 1..].iter().product::<usize>());
            let here = rank / stride % extent;
            let at_edge = here == if upwards { extent - 1 } else { 0 };
            if periodic[axis] || !at_edge {
                let there = (here + if upwards { 1 } else { extent - 1 }) % extent;
                sources[rank - here * stride + there * stride][slot ^ 1] = Some((rank, slot));
            }
        }
        Wiring { sources, out_degrees: vec![slots; size] }
    }

    /// A graph whose ranks list their neighbors in the order of `edges`.
    pub fn graph(size: usize, edges: &[(Rank, Rank)]) -> Wiring {
        let mut wiring = Wiring { sources: vec![Vec::new(); size], out_degrees: vec![0; size] };
        for &(from, to) in edges {
            wiring.sources[to].push(Some((from, wiring.out_degrees[from])));
            wiring.out_degrees[from] += 1;
        }
        wiring
    }

    /// Who fills each slot of the output of `rank`.
    pub fn sources(&self, rank: Rank) -> Vec<Option<Rank>> {
        self.sources[rank].iter().map(|source| source.map(|(from, _)| from)).collect()
    }
}

impl fmt::Debug for Wiring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.sources)
    }
}
