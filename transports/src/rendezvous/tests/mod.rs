//! What every kind of rendezvous promises, on real sockets and files.

mod fuzz;
mod server;
mod store;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use socket2::{Domain, Socket, Type};

use super::*;
use crate::handshake::Secret;
use crate::net;

const LONG: Duration = Duration::from_secs(60);

fn member(rank: Rank, size: usize) -> Member {
    Member { rank, size, cancelled: Arc::default() }
}

fn secret() -> Secret {
    Secret::from_token("test")
}

/// Two rounds, as joining has them. Checks the offers, and returns only the error.
fn attend(rendezvous: &mut dyn Rendezvous, rank: Rank, time: Duration) -> Result<(), String> {
    let deadline = Instant::now() + time;
    for round in 0..2 {
        let offer = |rank: Rank| vec![rank as u8 + round; rank * 1000];
        let offers = rendezvous.exchange(&offer(rank), round == 1, deadline);
        let offers = offers.map_err(|error| error.to_string())?;
        assert!(offers.into_iter().enumerate().all(|(rank, got)| got == offer(rank)));
    }
    Ok(())
}

/// Runs `work` for each of `ranks` at once.
fn together<T: Send>(ranks: &[Rank], work: impl Fn(Rank) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = ranks.iter().map(|&rank| scope.spawn(move || work(rank))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[track_caller]
fn assert_fails(outcome: &Result<(), String>, text: &str) {
    assert!(
        outcome.as_ref().is_err_and(|error| error.contains(text)),
        "{outcome:?} lacks {text:?}"
    );
}

/// Where a test's ranks meet.
enum Venue {
    /// The socket does not listen. It keeps other tests from being given its port.
    Tcp(SocketAddr, #[allow(dead_code, reason = "held open")] Socket),
    Folder(tempfile::TempDir),
}

impl Venue {
    fn tcp() -> Venue {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.set_reuse_address(true).unwrap();
        socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
        Venue::Tcp(socket.local_addr().unwrap().as_socket().unwrap(), socket)
    }

    fn all() -> [Venue; 2] {
        [Venue::tcp(), Venue::Folder(tempfile::tempdir().unwrap())]
    }

    fn open(&self, member: Member) -> Result<Box<dyn Rendezvous>, String> {
        match self {
            Venue::Tcp(address, _) => {
                let net = net::Settings::default();
                let client = Client::of_rank_zero(member, (*address).into(), secret(), &net);
                Ok(Box::new(client.map_err(|error| error.to_string())?))
            }
            Venue::Folder(folder) => Ok(Box::new(in_folder(member, folder.path()))),
        }
    }

    fn attend(&self, rank: Rank, size: usize, time: Duration) -> Result<(), String> {
        attend(&mut *self.open(member(rank, size))?, rank, time)
    }
}

fn in_folder(member: Member, path: &Path) -> RollCall {
    RollCall::new(member, Box::new(Folder::open(path).unwrap())).unwrap()
}

#[test]
fn ranks_come_in_any_order_and_again_and_again() {
    for venue in Venue::all() {
        together(&[0, 1, 2, 3, 4], |rank| {
            for meeting in 0..30 {
                if meeting == rank {
                    thread::sleep(Duration::from_millis(50));
                }
                venue.attend(rank, 5, LONG).unwrap();
            }
        });
    }
}

#[test]
fn a_timeout_names_the_missing_ranks() {
    together(&[0, 1], |kind| {
        let venue = &Venue::all()[kind];
        let time = Duration::from_secs(2);
        for outcome in together(&[0, 1, 3], |rank| venue.attend(rank, 8, time)) {
            assert_fails(&outcome, "timed out");
            assert_fails(&outcome, "ranks 2, 4-7 never came");
        }
        assert_fails(&venue.attend(1, 2, Duration::from_millis(100)), "rank 0 never came");
    });
}

#[test]
fn a_rank_may_give_up_and_come_back() {
    for venue in Venue::all() {
        let outcomes = together(&[0, 1], |rank| {
            if rank == 0 {
                return vec![venue.attend(0, 3, LONG)];
            }
            assert_fails(&venue.attend(1, 3, Duration::from_millis(300)), "timed out");
            together(&[1, 2], |rank| venue.attend(rank, 3, LONG))
        });
        assert_eq!(outcomes.concat(), [Ok(()), Ok(()), Ok(())]);
    }
}

#[test]
fn a_different_size_is_named_on_both_sides() {
    for venue in Venue::all() {
        for outcome in together(&[0, 1], |rank| venue.attend(rank, 2 + rank, LONG)) {
            assert_fails(&outcome, "rank 1 has size 3, but");
        }
    }
}

#[test]
fn a_duplicate_rank_is_named() {
    for ranks in [&[0, 1, 1][..], &[0, 0]] {
        for venue in Venue::all() {
            let cancelled = Arc::new(AtomicBool::new(false));
            let outcomes = together(ranks, |rank| {
                let member = Member { rank, size: 3, cancelled: Arc::clone(&cancelled) };
                let outcome = venue.open(member).and_then(|mut it| attend(&mut *it, rank, LONG));
                cancelled.store(true, Ordering::Relaxed);
                outcome.unwrap_err()
            });
            let claim = format!("two processes claim to be rank {}", ranks[1]);
            let is_named =
                |error: &String| error.contains(&claim) || error.contains("another rank 0");
            assert!(outcomes.iter().any(is_named), "{outcomes:?}");
        }
    }
}

#[test]
fn a_rank_that_leaves_between_rounds_is_named() {
    for (leaver, venue) in [0, 1].into_iter().flat_map(|rank| Venue::all().map(|it| (rank, it))) {
        let met = std::sync::Barrier::new(3);
        together(&[0, 1, 2], |rank| {
            let mut rendezvous = venue.open(member(rank, 3)).unwrap();
            rendezvous.exchange(&[], false, Instant::now() + LONG).unwrap();
            met.wait();
            if rank != leaver {
                let error = rendezvous.exchange(&[], true, Instant::now() + LONG).unwrap_err();
                assert!(error.to_string().contains(&format!("rank {leaver} ")), "{error}");
            }
        });
    }
}

#[test]
fn ranks_are_named_in_runs() {
    assert_eq!(name_ranks([]), None);
    assert_eq!(name_ranks([3]).unwrap(), "rank 3");
    assert_eq!(name_ranks([1, 2, 4, 5, 6, 9]).unwrap(), "ranks 1, 2, 4-6, 9");
    assert!(name_ranks((0..1000).step_by(2)).unwrap().ends_with("28, 30 and more"));
}
