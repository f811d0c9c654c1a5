//! Cartesian topologies.

use std::ops::Deref;

use super::{Neighborhood, filled};
use crate::problem::Neighbors;
use crate::{Communicator, Error, Rank, Result};

/// Ranks on a Cartesian grid, numbered in row-major order.
///
/// It has two slots for each dimension: the lower neighbor, then the upper. What a rank sends in
/// slot `s` arrives in its neighbor's slot `s ^ 1`.
#[derive(Clone, Debug)]
pub struct Grid {
    neighborhood: Neighborhood,
    lattice: Lattice,
}

#[derive(Clone, Debug)]
struct Lattice {
    dimensions: Vec<usize>,
    periodic: Vec<bool>,
}

impl Deref for Grid {
    type Target = Neighborhood;

    fn deref(&self) -> &Neighborhood {
        &self.neighborhood
    }
}

/// Fills in the zeros of `dimensions` so that their product is `size`, with extents as close to each
/// other as can be, the largest first.
///
/// ```
/// assert_eq!(rcoll::topology::balanced_dimensions(72, &[0, 2, 0])?, [6, 2, 6]);
/// # Ok::<(), rcoll::Error>(())
/// ```
pub fn balanced_dimensions(size: usize, dimensions: &[usize]) -> Result<Vec<usize>> {
    let fixed =
        dimensions.iter().fold(1usize, |product, &extent| product.saturating_mul(extent.max(1)));
    let free = dimensions.iter().filter(|&&extent| extent == 0).count();
    let factors = (size > 0 && size.is_multiple_of(fixed))
        .then(|| factorise(size / fixed, free, usize::MAX))
        .flatten();
    let unfit = || Error::Argument(format!("a grid of {dimensions:?} cannot have {size} ranks"));
    let mut factors = factors.ok_or_else(unfit)?.into_iter();
    Ok(dimensions
        .iter()
        .map(|&extent| if extent == 0 { factors.next().unwrap_or(1) } else { extent })
        .collect())
}

/// At most `count` factors of `product` above 1, falling from at most `limit`, each as small as the
/// ones before it allow.
fn factorise(product: usize, count: usize, limit: usize) -> Option<Vec<usize>> {
    if product == 1 || count == 0 {
        return (product == 1).then(Vec::new);
    }
    let small = (1..=product.isqrt()).filter(|&divisor| product.is_multiple_of(divisor));
    let divisors = small.clone().chain(small.rev().map(|divisor| product / divisor));
    let enough = |divisor: usize| divisor.saturating_pow(count.min(64) as u32) >= product;
    divisors.filter(|&divisor| divisor <= limit && enough(divisor)).find_map(|first| {
        let rest = factorise(product / first, count - 1, first)?;
        Some([first].into_iter().chain(rest).collect())
    })
}

impl Lattice {
    fn coordinates(&self, mut rank: Rank) -> Vec<usize> {
        let mut coordinates = vec![0; self.dimensions.len()];
        for (coordinate, extent) in coordinates.iter_mut().zip(&self.dimensions).rev() {
            (*coordinate, rank) = (rank % extent, rank / extent);
        }
        coordinates
    }

    fn rank_at(&self, coordinates: impl Iterator<Item = i128>) -> Option<Rank> {
        coordinates.zip(self.dimensions.iter().zip(&self.periodic)).try_fold(
            0,
            |rank, (coordinate, (&extent, &periodic))| {
                let wrapped = coordinate.rem_euclid(extent as i128);
                (periodic || wrapped == coordinate).then_some(rank * extent + wrapped as usize)
            },
        )
    }

    /// The ranks `distance` below and above `rank` in one dimension.
    fn shift(&self, rank: Rank, dimension: usize, distance: isize) -> [Option<Rank>; 2] {
        let here = self.coordinates(rank);
        [-(distance as i128), distance as i128].map(|step| {
            self.rank_at(
                here.iter()
                    .enumerate()
                    .map(|(axis, &at)| at as i128 + if axis == dimension { step } else { 0 }),
            )
        })
    }
}

/// # Topologies
impl Communicator {
    /// Lays all ranks out on a grid, which wraps around in each dimension that is `periodic`. Zeros
    /// among the `dimensions` are filled in by [`balanced_dimensions`]. Every rank calls it.
    pub fn grid(&self, dimensions: &[usize], periodic: &[bool]) -> Result<Grid> {
        if dimensions.len() != periodic.len() {
            let (dimensions, flags) = (dimensions.len(), periodic.len());
            return Err(self.fail(Error::Argument(format!(
                "a grid has {dimensions} dimensions but {flags} periodic flags"
            ))));
        }
        let dimensions =
            balanced_dimensions(self.size(), dimensions).map_err(|error| self.fail(error))?;
        self.check_same(
            "grid",
            &[bytemuck::cast_slice(&dimensions), bytemuck::cast_slice::<_, u8>(periodic)].concat(),
        )?;

        let lattice = Lattice { dimensions, periodic: periodic.to_vec() };
        let slots: Vec<_> = (0..periodic.len())
            .flat_map(|dimension| lattice.shift(self.rank(), dimension, 1))
            .collect();
        // Where one rank is both neighbors, what it sends first, downwards, comes from above.
        let (sends, receives) =
            (filled(0..slots.len(), &slots), filled((0..slots.len()).map(|slot| slot ^ 1), &slots));
        let communicator =
            self.with_neighbors(Neighbors { sends, receives }, (slots.len(), slots.len()))?;
        let neighborhood = Neighborhood {
            communicator,
            sources: slots.clone(),
            destinations: slots,
            weights: None,
        };
        Ok(Grid { neighborhood, lattice })
    }
}

impl Grid {
    /// The extent of each dimension.
    pub fn dimensions(&self) -> &[usize] {
        &self.lattice.dimensions
    }

    /// Whether each dimension wraps around.
    pub fn periodic(&self) -> &[bool] {
        &self.lattice.periodic
    }

    /// Where this rank is.
    pub fn coordinates(&self) -> Vec<usize> {
        self.lattice.coordinates(self.rank())
    }

    /// Where `rank` is.
    pub fn coordinates_of(&self, rank: Rank) -> Result<Vec<usize>> {
        self.check_peer("locate", rank).map(|()| self.lattice.coordinates(rank))
    }

    /// The rank at `coordinates`, which wrap around where the grid does. `None` beyond an open edge.
    pub fn rank_at(&self, coordinates: &[isize]) -> Result<Option<Rank>> {
        self.check_dimensions("coordinates", coordinates.len())?;
        Ok(self.lattice.rank_at(coordinates.iter().map(|&coordinate| coordinate as i128)))
    }

    /// The source and the destination when data moves `distance` up a dimension.
    pub fn shift(&self, dimension: usize, distance: isize) -> Result<(Option<Rank>, Option<Rank>)> {
        match self.dimensions().len() {
            all if dimension < all => {
                Ok(self.lattice.shift(self.rank(), dimension, distance).into())
            }
            all => Err(Error::Argument(format!(
                "there is no dimension {dimension} in a grid of {all}"
            ))),
        }
    }

    /// The slice through this rank that has the dimensions to `keep`, such as its row. Every rank
    /// calls it.
    pub fn subgrid(&self, keep: &[bool]) -> Result<Grid> {
        self.check_dimensions("flags", keep.len()).map_err(|error| self.fail(error))?;
        self.check_same("sub-grid", bytemuck::cast_slice(keep))?;
        let here = self.coordinates();
        let in_slice = |rank: &Rank| {
            let there = self.lattice.coordinates(*rank);
            (0..keep.len()).all(|axis| keep[axis] || there[axis] == here[axis])
        };
        let ranks: Vec<Rank> = (0..self.size()).filter(in_slice).collect();
        let kept = (0..keep.len()).filter(|&axis| keep[axis]);
        let (dimensions, periodic): (Vec<_>, Vec<_>) =
            kept.map(|axis| (self.dimensions()[axis], self.periodic()[axis])).unzip();
        self.subgroup(&ranks)?.grid(&dimensions, &periodic)
    }

    /// The same grid, on a [`Communicator::duplicate`].
    pub fn duplicate(&self) -> Result<Grid> {
        Ok(Grid { neighborhood: self.neighborhood.duplicate()?, lattice: self.lattice.clone() })
    }

    fn check_dimensions(&self, what: &str, given: usize) -> Result<()> {
        match self.dimensions().len() {
            all if all == given => Ok(()),
            all => Err(Error::Argument(format!(
                "a grid of {all} dimensions takes {all} {what}, not {given}"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dimensions_are_as_even_as_the_factors_allow() {
        let cases: [(usize, &[usize], &[usize]); 7] = [
            (1, &[], &[]),
            (6, &[0, 0], &[3, 2]),
            (7, &[0, 0], &[7, 1]),
            (6, &[0, 3, 0], &[2, 3, 1]),
            (72, &[0, 0], &[9, 8]),
            (360, &[0, 0, 0], &[9, 8, 5]),
            (4096, &[0, 0, 0], &[16, 16, 16]),
        ];
        for (size, given, expected) in cases {
            assert_eq!(balanced_dimensions(size, given).unwrap(), expected);
        }
        assert!(balanced_dimensions(7, &[0, 3, 0]).is_err());
        assert!(balanced_dimensions(8, &[2, 2]).is_err());
    }
}
