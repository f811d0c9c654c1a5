//! Counters that peers add to with remote atomics: one for each round of each barrier slot.

use std::sync::atomic::{AtomicU64, Ordering};
use std::{io, ptr, slice};

use rcoll_ucx_sys::*;
use serde::{Deserialize, Serialize};

use super::context::Context;
use super::{check, request};
use crate::fabric::port::BARRIER_SLOTS;

/// Enough rounds for any job.
const ROUNDS: usize = 32;

/// This rank's counters.
pub(super) struct Counters {
    library: &'static Ucx,
    context: ucp_context_h,
    memory: ucp_mem_h,
    window: Window,
}

/// What a peer needs in order to reach the counters.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Window {
    address: u64,
    key: Vec<u8>,
}

fn offset(slot: usize, round: u32) -> u64 {
    ((slot * ROUNDS + round as usize) * size_of::<u64>()) as u64
}

impl Counters {
    /// # Safety
    ///
    /// The counters are dropped before `context`.
    pub unsafe fn new(context: &Context) -> io::Result<Counters> {
        let (library, context) = (context.setup.library, context.handle);
        // Memory that UCX allocates can be mapped by peers on the same host.
        let params = ucp_mem_map_params {
            field_mask: (UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS).into(),
            length: offset(BARRIER_SLOTS, 0) as usize,
            flags: UCP_MEM_MAP_ALLOCATE,
            ..Default::default()
        };
        let mut attr =
            ucp_mem_attr { field_mask: UCP_MEM_ATTR_FIELD_ADDRESS.into(), ..Default::default() };
        let (mut memory, mut key, mut key_len) = (ptr::null_mut(), ptr::null_mut(), 0);
        // SAFETY: each call is as `ucp.h` describes it, and no peer knows the memory yet.
        unsafe {
            check("ucp_mem_map", (library.ucp_mem_map)(context, &params, &mut memory))?;
            let mut counters = Counters { library, context, memory, window: Window::default() };
            check("ucp_mem_query", (library.ucp_mem_query)(memory, &mut attr))?;
            attr.address.write_bytes(0, params.length);
            check(
                "ucp_rkey_pack",
                (library.ucp_rkey_pack)(context, memory, &mut key, &mut key_len),
            )?;
            counters.window.address = attr.address.expose_provenance() as u64;
            counters.window.key = slice::from_raw_parts(key.cast(), key_len).to_vec();
            (library.ucp_rkey_buffer_release)(key);
            Ok(counters)
        }
    }

    pub fn window(&self) -> Window {
        self.window.clone()
    }

    pub fn get(&self, slot: usize, round: u32) -> u64 {
        let address = self.window.address + offset(slot, round);
        // SAFETY: the counter is inside the mapping, and others change it only atomically.
        let counter =
            unsafe { AtomicU64::from_ptr(ptr::with_exposed_provenance_mut(address as usize)) };
        counter.load(Ordering::Acquire)
    }
}

impl Drop for Counters {
    fn drop(&mut self) {
        // SAFETY: the context is still open.
        unsafe { (self.library.ucp_mem_unmap)(self.context, self.memory) };
    }
}

/// A peer's counters.
pub(super) struct RemoteCounters {
    library: &'static Ucx,
    ep: ucp_ep_h,
    key: ucp_rkey_h,
    address: u64,
}

impl RemoteCounters {
    /// # Safety
    ///
    /// `ep` leads to the owner of `window`, and is closed only after the result is dropped.
    pub unsafe fn new(library: &'static Ucx, ep: ucp_ep_h, window: &Window) -> io::Result<Self> {
        let mut key = ptr::null_mut();
        // SAFETY: the peer's `ucp_rkey_pack` made the key.
        let status =
            unsafe { (library.ucp_ep_rkey_unpack)(ep, window.key.as_ptr().cast(), &mut key) };
        check("ucp_ep_rkey_unpack", status)?;
        Ok(RemoteCounters { library, ep, key, address: window.address })
    }

    /// Starts adding one.
    pub fn increment(&self, slot: usize, round: u32) -> io::Result<()> {
        static ONE: u64 = 1;
        let params = ucp_request_param_t {
            op_attr_mask: UCP_OP_ATTR_FIELD_DATATYPE,
            datatype: (size_of::<u64>() << UCP_DATATYPE_SHIFT) as u64
                | u64::from(UCP_DATATYPE_CONTIG),
            ..Default::default()
        };
        let (one, address) = ((&raw const ONE).cast(), self.address + offset(slot, round));
        // SAFETY: the operand is static, and a request that is freed early still runs to its end.
        unsafe {
            let add = self.library.ucp_atomic_op_nbx;
            let result = add(self.ep, UCP_ATOMIC_OP_ADD, one, 1, address, self.key, &params);
            if let Some(request) = request("ucp_atomic_op_nbx", result)? {
                (self.library.ucp_request_free)(request);
            }
        }
        Ok(())
    }
}

impl Drop for RemoteCounters {
    fn drop(&mut self) {
        // SAFETY: the endpoint is still open.
        unsafe { (self.library.ucp_rkey_destroy)(self.key) }
    }
}
