//! The service thread on real sockets, with ranks as threads.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rcoll_core::control::{Control, Event, Listener, MAX_MESSAGE};
use rcoll_core::place::Place;
use rcoll_core::{Loss, Rank, Result};
use rcoll_transports::backend::Roster;
use rcoll_transports::handshake::{self, Claim, Secret};
use rcoll_transports::net::{Ports, Reach, Settings};
use rcoll_transports::service::{Door, Options, Service, ask_status};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Ear {
    events: Mutex<Vec<Event>>,
    changed: Condvar,
}

impl Listener for Ear {
    fn hear(&self, event: Event) {
        self.events.lock().unwrap().push(event);
        self.changed.notify_all();
    }

    fn status(&self) -> String {
        "listening".into()
    }
}

struct Node {
    service: Arc<Service>,
    ear: Arc<Ear>,
}

impl Node {
    /// Waits for `event`, and gives all but the ticks so far.
    fn hears(&self, event: &Event) -> Vec<Event> {
        let events = self.ear.events.lock().unwrap();
        let waited = self.ear.changed.wait_timeout_while(events, PATIENCE, |e| !e.contains(event));
        let events: Vec<Event> = waited.unwrap().0.clone();
        assert!(events.contains(event), "{event:?} is not among {events:?}");
        events.into_iter().filter(|event| *event != Event::Tick).collect()
    }

    fn leave(&self, clean: bool) {
        let deadline = Instant::now() + PATIENCE;
        self.service.leave(clean, deadline);
        assert!(Instant::now() < deadline, "leaving ran into its deadline");
    }
}

fn secret() -> Secret {
    Secret::from_token("test")
}

fn doors(size: usize) -> Vec<Door> {
    (0..size).map(|_| Door::open(&Settings::default(), Reach::OneHost).unwrap()).collect()
}

fn start(door: Door, rank: Rank, addresses: &[Vec<u8>], patience: Duration) -> Result<Node> {
    let places = &vec![Place::default(); addresses.len()];
    let deadline = Instant::now() + patience;
    let roster = Roster { rank, addresses, places, secret: &secret(), deadline };
    let (service, ear) = (door.start(&roster, Options::default())?, Arc::new(Ear::default()));
    service.listen(ear.clone());
    Ok(Node { service, ear })
}

fn start_all(doors: Vec<Door>) -> Vec<Node> {
    let addresses: &Vec<Vec<u8>> = &doors.iter().map(Door::address).collect();
    thread::scope(|scope| {
        let spawn = |(rank, door)| scope.spawn(move || start(door, rank, addresses, PATIENCE));
        let threads: Vec<_> = doors.into_iter().enumerate().map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap().unwrap()).collect()
    })
}

fn message(from: Rank, text: &str) -> Event {
    Event::Message { from, message: text.into() }
}

/// A door whose port is known. The range lies below the ports that the kernel hands out.
fn door_in(ports: std::ops::Range<u16>, settings: &Settings) -> (Door, u16) {
    let open = |port: u16| {
        let settings = Settings { ports: Some(Ports(port..=port)), ..settings.clone() };
        Some((Door::open(&settings, Reach::OneHost).ok()?, port))
    };
    ports.into_iter().find_map(open).expect("a free port")
}

#[test]
fn messages_arrive_in_order_between_all_pairs() {
    let nodes = start_all(doors(9));
    for (from, node) in nodes.iter().enumerate() {
        for to in (0..9).filter(|&to| to != from) {
            ["a", "b", "c"].iter().for_each(|text| node.service.send(to, (*text).into()));
        }
    }
    for (to, node) in nodes.iter().enumerate() {
        for from in (0..9).filter(|&from| from != to) {
            let mut heard = node.hears(&message(from, "c"));
            heard.retain(|event| matches!(event, Event::Message { from: f, .. } if *f == from));
            assert_eq!(heard, ["a", "b", "c"].map(|text| message(from, text)));
        }
    }
    nodes.iter().for_each(|node| node.leave(true));
}

#[test]
fn the_longest_message_is_delivered_before_a_departure() {
    let nodes = start_all(doors(7));
    let longest: Vec<u8> = (0..MAX_MESSAGE).map(|i| (i % 251) as u8).collect();
    nodes[0].service.send(2, longest.clone());
    nodes[0].service.broadcast("last words".into());
    nodes[0].leave(true);
    let left = Event::Lost { rank: 0, loss: Loss::Left };
    let heard = nodes[2].hears(&left);
    assert!(heard.len() == 3 && heard[2] == left);
    assert!(heard.contains(&Event::Message { from: 0, message: longest }));
    for node in &nodes[1..] {
        node.hears(&message(0, "last words"));
    }
}

#[test]
fn everybody_hears_of_a_rank_that_is_dropped() {
    let mut nodes = start_all(doors(20));
    nodes.remove(0);
    let died = Event::Lost { rank: 0, loss: Loss::Died };
    nodes.iter().for_each(|node| assert_eq!(node.hears(&died), std::slice::from_ref(&died)));
}

#[test]
fn two_survivors_of_many_find_each_other() {
    let nodes = start_all(doors(20));
    (0..20).filter(|rank| ![3, 13].contains(rank)).for_each(|rank| nodes[rank].leave(true));
    nodes[3].service.broadcast("anybody?".into());
    nodes[13].hears(&message(3, "anybody?"));
    nodes[13].service.send(5, "too late".into());
    nodes[13].hears(&Event::Lost { rank: 5, loss: Loss::Left });
}

#[test]
fn ticks_come_by_themselves() {
    start_all(doors(1))[0].hears(&Event::Tick);
}

#[test]
fn strays_do_not_keep_a_group_from_starting() {
    let (door, port) = door_in(21000..21100, &Settings::default());
    let dial = || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    // More than there is room for, all ahead of the real callers.
    let mut silent: Vec<TcpStream> = (0..200).map(|_| dial()).collect();
    silent[1].write_all(b"rcol").unwrap();
    drop(dial());
    let mut junk = dial();
    junk.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n").unwrap();

    let mut doors = doors(2);
    doors.push(door);
    let nodes = start_all(doors);
    nodes[0].service.send(2, "through".into());
    nodes[2].hears(&message(0, "through"));

    for mut stray in [junk, silent.remove(0)] {
        stray.set_read_timeout(Some(PATIENCE)).unwrap();
        let answer = stray.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(answer, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{answer:?}");
    }
    let claim = Claim { purpose: 1, from: 0, to: 2 };
    assert!(handshake::call(&mut dial(), claim, &Secret::from_token("guess")).is_err());
}

#[test]
fn only_who_knows_the_secret_gets_a_status() {
    let doors = doors(2);
    let address = doors[1].address();
    let nodes = start_all(doors);
    nodes[0].service.send(1, "ready?".into());
    nodes[1].hears(&message(0, "ready?"));
    assert_eq!(ask_status(1, &address, &secret(), None, PATIENCE).unwrap(), "listening");
    assert!(ask_status(0, &address, &secret(), None, PATIENCE).is_err());
    assert!(ask_status(1, &address, &Secret::from_token("guess"), None, PATIENCE).is_err());
}

#[test]
fn a_start_that_times_out_names_the_rank() {
    let mut doors = doors(2);
    let addresses: Vec<_> = doors.iter().map(Door::address).collect();
    let error = start(doors.remove(0), 0, &addresses, Duration::from_millis(200)).err().unwrap();
    let error = error.to_string();
    assert!(error.contains("rank 1") && error.contains("no answer from 127.0.0.1:"), "{error}");
}

#[test]
fn a_rank_that_vanishes_before_its_start_is_lost_with_its_address() {
    let mut doors = doors(2);
    let addresses: Vec<_> = doors.iter().map(Door::address).collect();
    doors.pop();
    let node = start(doors.remove(0), 0, &addresses, PATIENCE).unwrap();
    node.service.send(0, "done".into());
    let heard = node.hears(&message(0, "done"));
    let Event::Lost { rank: 1, loss: Loss::Unreachable(cause) } = &heard[0] else {
        panic!("{heard:?}")
    };
    assert!(cause.contains("127.0.0.1:"), "{cause}");
}

#[test]
fn wrong_settings_are_named() {
    let error =
        |settings: Settings| Door::open(&settings, Reach::OneHost).err().unwrap().to_string();
    let text = error(Settings { iface: "nosuch0".parse().ok(), ..Settings::default() });
    assert!(text.contains("RCOLL_IFACE") && text.contains("lo (127.0.0.1)"), "{text}");

    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = taken.local_addr().unwrap().port();
    let text = error(Settings { ports: Some(Ports(port..=port)), ..Settings::default() });
    assert!(text.contains(&format!("no port in {port}-{port} is free")), "{text}");
}

#[test]
fn a_link_through_a_proxy_survives_being_cut() {
    let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let advertise = format!("localhost:{}", proxy.local_addr().unwrap().port()).parse().ok();
    let (door, port) = door_in(21100..21200, &Settings { advertise, ..Settings::default() });
    let carried = Arc::new(Mutex::new(Vec::new()));
    let sockets = carried.clone();
    thread::spawn(move || {
        for outer in proxy.incoming().take(100).flatten() {
            let Ok(inner) = TcpStream::connect((Ipv4Addr::LOCALHOST, port)) else { return };
            let [outer, inner] = [outer, inner].map(Arc::new);
            sockets.lock().unwrap().extend([outer.clone(), inner.clone()]);
            for (from, to) in [(outer.clone(), inner.clone()), (inner, outer)] {
                thread::spawn(move || {
                    let _ = std::io::copy(&mut &*from, &mut &*to);
                    let _ = to.shutdown(std::net::Shutdown::Write);
                });
            }
        }
    });

    let mut doors = doors(1);
    doors.push(door);
    let nodes = start_all(doors);
    let sent: Vec<Event> = (0..200).map(|number| message(0, &number.to_string())).collect();
    for number in 0..200 {
        nodes[0].service.send(1, number.to_string().into());
        if number == 100 {
            let cut = |socket: &Arc<TcpStream>| drop(socket.shutdown(std::net::Shutdown::Both));
            carried.lock().unwrap().iter().for_each(cut);
        }
    }
    assert_eq!(nodes[1].hears(&sent[199]), sent);
}
