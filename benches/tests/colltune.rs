//! `colltune` and `collsim`, run as a user runs them.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use rcoll::select::Tuning;

fn colltune(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_colltune"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

fn success(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_real_job_writes_a_file_that_rcoll_reads() {
    let folder = tempfile::tempdir().unwrap();
    let start = |rank: usize| {
        colltune(folder.path(), "--sizes 64,32768 --milliseconds 1")
            .envs([("RCOLL_RANK", rank.to_string()), ("RCOLL_SIZE", "2".into())])
            .env("RCOLL_RENDEZVOUS", format!("file://{}/meet", folder.path().display()))
            .env("RCOLL_TIMEOUT", "60s")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let [first, second] =
        [0, 1].map(start).map(|rank| rank.wait_with_output().unwrap()).map(success);
    assert!(first.contains("[####################] 100%") && second.is_empty(), "{first}");
    let path = folder.path().join("rcoll-tuning.toml");
    assert_eq!(fs::read_to_string(&path).unwrap().matches("ranks = 2\n").count(), 11);
    Tuning::from_file(path).unwrap();
}

#[test]
fn earlier_rules_are_kept_and_other_files_are_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let tune = |shape: &str| {
        let arguments =
            format!("--collectives allreduce --sizes 8,65536 -o out --simulate {shape}");
        colltune(folder.path(), &arguments).output().unwrap()
    };
    let path = &folder.path().join("out");
    success(tune("2x2"));
    success(tune("3x2"));
    let text = fs::read_to_string(path).unwrap();
    assert!(text.find("ranks = 6").unwrap() < text.find("ranks = 4").unwrap(), "{text}");
    Tuning::from_file(path).unwrap();

    fs::write(path, "my notes").unwrap();
    assert!(String::from_utf8_lossy(&tune("2x2").stderr).contains("is no tuning file"));
    assert_eq!(fs::read_to_string(path).unwrap(), "my notes");
    assert!(String::from_utf8_lossy(&tune("16").stderr).contains("like 64x16"));
}

#[test]
fn collsim_plots_times_that_respect_the_lower_bound() {
    let folder = tempfile::tempdir().unwrap();
    let mut collsim = Command::new(env!("CARGO_BIN_EXE_collsim"));
    collsim.current_dir(&folder).args(["5x4", "--most", "1048576", "--plot", "plot.svg"]);
    let table = success(collsim.output().unwrap());
    let rows = Vec::from_iter(table.lines().filter(|line| line.starts_with(' ')));
    assert_eq!(rows.len(), 18);
    for row in rows {
        let times =
            Vec::<f64>::from_iter(row.split_whitespace().skip(1).map_while(|n| n.parse().ok()));
        assert!(times[..3].iter().all(|&time| time >= times[3]), "{row}");
    }
    let plot = fs::read_to_string(folder.path().join("plot.svg")).unwrap();
    assert_eq!(plot.matches("<polyline").count(), 4);
}
