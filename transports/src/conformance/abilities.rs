//! What a backend may do besides. Each check falls back as the engine does.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rcoll_core::Rank;
use rcoll_core::transport::{MIN_PAYLOAD, Offload, Work};

use super::member::{Frame, Member};

const LENGTHS: [usize; 6] = [0, 8, 100, 1000, MIN_PAYLOAD, usize::MAX];

/// The most payload that all links carry.
fn common_payload(member: &mut Member<'_>) -> usize {
    for peer in member.peers() {
        let link = member.transport().link(peer);
        member.party.notes.lock().unwrap().links.push((member.rank, peer, link));
    }
    member.meet();
    let notes = member.party.notes.lock().unwrap();
    notes.links.iter().map(|(_, _, link)| link.max_payload).min().expect("there are links")
}

fn frames(most: usize) -> impl Iterator<Item = Frame> {
    (0..120).map(move |number| Frame { from: 0, number, len: LENGTHS[number / 2 % 6].min(most) })
}

pub(super) fn resend(member: &mut Member<'_>) {
    for frame in frames(common_payload(member)) {
        if member.rank != 0 {
            member.receive(0, frame);
            continue;
        }
        // Every peer has its turn at being first.
        let mut peers = member.peers();
        peers.rotate_left(frame.number % (member.party.size - 1));
        member.send(peers[0], frame);
        for &peer in &peers[1..] {
            if !member.transport().resend(peer, &frame.header()) {
                member.send(peer, frame);
            }
        }
    }
}

pub(super) fn relay(member: &mut Member<'_>) {
    let (rank, size) = (member.rank, member.party.size);
    let (next, from) = ((rank + 1) % size, (rank + size - 1) % size);
    for first in frames(common_payload(member)) {
        // Each rank turns its predecessor's frame into its own, and rank 0 gets the last one.
        let (incoming, outgoing) = (Frame { from, ..first }, Frame { from: rank, ..first });
        if rank == 0 {
            member.send(next, outgoing);
            member.receive(from, incoming);
            continue;
        }
        member.wait("a header", |member| {
            member.poll(Some(&[from]));
            member.sees(from, incoming).then_some(true)
        });
        let mut amendments = 0;
        let relayed = member.transport().relay(from, next, &outgoing.header(), &mut |payload| {
            assert!(*payload == incoming.payload(), "the lent payload is damaged");
            payload.copy_from_slice(&outgoing.payload());
            amendments += 1;
        });
        assert_eq!(amendments, usize::from(relayed), "`amend` must run exactly on success");
        if !relayed {
            member.receive(from, incoming);
            member.send(next, outgoing);
        }
    }
}

fn offload<'a>(member: &'a mut Member<'_>) -> &'a mut dyn Offload {
    member.transport().offload().expect("`offload` must stay on offer")
}

/// Posts `work`, whose memory the caller keeps for as long as the transport lives.
fn post(member: &mut Member<'_>, ticket: u64, work: Work) {
    // SAFETY: all memory in these checks comes from `Pinned`, and is only looked at once its work
    // has finished or was cancelled.
    unsafe { offload(member).post(ticket, work) }.expect("`post` failed");
}

fn finish(member: &mut Member<'_>, mut tickets: BTreeSet<u64>) {
    member.wait("offloaded work", |member| {
        member.poll(Some(&[]));
        let before = tickets.len();
        while let Some((ticket, result)) = offload(member).finished() {
            result.expect("offloaded work failed");
            assert!(tickets.remove(&ticket), "ticket {ticket} should not come back");
        }
        (tickets.len() < before).then_some(tickets.is_empty())
    });
}

/// Memory that a failing check leaks, since the fabric may still be using it.
struct Pinned(Vec<u8>);

impl Drop for Pinned {
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::mem::take(&mut self.0).leak();
        }
    }
}

fn bulk_peers(member: &mut Member<'_>) -> Vec<(Rank, usize)> {
    let peers = member.peers().into_iter();
    peers.filter_map(|peer| Some((peer, member.transport().link(peer).bulk_from?))).collect()
}

pub(super) fn bulk(member: &mut Member<'_>) {
    const GUARD: u8 = 0xa5;
    let rank = member.rank;
    let transfers: Vec<(Rank, usize, usize)> = (bulk_peers(member).into_iter())
        .flat_map(|(peer, least)| {
            [(peer, 0, least), (peer, 1, least + 1), (peer, 2, least + 3_000_001)]
        })
        .collect();
    let key = |sender: Rank, number: usize| (1 << 47) + (sender * 3 + number) as u64;

    let mut targets: Vec<_> = transfers.iter().map(|t| Pinned(vec![GUARD; t.2 + 2])).collect();
    for (&(peer, number, len), target) in transfers.iter().zip(&mut targets) {
        let (key, bytes) = (key(peer, number), &raw mut target.0[1..=len]);
        post(member, key, Work::Receive { peer, key, bytes });
    }
    member.meet();
    // In the opposite order, so that only the keys can pair them.
    let mut sources = Vec::new();
    for (&(peer, number, len), ticket) in transfers.iter().rev().zip(0..) {
        sources.push(Pinned(member.frame(number, len).payload()));
        let bytes = &raw const sources[ticket].0[..];
        post(member, ticket as u64, Work::Send { peer, key: key(rank, number), bytes });
    }
    if transfers.is_empty() {
        return;
    }
    let receives = transfers.iter().map(|&(peer, number, _)| key(peer, number));
    finish(member, receives.chain(0..sources.len() as u64).collect());
    for (&(from, number, len), Pinned(target)) in transfers.iter().zip(&targets) {
        assert!(
            target[1..=len] == Frame { from, number, len }.payload(),
            "{len} bytes are damaged"
        );
        assert_eq!([target[0], target[len + 1]], [GUARD; 2], "it wrote beside the buffer");
    }
}

pub(super) fn cancel(member: &mut Member<'_>) {
    for (peer, len) in bulk_peers(member) {
        let mut target = Pinned(vec![0; len]);
        let (key, bytes) = (peer as u64, &raw mut target.0[..]);
        post(member, key, Work::Receive { peer, key, bytes });
        member.poll(None);
        offload(member).cancel(key);
    }
    member.meet();
    assert_unfinished(member, "a cancelled ticket came back");
}

fn assert_unfinished(member: &mut Member<'_>, complaint: &str) {
    let start = Instant::now();
    member.tend("a moment", |member| {
        assert!(member.transport().offload().and_then(|o| o.finished()).is_none(), "{complaint}");
        start.elapsed() > Duration::from_millis(20)
    });
}

pub(super) fn barrier(member: &mut Member<'_>) {
    let offered = member.transport().offload().is_some_and(|offload| offload.has_barrier());
    member.party.notes.lock().unwrap().count += usize::from(offered);
    member.meet();
    let offers = member.party.notes.lock().unwrap().count;
    assert!(offers == 0 || offers == member.party.size, "only some ranks offer a barrier");
    if !offered {
        return;
    }
    for late in 0..member.party.size {
        // Two contexts, which odd and even ranks enter in opposite orders.
        let mut contexts = [0, 1].map(|context| 2 * late as u64 + context);
        contexts.rotate_left(member.rank % 2);
        let enter = |member: &mut Member<'_>| {
            for ticket in contexts {
                post(member, ticket, Work::Barrier { context: ticket % 2 + 7, call: late as u32 });
            }
        };
        if member.rank != late {
            enter(member);
            assert_unfinished(member, "a barrier ended before the last rank had entered");
        }
        member.meet();
        if member.rank == late {
            enter(member);
        }
        finish(member, contexts.into());
    }
}
