//! Layouts against the standard's own model: a list with the offset of every byte.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::*;

fn random_layout(rng: &mut SmallRng, depth: u32) -> (Layout, Vec<i64>) {
    let moved = |offsets: &[i64], by: i64| Vec::from_iter(offsets.iter().map(|offset| offset + by));
    if depth == 0 {
        let size = [1, 2, 3, 4, 8, 12, 16, 24, 40][rng.random_range(0..9)];
        return (Layout::element(size, 1), Vec::from_iter(0..size as i64));
    }
    let (layout, offsets) = random_layout(rng, depth - 1);
    // Often exactly the extent, so that runs and strides merge.
    let step = if rng.random() { layout.extent() } else { rng.random_range(-60..60) };
    match rng.random_range(0..4) {
        0 => (layout.shifted(step.into()).unwrap(), moved(&offsets, step)),
        1 => (layout.resized(rng.random_range(-8..8), step.into()).unwrap(), offsets),
        2 => {
            let (other, more) = random_layout(rng, depth - 1);
            let parts = vec![layout, other.shifted(step.into()).unwrap()];
            (Layout::joined(parts).unwrap(), [offsets, moved(&more, step)].concat())
        }
        _ => {
            let count = rng.random_range(0..5);
            let all = (0..count).flat_map(|index| moved(&offsets, index * step));
            (layout.repeated(count as usize, step.into()).unwrap(), all.collect())
        }
    }
}

#[test]
fn packing_and_unpacking_follow_the_list_of_offsets_and_stop_anywhere() {
    for seed in 0..3000 {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let ((layout, item), count) = (random_layout(rng, seed as u32 % 6), seed as usize % 7 % 4);
        assert_eq!(layout.size(), item.len());
        let (low, high) = (item.iter().min(), item.iter().max().map(|last| last + 1));
        assert_eq!((layout.data.low, layout.data.high), (*low.unwrap_or(&0), high.unwrap_or(0)));

        let extent = layout.extent();
        let offsets = Vec::from_iter(
            (0..count as i64)
                .flat_map(|index| item.iter().map(move |offset| offset + index * extent)),
        );
        if let Some(start) = layout.as_run(count) {
            assert!(
                offsets.iter().copied().eq((start as i64..).take(offsets.len())),
                "seed {seed}"
            );
        }
        let reach = offsets.iter().map(|offset| offset.abs()).max().unwrap_or(0) + 40;
        let places = Vec::from_iter(offsets.iter().map(|offset| (offset + reach) as usize));
        let len = if seed % 2 == 0 { places.len() } else { rng.random_range(0..=places.len()) };
        let mut memory = vec![0u8; 2 * reach as usize];
        rng.fill(&mut memory[..]);

        let mut packed = vec![0; len + 40];
        let start = memory.as_mut_ptr().wrapping_offset(reach as isize);
        // SAFETY: the memory reaches past every offset.
        unsafe { layout.copy(&mut Cursor::<true>::new(packed.as_mut_ptr(), len), start, count) };
        assert!(
            packed
                .iter()
                .copied()
                .eq(places[..len].iter().map(|&place| memory[place]).chain([0; 40])),
            "seed {seed}"
        );

        rng.fill(&mut packed[..]);
        let mut expected = memory.clone();
        places[..len].iter().zip(&packed).for_each(|(&place, &byte)| expected[place] = byte);
        // SAFETY: likewise.
        unsafe { layout.copy(&mut Cursor::<false>::new(packed.as_mut_ptr(), len), start, count) };
        assert_eq!(memory, expected, "seed {seed}");
    }
}

#[test]
fn a_struct_is_padded_as_in_c_and_counts_its_elements() {
    let [char, double, pair] = [crate::abi::CHAR, crate::abi::DOUBLE, crate::abi::SHORT_INT]
        .map(|handle| predefined::find(handle).unwrap());
    let fields = Type::of_fields(&[(2, double, 0), (2, pair, 16), (1, char, 32)]).unwrap();
    assert_eq!((fields.size(), fields.extent(), fields.data.high), (29, 40, 33));

    let ends = [8, 8, 2, 4, 2, 4, 1]
        .repeat(2)
        .into_iter()
        .scan(0, |end, size| Some(std::mem::replace(end, *end + size)));
    let ends = Vec::from_iter(ends);
    for bytes in 0..58 {
        assert_eq!(fields.sequence.elements_in(bytes), ends.iter().position(|&end| end == bytes));
    }
    for (elements, &bytes) in ends.iter().enumerate() {
        assert_eq!(fields.sequence.bytes_of(elements), Some(bytes));
    }
}
