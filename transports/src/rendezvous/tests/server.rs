//! What only a TCP rendezvous has to cope with.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

use super::*;

pub fn serve(size: usize) -> Server {
    Server::bind((Ipv4Addr::LOCALHOST, 0).into(), size, secret()).unwrap()
}

pub fn attend_at(server: &Server, rank: Rank, size: usize) -> Result<(), String> {
    let targets = vec![server.address().into()];
    attend(&mut Client::of_launcher(member(rank, size), targets, secret()), rank, LONG)
}

#[test]
fn an_exit_is_told_to_those_who_wait_and_those_who_come_later() {
    let server = serve(3);
    together(&[0, 2], |rank| match rank {
        0 => assert_fails(&attend_at(&server, 0, 3), "rank 2 exited"),
        _ => {
            let deadline = Instant::now() + LONG;
            while server.absent().is_empty() && Instant::now() < deadline {
                thread::sleep(Duration::from_millis(1));
            }
            assert_eq!(server.absent(), [1, 2]);
            server.exited(2);
        }
    });
    server.exited(0);
    assert_fails(&attend_at(&server, 1, 3), "rank 2 exited");
}

#[test]
fn a_wrong_token_fails_at_once_and_disturbs_nobody() {
    let server = serve(2);
    let targets = vec![server.address().into()];
    let mut outsider = Client::of_launcher(member(1, 2), targets, Secret::from_token("guess"));
    assert_fails(&attend(&mut outsider, 1, LONG), "RCOLL_TOKEN");
    together(&[0, 1], |rank| attend_at(&server, rank, 2).unwrap());
    assert_eq!(server.cards(), [vec![], vec![2; 1000]]);
}

#[test]
fn a_launcher_is_found_at_any_of_its_addresses_and_missed_at_once() {
    let (server, Venue::Tcp(nobody, _held)) = (serve(1), Venue::tcp()) else { unreachable!() };
    let targets = vec![nobody.into(), server.address().into()];
    attend(&mut Client::of_launcher(member(0, 1), targets, secret()), 0, LONG).unwrap();
    let mut client = Client::of_launcher(member(0, 1), vec![nobody.into()], secret());
    assert_fails(&attend(&mut client, 0, LONG), "the launcher is gone");
}

#[test]
fn strangers_are_few_and_soon_gone() {
    let server = serve(2);
    let connect = || TcpStream::connect(server.address()).unwrap();
    let mut silent: Vec<TcpStream> = (0..100).map(|_| connect()).collect();
    drop(connect());
    connect().write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n").unwrap();
    together(&[0, 1], |rank| attend_at(&server, rank, 2).unwrap());

    // The oldest have made room by now. The newest runs out of time.
    silent[0].set_nonblocking(true).unwrap();
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0);
    silent[99].set_read_timeout(Some(LONG)).unwrap();
    assert_eq!(silent[99].read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_proxy_that_accepts_before_rank_0_is_up_carries_the_ranks_and_sees_no_token() {
    let venue = Venue::tcp();
    let Venue::Tcp(behind, _) = venue else { unreachable!() };
    let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let front = proxy.local_addr().unwrap();
    let token = "a token that the proxy must not see";
    let attend_via = |address: SocketAddr, rank| {
        let (secret, net) = (Secret::from_token(token), net::Settings::default());
        let client = Client::of_rank_zero(member(rank, 2), address.into(), secret, &net);
        attend(&mut client.unwrap(), rank, LONG).unwrap();
    };
    let pump = |mut from: &TcpStream, mut to: &TcpStream| {
        let (mut seen, mut byte) = (Vec::new(), [0]);
        while from.read_exact(&mut byte).and_then(|()| to.write_all(&byte)).is_ok() {
            seen.push(byte[0]);
        }
        let _ = to.shutdown(Shutdown::Write);
        seen
    };
    thread::scope(|scope| {
        scope.spawn(|| attend_via(front, 1));
        (0..3).for_each(|_| drop(proxy.accept()));
        scope.spawn(|| attend_via(behind, 0));
        let link =
            |near: io::Result<TcpStream>| Some([near.ok()?, TcpStream::connect(behind).ok()?]);
        let ends = proxy.incoming().find_map(link).unwrap();
        for seen in together(&[0, 1], |side| pump(&ends[side], &ends[1 - side])) {
            assert!(
                seen.len() > 1000 && !seen.windows(8).any(|part| part == &token.as_bytes()[..8])
            );
        }
    });
}

#[test]
fn another_version_or_another_service_is_named() {
    let answers = [(&b"rcol\x63\0\0\0"[..], "wire version 99"), (b"HTTP/1.1 400", "is not rcoll")];
    for (answer, named) in answers {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let targets = vec![listener.local_addr().unwrap().into()];
        let server = thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            stream.write_all(&[answer, &[0; 64]].concat()).unwrap();
            stream
        });
        let mut client = Client::of_launcher(member(0, 2), targets, secret());
        assert_fails(&attend(&mut client, 0, LONG), named);
        server.join().unwrap();
    }
}

#[test]
fn targets_need_a_host_and_a_port() {
    for right in ["node-1.cluster:7400", "10.0.0.1:1", "[::1]:65535"] {
        assert_eq!(right.parse::<Target>().unwrap().to_string(), right);
    }
    for wrong in ["", "node", "node:", ":80", "node:0", "node:65536", "::1:80", "[::1]", "a/b:80"] {
        assert!(wrong.parse::<Target>().is_err(), "{wrong}");
    }
}
