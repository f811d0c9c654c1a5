//! What every backend must do.

use std::thread;
use std::time::{Duration, Instant};

use rcoll_core::Rank;
use rcoll_core::transport::MIN_PAYLOAD;

use super::member::{Frame, LONG_SLEEP, Member};

/// A link that takes this much while nobody reads would take any amount.
const BOTTOMLESS: usize = 1 << 30;

pub(super) fn links_agree(member: &mut Member<'_>) {
    for peer in member.peers() {
        let link = member.transport().link(peer);
        assert!(link.max_payload >= MIN_PAYLOAD, "{link:?} is too narrow");
        let offloads = member.transport().offload().is_some();
        assert!(link.bulk_from.is_none() || offloads, "{link:?} needs `offload`");
        member.party.notes.lock().unwrap().links.push((peer, member.rank, link));
    }
    member.meet();
    let links = member.party.notes.lock().unwrap().links.clone();
    for (to, from, link) in links {
        assert!(to != member.rank || member.transport().link(from) == link, "with rank {from}");
    }
}

pub(super) fn frames_arrive_in_order(member: &mut Member<'_>) {
    // Both sides of every power of two, where backends switch methods, with and without a header.
    // Then more small frames than a ring is likely to hold.
    let lengths = |max: usize| {
        let edges = (0..=max.ilog2()).map(|power| 1usize << power).chain([max]);
        let around = edges.flat_map(|edge| [edge.saturating_sub(40), edge - 1, edge, edge + 1, 0]);
        around.filter(|&len| len <= max).chain((0..3000).map(|number| number % 97)).collect()
    };
    exchange(member, lengths);
}

pub(super) fn first_frames_cross(member: &mut Member<'_>) {
    member.meet();
    exchange(member, |_| vec![8, 0, 100]);
}

/// Sends frames of these lengths to every peer, and takes theirs.
fn exchange(member: &mut Member<'_>, lengths: impl Fn(usize) -> Vec<usize>) {
    let peers = member.peers();
    let size = member.party.size;
    let mut plans = vec![Vec::new(); size];
    for &peer in &peers {
        plans[peer] = lengths(member.max_payload(peer));
    }
    let (mut sent, mut received) = (vec![0; size], vec![0; size]);
    let mut buffers = vec![Vec::new(); size];
    let mut round = 0;
    member.wait("an exchange among all", |member| {
        let before: usize = sent.iter().chain(&received).sum();
        round += 1;
        for from in member.poll((round % 3 == 0).then_some(&peers)) {
            while let Some(&len) = plans[from].get(received[from]) {
                let frame = Frame { from, number: received[from], len };
                if !member.try_receive(from, frame, &mut buffers[from]) {
                    break;
                }
                received[from] += 1;
            }
        }
        for &to in &peers {
            while let Some(&len) = plans[to].get(sent[to]) {
                if !member.try_send(to, member.frame(sent[to], len)) {
                    break;
                }
                sent[to] += 1;
            }
        }
        let after: usize = sent.iter().chain(&received).sum();
        let done = after == 2 * plans.iter().map(Vec::len).sum::<usize>();
        (after > before).then_some(done)
    });
    member.meet();
    member.poll(None);
    for peer in peers {
        assert_eq!(member.transport().peek(peer).unwrap(), None, "a frame too many");
    }
}

/// Sends the largest frames to `to` until it takes no more, and notes how many that were.
fn fill(member: &mut Member<'_>, to: Rank) -> usize {
    let len = member.max_payload(to);
    member.send(to, member.frame(0, len));
    let (mut count, mut latest) = (1, Instant::now());
    member.tend("a full link", |member| {
        while member.try_send(to, member.frame(count, len)) {
            (count, latest) = (count + 1, Instant::now());
            assert!(count * len < BOTTOMLESS, "the link buffers without limit");
        }
        latest.elapsed() > Duration::from_millis(100)
    });
    member.party.notes.lock().unwrap().count = count;
    count
}

/// Takes what [`fill`] sent, and `more` frames after it.
fn drain(member: &mut Member<'_>, from: Rank, more: usize) {
    let (len, count) = (member.max_payload(from), member.party.notes.lock().unwrap().count);
    for number in 0..count + more {
        member.receive(from, Frame { from, number, len });
    }
}

pub(super) fn queues_are_independent(member: &mut Member<'_>) {
    const FRAMES: usize = 100;
    if member.rank == 1 {
        fill(member, 0);
    }
    member.meet();
    // Rank 0 reads past the full link, and rank 1 writes past it.
    for (from, to) in [(2, 0), (1, 2)] {
        for number in 0..FRAMES {
            let frame = Frame { from, number, len: MIN_PAYLOAD };
            match member.rank {
                rank if rank == from => member.send(to, frame),
                rank if rank == to => member.receive(from, frame),
                _ => {}
            }
        }
        member.meet();
    }
    if member.rank == 0 {
        drain(member, 1, 0);
    }
}

pub(super) fn full_links_push_back(member: &mut Member<'_>) {
    const MORE: usize = 20;
    if member.rank == 0 {
        let (count, len) = (fill(member, 1), member.max_payload(1));
        member.meet();
        (count..count + MORE).for_each(|number| member.send(1, member.frame(number, len)));
        member.wait("the end of a flush", |member| {
            member.poll(Some(&[]));
            member.transport().flush().then_some(true)
        });
    } else {
        member.meet();
        thread::sleep(Duration::from_millis(50));
        drain(member, 0, MORE);
    }
}

pub(super) fn receives_can_be_abandoned(member: &mut Member<'_>) {
    let len = member.max_payload(1 - member.rank);
    for number in (0..100).step_by(2) {
        let [large, small] = [(number, len), (number + 1, 5)];
        let [large, small] = [large, small].map(|(number, len)| Frame { from: 0, number, len });
        if member.rank == 0 {
            member.send(1, large);
            member.send(1, small);
            continue;
        }
        member.wait("a header", |member| {
            member.poll(None);
            member.sees(0, large).then_some(true)
        });
        if !member.transport().receive_into(0, &mut vec![0; len]).unwrap() {
            member.wait("the rest of a frame", |member| {
                member.poll(None);
                member.transport().receive(0, &mut |_| {}).unwrap().then_some(true)
            });
        }
        member.receive(0, small);
    }
}

pub(super) fn no_wakeup_is_lost(member: &mut Member<'_>) {
    let size = member.party.size;
    let (next, from) = ((member.rank + 1) % size, (member.rank + size - 1) % size);
    for number in 0..300 {
        if member.rank != 0 {
            member.receive(from, Frame { from, number, len: 8 });
        }
        if number % 64 == member.rank {
            thread::sleep(Duration::from_millis(5));
        }
        member.send(next, member.frame(number, 8));
        if member.rank == 0 {
            member.receive(from, Frame { from, number, len: 8 });
        }
    }
}

pub(super) fn bells_ring_from_anywhere(member: &mut Member<'_>) {
    let bell = member.bell.clone();
    let start = Instant::now();
    member.transport().arm();
    bell.ring();
    bell.sleep(LONG_SLEEP);
    assert!(start.elapsed() < LONG_SLEEP, "a ring before the sleep was lost");
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_millis(20));
            bell.ring();
        });
        bell.sleep(LONG_SLEEP);
    });
    assert!(start.elapsed() < LONG_SLEEP, "a ring did not end the sleep");
    (0..3).for_each(|_| bell.sleep(Duration::from_millis(1)));
    assert!(start.elapsed() < LONG_SLEEP, "a sleep outlasted its timeout");
    member.transport().disarm();
}

pub(super) fn idle_ranks_sleep(member: &mut Member<'_>) {
    for peer in member.peers() {
        member.send(peer, member.frame(0, 8));
    }
    member.meet();
    let mut wakes_in_a_while = || {
        let (start, mut wakes) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_millis(200) {
            member.transport().arm();
            member.transport().flush();
            member.poll(Some(&[]));
            member.bell.sleep(Duration::from_millis(100));
            member.transport().disarm();
            wakes += 1;
        }
        wakes
    };
    // A fabric is not idle until its connections are up, and those wait for slow peers.
    assert!(
        (0..10).any(|_| wakes_in_a_while() < 1000),
        "it keeps waking over 1,000 times in 200 ms"
    );
    for from in member.peers() {
        member.receive(from, Frame { from, number: 0, len: 8 });
    }
}

pub(super) fn closing_loses_nothing(member: &mut Member<'_>) {
    const FRAMES: usize = 30;
    let len = member.max_payload(1 - member.rank);
    let frame = |number| Frame { from: 0, number, len };
    if member.rank == 0 {
        member.receive(1, Frame { from: 1, number: 0, len: 8 });
        (0..FRAMES).for_each(|number| member.send(1, frame(number)));
        return member.close();
    }
    member.send(0, member.frame(0, 8));
    for number in 0..FRAMES {
        // Frames that are never read, which make a careless TCP close lose data.
        let unread = member.frame(1 + number, 0);
        let _ = member.transport().send(0, &unread.header(), &[]);
        member.transport().flush();
        thread::sleep(Duration::from_millis(1));
        member.receive(0, frame(number));
    }
}

pub(super) fn forgetting_is_local(member: &mut Member<'_>) {
    match member.rank {
        0 => drop(fill(member, 2)),
        2 => member.send(0, member.frame(0, 8)),
        _ => {}
    }
    member.meet();
    if member.rank == 2 {
        member.transport().forget(0);
        return member.close();
    }
    member.transport().forget(2);
    let from = 1 - member.rank;
    for number in 0..20 {
        let len = member.max_payload(from);
        if member.rank == number % 2 {
            member.send(from, member.frame(number, len));
        } else {
            member.receive(from, Frame { from, number, len });
        }
    }
    member.tend("a flush without the forgotten peer", |member| member.transport().flush());
}
