//! The collective groups on which `fi_barrier` runs: one for each slot, all of the whole job.

use std::ffi::c_int;
use std::io;
use std::ptr::null_mut;

use rcoll_core::log;
use rcoll_libfabric_sys::*;

use super::object::{Object, call};
use super::{check, error};

pub(super) struct Groups {
    groups: Vec<Group>,
    /// After the groups, which refer to it.
    members: Option<Object<fid_av_set>>,
    /// Whether the last group has yet to be joined.
    joining: bool,
    /// Whether the provider wants `FI_ADDR_NOTAVAIL` as the parent of a group.
    joins_without_parent: bool,
}

struct Group {
    mc: Object<fid_mc>,
    state: State,
}

enum State {
    Outside,
    Inside,
    Passed(io::Result<()>),
}

impl Groups {
    pub fn new(provider: &str) -> Groups {
        let joins_without_parent = provider == "cxi";
        Groups { groups: Vec::new(), members: None, joining: false, joins_without_parent }
    }

    /// Takes a step toward having `count` groups of the `size` ranks in `av`. Joining is itself a
    /// collective, so groups are joined one at a time.
    pub fn join(
        &mut self,
        ep: &Object<fid_ep>,
        eq: &Object<fid_eq>,
        av: &Object<fid_av>,
        size: usize,
        count: usize,
    ) -> io::Result<()> {
        self.joining = self.joining && !has_joined(eq)?;
        if self.joining || self.groups.len() >= count {
            return Ok(());
        }
        let set = match &self.members {
            Some(set) => set,
            None => self.members.insert(set_of(av, size)?),
        };
        let mut address = fi_collective_addr { set: set.get(), coll_addr: FI_ADDR_NOTAVAIL };
        // SAFETY: the objects are open, and this is what the inline `fi_join_collective` does.
        let mc = unsafe {
            if !self.joins_without_parent {
                check("fi_av_set_addr", call!(set, ops.addr(&mut address.coll_addr)))?;
            }
            Object::open("fi_join_collective", |mc| {
                call!(ep, cm.join((&raw const address).cast(), FI_COLLECTIVE, mc, null_mut()))
            })?
        };
        self.groups.push(Group { mc, state: State::Outside });
        self.joining = true;
        Ok(())
    }

    /// True when the slot's barrier is over. Starts it first, by calling `enter` with the group.
    pub fn pass(
        &mut self,
        slot: usize,
        enter: impl FnOnce(fi_addr_t) -> io::Result<bool>,
    ) -> io::Result<bool> {
        let joined = self.groups.len() - usize::from(self.joining);
        let Some(group) = self.groups[..joined].get_mut(slot) else { return Ok(false) };
        match std::mem::replace(&mut group.state, State::Outside) {
            State::Passed(outcome) => return outcome.map(|()| true),
            // SAFETY: the group is open.
            State::Outside if !enter(unsafe { (*group.mc.get()).fi_addr })? => {}
            _ => group.state = State::Inside,
        }
        Ok(false)
    }

    pub fn on_passed(&mut self, slot: usize, outcome: io::Result<()>) {
        log::trace!(slot, "an fi_barrier is over");
        self.groups[slot].state = State::Passed(outcome);
    }
}

/// The set of a table's first `size` entries.
fn set_of(av: &Object<fid_av>, size: usize) -> io::Result<Object<fid_av_set>> {
    let end_addr = size as fi_addr_t - 1;
    let mut range = fi_av_set_attr { count: size, end_addr, stride: 1, ..Default::default() };
    // SAFETY: the table is open.
    unsafe { Object::open("fi_av_set", |set| call!(av, ops.av_set(&mut range, set, null_mut()))) }
}

fn has_joined(eq: &Object<fid_eq>) -> io::Result<bool> {
    let (mut event, mut entry) = (0, fi_eq_entry::default());
    let (buffer, len) = ((&raw mut entry).cast(), size_of::<fi_eq_entry>());
    // SAFETY: the queue is open, and the buffer has this length.
    match unsafe { call!(eq, ops.read(&mut event, buffer, len, 0)) } as c_int {
        result if result == -libc::EAGAIN => Ok(false),
        result if result == -(FI_EAVAIL as c_int) => {
            let mut entry = fi_eq_err_entry::default();
            // SAFETY: with `err_data_size` zero, the queue needs no buffer for details.
            check("fi_eq_readerr", unsafe { call!(eq, ops.readerr(&mut entry, 0)) } as c_int)?;
            Err(error("fi_join_collective", entry.err.abs()))
        }
        result => check("fi_eq_read", result).map(|()| event == FI_JOIN_COMPLETE),
    }
}
