//! The k-nomial tree.
//!
//! Ranks form aligned runs of 1, k, k², … A run is led by the root if it holds it, and otherwise by
//! its first rank. So every subtree is a run of ranks whichever the root is: a reduction keeps rank
//! order, and a gather needs no rotation.

use std::ops::Range;

use rcoll_core::Rank;

use super::team::Team;

/// One rank's place in the tree.
pub(crate) struct Tree {
    pub parent: Option<Rank>,
    /// Each child and its subtree, smallest first. Each adjoins this rank and the ones before it.
    pub children: Vec<(Rank, Range<Rank>)>,
    /// This rank's own subtree.
    pub span: Range<Rank>,
}

impl Tree {
    pub fn new(team: &Team, root: Rank, radix: usize) -> Tree {
        let (rank, size) = (team.rank(), team.size());
        let run = |start: Rank, width: usize| {
            let span = start..size.min(start + width);
            (if span.contains(&root) { root } else { start }, span)
        };
        let mut tree = Tree { parent: None, children: Vec::new(), span: rank..rank + 1 };
        let mut width = 1;
        while width < size {
            let wider = width * radix.min(size);
            let (leader, span) = run(rank / wider * wider, wider);
            if leader != rank {
                tree.parent = Some(leader);
                break;
            }
            let below = (span.start..tree.span.start).step_by(width).rev();
            let above = (tree.span.end..span.end).step_by(width);
            tree.children.extend(below.chain(above).map(|start| run(start, width)));
            (tree.span, width) = (span, wider);
        }
        tree
    }
}
