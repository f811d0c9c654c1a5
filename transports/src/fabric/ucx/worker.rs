//! A UCX worker as a [`Port`].

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, mem, ptr, slice};

use rcoll_core::{Rank, log};
use rcoll_ucx_sys::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::context::Context;
use super::counters::{Counters, RemoteCounters, Window};
use super::{Role, check, request};
use crate::fabric::barrier::Rounds;
use crate::fabric::guard::guarded;
use crate::fabric::port::{
    Abilities, BARRIER_SLOTS, Completion, Port, Posted, Seat, Transfer, Wake, Way,
};

/// A flush covers all peers, and may never end once one of them has died. Past this time, what is
/// left moves whenever the rank polls, which an idle one does every second.
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Worker {
    library: &'static Ucx,
    handle: ucp_worker_h,
    descriptor: Option<Arc<OwnedFd>>,
    card: Card,
    peers: Peers,
    /// The token of each transfer's request.
    requests: FxHashMap<*mut c_void, u64>,
    /// Where UCX's callbacks leave the requests that have ended.
    ended: Rc<Ended>,

    /// Whether anything went out since the last flush began.
    unflushed: bool,
    /// The request of a flush that has not ended, and when it began.
    flush: Option<(*mut c_void, Instant)>,
    /// For each slot, the barriers that are over and the state of the next.
    barriers: [(u64, Rounds); BARRIER_SLOTS],
    counters: Option<Counters>,
    /// Last, since all the rest needs it.
    context: Context,
}

/// Each with its status and, for a receive, its length.
type Ended = RefCell<VecDeque<(*mut c_void, ucs_status_t, usize)>>;

// SAFETY: the worker is opened for use by any thread, one at a time, and its callbacks run only
// inside calls on it. No clone of `ended` exists.
unsafe impl Send for Worker {}

#[derive(Default, Serialize, Deserialize)]
struct Card {
    address: Vec<u8>,
    window: Window,
}

impl Worker {
    pub fn open(context: Context) -> io::Result<Worker> {
        let library = context.setup.library;
        let params = ucp_worker_params {
            field_mask: UCP_WORKER_PARAM_FIELD_THREAD_MODE.into(),
            thread_mode: UCS_THREAD_MODE_SERIALIZED,
            ..Default::default()
        };
        let mut handle = ptr::null_mut();
        // SAFETY: the context is open.
        check("ucp_worker_create", unsafe {
            (library.ucp_worker_create)(context.handle, &params, &mut handle)
        })?;
        let mut worker = Worker {
            library,
            handle,
            descriptor: None,
            card: Card::default(),
            peers: Peers { library, worker: handle, by_rank: FxHashMap::default() },
            requests: FxHashMap::default(),
            ended: Rc::default(),

            unflushed: false,
            flush: None,
            barriers: Default::default(),
            counters: None,
            context,
        };
        let mut attr = ucp_worker_attr {
            field_mask: UCP_WORKER_ATTR_FIELD_ADDRESS.into(),
            ..Default::default()
        };
        let mut fd = -1;
        // SAFETY: each call is as `ucp.h` describes it. A sleeper may outlast the worker, so it
        // gets a copy of the descriptor.
        unsafe {
            check("ucp_worker_query", (library.ucp_worker_query)(handle, &mut attr))?;
            worker.card.address =
                slice::from_raw_parts(attr.address.cast(), attr.address_length).to_vec();
            (library.ucp_worker_release_address)(handle, attr.address);
            if (library.ucp_worker_get_efd)(handle, &mut fd) == UCS_OK {
                worker.descriptor =
                    Some(Arc::new(BorrowedFd::borrow_raw(fd).try_clone_to_owned()?));
            }
            if worker.context.role == Role::Frames {
                worker.card.window =
                    worker.counters.insert(Counters::new(&worker.context)?).window();
            }
        }
        Ok(worker)
    }

    /// Takes the messages that no receive has matched, of which UCX would complain at the end.
    fn drop_unexpected(&mut self) {
        let Ucx { ucp_tag_recv_nbx: receive, ucp_request_check_status: status, .. } = *self.library;
        let params = ucp_request_param_t {
            op_attr_mask: UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
            ..Default::default()
        };
        loop {
            // SAFETY: the receive matches any tag and has no room, so it touches no memory.
            unsafe {
                let result = receive(self.handle, ptr::null_mut(), 0, 0, 0, &params);
                let Ok(Some(request)) = request("UCX", result) else { return };
                (self.library.ucp_request_cancel)(self.handle, request);
                let matched = status(request) != UCS_ERR_CANCELED;
                (self.library.ucp_request_free)(request);
                if !matched {
                    return;
                }
            }
        }
    }
}

unsafe extern "C" fn on_sent(request: *mut c_void, status: ucs_status_t, ended: *mut c_void) {
    // SAFETY: `post` passed the worker's list, which outlives its requests.
    unsafe { &*ended.cast::<Ended>() }.borrow_mut().push_back((request, status, 0));
}

unsafe extern "C" fn on_received(
    request: *mut c_void,
    status: ucs_status_t,
    info: *const ucp_tag_recv_info,
    ended: *mut c_void,
) {
    // SAFETY: as in `on_sent`. The information is valid if the receive succeeded.
    unsafe {
        let len = if status == UCS_OK { (*info).length } else { 0 };
        (*ended.cast::<Ended>()).borrow_mut().push_back((request, status, len));
    }
}

impl Port for Worker {
    fn address(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.card).expect("a card can be serialised")
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            max_message: usize::MAX,
            tag_mask: u64::MAX,
            barrier: self.counters.is_some(),
            on_sockets: self.context.setup.is_on_sockets(),
            // Its TCP transport aborts on an assertion, as of 1.13.
            closes_safely: !self.context.setup.is_on_sockets(),
            fears_segments: false,
        }
    }

    fn open_for_bulk(&self) -> io::Result<Box<dyn Port>> {
        let setup = self.context.setup.clone();
        Ok(Box::new(guarded(|| Worker::open(Context::open(setup, Role::Bulk)?))?))
    }

    fn introduce(&mut self, peer: Rank, address: &[u8]) -> io::Result<()> {
        let card = postcard::from_bytes(address).map_err(io::Error::other)?;
        self.forget(peer);
        self.peers.by_rank.insert(peer, Peer { card, ep: None, counters: None });
        Ok(())
    }

    fn forget(&mut self, peer: Rank) {
        self.peers.disconnect(peer);
    }

    unsafe fn post(&mut self, transfer: Transfer) -> io::Result<Posted> {
        let Transfer { token, way, tag, bytes, .. } = transfer;
        let mut params = ucp_request_param_t {
            op_attr_mask: UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
            user_data: Rc::as_ptr(&self.ended).cast_mut().cast(),
            ..Default::default()
        };
        let (start, len) = (bytes.cast(), bytes.len());
        // SAFETY: the caller lends the memory until the request ends. UCX registers it if need be.
        let result = unsafe {
            match way {
                Way::To(peer) => {
                    params.cb.send = Some(on_sent);
                    self.unflushed = true;
                    (self.library.ucp_tag_send_nbx)(
                        self.peers.connect(peer)?,
                        start,
                        len,
                        tag,
                        &params,
                    )
                }
                Way::In => {
                    params.cb.recv = Some(on_received);
                    params.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
                    (self.library.ucp_tag_recv_nbx)(self.handle, start, len, tag, u64::MAX, &params)
                }
            }
        };
        let Some(request) = request("UCX", result)? else { return Ok(Posted::Sent) };
        self.requests.insert(request, token);
        Ok(Posted::Started)
    }

    fn cancel(&mut self, token: u64) {
        if let Some((&request, _)) = self.requests.iter().find(|(_, other)| **other == token) {
            // SAFETY: the request has not been freed.
            unsafe { (self.library.ucp_request_cancel)(self.handle, request) };
        }
    }

    fn progress(&mut self, completions: &mut Vec<Completion>) -> io::Result<()> {
        // SAFETY: the worker is open.
        unsafe { (self.library.ucp_worker_progress)(self.handle) };

        while let Some((request, status, len)) = { self.ended.borrow_mut().pop_front() } {
            let token = self.requests.remove(&request).expect("only transfers have callbacks");
            // SAFETY: the request has ended.
            unsafe { (self.library.ucp_request_free)(request) };
            completions.push(Completion { token, outcome: check("UCX", status).map(|()| len) });
        }
        Ok(())
    }

    /// A send completes once UCX has a copy, which may wait for room in a socket.
    fn settled(&mut self) -> bool {
        // SAFETY: the worker is open, and the request is freed once.
        unsafe {
            if let Some((flush, since)) = self.flush {
                if (self.library.ucp_request_check_status)(flush) == UCS_INPROGRESS {
                    return since.elapsed() > FLUSH_PATIENCE;
                }
                (self.library.ucp_request_free)(flush);
                self.flush = None;
            }
            if mem::take(&mut self.unflushed) {
                let result = (self.library.ucp_worker_flush_nbx)(self.handle, &Default::default());
                // A broken connection fails the next send to its peer.
                let flush = request("ucp_worker_flush_nbx", result).unwrap_or(None);
                self.flush = flush.map(|flush| (flush, Instant::now()));
            }
        }
        self.flush.is_none()
    }

    fn arm(&mut self) -> Wake {
        if !self.ended.borrow().is_empty() {
            return Wake::Now;
        }
        let Some(descriptor) = &self.descriptor else { return Wake::Never };
        // SAFETY: the worker is open, with `UCP_FEATURE_WAKEUP`.
        match unsafe { (self.library.ucp_worker_arm)(self.handle) } {
            UCS_OK => Wake::On(descriptor.clone()),
            UCS_ERR_BUSY => Wake::Now,
            _ => Wake::Never,
        }
    }

    fn pass_barrier(&mut self, seat: Seat, slot: usize) -> io::Result<bool> {
        let counters = self.counters.as_ref().expect("the worker has barriers");
        let (passed, rounds) = &mut self.barriers[slot];
        let signal = |peer, round| {
            self.unflushed = true;
            self.peers.counters(peer)?.increment(slot, round)
        };
        let over = rounds.advance(seat, signal, |round| counters.get(slot, round) > *passed)?;
        if over {
            log::trace!(slot, "a barrier of atomics is over");
            *passed += 1;
        }
        Ok(over)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let ranks: Vec<Rank> = self.peers.by_rank.keys().copied().collect();
        ranks.into_iter().for_each(|rank| self.peers.disconnect(rank));
        // SAFETY: the requests have not been freed, and nothing uses the worker after this.
        unsafe {
            for &request in self.requests.keys() {
                (self.library.ucp_request_cancel)(self.handle, request);
            }
            // UCX complains of requests that have not run to their end.
            for _ in 0..100 {
                if (self.library.ucp_worker_progress)(self.handle) == 0 {
                    break;
                }
            }
            self.drop_unexpected();
            for request in self.requests.keys().copied().chain(self.flush.map(|flush| flush.0)) {
                (self.library.ucp_request_free)(request);
            }
            (self.library.ucp_worker_destroy)(self.handle);
        }
    }
}

/// The worker's endpoints, each made on first use.
struct Peers {
    library: &'static Ucx,
    worker: ucp_worker_h,
    by_rank: FxHashMap<Rank, Peer>,
}

struct Peer {
    card: Card,
    ep: Option<ucp_ep_h>,
    counters: Option<RemoteCounters>,
}

impl Peers {
    fn get(&mut self, rank: Rank) -> io::Result<&mut Peer> {
        self.by_rank.get_mut(&rank).ok_or_else(|| io::Error::other(format!("rank {rank} is gone")))
    }

    fn connect(&mut self, rank: Rank) -> io::Result<ucp_ep_h> {
        /// Without a handler UCX prints the failure, or aborts. With one it fails the requests.
        extern "C" fn on_failure(_: *mut c_void, _: ucp_ep_h, status: ucs_status_t) {
            log::debug!(status, "a UCX endpoint failed");
        }
        let (create, worker) = (self.library.ucp_ep_create, self.worker);
        let peer = self.get(rank)?;
        if let Some(ep) = peer.ep {
            return Ok(ep);
        }
        let fields = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS
            | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE
            | UCP_EP_PARAM_FIELD_ERR_HANDLER;
        let params = ucp_ep_params {
            field_mask: fields.into(),
            address: peer.card.address.as_ptr().cast(),
            err_mode: UCP_ERR_HANDLING_MODE_PEER,
            err_handler: ucp_err_handler { cb: Some(on_failure), arg: ptr::null_mut() },
            ..Default::default()
        };
        let mut ep = ptr::null_mut();
        // SAFETY: the worker is open, and the address is another worker's.
        check("ucp_ep_create", unsafe { create(worker, &params, &mut ep) })?;
        Ok(*peer.ep.insert(ep))
    }

    fn counters(&mut self, rank: Rank) -> io::Result<&RemoteCounters> {
        let (library, ep) = (self.library, self.connect(rank)?);
        let peer = self.get(rank)?;
        Ok(match &mut peer.counters {
            Some(counters) => counters,
            // SAFETY: `disconnect` drops the counters first.
            none => none.insert(unsafe { RemoteCounters::new(library, ep, &peer.card.window)? }),
        })
    }

    /// Cuts the connection, and fails what was on its way.
    fn disconnect(&mut self, rank: Rank) {
        let Some(Peer { ep: Some(ep), counters, .. }) = self.by_rank.remove(&rank) else { return };
        drop(counters);
        let params = ucp_request_param_t {
            op_attr_mask: UCP_OP_ATTR_FIELD_FLAGS,
            flags: UCP_EP_CLOSE_FLAG_FORCE,
            ..Default::default()
        };
        // SAFETY: the endpoint is open, and a request that is freed early still runs to its end.
        unsafe {
            if let Ok(Some(close)) = request("UCX", (self.library.ucp_ep_close_nbx)(ep, &params)) {
                (self.library.ucp_request_free)(close);
            }
        }
    }
}
