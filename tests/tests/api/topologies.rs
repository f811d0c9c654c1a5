//! Making topologies, and asking about them. Their collectives are in `results`.

use rcoll::topology::{Edge, Edges};

use crate::{assert_fails, on};

#[test]
fn a_grid_knows_its_coordinates_shifts_and_slices() {
    on(6, |world| {
        let grid = world.grid(&[0, 0], &[false, true])?;
        let (rank, row, column) = (world.rank(), world.rank() / 2, world.rank() % 2);
        assert_eq!((grid.dimensions(), grid.periodic()), (&[3, 2][..], &[false, true][..]));
        assert_eq!((grid.coordinates(), grid.coordinates_of(5)?), (vec![row, column], vec![2, 1]));
        assert_eq!((grid.rank_at(&[1, -1])?, grid.rank_at(&[-1, 0])?), (Some(3), None));

        let (above, below) = (rank.checked_sub(2), Some(rank + 2).filter(|&rank| rank < 6));
        assert_eq!((grid.shift(0, 1)?, grid.shift(0, -1)?), ((above, below), (below, above)));
        assert_eq!(grid.shift(1, 4)?, (Some(rank), Some(rank)));
        assert_eq!(grid.sources(), [above, below, Some(rank ^ 1), Some(rank ^ 1)]);
        assert_eq!(grid.destinations(), grid.sources());
        assert_eq!((grid.in_degree(), grid.out_degree(), grid.is_weighted()), (4, 4, false));

        let tower = grid.duplicate()?.subgrid(&[true, false])?;
        assert_eq!((tower.dimensions(), tower.periodic()), (&[3][..], &[false][..]));
        assert_eq!(tower.allgather_vec(&[rank])?.values, [column, column + 2, column + 4]);
        let mut ends = [9; 2];
        tower.neighbor_allgather(&[rank], &mut ends)?;
        assert_eq!(ends, [above.unwrap_or(9), below.unwrap_or(9)]);
        assert_eq!(grid.subgrid(&[false, false])?.size(), 1);

        assert_fails(grid.shift(2, 1), "no dimension 2");
        assert_fails(grid.rank_at(&[0]), "takes 2 coordinates");
        assert_fails(grid.coordinates_of(6), "rank 6");
        Ok(())
    });
}

#[test]
fn a_graph_that_all_ranks_know() {
    on(4, |world| {
        let neighbors = [vec![3, 1], vec![0], vec![], vec![0]];
        let (graph, mine) = (world.graph(&neighbors)?, &neighbors[world.rank()]);
        assert!(graph.sources().iter().flatten().eq(mine));
        let mut got = vec![9; mine.len()];
        graph.neighbor_alltoall(&vec![world.rank(); mine.len()], &mut got)?;
        assert_eq!(&got, mine);

        // Rank r sends r elements.
        let expected = Vec::from_iter(mine.iter().flat_map(|&from| vec![from; from]));
        let (rank, mut got) = (world.rank(), vec![9; expected.len()]);
        graph.neighbor_allgatherv(&vec![rank; rank], &mut got, mine)?;
        assert_eq!(got, expected);
        got.fill(9);
        let (input, sends) = (vec![rank; rank * mine.len()], vec![rank; mine.len()]);
        graph.duplicate()?.neighbor_alltoallv(&input, &mut got, sends, mine)?;
        assert_eq!(got, expected);
        Ok(())
    });
}

#[test]
fn weights_stay_with_their_edges() {
    on(3, |world| {
        let (rank, next, last) = (world.rank(), (world.rank() + 1) % 3, (world.rank() + 2) % 3);
        let (inward, outward) = ([(last, last as u32)], [(next, rank as u32)]);
        let stated = world.distributed_graph(Edges::weighted(inward), Edges::weighted(outward))?;
        // Each rank states the edge between the other two.
        let told =
            world.graph_from_edges(&[Edge { from: next, to: last, weight: next as u32 }], true)?;
        for ring in [stated, told] {
            assert_eq!(
                (ring.sources(), ring.destinations()),
                (&[Some(last)][..], &[Some(next)][..])
            );
            assert_eq!(ring.source_weights(), Some(&[last as u32][..]));
            assert_eq!(ring.destination_weights(), Some(&[rank as u32][..]));
        }
        assert!(!world.distributed_graph([last], [next])?.is_weighted());
        Ok(())
    });
}

#[test]
fn ranks_that_disagree_on_a_topology_all_get_an_error() {
    on(2, |world| {
        let first = world.rank() == 0;
        assert_fails(world.duplicate()?.grid(&[2], &[first]), "grid is not the same on all ranks");
        let destinations = if first { vec![1] } else { vec![] };
        let one_sided = world.duplicate()?.distributed_graph([0; 0], destinations);
        assert_fails(one_sided, "rank 0 has 1 edges to rank 1, which has 0 from it");
        Ok(())
    });
}
