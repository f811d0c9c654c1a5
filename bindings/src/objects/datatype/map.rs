//! Where a datatype's bytes lie, and the one way to pack and unpack them.

use std::mem::MaybeUninit;
use std::sync::Arc;

use crate::arguments::Address;

/// Bytes in the order in which they travel. It stays as small as its description, and bytes that
/// follow each other become one run.
#[derive(Clone, Default)]
pub struct Map {
    offset: isize,
    size: usize,
    shape: Shape,
}

#[derive(Clone, Default)]
enum Shape {
    #[default]
    Run,
    Strided {
        count: usize,
        stride: isize,
        item: Arc<Map>,
    },
    List(Arc<[Map]>),
}

/// Callers see to it that no size or offset overflows.
impl Map {
    pub fn run(size: usize) -> Map {
        Map { size, ..Map::default() }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Where it starts, if it is one run.
    #[inline]
    pub fn as_run(&self) -> Option<isize> {
        matches!(self.shape, Shape::Run).then_some(self.offset)
    }

    pub fn shifted(self, by: isize) -> Map {
        Map { offset: self.offset.wrapping_add(by), ..self }
    }

    pub fn repeated(self, count: usize, stride: isize) -> Map {
        let (offset, size) = (self.offset, self.size * count);
        let shape = match self.shape {
            _ if size == 0 => return Map::default(),
            _ if count == 1 => return self,
            Shape::Run if stride == self.size as isize => Shape::Run,
            Shape::Strided { count: inner, stride: step, item }
                if step.checked_mul(inner as isize) == Some(stride) =>
            {
                Shape::Strided { count: count * inner, stride: step, item }
            }
            shape => Shape::Strided {
                count,
                stride,
                item: Arc::new(Map { offset: 0, size: self.size, shape }),
            },
        };
        Map { offset, size, shape }
    }

    pub fn joined(parts: impl IntoIterator<Item = Map>) -> Map {
        let mut list: Vec<Map> = Vec::new();
        for part in parts.into_iter().filter(|part| part.size > 0) {
            match list.last_mut() {
                Some(last)
                    if last
                        .as_run()
                        .zip(part.as_run())
                        .is_some_and(|(a, b)| a + last.size as isize == b) =>
                {
                    last.size += part.size
                }
                _ => list.push(part),
            }
        }
        match list.len() {
            0 | 1 => list.pop().unwrap_or_default(),
            _ => Map {
                offset: 0,
                size: list.iter().map(Map::size).sum(),
                shape: Shape::List(list.into()),
            },
        }
    }
}

/// Copies between packed bytes and the program's memory: to the bytes if it `PACKS`, else from them.
/// It stops when they run out, also within an item.
pub struct Cursor<const PACKS: bool> {
    packed: Address,
    left: usize,
}

impl<const PACKS: bool> Cursor<PACKS> {
    pub fn new(packed: Address, len: usize) -> Self {
        Cursor { packed, left: len }
    }

    /// Copies `count` items that lie `stride` apart from `base`.
    ///
    /// # Safety
    ///
    /// The items and the packed bytes are valid, and apart.
    pub unsafe fn items(&mut self, item: &Map, base: Address, count: usize, stride: isize) {
        let start = base.wrapping_offset(item.offset);
        let at = |index: usize| start.wrapping_offset(stride.wrapping_mul(index as isize));
        // SAFETY: every run is part of an item.
        unsafe {
            match &item.shape {
                Shape::Run if item.size == 0 => {}
                Shape::Run if count == 1 || stride == item.size as isize => {
                    self.run(start, count * item.size)
                }
                Shape::Run => {
                    let whole = count.min(self.left / item.size);
                    match item.size {
                        1 => self.words::<1>(start, whole, stride),
                        2 => self.words::<2>(start, whole, stride),
                        4 => self.words::<4>(start, whole, stride),
                        8 => self.words::<8>(start, whole, stride),
                        16 => self.words::<16>(start, whole, stride),
                        size => (0..whole).for_each(|index| self.run(at(index), size)),
                    }
                    if whole < count {
                        self.run(at(whole), item.size);
                    }
                }
                shape => {
                    for index in 0..count.min(self.left.div_ceil(item.size)) {
                        self.nested(shape, at(index));
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn nested(&mut self, shape: &Shape, base: Address) {
        // SAFETY: as the caller of `items` promises.
        unsafe {
            match shape {
                Shape::Run => unreachable!("runs are copied in bulk"),
                Shape::Strided { count, stride, item } => self.items(item, base, *count, *stride),
                Shape::List(parts) => parts.iter().for_each(|part| match part.as_run() {
                    Some(offset) => self.run(base.wrapping_offset(offset), part.size),
                    None => self.items(part, base, 1, 0),
                }),
            }
        }
    }

    /// Copies runs that each take one move. The packed side takes a few of them at once.
    unsafe fn words<const SIZE: usize>(&mut self, start: Address, count: usize, stride: isize) {
        type Word<const SIZE: usize> = MaybeUninit<[u8; SIZE]>;
        const BATCH: usize = 4;
        let packed = self.take(count * SIZE).cast::<Word<SIZE>>();
        let at = |index: usize| {
            start.wrapping_offset(stride.wrapping_mul(index as isize)).cast::<Word<SIZE>>()
        };
        let batched = count - count % BATCH;
        // SAFETY: as the caller of `items` promises, and words have any alignment.
        unsafe {
            for first in (0..batched).step_by(BATCH) {
                let batch = packed.add(first).cast::<[Word<SIZE>; BATCH]>();
                if PACKS {
                    *batch = std::array::from_fn(|index| *at(first + index));
                } else {
                    (first..).zip(*batch).for_each(|(index, word)| *at(index) = word);
                }
            }
            (batched..count)
                .for_each(|index| Self::copy(at(index).cast(), packed.add(index).cast(), SIZE));
        }
    }

    #[inline(always)]
    unsafe fn run(&mut self, memory: Address, len: usize) {
        let len = len.min(self.left);
        // SAFETY: as the caller of `items` promises.
        unsafe { Self::copy(memory, self.take(len), len) }
    }

    #[inline(always)]
    fn take(&mut self, len: usize) -> Address {
        let packed = self.packed;
        (self.packed, self.left) = (packed.wrapping_add(len), self.left - len);
        packed
    }

    /// Calling `memcpy` costs more than a short run does, so that is two moves that may overlap.
    #[inline(always)]
    unsafe fn copy(memory: Address, packed: Address, len: usize) {
        let (from, into) = if PACKS { (memory, packed) } else { (packed, memory) };
        // SAFETY: as the caller of `items` promises, and both moves are within `len`.
        unsafe {
            let ends = |width: usize| {
                from.copy_to_nonoverlapping(into, width);
                from.add(len - width).copy_to_nonoverlapping(into.add(len - width), width);
            };
            match len {
                0 => {}
                4..8 => ends(4),
                8..16 => ends(8),
                16..=32 => ends(16),
                _ => from.copy_to_nonoverlapping(into, len),
            }
        }
    }
}
