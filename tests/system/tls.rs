//! Mutual TLS, with certificates that `openssl` makes as docs/security.md says.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Command;
use std::{fs, thread};

use rcoll::{Error, Loss};
use rcoll_tests::{Job, Network, Process, Program, Signal, mark, wait_for};
use rcoll_transports::conformance;
use rcoll_transports::handshake::{self, Claim, Secret};
use rcoll_transports::net::{Settings, Stream, Tls};
use tempfile::TempDir;

use crate::network::talk;

#[path = "../../transports/tests/network/mod.rs"]
mod served;

/// A folder with a new authority, and a certificate from it.
struct Certificates(TempDir);

impl Certificates {
    fn new() -> Certificates {
        let manual = include_str!("../../docs/security.md");
        let script = manual.rsplit("```sh").next().unwrap().split("```").next().unwrap();
        let folder = tempfile::tempdir().unwrap();
        Process::run(Command::new("sh").args(["-ec", script]).current_dir(&folder));
        Certificates(folder)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// Presents this certificate, and trusts the authority of `trusted`.
    fn trusting(&self, trusted: &Certificates) -> Tls {
        Tls::from_pem(&trusted.read("ca.pem"), &self.read("rank.pem"), &self.read("rank.key"))
            .unwrap()
    }

    fn secure(&self, job: Job) -> Job {
        let path = |name| self.0.path().join(name);
        let job = job.env("RCOLL_TLS_CA", path("ca.pem")).env("RCOLL_TLS_CERT", path("rank.pem"));
        job.env("RCOLL_TLS_KEY", path("rank.key"))
    }
}

/// The two ends of a new connection.
fn connect(caller: Option<&Tls>, answerer: Option<&Tls>) -> [Stream; 2] {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let far = listener.accept().unwrap().0;
    for socket in [&near, &far] {
        socket.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    }
    [Stream::caller(near, caller).unwrap(), Stream::answerer(far, answerer).unwrap()]
}

/// Whether each end accepts the other, when both know the job's secret.
fn greet(mut caller: Stream, mut answerer: Stream) -> [bool; 2] {
    let secret = &Secret::from_token("token");
    thread::scope(|scope| {
        let called = scope.spawn(move || {
            let secret = caller.secure(secret)?;
            handshake::call(&mut caller, Claim::default(), &secret)
        });
        let answered = answerer.secure(secret).and_then(|s| handshake::answer(&mut answerer, &s));
        drop(answerer);
        [called.join().unwrap().is_ok(), answered.is_ok()]
    })
}

#[test]
fn tcp_under_tls_conforms() {
    let certificates = Certificates::new();
    let settings =
        Settings { tls: Some(certificates.trusting(&certificates)), ..Settings::default() };
    conformance::check(|_, _| served::tcp(&settings));
}

#[test]
fn both_ends_need_a_certificate_from_the_authority() {
    let (ours, theirs) = (Certificates::new(), Certificates::new());
    let (member, outsider) = (&ours.trusting(&ours), &theirs.trusting(&ours));
    for (caller, answerer, works) in [
        (Some(member), Some(member), true),
        (Some(outsider), Some(member), false),
        (Some(member), Some(outsider), false),
        (None, Some(member), false),
        (Some(member), None, false),
    ] {
        let [caller, answerer] = connect(caller, answerer);
        assert_eq!(greet(caller, answerer), [works; 2]);
    }
}

#[test]
fn a_proxy_with_a_certificate_cannot_pass_the_handshake_along() {
    let certificates = Certificates::new();
    let tls = Some(&certificates.trusting(&certificates));
    let ([caller, mut front], [mut back, answerer]) = (connect(tls, tls), connect(tls, tls));
    let proxy = thread::spawn(move || {
        let guess = Secret::from_token("guess");
        front.secure(&guess)?;
        back.secure(&guess)?;
        let pass = |from: &mut Stream, to: &mut Stream| {
            let mut message = [0; 256];
            let length = from.read(&mut message)?;
            to.write_all(&message[..length])?;
            to.flush().map(|()| length)
        };
        io::Result::Ok([pass(&mut front, &mut back)?, pass(&mut back, &mut front)?])
    });
    assert_eq!(greet(caller, answerer), [false; 2]);
    assert!(proxy.join().unwrap().unwrap().iter().all(|&length| length > 0));
}

#[test]
fn wrong_files_are_named() {
    let (ours, theirs) = (Certificates::new(), Certificates::new());
    let [ca, chain, key] = ["ca.pem", "rank.pem", "rank.key"].map(|name| ours.read(name));
    let error = |ca: &[u8], chain: &[u8], key: &[u8]| {
        Tls::from_pem(ca, chain, key).unwrap_err().to_string()
    };
    assert!(error(b"", &chain, &key).contains("TLS authority"));
    assert!(error(&ca, &key, &key).contains("TLS certificate"));
    assert!(error(&ca, &chain, &chain).contains("TLS key"));
    assert!(error(&ca, &chain, &theirs.read("rank.key")).contains("TLS key"));
    let dos = |pem: &[u8]| String::from_utf8_lossy(pem).replace('\n', "\r\n").into_bytes();
    Tls::from_pem(&dos(&ca), &dos(&chain), &dos(&key)).unwrap();
}

#[test]
fn nothing_crosses_between_hosts_in_the_clear() {
    let (network, certificates) = (Network::new(2), Certificates::new());
    // Counts the packets whose data starts with the handshake's magic, or holds the payload below.
    let seen = |job: Job| {
        network.hosts[0].sh(
            "nft 'flush ruleset; add table t; add chain t in { type filter hook input priority 0; };
                  add rule t in iif eth0 meta l4proto tcp @ih,0,32 0x72636f6c counter;
                  add rule t in iif eth0 meta l4proto tcp @ih,800,64 0x5a5a5a5a5a5a5a5a counter'",
        );
        job.run(|world| world.broadcast(&mut [0x5au8; 1000], 1).and_then(|()| talk(world)));
        2 - network.hosts[0].sh("nft list ruleset").matches("packets 0 ").count()
    };
    assert_eq!(seen(network.job(&[0, 1, 1])), 2);
    assert_eq!(seen(certificates.secure(network.job(&[0, 1, 1]))), 0);
}

#[test]
fn rlaunch_runs_a_job_under_tls() {
    Certificates::new().secure(Job::new(5).transport("tcp")).run(talk);
}

#[test]
fn a_death_is_seen_through_tls() {
    let certificates = Certificates::new();
    let job = certificates.secure(Job::new(3).by_hand().transport("tcp"));
    let running = job.start(Program::joined((), |world, ()| {
        talk(world)?;
        if world.rank() == 1 {
            mark("talked");
            wait_for("what never comes");
        }
        world.barrier()
    }));
    running.wait_for("talked");
    running.signal(1, Signal::KILL);
    let outcome = running.wait();
    for rank in [0, 2] {
        assert_eq!(*outcome.error(rank).cause(), Error::PeerLost { rank: 1, loss: Loss::Died });
    }
}
