//! What a user may say about the network.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::Tls;

/// Where to listen and what to tell peers. The default finds both by itself.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Use only this interface or subnet.
    pub iface: Option<Iface>,
    /// Listen on this address, whatever `iface` says.
    pub bind: Option<IpAddr>,
    /// What peers dial, where a NAT or a proxy stands in between.
    pub advertise: Option<Advertise>,
    /// Listen on a port from this range.
    pub ports: Option<Ports>,
    /// Encrypt all connections.
    pub tls: Option<Tls>,
}

/// What is known about the peers before their addresses are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// All of them run on this host.
    OneHost,
    /// They meet at this rendezvous, so the route to it probably leads to them too.
    Toward(SocketAddr),
    /// Nothing.
    Unknown,
}

/// A choice among the host's addresses: `eth0`, `10.0.0.0/8` or `fd00::/64`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Iface {
    /// The addresses of the interface with this name.
    Name(String),
    /// The addresses that share so many leading bits with this one.
    Subnet(IpAddr, u32),
}

impl Iface {
    /// Whether the address `ip` of the interface `name` is among those chosen.
    pub fn matches(&self, name: &str, ip: IpAddr) -> bool {
        match (self, ip) {
            (Iface::Name(chosen), _) => chosen == name,
            (&Iface::Subnet(IpAddr::V4(net), bits), IpAddr::V4(ip)) => {
                (net.to_bits() ^ ip.to_bits()).leading_zeros() >= bits
            }
            (&Iface::Subnet(IpAddr::V6(net), bits), IpAddr::V6(ip)) => {
                (net.to_bits() ^ ip.to_bits()).leading_zeros() >= bits
            }
            (Iface::Subnet(..), _) => false,
        }
    }
}

impl FromStr for Iface {
    type Err = String;

    fn from_str(text: &str) -> Result<Iface, String> {
        let text = text.trim();
        let width = |ip: IpAddr| if ip.is_ipv4() { 32 } else { 128 };
        let iface = match text.split_once('/') {
            Some((ip, bits)) => (ip.parse().ok().zip(bits.parse().ok()))
                .filter(|&(ip, bits)| bits <= width(ip))
                .map(|(ip, bits)| Iface::Subnet(ip, bits)),
            None => match text.parse() {
                Ok(ip) => Some(Iface::Subnet(ip, width(ip))),
                Err(_) => is_word(text).then(|| Iface::Name(text.into())),
            },
        };
        iface.ok_or_else(|| {
            "use one interface, such as eth0, or a subnet, such as 10.0.0.0/8".into()
        })
    }
}

impl fmt::Display for Iface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Iface::Name(name) => write!(f, "{name}"),
            Iface::Subnet(ip, bits) => write!(f, "{ip}/{bits}"),
        }
    }
}

/// The host, and perhaps the port, that peers dial: `node7`, `10.0.0.7:5000` or `[fd00::7]:5000`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advertise {
    /// A name or an address.
    pub host: String,
    /// The port, if it is not the one that the rank listens on.
    pub port: Option<u16>,
}

impl FromStr for Advertise {
    type Err = String;

    fn from_str(text: &str) -> Result<Advertise, String> {
        let text = text.trim();
        let wrong = || "use a host or an address, with or without a port, such as node7:5000";
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
                (host, Some(port.parse().ok().filter(|&port| port != 0).ok_or_else(wrong)?))
            }
            _ => (text, None),
        };
        let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        let valid = match host.parse::<IpAddr>() {
            Ok(ip) => !ip.is_unspecified(),
            Err(_) => is_word(host) && !host.contains([':', '/', '[', ']']),
        };
        valid.then(|| Advertise { host: host.into(), port }).ok_or_else(|| wrong().into())
    }
}

/// The ports to choose from: `5000-5100`, or just `5000`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ports(pub RangeInclusive<u16>);

impl From<RangeInclusive<u16>> for Ports {
    fn from(range: RangeInclusive<u16>) -> Ports {
        Ports(range)
    }
}

impl FromStr for Ports {
    type Err = String;

    fn from_str(text: &str) -> Result<Ports, String> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if 0 < first && first <= last => Ok(Ports(first..=last)),
            _ => Err("use a port or a range of ports from 1 to 65535, such as 5000-5100".into()),
        }
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0.start(), self.0.end())
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c == ',')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interface_is_chosen_by_name_subnet_or_address() {
        let matches = |iface: &str, ip: &str| {
            iface.parse::<Iface>().unwrap().matches("eth0", ip.parse().unwrap())
        };
        assert!(matches(" eth0\r", "10.1.2.3") && !matches("eth", "10.1.2.3"));
        assert!(matches("10.1.0.0/22", "10.1.3.255") && !matches("10.1.0.0/22", "10.1.4.0"));
        assert!(matches("10.1.2.3", "10.1.2.3") && !matches("10.1.2.3", "10.1.2.2"));
        assert!(matches("fd00::/64", "fd00::7") && !matches("fd00::/64", "fd00:0:0:1::7"));
        assert!(matches("0.0.0.0/0", "10.1.2.3") && !matches("0.0.0.0/0", "fd00::7"));
        for wrong in ["", "10.0.0.0/33", "eth0/8", "eth0,eth1", "10.0.0.0/"] {
            assert!(wrong.parse::<Iface>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn an_advertised_address_may_have_a_port() {
        for (text, host, port) in [
            ("node7", "node7", None),
            ("node7:80", "node7", Some(80)),
            ("10.0.0.7:80", "10.0.0.7", Some(80)),
            ("fd00::7", "fd00::7", None),
            ("[fd00::7]", "fd00::7", None),
            ("[fd00::7]:80", "fd00::7", Some(80)),
        ] {
            assert_eq!(text.parse(), Ok(Advertise { host: host.into(), port }));
        }
        for wrong in ["", ":80", "node7:", "node7:0", "node7:70000", "tcp://node7:80", "0.0.0.0"] {
            assert!(wrong.parse::<Advertise>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn ports_are_one_or_a_range() {
        assert_eq!("5000".parse(), Ok(Ports(5000..=5000)));
        assert_eq!("5000 - 5100".parse(), Ok(Ports(5000..=5100)));
        for wrong in ["", "0", "9-8", "1-65536", "a-b"] {
            assert!(wrong.parse::<Ports>().is_err(), "{wrong}");
        }
    }
}
