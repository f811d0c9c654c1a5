//! Chooses the addresses that a rank listens on.

use std::io::{self, ErrorKind};
use std::iter;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};

use rcoll_core::{Error, Result};

use super::{Address, Iface, Ports, Reach, Settings, explain};
use crate::sys::fork::Uninherited;
use crate::sys::socket;

/// A host with more addresses than this needs `RCOLL_IFACE` if none of the first ones will do.
const MOST_ADDRESSES: usize = 16;

/// How many ports to ask the kernel for, when one must be free on several addresses.
const PORT_ATTEMPTS: usize = 64;

/// One port, open on each address that a peer might need.
pub(crate) struct Listeners {
    sockets: Vec<(IpAddr, Uninherited<TcpListener>)>,
    address: Address,
}

impl Listeners {
    pub fn open(settings: &Settings, reach: Reach) -> Result<Listeners> {
        let chosen = match (settings.bind, &settings.iface) {
            (Some(ip), _) => Some(vec![ip]),
            (None, Some(iface)) => {
                Some(interfaces_of(iface)?.into_iter().map(|(_, ip)| ip).collect())
            }
            (None, None) => None,
        };
        let automatic = chosen.is_none();
        let ips = chosen.map_or_else(|| addresses_for(reach), Ok)?;
        let (port, sockets) = listen(&ips, settings.ports.as_ref())?;

        let mut address = Address { network: socket::network_identity(), ..Address::default() };
        if let Some(advertise) = &settings.advertise {
            address.outer.push((advertise.host.clone(), advertise.port.unwrap_or(port)));
            return Ok(Listeners { sockets, address });
        }
        for &(ip, _) in &sockets {
            if ip.is_unspecified() {
                // A socket on `::` takes IPv4 as well, and one on `0.0.0.0` nothing else.
                let reachable =
                    outer_addresses()?.into_iter().filter(|o| ip.is_ipv6() || o.is_ipv4());
                address.outer.extend(reachable.map(|outer| (outer.to_string(), port)));
                address.loopback = Some(SocketAddr::new(loopback_like(ip), port));
            } else if automatic && ip.is_loopback() {
                address.loopback = Some(SocketAddr::new(ip, port));
            } else {
                address.outer.push((ip.to_string(), port));
            }
        }
        Ok(Listeners { sockets, address })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Stops listening beyond this host, unless the user chose the address.
    pub fn keep_to_loopback(&mut self) {
        if self.address.loopback.is_some() {
            self.sockets.retain(|(ip, _)| ip.is_loopback() || ip.is_unspecified());
        }
    }

    pub fn sockets(&self) -> impl Iterator<Item = &TcpListener> {
        self.sockets.iter().map(|(_, socket)| &**socket)
    }
}

/// The addresses to listen on when the user chose none, the most promising first.
fn addresses_for(reach: Reach) -> Result<Vec<IpAddr>> {
    let outer = match reach {
        Reach::OneHost => Vec::new(),
        // A rendezvous on this host says nothing about the peers: on Debian, the host's own name
        // stands for 127.0.1.1.
        Reach::Toward(rendezvous) => match route_to(rendezvous) {
            Ok(ip) if is_outer(ip) => vec![ip],
            _ => outer_addresses()?,
        },
        Reach::Unknown => outer_addresses()?,
    };
    let loopback = match UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)) {
        Err(error) if socket::is_unroutable(&error) => Ipv6Addr::LOCALHOST.into(),
        _ => Ipv4Addr::LOCALHOST.into(),
    };
    Ok(iter::once(loopback).chain(outer).collect())
}

/// The local address from which `target` is reached. Connecting a UDP socket sends nothing.
pub fn route_to(target: SocketAddr) -> io::Result<IpAddr> {
    let any: IpAddr = match target {
        SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(target)?;
    Ok(socket.local_addr()?.ip().to_canonical())
}

/// The names and addresses of the interfaces that `iface` chooses. There is at least one.
pub fn interfaces_of(iface: &Iface) -> Result<Vec<(String, IpAddr)>> {
    let all = interfaces()?;
    let matching = all.iter().filter(|(name, ip)| iface.matches(name, *ip));
    let ips: Vec<_> = matching.take(MOST_ADDRESSES).cloned().collect();
    if ips.is_empty() {
        let all: Vec<String> = all.iter().map(|(name, ip)| format!("{name} ({ip})")).collect();
        let expected = format!("it matches none of this host's addresses: {}", all.join(", "));
        return Err(Error::setting("RCOLL_IFACE", iface, expected));
    }
    Ok(ips)
}

fn outer_addresses() -> Result<Vec<IpAddr>> {
    let ips = interfaces()?.into_iter().map(|(_, ip)| ip);
    Ok(ips.filter(|&ip| is_outer(ip)).take(MOST_ADDRESSES).collect())
}

fn interfaces() -> Result<Vec<(String, IpAddr)>> {
    let mut all = socket::interfaces().map_err(|error| {
        Error::Join(format!("cannot list the network interfaces: {}", explain(error)))
    })?;
    all.retain(|&(_, ip)| !needs_scope(ip));
    Ok(all)
}

fn is_outer(ip: IpAddr) -> bool {
    !ip.is_loopback() && !needs_scope(ip)
}

/// Such an address means nothing without the name of an interface on the dialer's host.
fn needs_scope(ip: IpAddr) -> bool {
    matches!(ip, IpAddr::V6(ip) if ip.is_unicast_link_local())
}

fn loopback_like(ip: IpAddr) -> IpAddr {
    if ip.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() }
}

type Bound = (u16, Vec<(IpAddr, Uninherited<TcpListener>)>);

/// What `bind` gives for the first of `ports` that is not in use. Without any, the kernel chooses.
pub fn on_free_port<T>(
    ports: Option<&Ports>,
    bind: impl FnMut(u16) -> io::Result<T>,
) -> io::Result<T> {
    let candidates = ports.map_or(vec![0; PORT_ATTEMPTS], |ports| ports.0.clone().collect());
    let in_use = |error: &io::Error| error.kind() == ErrorKind::AddrInUse;
    let bound = candidates.into_iter().map(bind).find(|bound| !bound.as_ref().is_err_and(in_use));
    bound.unwrap_or_else(|| {
        Err(io::Error::other(match ports {
            Some(ports) => format!("no port in {ports} is free: widen RCOLL_PORTS"),
            None => "no port is free".into(),
        }))
    })
}

/// Finds a port that is free on all of `ips`.
fn listen(ips: &[IpAddr], ports: Option<&Ports>) -> Result<Bound> {
    on_free_port(ports, |port| listen_at(ips, port)).map_err(|error| {
        let ips: Vec<String> = ips.iter().map(IpAddr::to_string).collect();
        Error::Join(format!("cannot listen on {}: {}", ips.join(", "), explain(error)))
    })
}

/// Passes over addresses that are listed but not usable yet, as long as one is.
fn listen_at(ips: &[IpAddr], mut port: u16) -> io::Result<Bound> {
    let mut sockets = Vec::new();
    let mut unusable = ErrorKind::AddrNotAvailable.into();
    for &ip in ips {
        match socket::listen(SocketAddr::new(ip, port)) {
            Ok(socket) => {
                port = socket.local_addr()?.port();
                sockets.push((ip, socket));
            }
            Err(error) if socket::is_unroutable(&error) => unusable = error,
            Err(error) => return Err(error),
        }
    }
    if sockets.is_empty() { Err(unusable) } else { Ok((port, sockets)) }
}
