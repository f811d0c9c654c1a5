//! Other hosts, simulated by a remote shell that runs its command here. The second tier has ssh.

use crate::*;

/// As ssh does, it gives the words to a shell that has a new environment and another folder.
const REMOTE_SHELL: &str = r#"#!/bin/sh
host=$1; shift
case $host in
    down) echo "no route to down" >&2; exit 255 ;;
    mute) exec sleep 100 ;;
    chatty) printf 'welcome\nno newline' ;;
    late) sh -c "$*"; exit 255 ;;
    old) printf '\001rlaunch agent 0.0.0\n'; exec sleep 100 ;;
esac
cd /; exec env -i PATH="$PATH" TEST_FOLDER="$TEST_FOLDER" HOST=$host sh -c "exec $*"
"#;

fn across(folder: &Path, options: &str, script: &str) -> Command {
    fs::write(folder.join("rsh"), REMOTE_SHELL).unwrap();
    // These hosts reach the launcher on loopback, so it need offer no other address.
    let mut command = rlaunch(folder, &format!("--remote-shell 'sh rsh' {options}"), script);
    command.env("RCOLL_IFACE", "lo");
    command
}

#[test]
fn ranks_are_placed_and_get_the_settings_and_the_folder() {
    let folder = folder();
    let script = "echo $HOST $RCOLL_RANK $RCOLL_LOCAL_RANK/$RCOLL_LOCAL_SIZE $RCOLL_ALGO $RCOLL_HOST $OTHER rs?";
    let mut command = across(folder.path(), "-H a:2,chatty:1 --map-by node", script);
    command.envs([("RCOLL_ALGO", "x"), ("RCOLL_HOST", "here"), ("OTHER", "y")]);
    let outcome = Running::start(&mut command).finish().ends(0, "welcome");
    assert_eq!(outcome.lines(), ["a 0 0/2 x rsh", "a 2 1/2 x rsh", "chatty 1 0/1 x rsh"]);
}

#[test]
fn the_path_of_rlaunch_is_quoted() {
    let folder = folder();
    let path = folder.path().join("it's $(here)");
    std::os::unix::fs::symlink(RLAUNCH, &path).unwrap();
    let options = format!("-H a --remote-rlaunch {}", shell_words::quote(path.to_str().unwrap()));
    let outcome = Running::start(&mut across(folder.path(), &options, "echo $HOST")).finish();
    assert_eq!(outcome.succeeds().lines(), ["a"]);
}

#[test]
fn a_host_that_cannot_start_is_named_and_no_rank_runs() {
    for (options, message) in [
        ("-H localhost,a,down", "cannot start on down: sh exited with status 255"),
        ("-H a --remote-rlaunch /no/rlaunch", "cannot start on a: cannot run /no/rlaunch there"),
        ("-H localhost,mute --host-timeout 1", "cannot start on mute: no answer for 1s"),
        ("-H a,old", "cannot start on old: it has rlaunch 0.0.0"),
    ] {
        let folder = folder();
        let job = Running::start(&mut across(folder.path(), options, "echo ran"));
        assert_eq!(job.finish().ends(125, message).out, b"");
        until(|| processes(folder.path()).is_empty());
    }
}

#[test]
fn a_lost_agent_ends_the_job_unless_it_keeps_going() {
    let script = "echo $PPID > up$RCOLL_RANK; until [ -e go ]; do sleep 0.05; done; echo survived";
    for keep_going in [false, true] {
        let folder = folder();
        let options = if keep_going { "-H a,b:2 --keep-going" } else { "-H a,b:2" };
        let job = Running::start(&mut across(folder.path(), options, script));
        line_in(folder.path(), "up0");
        line_in(folder.path(), "up1");
        signal(line_in(folder.path(), "up2"), Signal::KILL);
        if keep_going {
            fs::write(folder.path().join("go"), "").unwrap();
        }
        let outcome = job.finish().ends(125, "lost b, with ranks 1-2");
        assert_eq!(outcome.lines().contains(&"survived"), keep_going);
        until(|| processes(folder.path()).is_empty());
    }
}

#[test]
fn the_doctor_measures_every_link_once_and_says_why_a_transport_is_unusable() {
    let folder = folder();
    let doctor = |options: &str| {
        fs::write(folder.path().join("rsh"), REMOTE_SHELL).unwrap();
        shell(
            folder.path(),
            &format!("RCOLL_IFACE=lo rlaunch --doctor --remote-shell 'sh rsh' {options}"),
        )
    };
    let outcome = doctor("-H a:4,b,c --transport shm,tcp").succeeds();
    let count = |start: &str| outcome.lines().iter().filter(|line| line.starts_with(start)).count();
    assert_eq!(["a: ", "c: ", "a - b", "a - c", "b - c"].map(count), [1; 5]);
    assert_eq!(["  shm        latency", "  tcp        latency"].map(count), [3, 6]);

    let outcome =
        doctor("-H a --transport libfabric -x FI_PROVIDER=none").ends(1, "found a problem");
    assert!(outcome.lines()[0].starts_with("  libfabric  unusable: "), "{:?}", outcome.lines());
}

#[test]
fn a_link_that_breaks_after_its_ranks_have_ended_is_no_success() {
    let folder = folder();
    Running::start(&mut across(folder.path(), "-H late", "true"))
        .finish()
        .ends(125, "lost late, perhaps with some output");
}
