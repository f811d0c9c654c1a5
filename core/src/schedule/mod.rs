//! A schedule is one rank's part in one collective, as data.
//!
//! It is a list of [`Section`]s. Each is a dependency graph of [`Step`]s that runs for a number of
//! *laps*, and each lap moves on through the caller's buffers by the section's stride. So a
//! schedule does not grow with the bytes that it moves. Laps open in order, [`Schedule::window`] at
//! a time, and each open lap has scratch memory of its own. Laps never depend on each other.
//!
//! Schedules name memory by [`Region`] and peers by their rank in the group. They can be cached,
//! printed, checked and simulated. A [`Builder`] makes them.

mod builder;
mod cache;
mod display;
mod graph;
mod region;
mod stencil;

use std::ops::Range;

pub use builder::Builder;
pub use cache::{Blocks, Cache, CacheKey, Plan, same_blocks};
pub use region::{Buffer, Region};
pub use stencil::Stencil;

use crate::kernel::Fusion;

/// One rank's part in one collective.
///
/// Only a [`Builder`] or a [`Stencil`] makes one, so the engine can trust its regions and edges.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    steps: Vec<Step>,
    sections: Vec<Section>,
    /// The lists of followers and first steps, end to end.
    edges: Vec<u32>,
    window: usize,
    extents: [usize; 3],
    sequential: bool,
    reads_output: bool,
    period: u32,
}

impl Schedule {
    /// The sections, in the order in which their laps open.
    #[inline]
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The steps of a section, each after those that it waits for.
    #[inline]
    pub fn steps(&self, section: &Section) -> &[Step] {
        &self.steps[section.steps.clone()]
    }

    /// The steps of a section that wait for nothing, as indices into [`Schedule::steps`].
    #[inline]
    pub fn first_steps(&self, section: &Section) -> &[u32] {
        &self.edges[section.first.start as usize..section.first.end as usize]
    }

    /// The steps that wait for `step`, as indices into [`Schedule::steps`].
    #[inline]
    pub fn followers(&self, step: &Step) -> &[u32] {
        &self.edges[step.followers.start as usize..step.followers.end as usize]
    }

    /// How many laps may be open at once. Lap `n` opens when lap `n - window` has ended.
    #[inline]
    pub fn window(&self) -> usize {
        self.window
    }

    /// The steps, if they are few and short, run once, and lose nothing by running one after
    /// another: every send waits for all earlier receives anyway.
    #[inline]
    pub fn as_sequence(&self) -> Option<&[Step]> {
        self.sequential.then_some(&self.steps)
    }

    /// If this is above 1, so many schedules take turns, by the number of the call.
    #[inline]
    pub fn period(&self) -> u32 {
        self.period
    }

    /// Whether any step reads from the output.
    #[inline]
    pub fn reads_output(&self) -> bool {
        self.reads_output
    }

    /// How many bytes of a buffer the schedule needs. For scratch, that is for each open lap.
    #[inline]
    pub fn extent(&self, buffer: Buffer) -> usize {
        self.extents[buffer as usize]
    }

    /// The number of steps in all sections, which is what the schedule's own memory grows with.
    pub fn size(&self) -> usize {
        self.steps.len()
    }
}

/// A graph of steps, and how often it runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    steps: Range<usize>,
    first: Range<u32>,
    /// How often it runs. At least once.
    pub laps: usize,
    /// Bytes by which input and output regions move from one lap to the next.
    pub stride: usize,
}

/// An action and its place in the graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// What to do.
    pub action: Action,
    /// How many steps must end before this one starts.
    pub waits: u32,
    followers: Range<u32>,
    /// Set on a receive whose result the next step sends on, waiting for nothing else.
    pub relay: Option<Relay>,
}

/// How a receive and the send after it may be fused into one pass over the transport's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relay {
    /// The result must also be stored.
    Keep,
    /// Nothing else reads the result.
    Discard,
}

/// What a step does. The regions of one action have the same length, unless it converts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Action {
    /// Sends `from` as one message.
    Send { to: Route, from: Region },
    /// Receives one message `into` a region, combined `with` an operand if there is one.
    Receive { from: Route, into: Region, with: Option<Operand> },
    /// `into = left ∘ right`. The result may replace either operand.
    Reduce { left: Region, right: Region, into: Region },
    /// Copies between two regions that do not overlap.
    Copy { from: Region, into: Region },
    /// Turns elements into the wider form that they are reduced in.
    Widen { from: Region, into: Region },
    /// Turns reduced values, each made of `terms` inputs, back into elements.
    Finish { from: Region, into: Region, terms: u32 },
    /// A `Reduce` together with the `Widen` and `Finish` steps around it.
    Fuse { left: Region, right: Region, into: Region, fusion: Fusion },
    /// The transport's own barrier over the whole job.
    OffloadedBarrier,
    /// Nothing: a point that later steps wait for.
    Fence,
}

/// The local operand of a receive that reduces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The result is `region ∘ message`.
    Left(Region),
    /// The result is `message ∘ region`.
    Right(Region),
}

impl Operand {
    /// The operand's memory.
    #[inline]
    pub fn region(self) -> Region {
        let (Operand::Left(region) | Operand::Right(region)) = self;
        region
    }
}

/// The other end of a message. The n-th send to a peer meets that peer's n-th receive from here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// The peer's rank in the group. It may be this rank's own.
    pub peer: u32,
    /// That n, in the section's first lap.
    pub first: u32,
    /// Messages in this direction between the two ranks in each lap of the section.
    pub per_lap: u32,
}

impl Route {
    /// The number of the message in the section's lap `lap`.
    #[inline]
    pub fn tag(self, lap: usize) -> u32 {
        self.first.wrapping_add(self.per_lap.wrapping_mul(lap as u32))
    }
}

impl Action {
    /// The regions that the action reads.
    pub fn reads(&self) -> impl Iterator<Item = Region> + use<> {
        let regions = match *self {
            Action::Send { from, .. }
            | Action::Copy { from, .. }
            | Action::Widen { from, .. }
            | Action::Finish { from, .. } => [Some(from), None],
            Action::Receive { with, .. } => [with.map(Operand::region), None],
            Action::Reduce { left, right, .. } | Action::Fuse { left, right, .. } => {
                [Some(left), Some(right)]
            }
            Action::OffloadedBarrier | Action::Fence => [None, None],
        };
        regions.into_iter().flatten()
    }

    /// The region that the action writes.
    pub fn writes(&self) -> Option<Region> {
        match *self {
            Action::Receive { into, .. }
            | Action::Reduce { into, .. }
            | Action::Copy { into, .. }
            | Action::Fuse { into, .. }
            | Action::Widen { into, .. }
            | Action::Finish { into, .. } => Some(into),
            Action::Send { .. } | Action::OffloadedBarrier | Action::Fence => None,
        }
    }
}
