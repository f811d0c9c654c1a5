//! The real launchers are in the second tier of tests. These are the cases that they never show.

use std::collections::HashMap;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::thread;

use super::*;

/// A launcher for one rank, with values of at most 16 bytes.
fn serve(socket: &UnixStream) {
    let mut store = HashMap::new();
    for line in BufReader::new(socket).lines().map_while(io::Result::ok) {
        let get = |name| field(&line, name).unwrap().to_owned();
        let reply = match get("cmd").as_str() {
            "init" => "response_to_init pmi_version=1 pmi_subversion=1 rc=0".into(),
            "get_maxes" => "maxes kvsname_max=256 keylen_max=64 vallen_max=16".into(),
            "get_my_kvsname" => "my_kvsname kvsname=job".into(),
            "put" => {
                assert!(
                    get("value").len() < 16 && store.insert(get("key"), get("value")).is_none()
                );
                "put_result rc=0".into()
            }
            "barrier_in" => "barrier_out".into(),
            "get" => format!("get_result rc=0 value={}", store[&get("key")]),
            _ => return writeln!(&*socket, "cmd=finalize_ack").unwrap(),
        };
        writeln!(&*socket, "cmd={reply}").unwrap();
    }
}

fn error(fd: RawFd, patience: Duration) -> String {
    Pmi::new(fd, 0, 1).exchange(b"", true, Instant::now() + patience).unwrap_err().to_string()
}

const LONG: Duration = Duration::from_secs(60);

#[test]
fn offers_of_any_length_pass_in_pieces_and_a_second_join_is_explained() {
    let (ours, theirs) = UnixStream::pair().unwrap();
    let launcher = thread::spawn(move || serve(&theirs));
    let mut pmi = Pmi::new(ours.as_raw_fd(), 0, 1);
    for length in 0..=40 {
        let offer: Vec<u8> = (0..length).map(|byte| byte * 6).collect();
        assert_eq!(pmi.exchange(&offer, length == 40, Instant::now() + LONG).unwrap(), [offer]);
    }
    launcher.join().unwrap();
    assert!(error(ours.as_raw_fd(), LONG).contains("serves one join"));
}

#[test]
fn a_wrong_descriptor_a_refusal_and_silence_are_named() {
    assert!(error(-1, LONG).contains("not open"));
    assert!(error(tempfile::tempfile().unwrap().as_raw_fd(), LONG).contains("not the launcher's"));
    let (ours, mut theirs) = UnixStream::pair().unwrap();
    assert!(error(ours.as_raw_fd(), Duration::ZERO).contains("timed out"));
    writeln!(theirs, "cmd=response_to_init rc=-1").unwrap();
    assert!(error(ours.as_raw_fd(), LONG).contains("rc=-1"));
}
