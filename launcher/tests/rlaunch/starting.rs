//! What ranks are given, and what a wrong command line gives.

use rcoll_transports::sys::cpu::affinity;

use crate::*;

#[test]
fn ranks_know_their_place_and_each_job_has_a_fresh_secret() {
    let script = "echo $RCOLL_RANK/$RCOLL_SIZE $RCOLL_LOCAL_RANK/$RCOLL_LOCAL_SIZE $RCOLL_LOG \
                  ${RCOLL_RENDEZVOUS%:*} $RCOLL_TRANSPORT";
    assert_eq!(
        run("-np 2 --transport tcp", script).succeeds().lines(),
        ["0/2 0/2 warn rlaunch://127.0.0.1 tcp", "1/2 1/2 warn rlaunch://127.0.0.1 tcp"]
    );
    let [first, second] = [(); 2].map(|()| run("-n 2", "echo $RCOLL_TOKEN").succeeds());
    assert!(first.lines()[0].len() >= 32 && first.lines()[0] == first.lines()[1]);
    assert_ne!(first.lines()[0], second.lines()[0]);
}

#[test]
fn several_programs_share_one_job() {
    let outcome = shell(
        folder().path(),
        r#"mkdir sub; show='echo $0 $RCOLL_RANK/$RCOLL_SIZE $A $B $(ls)'
           A=a rlaunch -n 1 -x A -x B=1 sh -c "$show" x : -np 2 -x B=2=2 --wdir sub sh -c "$show" y"#,
    );
    assert_eq!(outcome.succeeds().lines(), ["x 0/3 a 1 sub", "y 1/3 a 2=2", "y 2/3 a 2=2"]);
}

#[test]
fn ranks_that_fill_the_cpus_are_bound_in_blocks() {
    let cpus: Vec<usize> = affinity().unwrap().iter().take(2).collect();
    let set = cpus.iter().copied().collect::<rcoll_transports::sys::cpu::CpuSet>();
    let bound = |options: &str| {
        let show =
            "echo $RCOLL_RANK $RCOLL_CPUS $(grep Cpus_allowed_list /proc/self/status | cut -f2)";
        shell(folder().path(), &format!("taskset -c {set} rlaunch {options} sh -c '{show}'"))
            .succeeds()
    };
    assert!(bound("-n 1 -x RCOLL_CPUS=77").lines()[0].starts_with("0 77 "));
    let outcome = bound("-n 4 --report-bindings");
    let mut blocks: Vec<usize> = outcome
        .lines()
        .iter()
        .map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
        .collect();
    assert!(outcome.lines()[3].starts_with(&format!("3 {set} ")));
    assert!(outcome.err.contains(&format!("rank 3 on localhost is bound to CPU {}\n", blocks[3])));
    blocks.dedup();
    blocks.sort();
    assert_eq!(blocks, cpus);
    assert_eq!(bound("-n 4 --bind-to none").lines()[3], format!("3 {set} {set}"));
}

#[test]
fn ranks_get_the_users_file_limit_and_the_launcher_takes_what_it_needs() {
    let outcome = shell(folder().path(), "ulimit -Sn 64; rlaunch -n 40 sh -c 'ulimit -Sn'");
    assert_eq!(outcome.succeeds().lines(), ["64"; 40]);
    shell(folder().path(), "ulimit -n 64; rlaunch -n 40 true").ends(125, "(ulimit -Hn) is 64");
}

#[test]
fn stdin_goes_to_rank_zero_alone() {
    let outcome = shell(folder().path(), "seq 300000 | cksum; seq 300000 | rlaunch -n 2 cksum");
    let outcome = outcome.succeeds();
    let mut sums = outcome.lines();
    sums.retain(|sum| !sum.ends_with(" 0"));
    assert!(sums.len() == 2 && sums[0] == sums[1], "{:?}", outcome.lines());
    shell(folder().path(), "yes | rlaunch -n 2 true").succeeds();
}

#[test]
fn a_dry_run_shows_the_plan_for_a_host_file_in_any_encoding() {
    let folder = folder();
    let text = "\u{feff}# two hosts\r\na slots=2\r\n\r\n[fd00::2]:1\r\n";
    fs::write(folder.path().join("8"), text).unwrap();
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.path().join("16"), utf16).unwrap();
    for file in [8, 16] {
        let options = "--dry-run --map-by node --remote-shell rsh --remote-rlaunch /r";
        let outcome = shell(folder.path(), &format!("rlaunch {options} -f {file} app 'x y'"));
        assert_eq!(
            String::from_utf8(outcome.succeeds().out).unwrap(),
            "ranks 0-2: app 'x y'\n\
             a: ranks 0,2, through rsh a /r --agent\n\
             fd00::2: rank 1, through rsh fd00::2 /r --agent\n"
        );
    }
}

#[test]
fn mistakes_are_named() {
    let folder = folder();
    shell(folder.path(), "echo > plain; echo '#!/no/sh' > my-app; chmod +x my-app").succeeds();
    for (arguments, status, message) in [
        ("-n 3 ./absent", 127, "cannot run ./absent: no such program"),
        ("-n 1 my-app", 127, "write ./my-app"),
        ("-n 1 ./my-app", 126, "its interpreter is missing"),
        ("-n 1 ./plain", 126, "Permission denied"),
        ("-n 0 true", 2, "0 is not in 1..="),
        ("-n 99999999 true", 2, "is not in 1..="),
        ("-n 2", 2, "the program to run is missing"),
        ("-n 2 true :", 2, "the program to run is missing"),
        ("--bind-to socket true", 2, "auto, core, numa, none"),
        ("--timeout soon true", 2, "30s"),
        ("--transport pigeon true", 2, "`shm`, `tcp`"),
        ("-x UNSET true", 2, "UNSET is not set"),
        ("--hostfile absent true", 2, "host file absent: No such file"),
        ("--hostfile /dev/zero true", 2, "larger than 64 MiB"),
        ("--hosts a:x true", 2, "\"x\" is not a number of slots"),
        ("--wdir absent true", 125, "--wdir absent: there is no such folder"),
        ("--output-dir plain true", 125, "--output-dir plain"),
    ] {
        let outcome = shell(folder.path(), &format!("rlaunch {arguments}")).ends(status, message);
        assert!(status == 2 || outcome.err.lines().count() == 1, "{}", outcome.err);
    }
}

#[test]
fn help_has_examples_and_bash_takes_the_completions() {
    let script = "rlaunch --help | grep -c 'rlaunch -n 64 --hosts' && rlaunch --completions bash > c && \
                  bash -c '. ./c; COMP_WORDS=(rlaunch --tag) COMP_CWORD=1; _rlaunch rlaunch --tag rlaunch; echo $COMPREPLY'";
    assert_eq!(shell(folder().path(), script).succeeds().lines(), ["--tag-output", "1"]);
}
