//! Where the head serves the rendezvous.

use std::env;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};
use rcoll_transports::handshake::Secret;
use rcoll_transports::net;
use rcoll_transports::rendezvous::Server;
use rcoll_transports::sys::socket;

use crate::plan::Plan;

pub struct Rendezvous {
    pub server: Server,
    pub secret: Secret,
    /// Where it might be reached. There is at least one address.
    pub addresses: Vec<SocketAddr>,
}

impl Rendezvous {
    pub fn serve(plan: &Plan, secret: Secret) -> Result<Rendezvous> {
        let mut ports = None;
        let mut ips: Vec<IpAddr> = Vec::new();
        if plan.hosts.iter().any(|host| host.remote.is_some()) {
            ports = setting("RCOLL_PORTS")?;
            ips = match setting("RCOLL_IFACE")? {
                Some(iface) => net::interfaces_of(&iface)?.iter().take(1).map(|i| i.1).collect(),
                None => socket::interfaces()?.iter().map(|i| i.1).filter(is_outer).collect(),
            };
        }
        if ips.is_empty() {
            ips.push(Ipv4Addr::LOCALHOST.into());
        }
        let ip = match ips[..] {
            [only] => only,
            _ if ips.iter().any(IpAddr::is_ipv6) => Ipv6Addr::UNSPECIFIED.into(),
            _ => Ipv4Addr::UNSPECIFIED.into(),
        };
        let bind = |port| Server::bind(SocketAddr::new(ip, port), plan.size, secret.clone());
        let server = net::on_free_port(ports.as_ref(), bind)
            .with_context(|| format!("cannot serve the rendezvous on {ip}"))?;
        let addresses =
            ips.iter().map(|&ip| SocketAddr::new(ip, server.address().port())).collect();
        Ok(Rendezvous { server, secret, addresses })
    }
}

/// Whether `ip` can mean the same on another host.
fn is_outer(ip: &IpAddr) -> bool {
    !ip.is_loopback() && !matches!(ip, IpAddr::V6(ip) if ip.is_unicast_link_local())
}

fn setting<T: FromStr<Err = String>>(name: &str) -> Result<Option<T>> {
    let text = env::var(name).ok().filter(|text| !text.trim().is_empty());
    let parse = |text: String| text.parse().map_err(|why| anyhow!("{name}={text:?}: {why}"));
    text.map(parse).transpose()
}
