//! The control protocol in virtual time, under seeded delays, resets, deaths and departures.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rcoll_core::control::Event;
use rcoll_core::place::Place;
use rcoll_core::{Loss, Rank};

use super::mesh::{Action, Mesh};
use super::note::Note;

const SILENCE: Duration = Duration::from_secs(5);
const STEP: Duration = Duration::from_millis(20);

struct Node {
    mesh: Mesh,
    clock: Duration,
    heard: Vec<Event>,
    dials: BTreeSet<Rank>,
    /// For each link, its number and what is on the way here. `None` is the end of the stream.
    links: BTreeMap<Rank, (u64, VecDeque<Option<Note>>)>,
    stopped: bool,
    exited: bool,
    /// Ranks on different sides hear nothing of each other.
    side: usize,
}

struct World {
    nodes: Vec<Node>,
    rng: SmallRng,
    connections: u64,
    notes: usize,
}

impl World {
    fn start(size: usize, per_host: usize, seed: u64) -> World {
        let place = |rank| Place { host: (rank / per_host) as u32, ..Place::default() };
        let places: Vec<Place> = (0..size).map(place).collect();
        let node = |rank| Node {
            mesh: Mesh::new(rank, &places, SILENCE),
            clock: Duration::ZERO,
            heard: Vec::new(),
            dials: BTreeSet::new(),
            links: BTreeMap::new(),
            stopped: false,
            exited: false,
            side: 0,
        };
        let nodes = (0..size).map(node).collect();
        let mut world =
            World { nodes, rng: SmallRng::seed_from_u64(seed), connections: 0, notes: 0 };
        while world.nodes.iter().any(|node| node.mesh.awaited().next().is_some()) {
            world.run(STEP);
        }
        world
    }

    fn run(&mut self, time: Duration) {
        for _ in 0..time.div_duration_f64(STEP).round() as u32 {
            for rank in self.running() {
                let node = &mut self.nodes[rank];
                node.clock += STEP;
                node.mesh.tick(node.clock);
            }
            for _ in 0..3 {
                self.running().into_iter().for_each(|rank| self.turn(rank));
            }
        }
    }

    fn running(&self) -> Vec<Rank> {
        (0..self.nodes.len()).filter(|&r| !self.nodes[r].exited && !self.nodes[r].stopped).collect()
    }

    /// Lets some of what is on its way to `rank` arrive.
    fn turn(&mut self, rank: Rank) {
        self.carry_out(rank);
        let node = &self.nodes[rank];
        let pending =
            node.links.iter().filter(|(_, link)| !link.1.is_empty()).map(|(peer, _)| peer);
        for peer in node.dials.iter().chain(pending).copied().collect::<Vec<_>>() {
            if self.nodes[peer].side != self.nodes[rank].side || self.rng.random_ratio(1, 2) {
                continue;
            }
            if self.nodes[rank].dials.contains(&peer) {
                self.answer(rank, peer);
            }
            while let Some(next) =
                self.nodes[rank].links.get_mut(&peer).and_then(|l| l.1.pop_front())
            {
                let node = &mut self.nodes[rank];
                match next {
                    Some(note) => node.mesh.received(peer, note),
                    None => {
                        node.links.remove(&peer);
                        node.mesh.disconnected(peer);
                    }
                }
                self.carry_out(rank);
            }
        }
        if self.nodes[rank].mesh.has_left() {
            self.exit(rank);
        }
    }

    fn answer(&mut self, rank: Rank, peer: Rank) {
        let callee = &self.nodes[peer];
        if callee.exited {
            self.nodes[rank].dials.remove(&peer);
            self.nodes[rank].mesh.refused(peer, "refused".into());
        } else if callee.stopped {
            return;
        } else if callee.links.contains_key(&rank) {
            self.nodes[rank].mesh.noticed(peer);
        } else {
            self.connections += 1;
            for (end, other) in [(rank, peer), (peer, rank)] {
                let node = &mut self.nodes[end];
                node.dials.remove(&other);
                node.links.insert(other, (self.connections, VecDeque::new()));
                node.mesh.connected(other);
            }
            self.carry_out(peer);
        }
        self.carry_out(rank);
    }

    fn carry_out(&mut self, rank: Rank) {
        while let Some(action) = self.nodes[rank].mesh.next_action() {
            match action {
                Action::Dial(peer) => drop(self.nodes[rank].dials.insert(peer)),
                Action::Send(peer, note) => self.transmit(rank, peer, Some(note)),
                Action::HangUp(peer) => self.hang_up(rank, peer),
                Action::Report(event) => self.nodes[rank].heard.push(event),
            }
        }
    }

    fn transmit(&mut self, from: Rank, to: Rank, note: Option<Note>) {
        self.notes += usize::from(note.is_some());
        let number = self.nodes[from].links.get(&to).map(|link| link.0);
        if let Some(link) = self.nodes[to].links.get_mut(&from).filter(|l| Some(l.0) == number) {
            link.1.push_back(note);
        }
    }

    fn hang_up(&mut self, rank: Rank, peer: Rank) {
        self.transmit(rank, peer, None);
        self.nodes[rank].dials.remove(&peer);
        self.nodes[rank].links.remove(&peer);
    }

    fn exit(&mut self, rank: Rank) {
        (0..self.nodes.len()).for_each(|peer| self.hang_up(rank, peer));
        self.nodes[rank].exited = true;
    }

    /// Breaks a link, and loses what was on it.
    fn reset(&mut self, a: Rank, b: Rank) {
        for (end, other) in [(a, b), (b, a)] {
            if let Some(link) = self.nodes[end].links.get_mut(&other) {
                link.1 = [None].into();
            }
        }
    }

    /// The latest word that `rank` has on each rank that it lost.
    fn losses(&self, rank: Rank) -> BTreeMap<Rank, Loss> {
        let lost = |event: &Event| match event {
            Event::Lost { rank, loss } => Some((*rank, loss.clone())),
            _ => None,
        };
        self.nodes[rank].heard.iter().filter_map(lost).collect()
    }

    /// The numbers of the messages of one kind that `rank` has from `sender`.
    fn messages(&self, rank: Rank, sender: Rank, kind: u8) -> Vec<u8> {
        let number = |event: &Event| match event {
            Event::Message { from, message } if *from == sender && message[0] == kind => {
                Some(message[1])
            }
            _ => None,
        };
        self.nodes[rank].heard.iter().filter_map(number).collect()
    }
}

const DIRECT: u8 = 0;
const BROADCAST: u8 = 1;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Stays,
    Leaves,
    Panics,
    Killed,
}

/// Lets ranks talk, go and lose links at random, and checks every promise of the control plane.
fn churn(seed: u64, fates: &[Fate], resets: bool) {
    let size = 2 + seed as usize % 24;
    let mut world = World::start(size, 1 + seed as usize % 7, seed);
    world.run(STEP * 5);
    let mut fate = vec![Fate::Stays; size];
    let (mut broadcasts, mut directs) = (vec![0; size], vec![vec![0; size]; size]);
    // Quiet runs matter too: without news, gaps are repaired lazily.
    let chatter = world.rng.random_range(0..6);
    for _ in 0..size * 3 {
        let [rank, peer] = [(); 2].map(|()| world.rng.random_range(0..size));
        if fate[rank] != Fate::Stays || rank == peer {
            continue;
        }
        let mesh = &mut world.nodes[rank].mesh;
        match world.rng.random_range(0..10) {
            dice if dice < chatter && dice % 2 == 1 => {
                mesh.send(peer, vec![DIRECT, directs[rank][peer]]);
                directs[rank][peer] += 1;
            }
            dice if dice < chatter => {
                mesh.broadcast(vec![BROADCAST, broadcasts[rank]]);
                broadcasts[rank] += 1;
            }
            6 if resets => world.reset(rank, (rank + 1) % size),
            7.. => {
                fate[rank] = fates[peer % fates.len()];
                match fate[rank] {
                    Fate::Killed => world.exit(rank),
                    fate => mesh.leave(fate == Fate::Leaves),
                }
            }
            _ => {}
        }
        let pause = STEP * world.rng.random_range(0..4u32).saturating_sub(2);
        world.run(pause);
    }
    world.run(Duration::from_secs(3));

    let survivors = world.running();
    assert!(survivors.iter().all(|&rank| fate[rank] == Fate::Stays), "seed {seed}: stuck leaving");
    let kills = fates.contains(&Fate::Killed);
    for &rank in &survivors {
        let losses = world.losses(rank);
        for other in (0..size).filter(|&other| other != rank) {
            let case = format!("seed {seed}: rank {rank} about rank {other}");
            let died = |at: &Rank| world.losses(*at).get(&other) == Some(&Loss::Died);
            match fate[other] {
                Fate::Stays => assert_eq!(losses.get(&other), None, "{case}"),
                Fate::Leaves => {
                    assert!(losses.get(&other).is_none_or(|l| *l == Loss::Left), "{case}")
                }
                Fate::Panics if !kills => assert!(died(&rank), "{case}"),
                _ => assert_eq!(died(&rank), survivors.iter().any(died), "{case}"),
            }
            if fate[other] != Fate::Stays && directs[rank][other] > 0 {
                assert!(losses.contains_key(&other), "{case}: a send went nowhere in silence");
            }

            let due = if fate[other] == Fate::Stays || !kills {
                broadcasts[other]
            } else {
                let got = |&at: &Rank| world.messages(at, other, BROADCAST).len() as u8;
                survivors.iter().map(got).max().unwrap()
            };
            assert_eq!(world.messages(rank, other, BROADCAST), Vec::from_iter(0..due), "{case}");
            if fate[other] != Fate::Killed {
                let due = Vec::from_iter(0..directs[other][rank]);
                assert_eq!(world.messages(rank, other, DIRECT), due, "{case}");
            }
        }
    }
    // The survivors are still connected.
    if let Some((&first, others)) = survivors.split_first() {
        world.nodes[first].mesh.broadcast(vec![2, 0]);
        world.run(Duration::from_millis(500));
        assert!(others.iter().all(|&rank| world.messages(rank, first, 2) == [0]), "seed {seed}");
    }
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(100, |count| count.parse().unwrap())
}

#[test]
fn departures_and_resets_lose_nothing() {
    seeds().for_each(|seed| churn(seed, &[Fate::Leaves], seed % 2 == 0));
}

#[test]
fn everybody_hears_of_a_panic() {
    seeds().for_each(|seed| churn(seed, &[Fate::Leaves, Fate::Panics], seed % 2 == 0));
}

#[test]
fn survivors_agree_however_many_die() {
    seeds()
        .for_each(|seed| churn(seed, &[Fate::Leaves, Fate::Panics, Fate::Killed], seed % 2 == 0));
}

#[test]
fn a_death_reaches_everybody_at_once() {
    for dead in [0, 17, 63] {
        let mut world = World::start(64, 64, dead as u64);
        world.exit(dead);
        world.run(STEP * 10);
        for rank in world.running() {
            assert_eq!(world.losses(rank), [(dead, Loss::Died)].into());
        }
    }
}

#[test]
fn starting_and_ending_a_job_cost_a_few_links_a_rank() {
    let mut world = World::start(256, 256, 0);
    assert_eq!(world.connections, 256 * 4);
    for rank in 0..256 {
        world.nodes[rank].mesh.leave(true);
        world.run(STEP * u32::from(rank % 64 == 0));
    }
    world.run(STEP * 10);
    assert!(world.running().is_empty());
    assert!(world.connections == 256 * 4 && world.notes < 256 * 40, "{} notes", world.notes);
}

#[test]
fn all_ranks_of_a_silent_host_are_missed_within_the_limit() {
    let mut world = World::start(150, 50, 0);
    world.run(Duration::from_millis(740));
    (50..100).for_each(|rank| world.nodes[rank].side = 1);
    world.run(SILENCE - SILENCE / 4);
    assert!((0..150).all(|rank| world.losses(rank).is_empty()));
    world.run(SILENCE / 4 + STEP * 5);
    for rank in (0..50).chain(100..150) {
        assert_eq!(
            world.losses(rank),
            (50..100).map(|lost| (lost, Loss::Silent(SILENCE))).collect()
        );
    }
}

#[test]
fn a_message_waits_for_a_descriptor() {
    let mut world = World::start(9, 9, 0);
    world.nodes[0].mesh.send(2, vec![DIRECT, 0]);
    world.carry_out(0);
    assert!(world.nodes[0].dials.remove(&2));
    world.nodes[0].mesh.starved(2, "too many open files".into());
    world.run(SILENCE);
    assert!(world.losses(0).is_empty() && world.messages(2, 0, DIRECT) == [0]);
}

#[test]
fn a_partition_shorter_than_the_limit_loses_nothing() {
    let mut world = World::start(9, 3, 0);
    (0..3).for_each(|rank| world.nodes[rank].side = 1);
    world.nodes[1].mesh.broadcast(vec![BROADCAST, 0]);
    world.run(SILENCE / 2);
    (0..3).for_each(|rank| world.nodes[rank].side = 0);
    world.run(SILENCE * 2);
    assert!((0..9).all(|rank| world.losses(rank).is_empty()));
    assert!((2..9).all(|rank| world.messages(rank, 1, BROADCAST) == [0]));
}

#[test]
fn a_rank_that_was_stopped_too_long_learns_it_and_takes_nobody_along() {
    let mut world = World::start(12, 12, 0);
    world.nodes[5].stopped = true;
    world.run(SILENCE + STEP * 10);
    world.nodes[5].stopped = false;
    world.run(SILENCE * 2);
    for rank in (0..12).filter(|&rank| rank != 5) {
        assert_eq!(world.losses(rank), [(5, Loss::Silent(SILENCE))].into());
        assert!(matches!(world.losses(5)[&rank], Loss::Unreachable(_)));
    }
}
