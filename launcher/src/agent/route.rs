//! Finding the way back to the head, which has many addresses and cannot know which one works.

use std::env;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rcoll_transports::handshake::{self, Claim, Secret};

/// The head start of each address over the next one.
const STAGGER: Duration = Duration::from_millis(100);

/// The first of `addresses` at which somebody knows the job's secret.
pub fn find(addresses: &[SocketAddr], secret: &Secret, patience: Duration) -> Result<SocketAddr> {
    // The user chose a network by naming this host, and ssh came over that one.
    let client = env::var("SSH_CONNECTION").ok();
    let client = client.and_then(|fields| fields.split(' ').next()?.parse::<IpAddr>().ok());
    let mut addresses = addresses.to_vec();
    addresses.sort_by_key(|address| (address.ip().is_loopback(), Some(address.ip()) != client));

    let deadline = Instant::now() + patience;
    let (sender, outcomes) = mpsc::channel();
    let mut failures = Vec::new();
    let mut untried = addresses.iter().copied();
    while failures.len() < addresses.len() {
        if let Some(address) = untried.next() {
            let (sender, secret) = (sender.clone(), secret.clone());
            thread::Builder::new()
                .spawn(move || sender.send((address, probe(address, &secret, patience))))?;
        }
        match outcomes.recv_timeout(STAGGER) {
            Ok((address, Ok(()))) => return Ok(address),
            Ok((address, Err(error))) => failures.push(format!("{address}: {error}")),
            Err(_) if Instant::now() > deadline + STAGGER * addresses.len() as u32 => break,
            Err(_) => {}
        }
    }
    bail!("cannot connect back to the launcher; is there a firewall? ({})", failures.join("; "))
}

fn probe(address: SocketAddr, secret: &Secret, patience: Duration) -> std::io::Result<()> {
    let mut stream = TcpStream::connect_timeout(&address, patience)?;
    stream.set_read_timeout(Some(patience))?;
    handshake::call(&mut stream, Claim::default(), secret)
}
