//! Point-to-point traffic among all ranks.

use rcoll::op::Sum;
use rcoll::{Any, Communicator, Rank, Result, call, wait_all};

use crate::model::mix;

/// On both sides of each size at which a transport changes its ways.
const LENGTHS: [usize; 12] = [70_000, 0, 1, 2, 3, 600, 1024, 1025, 2049, 1, 32_769, 5];

fn letter(from: Rank, to: Rank, number: usize) -> Vec<u64> {
    let first = mix(&[from, to, number]);
    (0..LENGTHS[number] as u64).map(|index| first ^ index).collect()
}

/// Each rank sends short and long messages to itself and to its next three ranks, with collectives
/// between them. They arrive intact and in order, whether they are received by name, through
/// wildcards or after a probe.
pub fn messages(world: &Communicator) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let distances = 0..size.min(4);
    let sources = Vec::from_iter(distances.clone().map(|distance| (rank + size - distance) % size));
    let send_all = || -> Result<_> {
        let mut sends = Vec::new();
        for number in 0..LENGTHS.len() {
            for to in distances.clone().map(|distance| (rank + distance) % size) {
                sends.push(world.start(call::send(letter(rank, to, number), to, number as u32))?);
            }
            assert_eq!(world.allreduce_one(1, Sum)?, size);
        }
        Ok(sends)
    };

    // Receives that wait for their messages.
    let mut receives = Vec::new();
    for (number, &from) in (0..LENGTHS.len()).flat_map(|n| sources.iter().map(move |s| (n, s))) {
        let receive = world.start(call::receive(vec![0u64; LENGTHS[number] + 1], from, Any))?;
        receives.push((number, from, receive));
    }
    wait_all(send_all()?)?;
    for (number, from, receive) in receives {
        let (values, status) = receive.wait()?;
        assert_eq!((status.source, status.tag as usize), (from, number));
        assert!(values[..status.count] == letter(from, rank, number) && values[status.count] == 0);
    }

    // Messages that wait for their receives, which pick them by tag, last to first.
    let sends = send_all()?;
    for number in (0..LENGTHS.len()).rev() {
        for &from in &sources {
            let mut values = vec![0u64; LENGTHS[number]];
            assert_eq!(world.receive(&mut values, from, number as u32)?.count, values.len());
            assert!(values == letter(from, rank, number), "message {number} from rank {from}");
        }
    }
    wait_all(sends)?;

    // From any source, each one's come in order.
    let (sends, mut next) = (send_all()?, vec![0; size]);
    for _ in 0..sources.len() * LENGTHS.len() {
        let (values, status) = world.receive_vec::<u64>(Any, Any)?;
        assert_eq!(status.tag as usize, next[status.source]);
        assert!(values == letter(status.source, rank, next[status.source]), "{status:?}");
        next[status.source] += 1;
    }
    wait_all(sends)?;
    assert_eq!(world.try_probe(Any, Any)?, None);
    world.barrier()
}
