//! Collectives that size their own result, on elements and on serde values.

use std::collections::BTreeMap;

use rcoll::Ragged;
use serde::{Deserialize, Serialize};

use crate::{assert_fails, on};

/// What `from` has for `to`. Some are empty, and one is long.
fn block(from: usize, to: usize) -> Vec<u32> {
    let length = if (from, to) == (1, 0) { 100_000 } else { (from * 2 + to) % 4 };
    (0..length).map(|index| (from * 1000 + to * 100 + index) as u32).collect()
}

#[test]
fn vectors_of_lengths_that_only_their_senders_know() {
    for size in [1, 4] {
        on(size, |world| {
            let (rank, ranks) = (world.rank(), 0..world.size());
            let mine: Ragged<u32> = ranks.clone().map(|to| block(rank, to)).collect();
            let from_all = |to| ranks.clone().map(|from| block(from, to)).collect::<Ragged<u32>>();
            for root in ranks.clone() {
                let mut values = block(rank, 0);
                world.broadcast_vec(&mut values, root)?;
                assert!(values == block(root, 0));
                let gathered = world.gather_vec(&block(rank, root), root)?;
                assert!(gathered == (rank == root).then(|| from_all(root)));
                assert!(world.scatter_vec(&mine.values, &mine.counts, root)? == block(root, rank));
            }
            assert!(world.allgather_vec(&block(rank, 0))? == from_all(0));
            let swapped = world.alltoall_vec(&mine.values, &mine.counts)?;
            assert!(swapped.blocks().eq(ranks.map(|from| block(from, rank))));
            Ok(())
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Note {
    Blank,
    Counts(BTreeMap<String, Option<f64>>),
}

fn note(from: usize, to: usize) -> Note {
    let entry = |index| (format!("ü{from}-{to}-{index}"), (index > 0).then_some(0.5));
    if from == to { Note::Blank } else { Note::Counts((0..from * 40 + to).map(entry).collect()) }
}

#[test]
fn serde_values() {
    on(3, |world| {
        let rank = world.rank();
        let from_all = |to| Vec::from([0, 1, 2].map(|from| note(from, to)));
        let mut value = note(rank, 0);
        world.broadcast_value(&mut value, 2)?;
        assert_eq!(value, note(2, 0));
        assert_eq!(world.gather_values(&note(rank, 1), 1)?, (rank == 1).then(|| from_all(1)));
        assert_eq!(world.allgather_values(&note(rank, 0))?, from_all(0));
        assert_eq!(world.alltoall_values(&[0, 1, 2].map(|to| note(rank, to)))?, from_all(rank));
        assert_eq!(world.allgather_values(&())?, [(); 3]);
        Ok(())
    });
}

#[test]
fn a_value_of_another_type_is_an_error() {
    on(2, |world| {
        let on = world.duplicate()?;
        let result = match world.rank() {
            0 => on.broadcast_value(&mut String::from("text"), 0).and_then(|()| on.barrier()),
            _ => on.broadcast_value(&mut 0u8, 0),
        };
        assert_fails(result, "the value from rank 0 is not a u8");
        Ok(())
    });
}
