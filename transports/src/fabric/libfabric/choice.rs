//! Chooses a provider and a network among those that libfabric offers.

use std::ffi::{CStr, c_char};
use std::net::IpAddr;
use std::sync::Arc;
use std::{env, io, iter, ptr};

use rcoll_libfabric_sys::*;

use super::{Demands, check};
use crate::fabric::Network;

/// What to open endpoints from.
#[derive(Clone)]
pub(super) struct Choice {
    pub library: &'static Libfabric,
    pub plain: Info,
    /// The same provider and network with `FI_COLLECTIVE`, if it has that.
    pub collective: Option<Info>,
    pub demands: Demands,
}

impl Choice {
    pub fn make(
        library: &'static Libfabric,
        network: &Network,
        demands: Demands,
    ) -> io::Result<Choice> {
        let offers = offers(library, FI_TAGGED)?;
        let plain = match network {
            // With no such offer, the user's variables have ruled out all but a real network.
            Network::Loopback => (offers.iter())
                .find(|offer| offer.ip().is_none_or(|ip| ip.is_loopback()))
                .or(offers.first()),
            Network::Chosen(interfaces) => offers.iter().find(|offer| {
                offer.ip().is_none_or(|ip| interfaces.iter().any(|(_, chosen)| *chosen == ip))
            }),
            Network::Any { route } => offers.first().and_then(|best| {
                // The first of the best provider's networks, unless another is known to work.
                let same = offers.iter().filter(|offer| offer.provider() == best.provider());
                same.min_by_key(|offer| {
                    let ip = offer.ip();
                    (
                        route.as_ref().is_some_and(|route| ip != Some(route.1)),
                        ip.is_some_and(|ip| ip.is_loopback()),
                    )
                })
            }),
        };
        let plain = plain.ok_or_else(|| nothing_fits(&offers))?.clone();
        let collective = self::offers(library, FI_TAGGED | FI_COLLECTIVE)?
            .into_iter()
            .find(|offer| offer.identity() == plain.identity());
        Ok(Choice { library, plain, collective, demands })
    }
}

fn nothing_fits(offers: &[Info]) -> io::Error {
    let mut offered: Vec<_> =
        offers.iter().map(|offer| format!("{} on {}", offer.provider(), offer.domain())).collect();
    offered.sort();
    offered.dedup();
    io::Error::other(if offers.is_empty() {
        let filter = env::var("FI_PROVIDER").map(|names| format!(" for FI_PROVIDER={names:?}"));
        format!(
            "libfabric has no provider with reliable tagged messages{}. `fi_info -c FI_TAGGED -t \
             FI_EP_RDM` (Debian: libfabric-bin) lists those that work here; tcp needs no hardware, \
             and the others need a libfabric built with them and their device's drivers",
            filter.unwrap_or_default()
        )
    } else {
        format!("libfabric offers nothing on RCOLL_IFACE, only {}", offered.join(", "))
    })
}

/// The endpoints with these capabilities that rcoll could drive, best first.
fn offers(library: &'static Libfabric, caps: u64) -> io::Result<Vec<Info>> {
    // SAFETY: a copy of nothing is a zeroed `fi_info` with all its parts, or null.
    let hints = List { library, head: unsafe { (library.fi_dupinfo)(ptr::null()) } };
    if hints.head.is_null() {
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    let mut list = List { library, head: ptr::null_mut() };
    // SAFETY: the hints and their parts are valid, and `list` frees the answer.
    let result = unsafe {
        let hints = &mut *hints.head;
        hints.caps = caps;
        hints.mode = FI_CONTEXT | FI_CONTEXT2;
        (*hints.ep_attr).type_ = FI_EP_RDM;
        let domain = &mut *hints.domain_attr;
        domain.threading = FI_THREAD_DOMAIN;
        domain.data_progress = FI_PROGRESS_MANUAL;
        domain.resource_mgmt = FI_RM_ENABLED;
        // The last three concern only remote access, which rcoll does not ask for.
        domain.mr_mode =
            (FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_VIRT_ADDR | FI_MR_PROV_KEY)
                as i32;
        (library.fi_getinfo)(API_VERSION, ptr::null(), ptr::null(), 0, hints, &mut list.head)
    };
    if result != -libc::ENODATA {
        check("fi_getinfo", result)?;
    }
    let list = Arc::new(list);
    // SAFETY: each entry of the list is valid, and the last one's `next` is null.
    let next = |entry: &ptr::NonNull<fi_info>| ptr::NonNull::new(unsafe { entry.as_ref().next });
    let entries = iter::successors(ptr::NonNull::new(list.head), next);
    Ok(entries.map(|entry| Info { entry: entry.as_ptr(), _list: list.clone() }).collect())
}

struct List {
    library: &'static Libfabric,
    head: *mut fi_info,
}

// SAFETY: a list is only read once it is shared, and any thread may free it.
unsafe impl Send for List {}
// SAFETY: as above.
unsafe impl Sync for List {}

impl Drop for List {
    fn drop(&mut self) {
        // SAFETY: the list came from this library, or is null.
        unsafe { (self.library.fi_freeinfo)(self.head) }
    }
}

/// One offer of libfabric's.
#[derive(Clone)]
pub(super) struct Info {
    entry: *mut fi_info,
    _list: Arc<List>,
}

// SAFETY: the entry is part of the list.
unsafe impl Send for Info {}

impl Info {
    pub fn get(&self) -> *mut fi_info {
        self.entry
    }

    pub fn provider(&self) -> String {
        // SAFETY: an entry has all its parts, and its strings end.
        unsafe { text((*(*self.entry).fabric_attr).prov_name) }
    }

    pub fn is_on_sockets(&self) -> bool {
        matches!(self.provider().split(';').next(), Some("tcp" | "net" | "sockets" | "udp"))
    }

    fn domain(&self) -> String {
        // SAFETY: as above.
        unsafe { text((*(*self.entry).domain_attr).name) }
    }

    fn identity(&self) -> (String, String, Option<IpAddr>) {
        (self.provider(), self.domain(), self.ip())
    }

    /// Where the endpoint would listen, if it has an IP address.
    fn ip(&self) -> Option<IpAddr> {
        // SAFETY: in these formats the address is a socket address of the family that it names.
        unsafe {
            let fi_info { addr_format, src_addr, .. } = *self.entry;
            if src_addr.is_null() || !matches!(addr_format, FI_SOCKADDR..=FI_SOCKADDR_IN6) {
                return None;
            }
            match (*src_addr.cast::<libc::sockaddr>()).sa_family.into() {
                libc::AF_INET => Some(
                    (*src_addr.cast::<libc::sockaddr_in>()).sin_addr.s_addr.to_ne_bytes().into(),
                ),
                libc::AF_INET6 => {
                    Some((*src_addr.cast::<libc::sockaddr_in6>()).sin6_addr.s6_addr.into())
                }
                _ => None,
            }
        }
    }
}

/// # Safety
///
/// `string` is null or a C string.
unsafe fn text(string: *const c_char) -> String {
    match string.is_null() {
        true => String::new(),
        // SAFETY: as the caller promises.
        false => unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned(),
    }
}
