//! Asks a rank's service thread what the rank is doing.

use std::io::{self, ErrorKind, Read};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use rcoll_core::Rank;
use rcoll_core::control::MAX_MESSAGE;

use super::greeting::Verdict;
use super::switchboard::Purpose;
use crate::handshake::{self, Claim, Secret};
use crate::net::{Address, Stream, Tls};
use crate::sys::socket;

/// The status text of `rank`, whose [`Door::address`](super::Door::address) is `address`.
///
/// `secret` is the one in the group's roster. No single step takes longer than `timeout`.
pub fn ask_status(
    rank: Rank,
    address: &[u8],
    secret: &Secret,
    tls: Option<&Tls>,
    timeout: Duration,
) -> io::Result<String> {
    let address = Address::from_bytes(address).ok_or(ErrorKind::InvalidInput)?;
    let candidates = match address.loopback {
        Some(loopback) if address.network == socket::network_identity() => vec![loopback],
        _ => address.resolve()?,
    };
    let ask = |candidate: SocketAddr| {
        let socket = TcpStream::connect_timeout(&candidate, timeout)?;
        socket.set_read_timeout(Some(timeout))?;
        let mut stream = Stream::caller(socket, tls)?;
        let secret = stream.secure(secret)?;
        let claim = Claim { purpose: Purpose::Status as u32, from: 0, to: rank as u32 };
        handshake::call(&mut stream, claim, &secret)?;
        let mut answer = Vec::new();
        stream.take(MAX_MESSAGE as u64).read_to_end(&mut answer)?;
        match answer.strip_prefix(&[Verdict::Welcome as u8]) {
            Some(text) => Ok(String::from_utf8_lossy(text).into_owned()),
            None => Err(io::Error::other("another rank listens there")),
        }
    };
    let unreachable = Err(io::Error::other("it listens only on its own host"));
    candidates.into_iter().fold(unreachable, |answer, candidate| answer.or_else(|_| ask(candidate)))
}
