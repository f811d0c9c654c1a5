//! A datatype's place in memory, and the four steps from which every constructor is made.

use super::map::{Cursor, Map};
use crate::arguments::Address;
use crate::error::{Result, error};

/// Offsets are kept below this, so that the difference of any two fits 64 bits.
const LIMIT: i128 = 1 << 62;

/// A lower and an upper bound. The upper may be the lesser.
#[derive(Clone, Copy, Default)]
pub struct Bounds {
    pub low: i64,
    pub high: i64,
}

#[derive(Clone, Default)]
pub struct Layout {
    map: Map,
    /// What spaces one item from the next.
    pub bounds: Bounds,
    /// Whether the program set the bounds. Then they outweigh those of plain data.
    resized: bool,
    /// The first and the last of its bytes.
    pub data: Bounds,
    /// Of its most demanding element.
    pub alignment: usize,
}

/// Arithmetic on offsets is done in 128 bits, and comes back through this.
pub fn narrow(offset: i128) -> Result<i64> {
    match offset.abs() < LIMIT {
        true => Ok(offset as i64),
        false => Err(error!(ERR_ARG, "a datatype must span less than 2^62 bytes")),
    }
}

impl Bounds {
    #[inline]
    pub fn extent(self) -> i64 {
        self.high - self.low
    }

    fn moved(self, low: i128, high: i128) -> Result<Bounds> {
        Ok(Bounds {
            low: narrow(i128::from(self.low) + low)?,
            high: narrow(i128::from(self.high) + high)?,
        })
    }

    pub fn hull(self, other: Bounds) -> Bounds {
        Bounds { low: self.low.min(other.low), high: self.high.max(other.high) }
    }
}

impl Layout {
    pub fn element(size: usize, alignment: usize) -> Layout {
        let bounds = Bounds { low: 0, high: size as i64 };
        Layout { map: Map::run(size), bounds, resized: false, data: bounds, alignment }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.map.size()
    }

    #[inline]
    pub fn extent(&self) -> i64 {
        self.bounds.extent()
    }

    /// Where `count` items start, if they are one run of bytes and so need no packing.
    #[inline]
    pub fn as_run(&self, count: usize) -> Option<isize> {
        self.map.as_run().filter(|_| self.extent() == self.size() as i64 || count <= 1)
    }

    /// Copies `count` items at `start` to or from the packed bytes of `cursor`.
    ///
    /// # Safety
    ///
    /// Both are valid, and apart.
    pub unsafe fn copy<const PACKS: bool>(
        &self,
        cursor: &mut Cursor<PACKS>,
        start: Address,
        count: usize,
    ) {
        // SAFETY: as the caller promises.
        unsafe { cursor.items(&self.map, start, count, self.extent() as isize) }
    }

    fn is_nothing(&self) -> bool {
        self.size() == 0 && !self.resized
    }

    /// Moves the lower and the upper bounds.
    fn spread(&self, low: i128, high: i128, map: impl FnOnce(Map) -> Map) -> Result<Layout> {
        let data = if self.size() == 0 { self.data } else { self.data.moved(low, high)? };
        Ok(Layout {
            bounds: self.bounds.moved(low, high)?,
            data,
            map: map(self.map.clone()),
            ..*self
        })
    }

    pub fn shifted(&self, by: i128) -> Result<Layout> {
        match self.is_nothing() {
            true => Ok(Layout::default()),
            false => self.spread(by, by, |map| map.shifted(by as isize)),
        }
    }

    pub fn repeated(&self, count: usize, stride: i128) -> Result<Layout> {
        if count == 0 || self.is_nothing() {
            return Ok(Layout::default());
        }
        narrow(self.size() as i128 * count as i128)?;
        let last = i128::from(narrow(stride)?) * (count - 1) as i128;
        self.spread(last.min(0), last.max(0), |map| map.repeated(count, stride as isize))
    }

    /// `count` items, each an extent after the one before.
    pub fn contiguous(&self, count: usize) -> Result<Layout> {
        self.repeated(count, self.extent().into())
    }

    pub fn resized(&self, low: i64, extent: i128) -> Result<Layout> {
        let bounds = Bounds { low, high: low }.moved(0, extent)?;
        Ok(Layout { bounds, resized: true, ..self.clone() })
    }

    pub fn joined(parts: Vec<Layout>) -> Result<Layout> {
        narrow(parts.iter().map(|part| part.size() as i128).sum())?;
        let resized = parts.iter().any(|part| part.resized);
        let filled = || parts.iter().filter(|part| part.size() > 0);
        let bounding = parts.iter().filter(|part| part.resized == resized && !part.is_nothing());
        Ok(Layout {
            bounds: bounding.map(|part| part.bounds).reduce(Bounds::hull).unwrap_or_default(),
            resized,
            data: filled().map(|part| part.data).reduce(Bounds::hull).unwrap_or_default(),
            alignment: filled().map(|part| part.alignment).max().unwrap_or(0),
            map: Map::joined(parts.into_iter().map(|part| part.map)),
        })
    }

    /// With the padding that a C compiler puts at the end of a struct.
    pub fn padded(mut self) -> Layout {
        if !self.resized {
            self.bounds.high += (-self.extent()).rem_euclid(self.alignment.max(1) as i64);
        }
        self
    }
}
