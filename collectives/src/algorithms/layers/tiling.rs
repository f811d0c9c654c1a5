//! Makes a whole schedule from an algorithm for one tile.
//!
//! Each lap takes the next tile of the vector, or of every block. That pipelines the stages of an
//! algorithm, keeps its data in cache and bounds its scratch memory. Within a lap, this layer also
//! widens inputs, finishes results, and moves in-place data out of the algorithm's way.

use std::ops::Range;

use rcoll_core::schedule::{Buffer, Builder, Region, Schedule};
use rcoll_core::signature::Collective;

use super::blocks::CACHE_LINE;
use super::group::{Group, Parts};
use super::task::Task;
use super::team::{Choose, Team};
use crate::algorithms::registry::{Need, Scratch};
use crate::algorithms::{Laps, Recipe, family};
use crate::problem::{Folding, Problem};

/// Tiles shrink until the scratch memory of all open laps of a call fits in about this many bytes.
pub const SCRATCH_BUDGET: usize = 8 << 20;

/// A problem, and how it is cut into laps.
pub(crate) struct Tiling<'a> {
    problem: &'a Problem<'a>,
    group: &'a Group,
    recipe: &'a Recipe,
    window: usize,
    /// The most bytes of the vector, or of a block, in one lap. All ranks agree on it.
    tile: usize,
}

impl<'a> Tiling<'a> {
    /// `forced` overrides the recipe's own parameters.
    pub fn new(problem: &'a Problem, group: &'a Group, recipe: &'a Recipe, forced: Laps) -> Self {
        let algorithm = recipe.algorithm;
        let window = forced.window.or(recipe.laps.window).unwrap_or(algorithm.window);
        let wanted = forced.tile.or(recipe.laps.tile).unwrap_or(algorithm.tile);
        let mut tiling = Tiling { problem, group, recipe, window, tile: 0 };

        let element = problem.element.max(1);
        let wide = problem.folding.map_or(element, |folding| folding.wide.max(1));
        let affordable = SCRATCH_BUDGET.checked_div(window * tiling.scratch_tiles());
        let elements = (wanted.min(affordable.unwrap_or(usize::MAX)) / wide).max(1);
        tiling.tile = elements.saturating_mul(tiling.segments()).min(usize::MAX / 2 / element);
        tiling.tile *= element;
        tiling
    }

    /// This rank's schedule. `tables` picks the stages that the recipe leaves open.
    pub fn schedule(&self, tables: &dyn Choose) -> Schedule {
        let Problem { collective, element, folding, in_place, .. } = *self.problem;
        let whole = Memory::of(self.problem, self.group);
        // In place, the result of one lap can land on uneven blocks that an earlier lap reads.
        let serial = in_place && collective == Collective::REDUCE_SCATTERV;
        let period = self.period();
        let mut plan = Builder::new(if serial { 1 } else { self.window })
            .reducing(folding.map_or(0, |folding| folding.wide))
            .with_period(period);
        let late = self.widens_late();
        let lap = |plan: &mut Builder, memory: &Memory| {
            let team = &mut Team {
                plan,
                group: self.group,
                tables,
                element: folding.filter(|_| !late).map_or(element, |folding| folding.wide).max(1),
                wide: folding.filter(|_| late).map(|folding| folding.wide),
                commutative: folding.is_none_or(|folding| folding.commutative),
                tile: self.tile,
                turn: self.problem.turn % period,
            };
            self.lap(team, memory.task(self.problem));
        };

        let longest = whole.regions().map(|region| region.len).max().unwrap_or(0);
        // Ranks that disagree on a pairwise count must still agree on the number of messages.
        if longest <= self.tile || collective.has_pairwise_counts() || self.swaps() {
            lap(&mut plan, &whole);
            return plan.build();
        }
        let tile = self.even_tile(longest);
        // A section ends wherever a block has a shorter tile than in the lap before.
        let ends =
            whole.regions().flat_map(|region| [region.len / tile, region.len.div_ceil(tile)]);
        let mut ends = Vec::from_iter(ends.chain([0]));
        ends.sort_unstable();
        ends.dedup();
        for laps in ends.windows(2) {
            let memory = whole.clip(laps[0] * tile..(laps[0] + 1) * tile);
            plan.repeat(laps[1] - laps[0], tile, |plan| lap(plan, &memory));
        }
        plan.build()
    }

    /// The longest block that takes one lap, unless the algorithm has stages, which look at lengths too.
    pub fn plain_up_to(&self) -> Option<usize> {
        self.recipe.algorithm.stages.is_empty().then_some(self.tile)
    }

    /// The counts of a v form may change with every call, and then each turn would be planned twice.
    fn period(&self) -> usize {
        let rotates = self.recipe.algorithm.rotates && !self.problem.collective.is_varied();
        self.group.parts.as_ref().filter(|_| rotates).map_or(1, Parts::period)
    }

    fn swaps(&self) -> bool {
        self.recipe.algorithm.needs.contains(&Need::InPlace)
    }

    fn widens_late(&self) -> bool {
        self.problem.widens() && self.recipe.algorithm.widens_late && self.group.size() > 1
    }

    fn segments(&self) -> usize {
        if self.recipe.algorithm.segmented { self.group.size() } else { 1 }
    }

    /// Scratch tiles in one lap. Ranks may differ in being in place, so this assumes the worst.
    fn scratch_tiles(&self) -> usize {
        let (collective, size) = (self.problem.collective, self.group.size());
        let own = match self.recipe.algorithm.scratch {
            Scratch::Tiles(tiles) => tiles,
            Scratch::PerRank(tiles) => tiles * size,
            Scratch::PerPair(tiles) => {
                tiles * size * self.group.parts.as_ref().map_or(1, |parts| parts.largest())
            }
        };
        let widens = self.problem.widens();
        own + match family(collective) {
            _ if self.widens_late() => size + 2,
            Collective::REDUCE_SCATTER => 1 + if widens { size } else { 0 },
            _ if widens => 2 * self.segments(),
            _ if collective == Collective::ALLTOALL_IN_PLACE && !self.swaps() => size,
            _ => 0,
        }
    }

    /// The tile that covers `longest` in the fewest laps, without a short one at the end.
    fn even_tile(&self, longest: usize) -> usize {
        let element = self.problem.element;
        let unit = if CACHE_LINE.is_multiple_of(element) { CACHE_LINE } else { element };
        longest.div_ceil(longest.div_ceil(self.tile)).next_multiple_of(unit).min(self.tile)
    }

    fn lap(&self, team: &mut Team, task: Task) {
        let Problem { collective, element, folding, in_place, .. } = *self.problem;
        if collective == Collective::ALLTOALL_IN_PLACE && !self.swaps() && team.size() > 1 {
            let sends = &team.scratch_like(task.receives);
            team.copy_blocks(task.receives, sends);
            return team.run(self.recipe, &Task { sends, ..task });
        }
        let Some(Folding { wide, finishes, .. }) = folding.filter(|_| team.wide.is_none()) else {
            return team.run(self.recipe, &task);
        };

        let mut inner = task;
        let wide_sends;
        if wide != element {
            let widened = |region: Region| Region { len: region.len / element * wide, ..region };
            wide_sends =
                team.scratch_like(&Vec::from_iter(task.sends.iter().copied().map(widened)));
            inner.sends = &wide_sends;
            inner.input = team.scratch(widened(task.input).len);
            inner.output = team.scratch(widened(task.output).len);
            let pairs = task.sends.iter().zip(inner.sends).chain([(&task.input, &inner.input)]);
            pairs.for_each(|(&from, &into)| team.plan.widen(from, into));
        } else if in_place && task.sends.get(team.rank()).is_some_and(|&own| own != task.output) {
            // The result of a reduce-scatter replaces blocks that are yet to be sent.
            inner.output = team.scratch(task.output.len);
        }
        team.run(self.recipe, &inner);

        let terms = match collective {
            Collective::SCAN => team.rank() + 1,
            Collective::EXCLUSIVE_SCAN => team.rank(),
            _ => team.size(),
        };
        if finishes && terms > 0 {
            team.plan.finish(inner.output, task.output, terms);
        } else if !finishes {
            team.copy(inner.output, task.output);
        }
    }
}

/// The regions of a [`Task`].
struct Memory {
    input: Region,
    output: Region,
    sends: Vec<Region>,
    receives: Vec<Region>,
}

impl Memory {
    /// Where the data of a whole call lies.
    fn of(problem: &Problem, group: &Group) -> Memory {
        use Collective as C;
        let Problem { collective, in_place, root, .. } = *problem;
        let (rank, size, bytes) = (group.rank, group.size(), problem.count * problem.element);
        let varies = collective >= C::REDUCE_SCATTERV;
        let blocks = |buffer, given: &[Range<usize>], count: usize| -> Vec<Region> {
            match varies {
                true => given.iter().map(|bytes| Region::new(buffer, bytes.clone())).collect(),
                false => {
                    (0..count).map(|i| Region::new(buffer, i * bytes..(i + 1) * bytes)).collect()
                }
            }
        };
        let source = if in_place { Buffer::Output } else { Buffer::Input };
        let sends = |count| blocks(source, problem.sends, count);
        let receives = |count| blocks(Buffer::Output, problem.receives, count);
        let only = |blocks: Vec<Region>| blocks.first().copied().unwrap_or(Region::EMPTY);
        let slots = |edges: &[(usize, _)]| edges.iter().map(|edge| edge.0 + 1).max().unwrap_or(0);

        let mut memory =
            Memory { input: Region::EMPTY, output: Region::EMPTY, sends: vec![], receives: vec![] };
        match family(collective) {
            C::BARRIER => {}
            C::BROADCAST => (memory.input, memory.output) = (only(receives(1)), only(receives(1))),
            C::REDUCE if rank != root => memory.input = only(sends(1)),
            C::REDUCE | C::ALLREDUCE | C::SCAN => {
                (memory.input, memory.output) = (only(sends(1)), only(receives(1)));
            }
            C::REDUCE_SCATTER => {
                memory.sends = sends(size);
                memory.output = Region::new(Buffer::Output, 0..memory.sends[rank].len);
            }
            C::GATHER | C::ALLGATHER => {
                memory.receives = receives(size);
                memory.input = if in_place { memory.receives[rank] } else { only(sends(1)) };
            }
            C::SCATTER => {
                memory.sends = blocks(Buffer::Input, problem.sends, size);
                memory.output = if in_place { memory.sends[rank] } else { only(receives(1)) };
            }
            C::ALLTOALL => {
                memory.receives = receives(size);
                memory.sends = if in_place { memory.receives.clone() } else { sends(size) };
            }
            neighbor => {
                memory.receives = receives(slots(&group.neighbors.receives));
                match neighbor {
                    C::NEIGHBOR_ALLGATHER => memory.input = only(sends(1)),
                    _ => memory.sends = sends(slots(&group.neighbors.sends)),
                }
            }
        }
        memory
    }

    fn regions(&self) -> impl Iterator<Item = &Region> {
        [&self.input, &self.output].into_iter().chain(&self.sends).chain(&self.receives)
    }

    /// What each region has of `bytes`.
    fn clip(&self, bytes: Range<usize>) -> Memory {
        let clip = |all: &Region| all.slice(bytes.start.min(all.len)..bytes.end.min(all.len));
        Memory {
            input: clip(&self.input),
            output: clip(&self.output),
            sends: self.sends.iter().map(clip).collect(),
            receives: self.receives.iter().map(clip).collect(),
        }
    }

    fn task(&self, &Problem { collective, root, .. }: &Problem) -> Task<'_> {
        let Memory { input, output, ref sends, ref receives } = *self;
        Task { collective, root, input, output, sends, receives }
    }
}
