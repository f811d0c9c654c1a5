//! Chooses the addresses at which to dial each peer.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::thread;
use std::time::{Duration, Instant};

use rcoll_core::{Error, Rank, Result};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The pause before a name that is not known yet is looked up again.
const LOOKUP_PAUSE: Duration = Duration::from_millis(200);

/// Where one rank listens, as it tells its peers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Address {
    /// The same for ranks that share a loopback interface, where the system tells.
    pub network: Option<u64>,
    /// For those ranks.
    pub loopback: Option<SocketAddr>,
    /// Hosts and ports for all others, the most promising first.
    pub outer: Vec<(String, u16)>,
}

impl Address {
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("plain data can be serialized")
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Address> {
        postcard::from_bytes(bytes).ok()
    }

    /// Whether `self` can reach `other` over loopback.
    fn is_beside(&self, other: &Address) -> bool {
        match (self.outer.first(), other.outer.first()) {
            // Machines restored from one snapshot agree in `network`, but not in their addresses.
            (Some((ours, _)), Some((theirs, _))) => {
                self.network.is_some() && self.network == other.network && ours == theirs
            }
            _ => self.network == other.network,
        }
    }

    /// Every address that may lead to this rank from elsewhere.
    pub fn resolve(&self) -> std::io::Result<Vec<SocketAddr>> {
        let mut all = Vec::new();
        for (host, port) in &self.outer {
            let named = |error| std::io::Error::other(format!("{host}: {error}"));
            all.extend((host.as_str(), *port).to_socket_addrs().map_err(named)?);
        }
        Ok(all)
    }
}

/// Where all ranks listen, as seen from one of them.
pub(crate) struct Directory {
    /// For each rank, its network and the addresses to try.
    entries: Vec<(Option<u64>, Vec<SocketAddr>)>,
    /// For each network, an address that has led there.
    proven: FxHashMap<Option<u64>, IpAddr>,
}

impl Directory {
    /// Reads the ranks' addresses. Names are looked up now, so that no dial waits for that.
    pub fn new(rank: Rank, addresses: &[Vec<u8>], deadline: Instant) -> Result<Directory> {
        let parse = |peer: Rank| {
            Address::from_bytes(&addresses[peer])
                .ok_or_else(|| Error::Join(format!("the address of rank {peer} is not rcoll's")))
        };
        let own = parse(rank)?;
        let own_ips: Vec<IpAddr> = own.outer.iter().filter_map(|(ip, _)| ip.parse().ok()).collect();
        let entry = |peer: Rank| {
            let address = parse(peer)?;
            let mut candidates = match address.loopback {
                Some(loopback) if own.is_beside(&address) => vec![loopback],
                _ if peer == rank => Vec::new(),
                _ => resolve(peer, &address, deadline)?,
            };
            // Docker gives every host a bridge with the same address, which leads back here.
            let leads_away = |candidate: &SocketAddr| !own_ips.contains(&candidate.ip());
            if address.network != own.network && candidates.iter().any(leads_away) {
                candidates.retain(leads_away);
            }
            Ok((address.network, candidates))
        };
        let entries = (0..addresses.len()).map(entry).collect::<Result<_>>()?;
        Ok(Directory { entries, proven: FxHashMap::default() })
    }

    /// Whether every rank is reached over loopback.
    pub fn is_one_host(&self) -> bool {
        self.entries.iter().flat_map(|(_, all)| all).all(|address| address.ip().is_loopback())
    }

    /// The addresses at which to dial `peer`, the most promising first.
    pub fn candidates(&self, peer: Rank) -> Vec<SocketAddr> {
        let (network, all) = &self.entries[peer];
        match all.iter().find(|address| self.proven.get(network) == Some(&address.ip())) {
            Some(&proven) => vec![proven],
            None => all.clone(),
        }
    }

    /// Notes that `peer` was found at `ip`, so that the ranks beside it need no search.
    pub fn learn(&mut self, peer: Rank, ip: IpAddr) {
        let (network, all) = &self.entries[peer];
        if network.is_some() && all.len() > 1 && all.iter().any(|address| address.ip() == ip) {
            self.proven.entry(*network).or_insert(ip);
        }
    }

    pub fn size(&self) -> usize {
        self.entries.len()
    }
}

fn resolve(peer: Rank, address: &Address, deadline: Instant) -> Result<Vec<SocketAddr>> {
    if address.outer.is_empty() {
        return Err(Error::Join(format!(
            "rank {peer} listens only on loopback, but runs on another host or in another \
             container: set RCOLL_IFACE to a network that all ranks share"
        )));
    }
    loop {
        match address.resolve() {
            Ok(all) => return Ok(all),
            Err(_) if Instant::now() + LOOKUP_PAUSE < deadline => thread::sleep(LOOKUP_PAUSE),
            Err(error) => return Err(Error::Join(format!("cannot find rank {peer} at {error}"))),
        }
    }
}
