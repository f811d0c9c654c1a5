//! The shared layer on a simulated fabric. The second tier of tests runs the real libraries.

mod strict;

use std::io;
use std::time::Instant;

use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rcoll_core::Rank;
use rcoll_core::frame::Header;
use rcoll_core::place::Place;
use rcoll_core::transport::{Transport, Work};

use self::strict::{MAX_MESSAGE, Strict};
use super::packet::{Envelope, Passwords};
use super::port::{BARRIER_SLOTS, Posted, Transfer, Way};
use crate::backend::Roster;
use crate::handshake::Secret;

/// All the ranks of a job, driven by one thread.
struct Job {
    fabric: Strict,
    ranks: Vec<Box<dyn Transport>>,
}

fn secret() -> Secret {
    Secret::from_token("the job's")
}

impl Job {
    fn new(size: usize, seed: u64) -> Job {
        let fabric = Strict::new(seed);
        let backends: Vec<_> = (0..size).map(|_| fabric.backend()).collect();
        let addresses: Vec<_> = backends.iter().map(|backend| backend.address()).collect();
        let (places, secret) = (vec![Place::default(); size], secret());
        let roster = |rank| Roster {
            rank,
            addresses: &addresses,
            places: &places,
            secret: &secret,
            deadline: Instant::now(),
        };
        let connect = |(rank, backend): (Rank, Box<dyn crate::backend::Backend>)| {
            backend.connect(&roster(rank)).unwrap()
        };
        Job { ranks: backends.into_iter().enumerate().map(connect).collect(), fabric }
    }

    /// Polls for long enough that all that can happen does.
    fn settle(&mut self) {
        for _ in 0..200 {
            self.ranks.iter_mut().for_each(|rank| rank.poll(None, &mut Vec::new()).unwrap());
        }
    }

    /// The memory that `work` names must outlive the job.
    fn post(&mut self, rank: Rank, ticket: u64, work: Work) {
        // SAFETY: the tests declare their buffers before their jobs.
        unsafe { self.ranks[rank].offload().unwrap().post(ticket, work).unwrap() }
    }

    fn cancel(&mut self, rank: Rank, ticket: u64) {
        self.ranks[rank].offload().unwrap().cancel(ticket);
    }

    /// The tickets that have come back, each with whether it succeeded.
    fn finished(&mut self, rank: Rank) -> Vec<(u64, bool)> {
        let offload = self.ranks[rank].offload().unwrap();
        std::iter::from_fn(|| offload.finished())
            .map(|(ticket, end)| (ticket, end.is_ok()))
            .collect()
    }

    /// Posts both ends of a transfer from rank 0 to rank 1, as the engine would.
    fn start_transfer(&mut self, ticket: u64, from: &[u8], into: &mut [u8]) {
        self.post(1, ticket, Work::Receive { peer: 0, key: ticket, bytes: into });
        self.settle();
        self.post(0, ticket, Work::Send { peer: 1, key: ticket, bytes: from });
    }

    fn transfer_works(&mut self, ticket: u64) {
        let (from, mut into) = (pattern(3 * MAX_MESSAGE + 1), vec![0; 3 * MAX_MESSAGE + 1]);
        self.start_transfer(ticket, &from, &mut into);
        self.settle();
        assert_eq!([self.finished(0), self.finished(1)], [[(ticket, true)]; 2]);
        assert!(from == into);
        assert!(!self.fabric.holds(&from) && !self.fabric.holds(&into));
    }
}

fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index % 251) as u8).collect()
}

#[test]
fn the_strict_fabric_conforms() {
    let fabric = Strict::new(1);
    crate::conformance::check(|_, _| Ok(fabric.backend()));
}

#[test]
fn frames_reuse_their_registrations() {
    let mut job = Job::new(2, 2);
    let header = Header { len: 5000, ..Header::default() };
    for _ in 0..300 {
        assert!(job.ranks[0].send(1, &header, &[7; 5000]).unwrap());
        job.settle();
        assert!(job.ranks[1].receive(0, &mut |payload| assert_eq!(payload, [7; 5000])).unwrap());
    }
    assert!(job.fabric.regions_made() < 30);
}

#[test]
fn a_cancelled_receive_is_left_alone_and_does_not_hold_up_its_sender() {
    let (from, mut into) = (pattern(5 * MAX_MESSAGE), vec![0; 5 * MAX_MESSAGE]);
    let mut job = Job::new(2, 3);
    job.start_transfer(1, &from, &mut into);
    job.cancel(1, 1);
    assert!(!job.fabric.holds(&into));
    into.fill(0);
    job.settle();
    assert_eq!((job.finished(0), job.finished(1)), (vec![(1, true)], vec![]));
    assert!(into.iter().all(|&byte| byte == 0));
    assert_eq!(job.fabric.ports_closed(), 0);
    job.transfer_works(2);
}

#[test]
fn a_send_that_will_not_end_is_cut_off_and_the_next_one_works() {
    let (from, mut into) = (pattern(5 * MAX_MESSAGE), vec![0; 5 * MAX_MESSAGE]);
    let mut job = Job::new(2, 4);
    job.start_transfer(1, &from, &mut into);
    job.ranks[0].poll(None, &mut Vec::new()).unwrap();
    job.cancel(0, 1);
    assert!(!job.fabric.holds(&from));
    assert_eq!(job.fabric.ports_closed(), 1);
    job.settle();
    assert_eq!((job.finished(0), job.finished(1)), (vec![], vec![(1, false)]));
    assert!(!job.fabric.holds(&into));
    job.transfer_works(2);
}

#[test]
fn barriers_wait_for_every_rank_whatever_the_order_of_their_contexts() {
    const SIZE: usize = 5;
    let contexts = BARRIER_SLOTS as u64 + 8;
    let mut job = Job::new(SIZE, 5);
    let mut random = SmallRng::seed_from_u64(5);
    let mut entries: Vec<(Rank, u64)> = (0..3 * SIZE)
        .flat_map(|entry| (0..contexts).map(move |context| (entry % SIZE, context)))
        .collect();
    entries.shuffle(&mut random);

    let mut posted = vec![[0u32; SIZE]; contexts as usize];
    let mut passed = 0;
    for (step, &(rank, context)) in entries.iter().enumerate() {
        let call = posted[context as usize][rank];
        posted[context as usize][rank] += 1;
        job.post(rank, context << 8 | u64::from(call), Work::Barrier { context, call });
        match step + 1 == entries.len() {
            true => job.settle(),
            false => job.ranks[random.random_range(0..SIZE)].poll(None, &mut Vec::new()).unwrap(),
        }
        for (ticket, succeeded) in (0..SIZE).flat_map(|rank| job.finished(rank)) {
            let (context, call) = (ticket >> 8, ticket as u8);
            assert!(succeeded && posted[context as usize].iter().all(|&calls| calls > call.into()));
            passed += 1;
        }
    }
    assert_eq!(passed, entries.len());
}

/// What rank 0 sees after a message, from a port outside the job, with these passwords.
fn after_a_message(tag: u64, proof: u64, len: u32) -> io::Result<Option<Header>> {
    let envelope = Envelope { proof, sequence: 0, from: 1, is_note: 0 };
    let header = Header { len, ..Header::default() };
    let mut message = [bytemuck::bytes_of(&envelope), bytemuck::bytes_of(&header)].concat();
    let mut job = Job::new(2, 6);
    let mut port = job.fabric.port();
    port.introduce(0, &0usize.to_ne_bytes())?;
    let bytes = &raw mut message[..];
    // SAFETY: the message outlives the port.
    unsafe {
        let region = port.register(bytes, None)?;
        while port.post(Transfer { token: 0, way: Way::To(0), tag, bytes, region })?
            == Posted::Later
        {}
    }
    job.settle();
    job.ranks[0].peek(1)
}

#[test]
fn a_frame_needs_both_of_its_receivers_passwords_and_a_true_length() {
    let passwords = |secret, rank| Passwords::new(&secret, rank, (1 << 48) - 1);
    let right = passwords(secret(), 0);
    assert!(after_a_message(right.tag, right.proof, 0).unwrap().is_some());
    assert!(after_a_message(right.tag, right.proof, 1).is_err());
    for wrong in [passwords(Secret::from_token("another job's"), 0), passwords(secret(), 1)] {
        assert!(after_a_message(wrong.tag, right.proof, 0).unwrap().is_none());
        assert!(after_a_message(right.tag, wrong.proof, 0).unwrap().is_none());
    }
}

#[test]
fn a_rank_may_close_only_once_its_frames_have_arrived() {
    let mut job = Job::new(3, 7);
    assert!(job.ranks[0].send(1, &Header::default(), &[]).unwrap());
    assert!((0..100).all(|_| !job.ranks[0].delivered()));
    job.settle();
    assert!(job.ranks[0].delivered());
    drop(job.ranks.remove(0));
    assert_eq!(job.ranks[0].peek(0).unwrap(), Some(Header::default()));
    assert!(job.ranks.iter_mut().all(|rank| rank.delivered()));
}
