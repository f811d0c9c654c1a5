//! Asking the ranks which call they are in.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rcoll_transports::endpoint;
use rcoll_transports::handshake::Secret;
use rcoll_transports::service::ask_status;

use crate::plan;

/// How long the ranks have to answer.
const PATIENCE: Duration = Duration::from_secs(3);

/// How many ranks are asked at a time.
const AT_ONCE: usize = 256;

/// A line for each group of ranks that are doing the same, given the `cards` of their rendezvous
/// and, for each rank, how it ended if it has.
pub fn survey(cards: &[Vec<u8>], token: &Secret, ends: Vec<Option<String>>) -> Vec<String> {
    let Ok((doors, secret)) = endpoint::doors(cards, token) else { return Vec::new() };
    let deadline = Instant::now() + PATIENCE;
    let (sender, answers) = mpsc::channel();
    let running: Vec<_> =
        doors.into_iter().enumerate().filter(|&(r, _)| ends[r].is_none()).collect();
    for share in running.chunks(running.len().div_ceil(AT_ONCE).max(1)) {
        let (share, secret, sender) = (share.to_vec(), secret.clone(), sender.clone());
        // Ranks for which no thread can be had are shown as not answering.
        let _ = thread::Builder::new().spawn(move || {
            share
                .iter()
                .try_for_each(|(rank, door)| sender.send((*rank, ask(*rank, door, &secret))))
        });
    }
    drop(sender);

    let mut texts = ends;
    while let Ok((rank, text)) =
        answers.recv_timeout(deadline.saturating_duration_since(Instant::now()))
    {
        texts[rank] = text;
    }
    let mut groups: HashMap<String, Vec<usize>> = HashMap::new();
    for (rank, text) in texts.into_iter().enumerate() {
        groups
            .entry(text.unwrap_or("does not answer; is it stopped?".into()))
            .or_default()
            .push(rank);
    }
    let mut groups: Vec<_> = groups.into_iter().map(|(text, ranks)| (ranks, text)).collect();
    groups.sort();
    groups.into_iter().map(|(ranks, text)| format!("{}: {text}", plan::ranks(ranks))).collect()
}

fn ask(rank: usize, door: &[u8], secret: &Secret) -> Option<String> {
    match ask_status(rank, door, secret, None, PATIENCE) {
        Ok(text) => Some(text),
        Err(error) => match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => None,
            ErrorKind::ConnectionRefused => Some("has left the group, and is still running".into()),
            _ => Some(format!("cannot be asked: {error}")),
        },
    }
}
