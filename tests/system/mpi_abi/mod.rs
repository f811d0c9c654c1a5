//! C and Fortran programs on the MPI interface, built from an installed prefix.

mod mpich;
mod prefix;

use std::path::PathBuf;
use std::sync::LazyLock;

use rcoll_tests::{Ended, LIMIT, Process};

use self::prefix::{PREFIX, command, compile, example, launch, source, tool, work};

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];

static CASES: LazyLock<PathBuf> =
    LazyLock::new(|| compile("mpicc", source("cases.c"), &[&STRICT[..], &["-pthread"]].concat()));

fn case(name: &str) -> Ended {
    Process::start(launch(3, &*CASES).arg(name), LIMIT).wait()
}

/// Each of these checks itself, in `cases.c`.
macro_rules! cases {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            Process::run(launch(3, &*CASES).arg(stringify!($name)));
        }
    )*};
}
cases!(bad_handles errors_reach_everyone short_arrays requests odd_buffers large_items large_counts threads revoke);

#[test]
fn a_program_started_alone_has_its_environment() {
    assert_eq!(Process::run(command(&*CASES).arg("environment")), "deleted at the end\n");
}

#[test]
fn survivors_shrink_and_carry_on() {
    let ended = Process::start(
        tool("rlaunch").args(["--keep-going", "-n", "3"]).arg(&*CASES).arg("shrink"),
        LIMIT,
    )
    .wait();
    assert_eq!(ended.stdout, "2 survivors have the sum 2\n".repeat(2), "{ended}");
    assert!(!ended.stderr.contains("not true"), "{ended}");
}

#[test]
fn errors_are_fatal_by_default_and_name_their_cause() {
    for (name, message) in [
        ("fatal", "rcoll: rank 1: MPI_Bcast: there is no rank 3: the ranks are 0 to 2"),
        ("too_early", "rcoll: MPI_Barrier: MPI_Init has not been called"),
    ] {
        let ended = case(name);
        assert!(ended.status.code() == Some(1) && ended.stderr.contains(message), "{ended}");
    }
}

#[test]
fn abort_ends_the_job_with_its_code_even_inside_an_operator() {
    let ended = case("abort_in_operator");
    assert!(ended.status.code() == Some(7) && ended.stdout.contains("last words"), "{ended}");
}

#[test]
fn a_solver_gets_the_same_answer_on_any_grid_and_a_profiler_sees_its_calls() {
    let jacobi = compile("mpicc", example("jacobi.c"), &[&STRICT[..], &["-lm"]].concat());
    let alone = Process::run(command(&jacobi).arg("13"));
    let (sweeps, error) = alone.trim().split_once(" sweeps, largest error ").unwrap();
    assert!(error.parse::<f64>().unwrap() < 1e-8, "{alone}");
    assert_eq!(Process::run(launch(6, &jacobi).arg("13")), alone);

    compile("mpicc", example("profiler.c"), &["-shared", "-fPIC"]);
    let profiled =
        Process::run(launch(4, "env").arg("LD_PRELOAD=./profiler").arg(&jacobi).arg("13"));
    assert!(profiled.starts_with(&format!("{alone}{sweeps} allreduces, ")), "{profiled}");
}

#[test]
fn user_level_threads_share_one_os_thread() {
    let output = Process::run(&mut launch(8, compile("mpicc", example("user_threads.c"), &STRICT)));
    // Each of 7 receivers gets `sender * 1000 + round * 10 + tag`, 16,384 times.
    let sum: u64 =
        (0..8 * 10 * 4).map(|n| 7 * 16_384 * (n % 8 * 1000 + n / 8 % 10 * 10 + n / 80)).sum();
    assert!(output.starts_with(&format!("8 tasks on 8 ranks: sum {sum} is right")), "{output}");
}

#[test]
fn fortran_runs_with_the_module_and_with_the_include_file() {
    let ring = compile("mpifort", example("ring.f90"), &["-Wall", "-Werror"]);
    assert_eq!(Process::run(&mut launch(4, ring)), "ranks: 4, total: 80\n");
    for name in ["module.f90", "include.f"] {
        assert_eq!(Process::run(&mut launch(3, compile("mpifort", source(name), &[]))), "right\n");
    }
}

#[test]
fn cmake_finds_the_prefix() {
    let home = format!("-DMPI_HOME={}", PREFIX.display());
    let log =
        Process::run(command("cmake").arg("-S").arg(example("")).args(["-B", "cmake", &home]));
    for language in ["C", "CXX", "Fortran"] {
        assert!(
            log.contains(&format!("Found MPI_{language}: {}/lib/libmpi_abi.so", PREFIX.display())),
            "{log}"
        );
    }
    Process::run(command("cmake").args(["--build", "cmake"]));
    assert_eq!(
        Process::run(tool("mpiexec").args(["-n", "2", "cmake/ring"])),
        "ranks: 2, total: 12\n"
    );
}

#[test]
fn pkg_config_gives_the_flags() {
    // Its output is quoted for a shell to read, as in a makefile.
    let script = r#"eval cc '"$0"' -o configured $(pkg-config --cflags --libs mpi_abi) -lm"#;
    let mut shell = command("sh");
    Process::run(
        shell
            .args(["-c", script])
            .arg(example("jacobi.c"))
            .env("PKG_CONFIG_PATH", PREFIX.join("lib/pkgconfig")),
    );
    assert!(Process::run(launch(2, work("configured")).arg("4")).contains("sweeps"));
}
