//! The backends that run on a fabric library: libfabric and UCX.
//!
//! Each library is reduced to a `Port`, which sends tagged messages in no particular order. All
//! else is shared:
//!
//! | Module | Job |
//! |---|---|
//! | `courier` | packs frames into registered buffers, orders them, and turns strangers away |
//! | `bulk` | moves large messages between the callers' buffers |
//! | `barrier` | shares the fabric's barriers among communicators |
//! | `parting` | decides when a port may close |
//! | `transport` | joins these into a `Transport`, and sleeps |

mod barrier;
mod bell;
mod buffers;
mod bulk;
mod courier;
mod guard;
mod libfabric;
mod link;
mod packet;
mod pages;
mod parting;
mod port;
#[cfg(test)]
mod tests;
mod transport;
mod ucx;

use std::io;
use std::net::IpAddr;

use rcoll_core::{Error, Result};

pub use self::libfabric::Demands;
use self::transport::Opened;
use crate::backend::Backend;
use crate::net::{self, Iface, Reach, Settings};

/// Opens libfabric, on the provider that it ranks first among those that `FI_PROVIDER` allows.
pub fn libfabric(settings: &Settings, reach: Reach) -> Result<Box<dyn Backend>> {
    demanding_libfabric(settings, reach, Demands::default())
}

/// Like [`libfabric()`], with the demands of hardware added, so that tests can run them without it.
pub fn demanding_libfabric(
    settings: &Settings,
    reach: Reach,
    demands: Demands,
) -> Result<Box<dyn Backend>> {
    backend(libfabric::open(&Network::of(settings, reach)?, demands))
}

/// Opens UCX, on the transports that `UCX_TLS` allows.
pub fn ucx(settings: &Settings, reach: Reach) -> Result<Box<dyn Backend>> {
    backend(ucx::open(&Network::of(settings, reach)?))
}

fn backend(opened: io::Result<Opened>) -> Result<Box<dyn Backend>> {
    Ok(Box::new(opened.map_err(|error| Error::Join(error.to_string()))?))
}

/// The IP addresses on which a library may listen. Fabrics that have none are always allowed.
#[derive(Clone)]
enum Network {
    /// The job is on one host.
    Loopback,
    /// The user named these interfaces.
    Chosen(Vec<(String, IpAddr)>),
    /// Any, though the rendezvous is known to be reachable through `route`.
    Any { route: Option<(String, IpAddr)> },
}

impl Network {
    fn of(settings: &Settings, reach: Reach) -> Result<Network> {
        if settings.tls.is_some() {
            let why = "libfabric and UCX cannot encrypt, so TLS needs the transport auto or tcp";
            return Err(Error::Join(why.into()));
        }
        let only = |ip: IpAddr| Iface::Subnet(ip, if ip.is_ipv4() { 32 } else { 128 });
        let bound = settings.bind.filter(|ip| !ip.is_unspecified()).map(only);
        Ok(match (bound.as_ref().or(settings.iface.as_ref()), reach) {
            (Some(iface), _) => Network::Chosen(net::interfaces_of(iface)?),
            (None, Reach::OneHost) => Network::Loopback,
            (None, Reach::Toward(rendezvous)) => {
                let ip = net::route_to(rendezvous).ok().filter(|ip| !ip.is_loopback());
                Network::Any { route: ip.and_then(|ip| net::interfaces_of(&only(ip)).ok()?.pop()) }
            }
            (None, Reach::Unknown) => Network::Any { route: None },
        })
    }
}
