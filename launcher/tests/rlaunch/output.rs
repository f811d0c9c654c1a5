//! What ranks write, and readers that do not keep up.

use crate::*;

const IN_PIECES: &str = r#"for line in 1 2 3; do
    printf "from "; printf "to " >&2; sleep 0.1; printf $RCOLL_RANK; echo err >&2; sleep 0.2; echo " end"
done"#;

#[test]
fn lines_that_are_written_in_pieces_come_out_whole() {
    let lines = |line: fn(usize) -> String| (0..12).map(|at| line(at / 3)).collect::<Vec<_>>();
    let plain = run("-n 4", IN_PIECES).succeeds();
    assert_eq!(plain.lines(), lines(|rank| format!("from {rank} end")));
    assert_eq!(plain.err, "to err\n".repeat(12));
    let tagged = run("-n 4 --tag-output", IN_PIECES).succeeds();
    assert_eq!(tagged.lines(), lines(|rank| format!("[{rank}] from {rank} end")));
}

#[test]
fn long_lines_on_both_streams_stay_whole_in_one_pipe() {
    let script = r#"rlaunch -n 4 sh -c 'line=$(head -c 200000 /dev/zero | tr "\0" $RCOLL_RANK)
        for i in 1 2 3 4 5; do echo $line; echo $line >&2; done' 2>&1"#;
    let outcome = shell(folder().path(), script).succeeds();
    let expected: Vec<_> = (0..40).map(|at| (at / 10).to_string().repeat(200_000)).collect();
    assert!(outcome.lines() == expected);
}

#[test]
fn a_last_line_is_ended_only_when_it_is_tagged() {
    assert_eq!(run("-n 2", "printf x").succeeds().out, b"xx");
    assert_eq!(run("-n 2 --tag-output", "printf x").succeeds().lines(), ["[0] x", "[1] x"]);
}

#[test]
fn bytes_that_are_not_text_pass_unchanged() {
    let script = r#"[ $RCOLL_RANK = 0 ] || printf '\377\376\0\r\n\200'"#;
    assert_eq!(run("-n 2", script).succeeds().out, b"\xff\xfe\0\r\n\x80");
}

/// The most memory that the launcher's own processes have held, in MiB.
fn peak_memory(folder: &Path) -> usize {
    let peak = |pid| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let (_, rest) = status.strip_prefix("Name:\trlaunch\n")?.split_once("VmHWM:")?;
        rest.split_whitespace().next()?.parse::<usize>().ok()
    };
    let peaks: Vec<usize> = processes(folder).into_iter().filter_map(peak).collect();
    assert_eq!(peaks.len(), 2, "a head and an agent");
    peaks.iter().sum::<usize>() >> 10
}

#[test]
fn megabytes_without_a_newline_pass_in_bounded_memory() {
    let folder = folder();
    let script = "head -c 100000000 /dev/zero; sleep 100";
    let mut job = Running::start(&mut rlaunch(folder.path(), "-n 2 --timeout 90", script));
    let mut out = job.0.stdout.take().unwrap();
    let early = std::io::copy(&mut out.by_ref().take(190_000_000), &mut std::io::sink()).unwrap();
    assert!(peak_memory(folder.path()) < 64);
    assert_eq!(early, 190_000_000);
    let whole = shell(folder.path(), "rlaunch -n 2 head -c 9000000 /dev/zero | wc -c").succeeds();
    assert_eq!(whole.lines(), ["18000000"]);
}

#[test]
fn a_stalled_reader_costs_bounded_memory_and_does_not_delay_the_end() {
    let script = "[ $RCOLL_RANK = 0 ] && exec yes; until [ -e fail ]; do sleep 0.05; done; exit 3";
    type Ending = fn(&Path, &Running);
    let endings: [(&str, Ending, _, _); 3] = [
        ("-n 2", |folder, _| fs::write(folder.join("fail"), "").unwrap(), 3, "rank 1 exited"),
        ("-n 2", |_, job| job.signal(Signal::TERM), 143, "ended by SIGTERM"),
        ("-n 2 --timeout 1", |_, _| (), 124, "timed out"),
    ];
    for (options, end, status, message) in endings {
        let folder = folder();
        let mut job = Running::start(&mut rlaunch(folder.path(), options, script));
        let mut unread = job.0.stdout.take().unwrap();
        if status != 124 {
            unread.read_exact(&mut [0]).unwrap();
            thread::sleep(Duration::from_secs(1));
            assert!(peak_memory(folder.path()) < 64);
        }
        end(folder.path(), &job);
        let outcome = job.finish().ends(status, message);
        assert!(status == 124 || outcome.err.contains("output is dropped"), "{}", outcome.err);
        assert_eq!(processes(folder.path()), []);
    }
}

#[test]
fn a_late_reader_gets_all_the_output_of_a_job_that_succeeds() {
    let outcome = shell(folder().path(), "rlaunch -n 2 seq 50000 | (sleep 3; wc -l)").succeeds();
    assert_eq!(outcome.lines(), ["100000"]);
}

#[test]
fn a_closed_reader_ends_the_job_quietly_and_a_full_disk_loudly() {
    let folder = folder();
    let outcome = shell(folder.path(), "(rlaunch -n 4 yes; echo $? >&2) | head -n 1").succeeds();
    assert_eq!((outcome.lines(), outcome.err.as_str()), (vec!["y"], "141\n"));
    assert_eq!(processes(folder.path()), []);
    for program in ["yes", "echo"] {
        shell(folder.path(), &format!("rlaunch -n 2 {program} > /dev/full")).ends(125, "No space");
    }
}

#[test]
fn output_can_go_to_a_file_for_each_rank() {
    let script =
        "for i in 1 2; do rlaunch -n 2 --output-dir a/b sh -c 'echo o$RCOLL_RANK; echo e >&2'; done
                  cd a/b; grep . *";
    assert_eq!(
        shell(folder().path(), script).succeeds().lines(),
        ["rank-0.err:e", "rank-0.out:o0", "rank-1.err:e", "rank-1.out:o1"]
    );
}
