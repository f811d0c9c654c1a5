//! Seeded fuzzing of all that a rendezvous reads. `RCOLL_FUZZ_ROUNDS` makes a longer run.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::super::meeting::Meeting;
use super::super::wire::{self, Reply, Request};
use super::server::{attend_at, serve};
use super::store::{Memory, attend_in, holding};
use super::*;
use crate::endpoint::{self, Endpoint};
use crate::handshake::{self, Claim};

/// A generator for each of `count` cases, times the rounds asked for.
fn cases(count: u64) -> impl Iterator<Item = SmallRng> {
    let rounds = std::env::var("RCOLL_FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    (0..count * rounds).map(SmallRng::seed_from_u64)
}

/// Damage of the kinds that get past a parser's first check.
fn mutate(rng: &mut SmallRng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.random_range(1..4) {
        let near_the_start = bytes.len().min(if rng.random() { 48 } else { usize::MAX });
        let at = rng.random_range(0..=near_the_start);
        let end = (at + rng.random_range(0..3)).min(bytes.len());
        let patch = match rng.random_range(0..5) {
            0 => [vec![0xff; rng.random_range(1..10)], vec![1]].concat(),
            1 => vec![rng.random_range(0..4)],
            2 => vec![rng.random()],
            3 => Vec::new(),
            _ => {
                bytes.truncate(at);
                continue;
            }
        };
        bytes.splice(at..end, patch);
    }
    bytes
}

fn request(rng: &mut SmallRng, size: usize) -> Request {
    match rng.random_range(0..12) {
        0 => Request::GiveUp,
        1 => Request::Offer { size: rng.random_range(0..5), last: false, offer: Vec::new() },
        _ => Request::Offer { size, last: rng.random(), offer: vec![7; rng.random_range(0..9)] },
    }
}

#[test]
fn damaged_messages_are_refused_or_read_within_their_bounds() {
    let reply = wire::encode(&Reply::Offers(vec![vec![1; 20], vec![], vec![2; 200]]));
    for mut rng in cases(20_000) {
        let mut inbox = mutate(&mut rng, &reply);
        let arrived = inbox.len();
        if let Ok(Some(Reply::Offers(offers))) = wire::take(&mut inbox, 1000) {
            assert!(offers.len() + offers.concat().len() <= arrived - inbox.len());
        }
    }
}

#[test]
fn a_meeting_gives_whole_rounds_whatever_it_hears() {
    let mut rounds = 0;
    for mut rng in cases(500) {
        let mut meeting = Meeting::new(3);
        for _ in 0..100 {
            let guest = *[0, 1, 2, 0, 1, 2, 0, 1, 2, 3, 4].choose(&mut rng).unwrap();
            let answer = match rng.random_range(0..10) {
                0 => meeting.depart(guest, guest % 4),
                _ => meeting.hear(guest, guest % 4, request(&mut rng, 3)),
            };
            if let Some((Reply::Offers(offers), to)) = answer.map(|it| (it.reply, it.to)) {
                let ranks: Vec<_> = to.iter().map(|guest| guest % 4).collect();
                assert_eq!((offers.len(), ranks), (3, vec![0, 1, 2]));
                rounds += 1;
            }
        }
    }
    assert!(rounds > 100);
}

#[test]
fn a_server_outlives_junk_before_and_after_the_handshake() {
    let server = serve(2);
    for mut rng in cases(300) {
        let mut stream = TcpStream::connect(server.address()).unwrap();
        stream.set_read_timeout(Some(LONG)).unwrap();
        stream.set_nodelay(true).unwrap();
        let claim = Claim { purpose: wire::PURPOSE, from: rng.random_range(0..3), to: 0 };
        let sound = if rng.random() {
            handshake::call(&mut stream, claim, &secret()).unwrap();
            [wire::encode(&request(&mut rng, 2)), wire::encode(&request(&mut rng, 2))].concat()
        } else {
            [bytemuck::bytes_of(&handshake::Hello::new(claim).unwrap()), &[0; 40]].concat()
        };
        let _ = stream.write_all(&mutate(&mut rng, &sound));
        let _ = stream.shutdown(Shutdown::Write);
        let _ = stream.read_to_end(&mut Vec::new());
    }
    // A failure that the junk caused stands until rank 0 has been told of one.
    assert_fails(&attend_at(&server, 0, 3), "rank 0 has size 3");
    together(&[0, 1], |rank| attend_at(&server, rank, 2).unwrap());
}

#[test]
fn ranks_meet_in_a_store_full_of_damaged_leftovers() {
    let earlier = Arc::<Memory>::default();
    together(&[0, 1], |rank| attend_in(&earlier, rank, 2, LONG).unwrap());
    let history = earlier.history.lock().unwrap();
    for mut rng in cases(200) {
        let mut leftovers = history.choose(&mut rng).unwrap().clone();
        leftovers.values_mut().for_each(|value| *value = mutate(&mut rng, value));
        let store = holding(leftovers);
        assert_fails(&attend_in(&store, 1, 2, Duration::ZERO), "rank 0 never came");
        together(&[0, 1], |rank| attend_in(&store, rank, 2, LONG).unwrap());
    }
}

#[test]
fn damaged_cards_are_errors_or_change_the_secret() {
    let settings = endpoint::Settings {
        token: Some(secret()),
        transport: "tcp".parse().unwrap(),
        ..Default::default()
    };
    let card = || Endpoint::open(&settings, net::Reach::OneHost, None).unwrap().card().to_vec();
    let cards = [card(), card()];
    let mark = |cards: &[Vec<u8>]| endpoint::doors(cards, &secret()).map(|(_, it)| it.sign(&[]));
    let sound = mark(&cards).unwrap();
    for mut rng in cases(5_000) {
        let damaged = [cards[0].clone(), mutate(&mut rng, &cards[1])];
        assert_eq!(mark(&damaged) == Ok(sound), damaged == cards);
    }
}
