//! A user's transport, written against the public API alone: queues between threads.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use rcoll::op::Sum;
use rcoll::transport::{Backend, Bell, Header, Link, LinkKind, MIN_PAYLOAD, Roster, Transport};
use rcoll::{Builder, Communicator, Rank};

use crate::{alone, assert_fails};

const SIZE: usize = 3;

type Frame = (Header, Vec<u8>);

/// The frames for one rank, by sender.
#[derive(Default)]
struct Inbox {
    frames: Mutex<[VecDeque<Frame>; SIZE]>,
    rung: Mutex<bool>,
    bell: Condvar,
}

impl Bell for Inbox {
    fn sleep(&self, timeout: Duration) {
        let rung = self.rung.lock().unwrap();
        *self.bell.wait_timeout_while(rung, timeout, |rung| !*rung).unwrap().0 = false;
    }

    fn ring(&self) {
        *self.rung.lock().unwrap() = true;
        self.bell.notify_all();
    }
}

struct Queues {
    rank: Rank,
    inboxes: [Arc<Inbox>; SIZE],
}

impl Transport for Queues {
    fn link(&self, _: Rank) -> Link {
        Link { kind: LinkKind::Network, max_payload: MIN_PAYLOAD, bulk_from: None }
    }

    fn send(&mut self, peer: Rank, header: &Header, payload: &[u8]) -> io::Result<bool> {
        self.inboxes[peer].frames.lock().unwrap()[self.rank].push_back((*header, payload.into()));
        self.inboxes[peer].ring();
        Ok(true)
    }

    fn flush(&mut self) -> bool {
        true
    }

    fn poll(&mut self, _: Option<&[Rank]>, ready: &mut Vec<Rank>) -> io::Result<()> {
        let frames = self.inboxes[self.rank].frames.lock().unwrap();
        ready.extend((0..SIZE).filter(|&peer| !frames[peer].is_empty()));
        Ok(())
    }

    fn peek(&mut self, peer: Rank) -> io::Result<Option<Header>> {
        Ok(self.inboxes[self.rank].frames.lock().unwrap()[peer].front().map(|frame| frame.0))
    }

    fn receive(&mut self, peer: Rank, read: &mut dyn FnMut(&[u8])) -> io::Result<bool> {
        let frame = self.inboxes[self.rank].frames.lock().unwrap()[peer].pop_front();
        Ok(frame.map(|(_, payload)| read(&payload)).is_some())
    }

    fn bell(&self) -> Arc<dyn Bell> {
        self.inboxes[self.rank].clone()
    }

    fn forget(&mut self, peer: Rank) {
        self.inboxes[self.rank].frames.lock().unwrap()[peer].clear();
    }
}

/// An address is the number of an inbox, which need not be the rank.
struct Unconnected(u8, [Arc<Inbox>; SIZE]);

impl Backend for Unconnected {
    fn address(&self) -> Vec<u8> {
        vec![self.0]
    }

    fn connect(self: Box<Self>, roster: &Roster<'_>) -> rcoll::Result<Box<dyn Transport>> {
        let inboxes =
            std::array::from_fn(|rank| self.1[roster.addresses[rank][0] as usize].clone());
        Ok(Box::new(Queues { rank: roster.rank, inboxes }))
    }
}

fn sum(world: &Communicator) -> rcoll::Result<()> {
    let mut values = vec![world.rank() as u32 + 1; 100_000];
    world.allreduce_in_place(&mut values, Sum)?;
    assert!(values.iter().all(|&value| value == 6));
    Ok(())
}

#[test]
fn it_plugs_into_the_builder_connected_or_not() {
    alone(|| {
        let inboxes: [Arc<Inbox>; SIZE] = Default::default();
        let ready =
            |rank| Builder::new().connected_transport(Queues { rank, inboxes: inboxes.clone() });
        rcoll::threads_with(SIZE, ready, sum)?;
        let inboxes: [Arc<Inbox>; SIZE] = Default::default();
        let backend = |rank| Builder::new().backend(Unconnected(2 - rank as u8, inboxes.clone()));
        rcoll::threads_with(SIZE, backend, sum)?;

        let mixed = |rank| if rank == 1 { Builder::new() } else { backend(rank) };
        assert_fails(rcoll::threads_with(SIZE, mixed, sum), &["the program's own", "`auto`"]);
        Ok(())
    });
}
