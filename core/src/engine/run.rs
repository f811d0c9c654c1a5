//! One schedule in progress: which steps are ready, and starting them.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Memory;
use super::site::{Heading, Site, scratch_len};
use super::wire::{Attempt, Incoming, Key, Onward, Outgoing, Token, Wire};
use crate::frame::Header;
use crate::schedule::{Action, Buffer, Region, Relay, Schedule, Step};
use crate::signature::Signature;
use crate::{Error, Rank, Result, streaming};

/// Copying so many bytes takes less time than a frame does on a fabric.
const PIECE: usize = 32 << 10;

/// Keeps its allocations from one call to the next.
#[derive(Default)]
pub(super) struct Run {
    schedule: Arc<Schedule>,
    context: u64,
    call: u32,
    signature: Signature,
    site: Site,
    pub scratch: Box<[u8]>,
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
    /// Makes this a call that has `taken` so many steps. Its scratch memory is the last of `spare`,
    /// if that is enough.
    #[inline(always)]
    pub fn load(
        &mut self,
        schedule: &Arc<Schedule>,
        heading: Heading<'_>,
        memory: &Memory,
        taken: usize,
        spare: &mut Vec<Box<[u8]>>,
    ) -> Result<(), Box<Error>> {
        if !Arc::ptr_eq(&self.schedule, schedule) {
            self.schedule = schedule.clone();
        }
        (self.context, self.call) = (heading.context, heading.call);
        (self.signature, self.position) = (*heading.signature, taken);
        if !memory.covers(schedule) {
            let short = format!("the buffers are too short for {}", heading.signature);
            return Err(Error::Argument(short).into());
        }
        if let len @ 1.. = scratch_len(schedule) {
            let allocate = || bytemuck::try_zeroed_slice_box(len).ok();
            let scratch = spare.pop().filter(|spare| spare.len() >= len).or_else(allocate);
            self.scratch = scratch
                .ok_or_else(|| Error::Limit(format!("no memory for {len} bytes of scratch")))?;
        }
        self.site = Site::new(memory, &mut self.scratch);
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
        let steps = self.schedule.as_sequence().unwrap_or_default();
        let heading =
            Heading { context: self.context, call: self.call, signature: &self.signature };
        self.site.sprint(heading, steps, &mut self.position, members, wire)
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
        self.context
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
        let site = self.site.of_lap(&self.schedule, token.lap as usize, lap.shift);
        let heading =
            Heading { context: self.context, call: self.call, signature: &self.signature };
        match step.action {
            Action::Send { to, from } => {
                let (header, bytes) = (heading.header(to.tag(lap.number), from), site.at(from));
                let message = Outgoing { token: Some(token), header, bytes, grain: site.grain };
                Ok(wire.send(members[to.peer as usize], message))
            }
            Action::Receive { from, into, with } => {
                let Header { context, call, tag, signature, .. } =
                    heading.header(from.tag(lap.number), into);
                let key = Key { context, call, tag, peer: members[from.peer as usize] };
                let onward = step
                    .relay
                    .and_then(|relay| onward(relay, &steps[token.step as usize + 1], lap, members));
                let (bytes, fold) = (site.at(into), site.fold(with));
                let streams = self.streams(into, wire);
                wire.receive(Incoming { token, key, signature, bytes, fold, onward, streams });
                Ok(false)
            }
            Action::OffloadedBarrier => {
                wire.barrier(token, self.context, self.call);
                Ok(false)
            }
            Action::Copy { from, into } if into.len >= streaming::SHORTEST => {
                self.copy(&site, from, into, wire).map(|()| true)
            }
            _ => site.compute(&step.action, wire).map(|()| true),
        }
    }

    /// Whether `into` had better be written past the cache.
    #[inline]
    fn streams(&self, into: Region, wire: &Wire) -> bool {
        self.schedule.extent(Buffer::Output) >= wire.streams_from
            && into.len >= streaming::SHORTEST
            && into.buffer == Buffer::Output
            && !self.schedule.reads_output()
    }

    /// Makes a long copy, in pieces while the fabric needs this rank to get a transfer going.
    fn copy(
        &self,
        site: &Site,
        from: Region,
        into: Region,
        wire: &mut Wire,
    ) -> Result<(), Box<Error>> {
        let (streams, mut done) = (self.streams(into, wire), 0);
        while done < into.len {
            if done > 0 {
                wire.pass_meanwhile();
            }
            let end = if wire.is_haggling() { into.len.min(done + PIECE) } else { into.len };
            let (from, into) = (from.slice(done..end), into.slice(done..end));
            if streams {
                wire.will_write(into.len);
                // SAFETY: as in `Site::compute`, and the output has reached the threshold.
                unsafe { streaming::copy(site.at(from).cast(), site.at(into).cast(), into.len) };
            } else {
                site.compute(&Action::Copy { from, into }, wire)?;
            }
            done = end;
        }
        Ok(())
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
