//! One schedule in progress: which steps are ready, and what each of them does.

use std::collections::VecDeque;
use std::ptr;
use std::sync::Arc;

use super::Memory;
use super::wire::{Attempt, Fold, Incoming, Key, Onward, Outgoing, Token, Wire};
use crate::frame::Header;
use crate::kernel::guarded;
use crate::schedule::{Action, Buffer, Operand, Region, Relay, Schedule, Step};

use crate::{Error, Rank, Result};

const SCRATCH_ALIGN: usize = 64;

/// Keeps its allocations from one call to the next.
#[derive(Default)]
pub(super) struct Run {
    schedule: Arc<Schedule>,
    header: Header,
    memory: Memory,
    pub scratch: Box<[u8]>,
    /// Where the first lap's scratch memory starts, and how far apart those of the laps are.
    scratch_layout: (*mut u8, usize),
    cursor: Cursor,
    /// How many steps were taken in order, before the graph took over.
    position: usize,
}

#[derive(Default)]
struct Cursor {
    /// One for each lap that may be open. Laps take them in turn.
    laps: Vec<Lap>,
    turn: usize,
    /// The section and lap that open next.
    next: (usize, usize),
    /// Steps that have not ended, in all open laps.
    unfinished: usize,
    /// Pairs of a place in `laps` and a step that can start.
    ready: VecDeque<(u32, u32)>,
}

#[derive(Default)]
struct Lap {
    section: usize,
    number: usize,
    /// How far the input and output have moved on.
    shift: usize,
    unfinished: usize,
    /// For each step, how many of those that it waits for have ended.
    arrived: Vec<u32>,
}

impl Run {
    /// Makes this the start of a call.
    #[inline(always)]
    pub fn load(&mut self, schedule: &Arc<Schedule>, header: Header, memory: Memory) {
        if !Arc::ptr_eq(&self.schedule, schedule) {
            self.schedule = schedule.clone();
        }
        (self.header, self.memory, self.position) = (header, memory, 0);
    }

    /// Checks the buffers, and finds scratch memory, if possible in `spare`.
    #[inline]
    pub fn prepare(&mut self, spare: &mut Vec<Box<[u8]>>) -> Result<(), Box<Error>> {
        let Run { schedule, memory, .. } = &*self;
        if schedule.extent(Buffer::Input) > memory.input.len()
            || schedule.extent(Buffer::Output) > memory.output.len()
        {
            return Err(Error::Argument(format!(
                "the buffers are too short for {}",
                self.header.signature
            ))
            .into());
        }
        let apart = schedule.extent(Buffer::Scratch).next_multiple_of(SCRATCH_ALIGN);
        if apart > 0 {
            let len = apart * schedule.window() + SCRATCH_ALIGN;
            let allocate = || bytemuck::try_zeroed_slice_box(len).ok();
            let scratch = spare.pop().filter(|spare| spare.len() >= len).or_else(allocate);
            self.scratch = scratch
                .ok_or_else(|| Error::Limit(format!("no memory for {len} bytes of scratch")))?;
        }
        let start = self.scratch.as_mut_ptr();
        self.scratch_layout = (start.wrapping_add(start.align_offset(SCRATCH_ALIGN)), apart);
        Ok(())
    }

    #[inline]
    pub fn is_sequential(&self) -> bool {
        self.schedule.as_sequence().is_some()
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// Takes steps in order, for as long as each can end at once.
    #[inline]
    pub fn sprint(&mut self, members: &[Rank], wire: &mut Wire) -> Attempt {
        for step in &self.schedule.as_sequence().unwrap_or_default()[self.position..] {
            let at = |region| self.locate(region, 0, 0);
            let attempt = match step.action {
                Action::Send { to, from } => {
                    match wire.send_at_once(
                        members[to.peer as usize],
                        &self.header(to.first, from),
                        at(from),
                    ) {
                        true => Attempt::Done,
                        false => Attempt::Declined,
                    }
                }
                Action::Receive { from, into, with } => {
                    let (expected, fold) = (self.header(from.first, into), self.fold(with, at));
                    wire.receive_at_once(members[from.peer as usize], &expected, at(into), fold)
                }
                _ => self.compute(step, at, wire).map_or_else(Attempt::Failed, |()| Attempt::Done),
            };
            if !matches!(attempt, Attempt::Done) {
                return attempt;
            }
            self.position += 1;
        }
        Attempt::Done
    }

    /// Sets the graph up for the steps that have not been taken in order.
    pub fn unfold(&mut self) {
        let (cursor, taken) = (&mut self.cursor, self.position as u32);
        if cursor.laps.len() < self.schedule.window() {
            cursor.laps.resize_with(self.schedule.window(), Lap::default);
        }
        if cursor.unfinished > 0 {
            cursor.laps.iter_mut().for_each(|lap| lap.unfinished = 0);
            cursor.ready.clear();
        }
        (cursor.turn, cursor.next, cursor.unfinished) = (0, (0, 0), 0);
        if taken > 0 {
            cursor.open_lap(&self.schedule);
            (0..taken).for_each(|step| cursor.end(&self.schedule, 0, step));
            cursor.ready.retain(|&(_, step)| step >= taken);
        }
    }

    /// The id of the call's context.
    pub fn context(&self) -> u64 {
        self.header.context
    }

    /// Notes that a step has ended and, if it was `relayed`, the send after it too.
    #[inline]
    pub fn ended(&mut self, token: Token, relayed: bool) {
        let cursor = &mut self.cursor;
        cursor.end(&self.schedule, token.lap, token.step);
        if relayed {
            cursor.ready.retain(|&ready| ready != (token.lap, token.step + 1));
            cursor.end(&self.schedule, token.lap, token.step + 1);
        }
    }

    /// Starts every step that can start. Returns whether the whole schedule has ended.
    #[inline]
    pub fn advance(
        &mut self,
        call: u32,
        members: &[Rank],
        wire: &mut Wire,
    ) -> Result<bool, Box<Error>> {
        loop {
            while let Some((lap, step)) = self.cursor.ready.pop_front() {
                if self.start(Token { call, lap, step }, members, wire)? {
                    self.cursor.end(&self.schedule, lap, step);
                }
            }
            if !self.cursor.open_lap(&self.schedule) {
                return Ok(self.cursor.unfinished == 0);
            }
        }
    }

    /// Returns whether the step has ended already; if not, the wire reports it.
    #[inline]
    fn start(&self, token: Token, members: &[Rank], wire: &mut Wire) -> Result<bool, Box<Error>> {
        let lap = &self.cursor.laps[token.lap as usize];
        let steps = self.schedule.steps(&self.schedule.sections()[lap.section]);
        let step = &steps[token.step as usize];
        let at = |region| self.locate(region, token.lap as usize, lap.shift);
        match step.action {
            Action::Send { to, from } => {
                let (peer, header) =
                    (members[to.peer as usize], self.header(to.tag(lap.number), from));
                let message = Outgoing {
                    token: Some(token),
                    header,
                    bytes: at(from),
                    grain: self.memory.grain,
                };
                Ok(wire.send(peer, message))
            }
            Action::Receive { from, into, with } => {
                let Header { context, call, tag, signature, .. } =
                    self.header(from.tag(lap.number), into);
                let key = Key { context, call, tag, peer: members[from.peer as usize] };
                let onward = step
                    .relay
                    .and_then(|relay| onward(relay, &steps[token.step as usize + 1], lap, members));
                wire.receive(Incoming {
                    token,
                    key,
                    signature,
                    bytes: at(into),
                    fold: self.fold(with, at),
                    onward,
                });
                Ok(false)
            }
            Action::OffloadedBarrier => {
                wire.barrier(token, self.header.context, self.header.call);
                Ok(false)
            }
            _ => self.compute(step, at, wire).map(|()| true),
        }
    }

    /// Takes a step that involves no peer.
    #[inline]
    fn compute(
        &self,
        step: &Step,
        at: impl Fn(Region) -> *mut [u8],
        wire: &mut Wire,
    ) -> Result<(), Box<Error>> {
        let (kernel, Some(into)) = (self.memory.kernel, step.action.writes()) else {
            return Ok(());
        };
        wire.will_write(into.len);
        // SAFETY: `prepare` checked the regions against the buffers, which the caller of
        // `Engine::start` keeps valid along with the kernel. The builder checked how the regions of
        // an action overlap, and made it wait for all other users of them.
        guarded(|| unsafe {
            match step.action {
                Action::Copy { from, into } => {
                    (*kernel).copy(at(from).cast(), at(into).cast(), into.len)
                }
                Action::Reduce { left, right, into } => {
                    (*kernel).combine(at(left).cast(), at(right).cast(), at(into).cast(), into.len)
                }
                Action::Widen { from, into } => (*kernel).widen(at(from), at(into)),
                Action::Finish { from, into, terms } => {
                    (*kernel).finish(at(from), at(into), terms as usize)
                }
                _ => {}
            }
        })
    }

    #[inline]
    fn locate(&self, region: Region, lap: usize, shift: usize) -> *mut [u8] {
        let (base, shift) = match region.buffer {
            Buffer::Input => (self.memory.input.cast::<u8>().cast_mut(), shift),
            Buffer::Output => (self.memory.output.cast(), shift),
            Buffer::Scratch => (self.scratch_layout.0, self.scratch_layout.1 * lap),
        };
        ptr::slice_from_raw_parts_mut(base.wrapping_add(region.offset + shift), region.len)
    }

    #[inline]
    fn fold(&self, with: Option<Operand>, at: impl Fn(Region) -> *mut [u8]) -> Option<Fold> {
        let (kernel, operand_first) = (self.memory.kernel, matches!(with, Some(Operand::Left(_))));
        with.map(|with| Fold { kernel, operand: at(with.region()).cast(), operand_first })
    }

    /// The header of the message of `region`, if that goes as one frame.
    #[inline]
    fn header(&self, tag: u32, region: Region) -> Header {
        let mut header = Header { tag, len: region.len as u32, ..self.header };
        let signature = &mut header.signature;
        if signature.collective.has_pairwise_counts() {
            signature.count = region.len.div_ceil({ signature.element }.size().max(1)) as u64;
        }
        header
    }
}

fn onward(relay: Relay, next: &Step, lap: &Lap, members: &[Rank]) -> Option<Onward> {
    let Action::Send { to, .. } = next.action else { return None };
    Some(Onward {
        peer: members[to.peer as usize],
        tag: to.tag(lap.number),
        keep: relay == Relay::Keep,
    })
}

impl Cursor {
    /// Opens the next lap, if there is one and it has a place.
    #[inline]
    fn open_lap(&mut self, schedule: &Schedule) -> bool {
        let (index, number) = self.next;
        let Some(section) = schedule.sections().get(index) else { return false };
        let lap = &mut self.laps[self.turn];
        if lap.unfinished > 0 {
            return false;
        }
        let steps = schedule.steps(section).len();
        (lap.section, lap.number, lap.shift, lap.unfinished) =
            (index, number, number * section.stride, steps);
        lap.arrived.clear();
        lap.arrived.resize(steps, 0);
        self.unfinished += steps;
        for &step in schedule.first_steps(section) {
            self.ready.push_back((self.turn as u32, step));
        }
        self.turn = if self.turn + 1 == schedule.window() { 0 } else { self.turn + 1 };
        self.next = if number + 1 == section.laps { (index + 1, 0) } else { (index, number + 1) };
        true
    }

    #[inline]
    fn end(&mut self, schedule: &Schedule, place: u32, step: u32) {
        let lap = &mut self.laps[place as usize];
        let steps = schedule.steps(&schedule.sections()[lap.section]);
        for &follower in schedule.followers(&steps[step as usize]) {
            let arrived = &mut lap.arrived[follower as usize];
            *arrived += 1;
            if *arrived == steps[follower as usize].waits {
                self.ready.push_back((place, follower));
            }
        }
        lap.unfinished -= 1;
        self.unfinished -= 1;
    }
}
