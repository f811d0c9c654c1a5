//! Groups.

use std::collections::{HashMap, HashSet};

use rcoll::Rank;

use crate::abi;
use crate::arguments::*;
use crate::error::{Result, ensure, error};
use crate::objects::Members;
use crate::objects::communicator::world;

pub(super) fn create(members: impl IntoIterator<Item = Rank>, group: Out<Group>) -> Result {
    match Vec::from_iter(members) {
        members if members.is_empty() => group.set(Group::from(abi::GROUP_EMPTY.into())),
        members => group.create(Members(members)),
    }
}

/// The position of each member.
pub(super) fn positions(members: &[Rank]) -> HashMap<Rank, usize> {
    members.iter().copied().zip(0..).collect()
}

pub(super) fn compare(one: &[Rank], other: &[Rank]) -> Int {
    match () {
        _ if one == other => abi::IDENT,
        _ if HashSet::<&Rank>::from_iter(one) == HashSet::from_iter(other) => abi::SIMILAR,
        _ => abi::UNEQUAL,
    }
}

/// The members of `group` that are in `other`, or else those that are not.
fn filtered(group: Group, other: Group, inside: bool) -> Result<Vec<Rank>> {
    let other = positions(&other.get()?.0);
    Ok(group
        .get()?
        .0
        .iter()
        .copied()
        .filter(|member| other.contains_key(member) == inside)
        .collect())
}

fn member(members: &[Rank], rank: i64) -> Result<Rank> {
    let found = usize::try_from(rank).ok().and_then(|rank| members.get(rank));
    found
        .copied()
        .ok_or_else(|| error!(ERR_RANK, "there is no rank {rank} in a group of {}", members.len()))
}

/// Makes the group of the `listed` ranks, or else of the rest.
fn select(
    group: Group,
    listed: impl IntoIterator<Item = i64>,
    included: bool,
    newgroup: Out<Group>,
) -> Result {
    let group = group.get()?;
    let (mut chosen, mut seen) = (Vec::new(), HashSet::new());
    for rank in listed {
        let member = member(&group.0, rank)?;
        ensure!(seen.insert(member), ERR_RANK, "rank {rank} is listed twice");
        chosen.push(member);
    }
    match included {
        true => create(chosen, newgroup),
        false => create(group.0.iter().copied().filter(|member| !seen.contains(member)), newgroup),
    }
}

/// The ranks in `n` triples of a first, a last and a stride.
fn expand(n: Int, ranges: Ranges) -> Result<impl Iterator<Item = i64>> {
    let triples = ranges.first(3 * i64::from(n))?;
    let ranges = triples.as_chunks().0.iter().map(|triple: &[Int; 3]| {
        let [first, last, stride] = triple.map(i64::from);
        ensure!(stride != 0, ERR_ARG, "the range from {first} to {last} has a stride of 0");
        let steps = ((last - first) * stride.signum()).div_euclid(stride.abs());
        Ok((0..=steps).map(move |step| first + step * stride))
    });
    Ok(ranges.collect::<Result<Vec<_>>>()?.into_iter().flatten())
}

pub fn group_size(group: Group, size: Out<Int>) -> Result {
    size.set(group.get()?.0.len() as Int)
}

pub fn group_rank(group: Group, rank: Out<Int>) -> Result {
    let own = world()?.rank();
    rank.set(
        group
            .get()?
            .0
            .iter()
            .position(|&member| member == own)
            .map_or(abi::UNDEFINED, |rank| rank as Int),
    )
}

pub fn group_translate_ranks(
    group1: Group,
    n: Int,
    ranks1: List<Int>,
    group2: Group,
    ranks2: ListOut<Int>,
) -> Result {
    let (from, to) = (group1.get()?, positions(&group2.get()?.0));
    let translate = |rank: Int| match rank {
        abi::PROC_NULL => Ok(rank),
        _ => member(&from.0, rank.into())
            .map(|member| to.get(&member).map_or(abi::UNDEFINED, |&rank| rank as Int)),
    };
    (0..length(n)?).try_for_each(|index| ranks2.set_at(index, translate(ranks1.at(index)?)?))
}

pub fn group_compare(group1: Group, group2: Group, result: Out<Int>) -> Result {
    result.set(compare(&group1.get()?.0, &group2.get()?.0))
}

pub fn group_union(group1: Group, group2: Group, newgroup: Out<Group>) -> Result {
    create(group1.get()?.0.iter().copied().chain(filtered(group2, group1, false)?), newgroup)
}

pub fn group_intersection(group1: Group, group2: Group, newgroup: Out<Group>) -> Result {
    create(filtered(group1, group2, true)?, newgroup)
}

pub fn group_difference(group1: Group, group2: Group, newgroup: Out<Group>) -> Result {
    create(filtered(group1, group2, false)?, newgroup)
}

pub fn group_incl(group: Group, n: Int, ranks: List<Int>, newgroup: Out<Group>) -> Result {
    select(group, ranks.first(n)?.into_iter().map(i64::from), true, newgroup)
}

pub fn group_excl(group: Group, n: Int, ranks: List<Int>, newgroup: Out<Group>) -> Result {
    select(group, ranks.first(n)?.into_iter().map(i64::from), false, newgroup)
}

pub fn group_range_incl(group: Group, n: Int, ranges: Ranges, newgroup: Out<Group>) -> Result {
    select(group, expand(n, ranges)?, true, newgroup)
}

pub fn group_range_excl(group: Group, n: Int, ranges: Ranges, newgroup: Out<Group>) -> Result {
    select(group, expand(n, ranges)?, false, newgroup)
}

/// The empty group may be freed, since the calls above give it out.
pub fn group_free(group: InOut<Group>) -> Result {
    if group.get()?.0 == i64::from(abi::GROUP_EMPTY) {
        group.set(Group::NULL)
    } else {
        group.free()
    }
}
