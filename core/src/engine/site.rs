//! What a call's steps work on: where its regions lie, its operator, and the header of its frames.

use std::ptr;

use super::Memory;
use super::wire::{Attempt, Fold, Wire};
use crate::frame::Header;
use crate::kernel::{Kernel, guarded};
use crate::schedule::{Action, Buffer, Operand, Region, Schedule, Step};
use crate::signature::Signature;
use crate::{Error, Rank, Result};

const SCRATCH_ALIGN: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Site {
    kernel: *const dyn Kernel,
    pub grain: usize,
    /// Where each [`Buffer`] starts.
    starts: [*mut u8; 3],
}

impl Default for Site {
    fn default() -> Site {
        Site::new(&Memory::default(), &mut [])
    }
}

impl Memory {
    /// Whether the buffers hold all that `schedule` touches.
    #[inline(always)]
    pub(super) fn covers(&self, schedule: &Schedule) -> bool {
        schedule.extent(Buffer::Input) <= self.input.len()
            && schedule.extent(Buffer::Output) <= self.output.len()
    }
}

/// How far apart the scratch memory of open laps is.
#[inline(always)]
fn apart(schedule: &Schedule) -> usize {
    schedule.extent(Buffer::Scratch).next_multiple_of(SCRATCH_ALIGN)
}

/// The bytes of scratch memory that `schedule` needs, at any alignment.
#[inline(always)]
pub(super) fn scratch_len(schedule: &Schedule) -> usize {
    match schedule.extent(Buffer::Scratch) {
        0 => 0,
        _ => apart(schedule) * schedule.window() + SCRATCH_ALIGN,
    }
}

impl Site {
    /// For a schedule that `memory` [covers](Memory::covers), with [`scratch_len`] bytes of `scratch`.
    #[inline(always)]
    pub fn new(memory: &Memory, scratch: &mut [u8]) -> Site {
        let scratch = scratch.as_mut_ptr();
        let scratch = scratch.wrapping_add(scratch.align_offset(SCRATCH_ALIGN));
        let starts = [memory.input.cast::<u8>().cast_mut(), memory.output.cast(), scratch];
        Site { kernel: memory.kernel, grain: memory.grain, starts }
    }

    /// The site of a lap that has moved on by `shift` bytes, and has this `place` among the open ones.
    #[inline(always)]
    pub fn of_lap(&self, schedule: &Schedule, place: usize, shift: usize) -> Site {
        let [input, output, scratch] = self.starts;
        let scratch = scratch.wrapping_add(place * apart(schedule));
        Site { starts: [input.wrapping_add(shift), output.wrapping_add(shift), scratch], ..*self }
    }

    /// Takes `steps` in order from `position` on, for as long as each can end at once.
    #[inline(always)]
    pub fn sprint(
        &self,
        heading: Heading<'_>,
        steps: &[Step],
        position: &mut usize,
        members: &[Rank],
        wire: &mut Wire,
    ) -> Attempt {
        while let Some(step) = steps.get(*position) {
            let attempt = match step.action {
                Action::Send { to, from } => {
                    let (peer, header) =
                        (members[to.peer as usize], heading.header(to.first, from));
                    match wire.send_at_once(peer, header, self.at(from)) {
                        true => Attempt::Done,
                        false => Attempt::Declined,
                    }
                }
                Action::Receive { from, into, with } => {
                    let (peer, expected) =
                        (members[from.peer as usize], heading.header(from.first, into));
                    wire.receive_at_once(peer, &expected, self.at(into), self.fold(with))
                }
                _ => self
                    .compute(&step.action, wire)
                    .map_or_else(Attempt::Failed, |()| Attempt::Done),
            };
            if !matches!(attempt, Attempt::Done) {
                return attempt;
            }
            *position += 1;
        }
        Attempt::Done
    }

    /// Takes a step that involves no peer.
    #[inline(always)]
    pub fn compute(&self, action: &Action, wire: &mut Wire) -> Result<(), Box<Error>> {
        let (kernel, Some(into)) = (self.kernel, action.writes()) else { return Ok(()) };
        wire.will_write(into.len);
        let at = |region| self.at(region);
        // SAFETY: the regions were checked against the buffers, which the caller of `Engine::start`
        // keeps valid along with the kernel. The builder checked how the regions of an action
        // overlap, and made it wait for all other users of them.
        guarded(
            #[inline(always)]
            || unsafe {
                match *action {
                    Action::Copy { from, into } => {
                        (*kernel).copy(at(from).cast(), at(into).cast(), into.len)
                    }
                    Action::Reduce { left, right, into } => (*kernel).combine(
                        at(left).cast(),
                        at(right).cast(),
                        at(into).cast(),
                        into.len,
                    ),
                    Action::Fuse { left, right, into, fusion } => {
                        (*kernel).fuse(at(left).cast(), at(right).cast(), at(into), fusion)
                    }
                    Action::Widen { from, into } => (*kernel).widen(at(from), at(into)),
                    Action::Finish { from, into, terms } => {
                        (*kernel).finish(at(from), at(into), terms as usize)
                    }
                    _ => {}
                }
            },
        )
    }

    #[inline(always)]
    pub fn at(&self, region: Region) -> *mut [u8] {
        let start = self.starts[region.buffer as usize].wrapping_add(region.offset);
        ptr::slice_from_raw_parts_mut(start, region.len)
    }

    #[inline(always)]
    pub fn fold(&self, with: Option<Operand>) -> Option<Fold> {
        let (kernel, operand_first) = (self.kernel, matches!(with, Some(Operand::Left(_))));
        with.map(|with| Fold { kernel, operand: self.at(with.region()).cast(), operand_first })
    }
}

/// What the frames of a call's messages have in common.
#[derive(Clone, Copy)]
pub(super) struct Heading<'a> {
    pub context: u64,
    pub call: u32,
    pub signature: &'a Signature,
}

impl Heading<'_> {
    /// The header of the message of `region`, if that goes as one frame.
    #[inline(always)]
    pub fn header(self, tag: u32, region: Region) -> Header {
        let Signature { mut count, root, element, collective, operator } = *self.signature;
        if collective.has_pairwise_counts() {
            count = region.len.div_ceil(element.size().max(1)) as u64;
        }
        let signature = Signature { count, root, element, collective, operator };
        Header::eager(self.context, self.call, tag, region.len as u32, &signature)
    }
}
