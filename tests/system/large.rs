//! Lengths that do not fit in 32 bits. This takes 8 GiB of memory.

use rcoll::op::Sum;
use rcoll_tests::{Job, LIMIT, TRANSPORTS};

#[test]
fn a_broadcast_and_an_allreduce_of_4_gib_and_8_bytes_are_intact() {
    const WORDS: usize = (1 << 32) / 8 + 1;
    /// A prime, so that a piece that lands in the wrong place is seen.
    const PERIOD: u64 = 65_521;
    for transport in TRANSPORTS {
        Job::new(2).transport(transport).limit(4 * LIMIT).run(|world| {
            let pattern = |factor| Vec::from_iter((1..=PERIOD).map(|word| word * factor));
            let repeats = |words: &[u64], pattern: Vec<u64>| {
                words.chunks(pattern.len()).all(|chunk| *chunk == pattern[..chunk.len()])
            };
            let (mut words, ones) = (vec![0u64; WORDS], pattern(1));
            if world.rank() == 1 {
                words.chunks_mut(ones.len()).for_each(|to| to.copy_from_slice(&ones[..to.len()]));
            }
            // As bytes, so that the count is past 32 bits too.
            world.broadcast(bytemuck::cast_slice_mut::<_, u8>(&mut words), 1)?;
            assert!(repeats(&words, ones));
            world.allreduce_in_place(&mut words, Sum)?;
            assert!(repeats(&words, pattern(2)));
            Ok(())
        });
    }
}
