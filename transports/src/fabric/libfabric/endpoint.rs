//! A libfabric endpoint as a [`Port`].

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::Arc;

use rcoll_core::{Rank, log};
use rcoll_libfabric_sys::*;
use rustc_hash::FxHashMap;

use super::barrier::Groups;
use super::choice::{Choice, Info};
use super::contexts::{Contexts, Purpose};
use super::object::{Object, call};
use super::{check, error};
use crate::fabric::guard::guarded;
use crate::fabric::port::{Abilities, Completion, Port, Posted, Region, Seat, Transfer, Wake, Way};

/// The objects are declared in the order in which they must be closed.
pub(super) struct Endpoint {
    groups: Option<Groups>,
    regions: FxHashMap<Region, Registration>,
    ep: Object<fid_ep>,
    /// Only with `groups`.
    eq: Option<Object<fid_eq>>,
    cq: Object<fid_cq>,
    av: Object<fid_av>,
    domain: Object<fid_domain>,
    fabric: Object<fid_fabric>,
    contexts: Contexts,
    choice: Choice,
    descriptor: Option<Arc<OwnedFd>>,
    name: Vec<u8>,
    peers: FxHashMap<Rank, fi_addr_t>,
    abilities: Abilities,
    inject_size: usize,
    mr_mode: u32,
    regions_made: u64,
}

impl Endpoint {
    pub fn open(choice: Choice, info: &Info) -> io::Result<Endpoint> {
        let info = info.get();
        // SAFETY: `info` is an offer that `choice` keeps alive, and each call is as its manual page
        // describes it. On an error the objects so far are closed in reverse order.
        unsafe {
            let fabric = Object::open("fi_fabric", |fabric| {
                (choice.library.fi_fabric)((*info).fabric_attr, fabric, null_mut())
            })?;
            let domain = Object::open("fi_domain", |domain| {
                call!(fabric, ops.domain(info, domain, null_mut()))
            })?;
            let mut table = fi_av_attr { type_: FI_AV_TABLE, ..Default::default() };
            let av = Object::open("fi_av_open", |av| {
                call!(domain, ops.av_open(&mut table, av, null_mut()))
            })?;
            let (cq, descriptor) = open_queue(&domain)?;
            let collective = (*info).caps & FI_COLLECTIVE != 0;
            let open_events =
                |eq| call!(fabric, ops.eq_open(&mut Default::default(), eq, null_mut()));
            let eq = collective.then(|| Object::open("fi_eq_open", open_events)).transpose()?;
            let ep = Object::open("fi_endpoint", |ep| {
                call!(domain, ops.endpoint(info, ep, null_mut()))
            })?;
            check("fi_ep_bind", ep.bind(&av, 0))?;
            check("fi_ep_bind", ep.bind(&cq, FI_SEND | FI_RECV))?;
            check("fi_ep_bind", eq.as_ref().map_or(0, |eq| ep.bind(eq, 0)))?;
            check("fi_enable", ep.control(FI_ENABLE, null_mut()))?;

            let mut name = vec![0; MAX_NAME];
            let mut len = name.len();
            check("fi_getname", call!(ep, cm.getname(name.as_mut_ptr().cast(), &mut len)))?;
            name.truncate(len);

            let fi_ep_attr { max_msg_size, mem_tag_format, .. } = *(*info).ep_attr;
            let demands = choice.demands;
            let demanded_mode = if demands.registration { FI_MR_LOCAL | FI_MR_ENDPOINT } else { 0 };
            let abilities = Abilities {
                max_message: max_msg_size.min(demands.max_message.unwrap_or(usize::MAX)),
                // The format's leading zeros are the bits that the provider ignores.
                tag_mask: u64::MAX >> (mem_tag_format.leading_zeros() % 64),
                barrier: collective,
                on_sockets: choice.plain.is_on_sockets(),
                // This pair crashes in `fi_close`, as of 1.17. Where it stands in for hardware, it must
                // take callers' memory all the same.
                closes_safely: demands.registration
                    || !choice.plain.provider().starts_with("tcp;ofi_rxm"),
                fears_segments: choice.plain.provider().contains("ofi_rxm"),
            };
            Ok(Endpoint {
                groups: collective.then(|| Groups::new(&choice.plain.provider())),
                regions: FxHashMap::default(),
                ep,
                eq,
                cq,
                av,
                domain,
                fabric,
                contexts: Contexts::default(),
                descriptor,
                name,
                peers: FxHashMap::default(),
                abilities,
                inject_size: (*(*info).tx_attr).inject_size,
                mr_mode: (*(*info).domain_attr).mr_mode as u32 | demanded_mode,
                regions_made: 0,
                choice,
            })
        }
    }

    #[inline]
    fn complete(&mut self, context: *mut c_void, outcome: io::Result<usize>) -> Option<Completion> {
        // Injected messages fail without a context of ours, and collectives have traffic of their own.
        let ours = (outcome.is_ok() && self.groups.is_none()) || self.contexts.owns(context);
        // SAFETY: any other completion has the context that its operation was given, or null.
        let purpose = ours.then(|| unsafe { self.contexts.end(context) }).flatten();
        match (purpose, &mut self.groups) {
            (Some(Purpose::Transfer(token)), _) => return Some(Completion { token, outcome }),
            (Some(Purpose::Barrier(slot)), Some(groups)) => {
                groups.on_passed(slot, outcome.map(drop))
            }

            _ => log::debug!(?outcome, "libfabric reported on no known operation"),
        }
        None
    }

    fn read_error(&mut self) -> io::Result<Option<Completion>> {
        // Room for what later versions have appended to the entry.
        let mut entry = [fi_cq_err_entry::default(); 2];
        // SAFETY: the queue is open. With `err_data_size` zero, it needs no buffer for details.
        let result = unsafe { call!(self.cq, ops.readerr(entry.as_mut_ptr(), 0)) } as c_int;
        if result == -libc::EAGAIN {
            return Ok(None);
        }
        check("fi_cq_readerr", result)?;
        Ok(self.complete(entry[0].op_context, Err(error("libfabric", entry[0].err.abs()))))
    }
}

/// More than the address of any provider.
const MAX_NAME: usize = 1024;

/// Opens a completion queue, with a descriptor to sleep on if the provider has one.
fn open_queue(domain: &Object<fid_domain>) -> io::Result<(Object<fid_cq>, Option<Arc<OwnedFd>>)> {
    let open = |wait_obj| {
        let mut attr = fi_cq_attr { format: FI_CQ_FORMAT_MSG, wait_obj, ..Default::default() };
        // SAFETY: the domain is open.
        unsafe {
            Object::open("fi_cq_open", |cq| call!(domain, ops.cq_open(&mut attr, cq, null_mut())))
        }
    };
    if let Ok(cq) = open(FI_WAIT_FD) {
        let mut fd: c_int = -1;
        // SAFETY: for this kind of queue the command stores a descriptor, which is open while the
        // queue is. A sleeper may outlast the queue, so it gets a copy.
        unsafe {
            if cq.control(FI_GETWAIT, (&raw mut fd).cast()) == 0 {
                return Ok((cq, Some(Arc::new(BorrowedFd::borrow_raw(fd).try_clone_to_owned()?))));
            }
        }
    }
    Ok((open(FI_WAIT_NONE)?, None))
}

impl Port for Endpoint {
    fn address(&self) -> Vec<u8> {
        self.name.clone()
    }

    fn abilities(&self) -> Abilities {
        self.abilities
    }

    fn open_for_bulk(&self) -> io::Result<Box<dyn Port>> {
        Ok(Box::new(guarded(|| Endpoint::open(self.choice.clone(), &self.choice.plain))?))
    }

    fn introduce(&mut self, peer: Rank, address: &[u8]) -> io::Result<()> {
        // The call takes no length, so a short address must not end where the provider reads.
        let mut padded = address.to_vec();
        padded.resize(MAX_NAME + 1, 0);
        let mut entry = FI_ADDR_NOTAVAIL;
        // SAFETY: there is one address, and room for one result.
        let inserted = unsafe {
            call!(self.av, ops.insert(padded.as_ptr().cast(), 1, &mut entry, 0, null_mut()))
        };
        check("fi_av_insert", if inserted == 0 { -libc::EADDRNOTAVAIL } else { inserted })?;
        self.peers.insert(peer, entry);
        Ok(())
    }

    unsafe fn register(&mut self, bytes: *mut [u8], way: Option<Way>) -> io::Result<Region> {
        if self.mr_mode & FI_MR_LOCAL == 0 || bytes.is_empty() {
            return Ok(Region::default());
        }
        let access = match way {
            Some(Way::To(_)) => FI_SEND,
            Some(Way::In) => FI_RECV,
            None => FI_SEND | FI_RECV,
        };
        self.regions_made += 1;
        let (start, len, key) = (bytes.cast(), bytes.len(), self.regions_made);
        // SAFETY: the caller keeps the memory valid, and the key is new.
        let mr = unsafe {
            Object::open("fi_mr_reg", |mr| {
                call!(self.domain, mr.reg(start, len, access, 0, key, 0, mr, null_mut()))
            })?
        };
        if self.mr_mode & FI_MR_ENDPOINT != 0 {
            let simulated = self.choice.demands.registration;
            let excuse = |result| if simulated && result == -libc::ENOSYS { 0 } else { result };
            check("fi_mr_bind", excuse(mr.bind(&self.ep, 0)))?;
            // SAFETY: the command has no argument.
            check("fi_mr_enable", excuse(unsafe { mr.control(FI_ENABLE, null_mut()) }))?;
        }
        let _lock = self.choice.demands.registration.then(|| Lock::new(bytes)).transpose()?;
        self.regions.insert(Region(key), Registration { mr, _lock });
        Ok(Region(key))
    }

    fn deregister(&mut self, region: Region) {
        self.regions.remove(&region);
    }

    unsafe fn post(&mut self, transfer: Transfer) -> io::Result<Posted> {
        let Transfer { token, way, tag, bytes, region } = transfer;
        // SAFETY: the registration is open.
        let mut desc =
            self.regions.get(&region).map_or(null_mut(), |r| unsafe { (*r.mr.get()).mem_desc });
        let (start, len) = (bytes.cast::<c_void>(), bytes.len());
        let started = self.contexts.start(Purpose::Transfer(token), |context| {
            // SAFETY: the caller lends the memory, and `contexts` the context, until the end.
            unsafe {
                match way {
                    Way::In => {
                        let anyone = FI_ADDR_NOTAVAIL;
                        call!(self.ep, tagged.recv(start, len, desc, anyone, tag, 0, context))
                    }
                    // `fi_tinject` would be as fast, but never says when the message has left.
                    Way::To(peer) if len <= self.inject_size => {
                        let message = fi_msg_tagged {
                            msg_iov: &iovec { iov_base: start, iov_len: len },
                            desc: &mut desc,
                            iov_count: 1,
                            addr: self.peers[&peer],
                            tag,
                            context,
                            ..Default::default()
                        };
                        call!(self.ep, tagged.sendmsg(&message, FI_INJECT | FI_COMPLETION))
                    }
                    Way::To(peer) => {
                        call!(
                            self.ep,
                            tagged.send(start, len, desc, self.peers[&peer], tag, context)
                        )
                    }
                }
            }
        })?;
        Ok(if started { Posted::Started } else { Posted::Later })
    }

    fn cancel(&mut self, token: u64) {
        if let Some(context) = self.contexts.find(Purpose::Transfer(token)) {
            // SAFETY: the operation is under way. The result comes through the queue.
            unsafe { call!(self.ep, ops.cancel(context)) };
        }
    }

    fn progress(&mut self, completions: &mut Vec<Completion>) -> io::Result<()> {
        const BATCH: usize = 32;
        // A provider may report errors without end once a peer is dead. The engine must get its turn.
        for _ in 0..BATCH {
            let mut entries = [MaybeUninit::<fi_cq_msg_entry>::uninit(); BATCH];
            // SAFETY: the queue has this format.
            let result = unsafe { call!(self.cq, ops.read(entries.as_mut_ptr().cast(), BATCH)) };
            let count = match result as c_int {
                result if result == -libc::EAGAIN => return Ok(()),
                result if result == -(FI_EAVAIL as c_int) => {
                    completions.extend(self.read_error()?);
                    continue;
                }
                result => check("fi_cq_read", result).map(|()| result as usize)?,
            };
            for entry in &entries[..count] {
                // SAFETY: the call filled this many.
                let entry = unsafe { entry.assume_init_ref() };
                completions.extend(self.complete(entry.op_context, Ok(entry.len)));
            }
            if count < BATCH {
                break;
            }
        }
        Ok(())
    }

    fn arm(&mut self) -> Wake {
        let Some(descriptor) = &self.descriptor else { return Wake::Never };
        // SAFETY: the queue is open, and belongs to this fabric.
        match unsafe { call!(self.fabric, ops.trywait(&mut self.cq.fid(), 1)) } {
            0 => Wake::On(descriptor.clone()),
            result if result == -libc::EAGAIN => Wake::Now,
            _ => Wake::Never,
        }
    }

    fn prepare_barriers(&mut self, seat: Seat, slots: usize) -> io::Result<()> {
        let (Some(groups), Some(eq)) = (&mut self.groups, &self.eq) else { return Ok(()) };
        groups.join(&self.ep, eq, &self.av, seat.size, slots)
    }

    fn pass_barrier(&mut self, _seat: Seat, slot: usize) -> io::Result<bool> {
        let groups = self.groups.as_mut().expect("the endpoint has barriers");
        groups.pass(slot, |group| {
            self.contexts.start(Purpose::Barrier(slot), |context| {
                // SAFETY: the endpoint has joined the group.
                unsafe { call!(self.ep, collective.barrier(group, context)) }
            })
        })
    }
}

impl Drop for Endpoint {
    /// Registrations must outlast the transfers that use them. A provider that wants them closed
    /// first refuses this call, and gets its way when the fields are dropped.
    fn drop(&mut self) {
        self.groups = None;
        self.ep.close();
    }
}

struct Registration {
    mr: Object<fid_mr>,
    _lock: Option<Lock>,
}

/// Locked memory, which stands in for a driver's pinning under [`super::Demands`].
struct Lock(*mut [u8]);

// SAFETY: a lock belongs to the process.
unsafe impl Send for Lock {}

impl Lock {
    fn new(bytes: *mut [u8]) -> io::Result<Lock> {
        // SAFETY: locking changes no contents.
        match unsafe { rustix::mm::mlock(bytes.cast(), bytes.len()) } {
            Ok(()) => Ok(Lock(bytes)),
            Err(errno) => Err(error("fi_mr_reg", errno.raw_os_error())),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // SAFETY: nor does unlocking.
        let _ = unsafe { rustix::mm::munlock(self.0.cast(), self.0.len()) };
    }
}
