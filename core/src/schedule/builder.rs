//! Turns a sequential program into a schedule.

use rustc_hash::FxHashMap;

use super::hazards::Hazards;
use super::{Action, Buffer, Operand, Region, Relay, Route, Schedule, Section, Step};
use crate::Rank;
use crate::transport::MIN_PAYLOAD;

/// Scratch regions start on cache lines.
const SCRATCH_ALIGN: usize = 64;

/// Writes a [`Schedule`].
///
/// An algorithm states its steps as a sequential program. The builder makes each step wait only
/// for the earlier ones whose memory it needs, so all else overlaps: a send followed by a receive
/// into other memory is an exchange. Only [`Builder::fence`] adds order beyond that.
///
/// A send may have to wait until its receive has started. Two ranks that each send a region and
/// then receive into it would deadlock.
///
/// ```
/// use rcoll_core::schedule::{Buffer, Builder, Operand, Region};
///
/// // Rank 0's part in an allreduce with rank 1, a kibibyte at a time.
/// let mut plan = Builder::new(2);
/// plan.repeat(64, 1024, |plan| {
///     let input = Region::new(Buffer::Input, 0..1024);
///     plan.send(1, input);
///     plan.receive_reduce(1, Operand::Left(input), Region::new(Buffer::Output, 0..1024));
/// });
/// assert_eq!(plan.build().extent(Buffer::Output), 65536);
/// ```
///
/// # Panics
///
/// Methods panic on steps that no right algorithm states, such as a write to the input.
pub struct Builder {
    schedule: Schedule,
    /// The group's rank for each rank of the current [`Builder::among`].
    members: Option<Vec<Rank>>,
    /// Messages so far, by direction and peer.
    messages: FxHashMap<(Direction, u32), u32>,
    draft: Draft,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Direction {
    Out,
    In,
}

/// The section that is being written.
#[derive(Default)]
struct Draft {
    actions: Vec<Action>,
    /// Pairs of an earlier step and one that waits for it.
    edges: Vec<(u32, u32)>,
    hazards: Hazards,
    fence: Option<u32>,
    scratch: usize,
    /// Messages in one lap, by direction and peer.
    messages: FxHashMap<(Direction, u32), u32>,
}

impl Builder {
    /// Starts a schedule in which `window` laps may be open at once.
    pub fn new(window: usize) -> Builder {
        assert!(window > 0, "a schedule needs an open lap");
        Builder {
            schedule: Schedule { window, ..Schedule::default() },
            members: None,
            messages: FxHashMap::default(),
            draft: Draft::default(),
        }
    }

    /// Makes the steps of `body` a section that runs `laps` times, moving on through the input and
    /// output by `stride` bytes. Steps outside any `repeat` form sections of one lap.
    ///
    /// No order is inferred between laps or sections. Those that can be open at once must not
    /// touch the same output, and scratch regions end with their section.
    pub fn repeat(&mut self, laps: usize, stride: usize, body: impl FnOnce(&mut Builder)) {
        self.end_section(1, 0);
        if laps > 0 {
            body(self);
            self.end_section(laps, stride);
        }
    }

    /// Runs `body` on a sub-group: within it, rank `i` means `members[i]`.
    pub fn among<T>(&mut self, members: &[Rank], body: impl FnOnce(&mut Builder) -> T) -> T {
        let inner = members.iter().map(|&member| self.resolve(member)).collect();
        let outer = self.members.replace(inner);
        let result = body(self);
        self.members = outer;
        result
    }

    /// Sets aside `len` bytes of scratch memory.
    pub fn scratch(&mut self, len: usize) -> Region {
        let offset = self.draft.scratch;
        self.draft.scratch += len.next_multiple_of(SCRATCH_ALIGN);
        Region { buffer: Buffer::Scratch, offset, len }
    }

    /// Sends `from` to a peer. Sends of one region that follow each other share one copy of it,
    /// where the transport can.
    pub fn send(&mut self, to: Rank, from: Region) {
        let to = self.route(Direction::Out, to);
        self.push(Action::Send { to, from });
    }

    /// Receives a peer's next message.
    pub fn receive(&mut self, from: Rank, into: Region) {
        let from = self.route(Direction::In, from);
        self.push(Action::Receive { from, into, with: None });
    }

    /// Receives a peer's next message and combines it with an operand, in one pass. The result may
    /// replace the operand. If the next step sends the result, that is part of the same pass where
    /// the transport can relay.
    pub fn receive_reduce(&mut self, from: Rank, with: Operand, into: Region) {
        check_operand(with.region(), into);
        let from = self.route(Direction::In, from);
        self.push(Action::Receive { from, into, with: Some(with) });
    }

    /// `into = left ∘ right`. The result may replace either operand.
    pub fn reduce(&mut self, left: Region, right: Region, into: Region) {
        check_operand(left, into);
        check_operand(right, into);
        if into.len > 0 {
            self.push(Action::Reduce { left, right, into });
        }
    }

    /// Copies `from`, unless it is already in place.
    pub fn copy(&mut self, from: Region, into: Region) {
        check_operand(from, into);
        if from != into && into.len > 0 {
            self.push(Action::Copy { from, into });
        }
    }

    /// Turns elements into the wider form that they are reduced in.
    pub fn widen(&mut self, from: Region, into: Region) {
        assert!(!from.overlaps(into), "{from} overlaps {into}");
        self.push(Action::Widen { from, into });
    }

    /// Turns reduced values, each made of `terms` inputs, back into elements. Where the two forms
    /// have one size, that may happen in place.
    pub fn finish(&mut self, from: Region, into: Region, terms: usize) {
        assert!(from == into || !from.overlaps(into), "{from} overlaps {into}");
        self.push(Action::Finish { from, into, terms: terms as u32 });
    }

    /// Enters the transport's own barrier.
    pub fn offloaded_barrier(&mut self) {
        self.push(Action::OffloadedBarrier);
    }

    /// Makes all later steps of this section wait for all earlier ones.
    pub fn fence(&mut self) {
        let draft = &mut self.draft;
        let fence = draft.actions.len() as u32;
        if fence > draft.fence.map_or(0, |last| last + 1) {
            draft.edges.extend((draft.fence.unwrap_or(0)..fence).map(|step| (step, fence)));
            draft.actions.push(Action::Fence);
            draft.fence = Some(fence);
        }
    }

    /// The finished schedule.
    pub fn build(mut self) -> Schedule {
        self.end_section(1, 0);
        let laps = self.schedule.sections.iter().map(|section| section.laps).sum();
        self.schedule.window = self.schedule.window.min(laps);
        self.schedule.sequential = laps == 1 && is_sequential(&self.schedule);
        self.schedule
    }

    fn resolve(&self, rank: Rank) -> Rank {
        self.members.as_ref().map_or(rank, |members| members[rank])
    }

    fn route(&mut self, direction: Direction, peer: Rank) -> Route {
        let peer = self.resolve(peer) as u32;
        let count = self.draft.messages.entry((direction, peer)).or_default();
        *count += 1;
        // `end_section` adds what is not known yet.
        Route { peer, first: *count - 1, per_lap: 0 }
    }

    fn push(&mut self, action: Action) {
        let draft = &mut self.draft;
        let step = draft.actions.len() as u32;
        let mut earlier = Vec::from_iter(draft.fence);
        for region in action.reads() {
            draft.hazards.read(region, step, &mut earlier);
        }
        if let Some(region) = action.writes() {
            assert!(region.buffer != Buffer::Input || region.len == 0, "{action} writes the input");
            draft.hazards.write(region, step, &mut earlier);
        }
        earlier.sort_unstable();
        earlier.dedup();
        let needed = |&other: &u32| other != step && Some(other) >= draft.fence;
        draft.edges.extend(earlier.into_iter().filter(needed).map(|other| (other, step)));
        draft.actions.push(action);
    }

    fn end_section(&mut self, laps: usize, stride: usize) {
        let mut draft = std::mem::take(&mut self.draft);
        if draft.actions.is_empty() {
            return;
        }
        self.number_messages(&mut draft, laps);

        let Schedule { steps, sections, edges, extents, .. } = &mut self.schedule;
        for region in draft.actions.iter().flat_map(|action| action.reads().chain(action.writes()))
        {
            let travel = if region.buffer == Buffer::Scratch { 0 } else { (laps - 1) * stride };
            let end = if region.len == 0 { 0 } else { region.end() + travel };
            extents[region.buffer as usize] = end.max(extents[region.buffer as usize]);
        }

        let start = steps.len();
        steps.extend(draft.actions.iter().map(|&action| Step {
            action,
            waits: 0,
            followers: 0..0,
            relay: None,
        }));
        let section = &mut steps[start..];
        draft.edges.sort_unstable();
        for group in draft.edges.chunk_by(|a, b| a.0 == b.0) {
            let followers = group.iter().map(|&(_, follower)| follower);
            followers.clone().for_each(|follower| section[follower as usize].waits += 1);
            section[group[0].0 as usize].followers = append(edges, followers);
        }
        for next in 1..section.len() {
            section[next - 1].relay = relay(section, next - 1, edges);
        }
        let first = append(
            edges,
            (0..section.len() as u32).filter(|&step| section[step as usize].waits == 0),
        );
        sections.push(Section { steps: start..steps.len(), first, laps, stride });
    }

    /// Counts the section's messages on from those of earlier sections.
    fn number_messages(&mut self, draft: &mut Draft, laps: usize) {
        for action in &mut draft.actions {
            let (direction, route) = match action {
                Action::Send { to, .. } => (Direction::Out, to),
                Action::Receive { from, .. } => (Direction::In, from),
                _ => continue,
            };
            let key = (direction, route.peer);
            route.first = route.first.wrapping_add(self.messages.get(&key).copied().unwrap_or(0));
            route.per_lap = draft.messages[&key];
        }
        for (&key, per_lap) in &draft.messages {
            let total = self.messages.entry(key).or_default();
            *total = total.wrapping_add(per_lap.wrapping_mul(laps as u32));
        }
    }
}

fn check_operand(operand: Region, into: Region) {
    assert!(operand.len == into.len, "{operand} and {into} differ in length");
    assert!(operand == into || !operand.overlaps(into), "{operand} overlaps {into}");
}

fn append(edges: &mut Vec<u32>, steps: impl Iterator<Item = u32>) -> std::ops::Range<u32> {
    let start = edges.len() as u32;
    edges.extend(steps);
    start..edges.len() as u32
}

/// See [`Schedule::as_sequence`].
fn is_sequential(schedule: &Schedule) -> bool {
    // Sets of steps, as bits: all receives so far, and those that each step waits for.
    let (mut receives, mut heard) = (0, [0u128; u128::BITS as usize]);
    schedule.steps.len() <= heard.len()
        && schedule.steps.iter().enumerate().all(|(index, step)| {
            let fits = match step.action {
                Action::Send { from, .. } => from.len <= MIN_PAYLOAD && heard[index] == receives,
                Action::Receive { into, .. } => {
                    (receives, heard[index]) = (receives | 1 << index, heard[index] | 1 << index);
                    into.len <= MIN_PAYLOAD
                }
                action => action != Action::OffloadedBarrier,
            };
            schedule
                .followers(step)
                .iter()
                .for_each(|&follower| heard[follower as usize] |= heard[index]);
            fits
        })
}

/// Whether step `index` is a receive that the next step can be fused with.
fn relay(section: &[Step], index: usize, edges: &[u32]) -> Option<Relay> {
    let (step, next) = (&section[index], &section[index + 1]);
    let (Action::Receive { into, .. }, Action::Send { from, .. }) = (step.action, next.action)
    else {
        return None;
    };
    if from != into || into.len == 0 || next.waits != 1 {
        return None;
    }
    // The builder makes every reader of a region a direct follower of its writer, up to a fence.
    // Past one, the fence is the follower.
    let followers = &edges[step.followers.start as usize..step.followers.end as usize];
    let only_sent = into.buffer == Buffer::Scratch && followers.len() == 1;
    Some(if only_sent { Relay::Discard } else { Relay::Keep })
}
