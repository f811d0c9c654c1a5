//! Making datatypes.

use crate::abi;
use crate::arguments::*;
use crate::error::{Result, ensure, error};
use crate::objects::Type;
use crate::objects::datatype::{Layout, narrow};

/// Makes a type of the items of `oldtype`.
fn arrange(
    oldtype: Datatype,
    newtype: Out<Datatype>,
    layout: impl FnOnce(&Layout) -> Result<Layout>,
) -> Result {
    let old = oldtype.get()?;
    newtype.create(old.arranged(layout(&old)?)?)
}

/// What a stride or a displacement counts.
#[derive(Clone, Copy)]
enum Unit {
    Extents,
    Bytes,
}

impl Unit {
    fn bytes(self, amount: i64, item: &Layout) -> i128 {
        match self {
            Unit::Extents => i128::from(amount) * i128::from(item.extent()),
            Unit::Bytes => amount.into(),
        }
    }
}

fn strided(
    old: &Layout,
    count: Count,
    blocklength: Count,
    stride: i64,
    unit: Unit,
) -> Result<Layout> {
    old.contiguous(length(blocklength)?)?.repeated(length(count)?, unit.bytes(stride, old))
}

fn indexed(
    old: &Layout,
    count: Count,
    blocklength: impl Fn(usize) -> Result<Count>,
    displacements: List<i64>,
    unit: Unit,
) -> Result<Layout> {
    let block = |index| {
        old.contiguous(length(blocklength(index)?)?)?
            .shifted(unit.bytes(displacements.at(index)?, old))
    };
    Layout::joined((0..length(count)?).map(block).collect::<Result<_>>()?)
}

pub fn type_contiguous(count: Count, oldtype: Datatype, newtype: Out<Datatype>) -> Result {
    arrange(oldtype, newtype, |old| old.contiguous(length(count)?))
}

pub fn type_vector(
    count: Count,
    blocklength: Count,
    stride: Count,
    oldtype: Datatype,
    newtype: Out<Datatype>,
) -> Result {
    arrange(oldtype, newtype, |old| strided(old, count, blocklength, stride, Unit::Extents))
}

pub fn type_create_hvector(
    count: Count,
    blocklength: Count,
    stride: Bytes,
    oldtype: Datatype,
    newtype: Out<Datatype>,
) -> Result {
    arrange(oldtype, newtype, |old| strided(old, count, blocklength, stride, Unit::Bytes))
}

pub fn type_indexed(
    count: Count,
    array_of_blocklengths: List<Count>,
    array_of_displacements: List<Count>,
    oldtype: Datatype,
    newtype: Out<Datatype>,
) -> Result {
    let blocklength = |index| array_of_blocklengths.at(index);
    arrange(oldtype, newtype, |old| {
        indexed(old, count, blocklength, array_of_displacements, Unit::Extents)
    })
}

pub fn type_create_hindexed(
    count: Count,
    array_of_blocklengths: List<Count>,
    array_of_displacements: List<Bytes>,
    oldtype: Datatype,
    newtype: Out<Datatype>,
) -> Result {
    let blocklength = |index| array_of_blocklengths.at(index);
    arrange(oldtype, newtype, |old| {
        indexed(old, count, blocklength, array_of_displacements, Unit::Bytes)
    })
}

pub fn type_create_indexed_block(
    count: Count,
    blocklength: Count,
    array_of_displacements: List<Count>,
    oldtype: Datatype,
    newtype: Out<Datatype>,
) -> Result {
    arrange(oldtype, newtype, |old| {
        indexed(old, count, |_| Ok(blocklength), array_of_displacements, Unit::Extents)
    })
}

pub fn type_create_hindexed_block(
    count: Count,
    blocklength: Count,
    array_of_displacements: List<Bytes>,
    oldtype: Datatype,
    newtype: Out<Datatype>,
) -> Result {
    arrange(oldtype, newtype, |old| {
        indexed(old, count, |_| Ok(blocklength), array_of_displacements, Unit::Bytes)
    })
}

pub fn type_create_struct(
    count: Count,
    array_of_blocklengths: List<Count>,
    array_of_displacements: List<Bytes>,
    array_of_types: List<Datatype>,
    newtype: Out<Datatype>,
) -> Result {
    let types =
        array_of_types.first(count)?.into_iter().map(Datatype::get).collect::<Result<Vec<_>>>()?;
    let fields = types.iter().enumerate().map(|(index, field)| {
        Ok((length(array_of_blocklengths.at(index)?)?, &**field, array_of_displacements.at(index)?))
    });
    newtype.create(Type::of_fields(&fields.collect::<Result<Vec<_>>>()?)?)
}

pub fn type_create_resized(
    oldtype: Datatype,
    lb: Bytes,
    extent: Bytes,
    newtype: Out<Datatype>,
) -> Result {
    arrange(oldtype, newtype, |old| old.resized(lb, extent.into()))
}

pub fn type_dup(oldtype: Datatype, newtype: Out<Datatype>) -> Result {
    let old = oldtype.get()?;
    let new = old.arranged(Layout::clone(&old))?;
    if old.is_committed() {
        new.commit();
    }
    newtype.create(new)
}

/// Part of an array. For each dimension, `select` is given its number, its size and one slice across
/// it, and picks the slices.
fn array(
    old: &Layout,
    ndims: Int,
    sizes: List<Count>,
    order: Int,
    select: impl Fn(usize, i64, &Layout) -> Result<Layout>,
) -> Result<Layout> {
    ensure!(
        (1..=Type::MAX_NESTING as Int).contains(&ndims),
        ERR_ARG,
        "an array cannot have {ndims} dimensions"
    );
    let mut dimensions = Vec::from_iter(sizes.first(ndims)?.into_iter().enumerate());
    match order {
        abi::ORDER_C => dimensions.reverse(),
        abi::ORDER_FORTRAN => {}
        _ => {
            return Err(error!(
                ERR_ARG,
                "the order is {order}, not MPI_ORDER_C or MPI_ORDER_FORTRAN"
            ));
        }
    }
    dimensions.into_iter().try_fold(old.clone(), |slice, (dimension, size)| {
        ensure!(size >= 0, ERR_ARG, "dimension {dimension} of the array has the size {size}");
        select(dimension, size, &slice)?.resized(0, Unit::Extents.bytes(size, &slice))
    })
}

pub fn type_create_subarray(
    ndims: Int,
    array_of_sizes: List<Count>,
    array_of_subsizes: List<Count>,
    array_of_starts: List<Count>,
    order: Int,
    oldtype: Datatype,
    newtype: Out<Datatype>,
) -> Result {
    let select = |dimension, size: i64, slice: &Layout| {
        let (len, start) = (array_of_subsizes.at(dimension)?, array_of_starts.at(dimension)?);
        ensure!(
            len >= 0 && (0..=size - len).contains(&start),
            ERR_ARG,
            "{len} items from {start} are not within the {size} of dimension {dimension}"
        );
        slice.contiguous(len as usize)?.shifted(Unit::Extents.bytes(start, slice))
    };
    arrange(oldtype, newtype, |old| array(old, ndims, array_of_sizes, order, select))
}

pub fn type_create_darray(
    size: Int,
    rank: Int,
    ndims: Int,
    array_of_gsizes: List<Count>,
    array_of_distribs: List<Int>,
    array_of_dargs: List<Int>,
    array_of_psizes: List<Int>,
    order: Int,
    oldtype: Datatype,
    newtype: Out<Datatype>,
) -> Result {
    let grid = array_of_psizes.first(ndims)?;
    let product = grid
        .iter()
        .try_fold(1 as Int, |product, &ranks| product.checked_mul(ranks).filter(|_| ranks > 0));
    ensure!(product == Some(size), ERR_ARG, "a grid of {grid:?} does not have {size} ranks");
    ensure!((0..size).contains(&rank), ERR_RANK, "there is no rank {rank} among {size}");

    // Every distribution deals out blocks in turn, of which the last may be cut short.
    let select = |dimension: usize, len: i64, slice: &Layout| {
        let ranks = i128::from(grid[dimension]);
        let place = i128::from(rank / grid[dimension + 1..].iter().product::<Int>()) % ranks;
        let len = i128::from(len);
        let block = match (array_of_distribs.at(dimension)?, array_of_dargs.at(dimension)?) {
            (abi::DISTRIBUTE_NONE, _) => len.max(1),
            (abi::DISTRIBUTE_BLOCK, abi::DISTRIBUTE_DFLT_DARG) => {
                ((len + ranks - 1) / ranks).max(1)
            }
            (abi::DISTRIBUTE_BLOCK, block @ 1..) if i128::from(block) * ranks >= len => {
                block.into()
            }
            (abi::DISTRIBUTE_CYCLIC, abi::DISTRIBUTE_DFLT_DARG) => 1,
            (abi::DISTRIBUTE_CYCLIC, block @ 1..) => block.into(),
            (kind, block) => {
                return Err(error!(
                    ERR_ARG,
                    "dimension {dimension} cannot have the distribution {kind} with blocks of {block}"
                ));
            }
        };
        let (first, round) = (place * block, ranks * block);
        let whole = (len - first - block).div_euclid(round) + 1;
        let last = first + whole * round;
        let bytes = |items| narrow(items).map(|items| Unit::Extents.bytes(items, slice));
        Layout::joined(vec![
            slice
                .contiguous(block as usize)?
                .repeated(whole as usize, bytes(round)?)?
                .shifted(bytes(first)?)?,
            slice.contiguous((len - last).max(0) as usize)?.shifted(bytes(last)?)?,
        ])
    };
    arrange(oldtype, newtype, |old| array(old, ndims, array_of_gsizes, order, select))
}
