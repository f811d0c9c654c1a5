//! The examples of embedding, run as their users would.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::thread;

use rcoll_tests::{Job, LIMIT, Process, Signal, TRANSPORTS, built, eventually};

#[test]
fn user_level_threads_run_in_all_three_forms() {
    let example = built::example("user_threads");
    for transport in TRANSPORTS {
        // Small messages leave at once, and large ones wait for their receive.
        for (size, counts) in [(8, &[][..]), (3, &["6", "1000000", "1"]), (1, &["2", "0", "1"])] {
            let command = [&[example.to_str().unwrap()], counts].concat();
            let outcome = Job::new(size).transport(transport).run_command(command).success();
            assert_eq!(outcome.ranks[0].stdout.matches("is right").count(), 3, "{outcome}");
        }
    }
    let odd = Job::new(1).run_command([example.to_str().unwrap(), "3"]);
    assert!(!odd.status.success() && odd.ranks[0].stderr.contains("even number"), "{odd}");
}

fn send(address: &str, method: &str, page: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(LIMIT)).unwrap();
    let request =
        format!("{method} /hits/{page} HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

/// The status and the body.
fn answer(mut stream: TcpStream) -> (u16, String) {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    (text[9..12].parse().unwrap(), text.split_once("\r\n\r\n").unwrap().1.trim().into())
}

#[test]
fn replicas_answer_many_clients_at_once_though_some_hang_up() {
    let program = built::binary("rcoll-services", "hit_counter");
    for transport in TRANSPORTS {
        let folder = tempfile::tempdir().unwrap();
        let [leaver, stayer, sleeper] = &["2", "0", "1"].map(|rank| {
            let mut command = Command::new(&program);
            command.arg("127.0.0.1:0").envs([("RCOLL_RANK", rank), ("RCOLL_SIZE", "3")]);
            command.env("RCOLL_TRANSPORT", transport);
            command.env("RCOLL_RENDEZVOUS", format!("file://{}", folder.path().display()));
            Process::start(&mut command, LIMIT)
        });
        let addresses = [leaver, stayer, sleeper].map(|replica| {
            eventually("a replica serves", || replica.stdout().ends_with('\n'));
            replica.stdout().split_whitespace().last().unwrap().to_owned()
        });
        let address = |turn: usize| &addresses[turn % 3];
        // Page n gets n hits, spread over the replicas.
        for (page, hit) in (0..10).flat_map(|page| (0..page).map(move |hit| (page, hit))) {
            assert_eq!(answer(send(address(hit), "POST", &page.to_string())).0, 200);
        }
        let ask = |turn: usize| (turn, send(address(turn), "GET", &(turn % 10).to_string()));
        let check =
            |(turn, stream): (usize, _)| assert_eq!(answer(stream), (200, (turn % 10).to_string()));

        // No request can end while a replica is stopped, so all are in flight when clients leave.
        sleeper.signal(Signal::STOP);
        let mut waiting: Vec<_> = (0..300).map(ask).collect();
        for replica in 0..2 {
            assert_eq!(answer(send(address(replica), "POST", "still-serving")).0, 200);
        }
        waiting.retain(|(turn, _)| turn % 4 != 0);
        sleeper.signal(Signal::CONT);
        waiting.into_iter().for_each(check);

        thread::scope(|scope| {
            for client in 0..8 {
                scope.spawn(move || {
                    (client..100).map(ask).filter(|(turn, _)| turn % 7 != 0).for_each(check)
                });
            }
        });
        assert_eq!(answer(send(address(0), "GET", &"x".repeat(201))).0, 414);

        leaver.signal(Signal::TERM);
        eventually("the replica stops", || leaver.has_ended());
        assert_eq!(leaver.stderr(), "");
        let (status, body) = answer(send(address(1), "GET", "1"));
        assert!(status == 503 && body.contains("rank 2 left"), "{status} {body}");
    }
}
