//! Turns a sequential program into a schedule.

use smallvec::SmallVec;

use super::{Action, Buffer, Operand, Region, Route, Schedule, Section, Step, graph};
use crate::Rank;
use crate::kernel::Fusion;
use crate::transport::MIN_PAYLOAD;

/// Scratch regions start on cache lines.
const SCRATCH_ALIGN: usize = 64;
/// Room for so many steps spares most schedules any growing.
const USUAL_STEPS: usize = 8;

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
    /// Whether a frame may hold only part of an element, so that nothing can be reduced from it.
    splits_elements: bool,
    /// By peer: the messages to it, and those from it.
    messages: SmallVec<[[Tally; 2]; 16]>,
    /// Where the section that is being written starts, and how much scratch memory it has.
    start: usize,
    scratch: usize,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    in_earlier_sections: u32,
    in_a_lap: u32,
}

impl Builder {
    /// Starts a schedule in which `window` laps may be open at once.
    pub fn new(window: usize) -> Builder {
        assert!(window > 0, "a schedule needs an open lap");
        Builder {
            schedule: Schedule {
                window,
                steps: Vec::with_capacity(USUAL_STEPS),
                ..Schedule::default()
            },
            members: None,
            splits_elements: false,
            messages: SmallVec::new(),
            start: 0,
            scratch: 0,
        }
    }

    /// For a reduction whose elements have this many `bytes`, which matters if a frame holds fewer.
    pub fn reducing(self, bytes: usize) -> Builder {
        Builder { splits_elements: bytes > MIN_PAYLOAD, ..self }
    }

    /// Sets the [`Schedule::period`].
    pub fn with_period(mut self, period: usize) -> Builder {
        self.schedule.period = period as u32;
        self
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
        let offset = self.scratch;
        self.scratch += len.next_multiple_of(SCRATCH_ALIGN);
        Region { buffer: Buffer::Scratch, offset, len }
    }

    /// Sends `from` to a peer. Sends of one region that follow each other share one copy of it,
    /// where the transport can.
    pub fn send(&mut self, to: Rank, from: Region) {
        let to = self.route(to);
        self.push(Action::Send { to, from });
    }

    /// Receives a peer's next message.
    pub fn receive(&mut self, from: Rank, into: Region) {
        let from = self.route(from);
        self.push(Action::Receive { from, into, with: None });
    }

    /// Receives a peer's next message and combines it with an operand, in one pass. The result may
    /// replace the operand. If the next step sends the result, that is part of the same pass where
    /// the transport can relay.
    pub fn receive_reduce(&mut self, from: Rank, with: Operand, into: Region) {
        check_operand(with.region(), into);
        if self.splits_elements {
            let received = self.scratch(into.len);
            self.receive(from, received);
            return match with {
                Operand::Left(left) => self.reduce(left, received, into),
                Operand::Right(right) => self.reduce(received, right, into),
            };
        }
        let from = self.route(from);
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
        if into.len > 0 {
            self.push(Action::Widen { from, into });
        }
    }

    /// Turns reduced values, each made of `terms` inputs, back into elements. Where the two forms
    /// have one size, that may happen in place.
    pub fn finish(&mut self, from: Region, into: Region, terms: usize) {
        assert!(from == into || !from.overlaps(into), "{from} overlaps {into}");
        if into.len > 0 {
            self.push(Action::Finish { from, into, terms: terms as u32 });
        }
    }

    /// Widens, reduces and finishes in one pass. The result may replace an operand of the same form.
    pub fn fuse(&mut self, left: Region, right: Region, into: Region, fusion: Fusion) {
        for operand in [left, right] {
            assert!(operand == into || !operand.overlaps(into), "{operand} overlaps {into}");
        }
        if into.len > 0 {
            self.push(Action::Fuse { left, right, into, fusion });
        }
    }

    /// Enters the transport's own barrier.
    pub fn offloaded_barrier(&mut self) {
        self.push(Action::OffloadedBarrier);
    }

    /// Makes all later steps of this section wait for all earlier ones.
    pub fn fence(&mut self) {
        if self.schedule.steps[self.start..].last().is_some_and(|last| last.action != Action::Fence)
        {
            self.push(Action::Fence);
        }
    }

    /// The finished schedule.
    pub fn build(mut self) -> Schedule {
        self.end_section(1, 0);
        let laps = self.schedule.sections.iter().map(|section| section.laps).sum();
        self.schedule.window = self.schedule.window.min(laps);
        self.schedule.sequential = laps == 1 && graph::is_sequential(&self.schedule);
        let mut reads = self.schedule.steps.iter().flat_map(|step| step.action.reads());
        self.schedule.reads_output = reads.any(|region| region.buffer == Buffer::Output);
        self.schedule
    }

    fn resolve(&self, rank: Rank) -> Rank {
        self.members.as_ref().map_or(rank, |members| members[rank])
    }

    /// `end_section` numbers the message.
    fn route(&mut self, peer: Rank) -> Route {
        let peer = self.resolve(peer);
        if self.messages.len() <= peer {
            self.messages.resize(peer + 1, Default::default());
        }
        Route { peer: peer as u32, first: 0, per_lap: 0 }
    }

    fn push(&mut self, action: Action) {
        let writes_input =
            action.writes().is_some_and(|into| into.buffer == Buffer::Input && into.len > 0);
        assert!(!writes_input, "{action} writes the input");
        self.schedule.steps.push(Step { action, waits: 0, followers: 0..0, relay: None });
    }

    fn end_section(&mut self, laps: usize, stride: usize) {
        let Schedule { steps, sections, edges, extents, .. } = &mut self.schedule;
        let range = self.start..steps.len();
        (self.start, self.scratch) = (range.end, 0);
        if range.is_empty() {
            return;
        }
        let section = &mut steps[range.clone()];
        number_messages(section, laps, &mut self.messages);
        for Step { action, .. } in &*section {
            action.reads().chain(action.writes()).filter(|region| region.len > 0).for_each(
                |region| {
                    let travel =
                        if region.buffer == Buffer::Scratch { 0 } else { (laps - 1) * stride };
                    let extent = &mut extents[region.buffer as usize];
                    *extent = (region.end() + travel).max(*extent);
                },
            );
        }
        sections.push(Section {
            first: graph::connect(section, edges),
            steps: range,
            laps,
            stride,
        });
    }
}

/// Counts a section's messages on from those of earlier sections.
fn number_messages(section: &mut [Step], laps: usize, messages: &mut [[Tally; 2]]) {
    let mut each = |visit: fn(&mut Route, &mut Tally, u32)| {
        for step in &mut *section {
            let (route, direction) = match &mut step.action {
                Action::Send { to, .. } => (to, 0),
                Action::Receive { from, .. } => (from, 1),
                _ => continue,
            };
            visit(route, &mut messages[route.peer as usize][direction], laps as u32);
        }
    };
    each(|route, tally, _| {
        route.first = tally.in_earlier_sections.wrapping_add(tally.in_a_lap);
        tally.in_a_lap += 1;
    });
    each(|route, tally, _| route.per_lap = tally.in_a_lap);
    each(|_, tally, laps| {
        let in_all_laps = std::mem::take(&mut tally.in_a_lap).wrapping_mul(laps);
        tally.in_earlier_sections = tally.in_earlier_sections.wrapping_add(in_all_laps);
    });
}

fn check_operand(operand: Region, into: Region) {
    assert!(operand.len == into.len, "{operand} and {into} differ in length");
    assert!(operand == into || !operand.overlaps(into), "{operand} overlaps {into}");
}
