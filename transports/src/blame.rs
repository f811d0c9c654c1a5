//! How a rank tells `rlaunch` that its failure is another rank's doing.
//!
//! The order of exits does not show who failed first: a rank that leaves the group on its way out
//! can be overtaken by the peers that it made fail. So a rank names the culprit before its caller
//! sees the error, in one datagram to the launcher's agent on its host.

use std::env;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use bytemuck::{Pod, Zeroable};
use rcoll_core::{Error, Rank};

use crate::handshake::Secret;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Note {
    /// The rank that fails, and the culprit.
    ranks: [u32; 2],
    code: [u8; 32],
}

/// Tells the launcher whom `error` blames, if there is a launcher and a culprit. Never blocks.
pub fn tell(error: &Error) {
    let culprit = match (error, error.cause()) {
        (_, Error::PeerLost { rank, .. }) | (Error::Remote { rank, .. }, _) => *rank,
        _ => return,
    };
    // Without the note, the launcher goes by the order of exits.
    let _ = send(culprit);
}

fn send(culprit: Rank) -> Option<usize> {
    let agent: SocketAddr = env::var("RCOLL_AGENT").ok()?.parse().ok()?;
    let ranks = [env::var("RCOLL_RANK").ok()?.parse().ok()?, culprit as u32];
    let secret = Secret::from_token(&env::var("RCOLL_TOKEN").ok()?);
    let note = Note { ranks, code: secret.sign(&[b"blame", bytemuck::bytes_of(&ranks)]) };
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).ok()?;
    socket.send_to(bytemuck::bytes_of(&note), agent).ok()
}

/// The rank that sent `datagram` and the rank that it blames, if it came from the job.
pub fn read(datagram: &[u8], secret: &Secret) -> Option<(Rank, Rank)> {
    let Note { ranks, code } = bytemuck::try_pod_read_unaligned(datagram).ok()?;
    let genuine = secret.verify(&[b"blame", bytemuck::bytes_of(&ranks)], &code);
    genuine.then_some((ranks[0] as Rank, ranks[1] as Rank))
}
