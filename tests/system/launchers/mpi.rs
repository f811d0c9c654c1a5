//! The launchers of MPICH and Open MPI, each in a namespace since they listen on all interfaces.

use rcoll_tests::{Network, built};

use super::*;

#[test]
fn mpiexec_needs_nothing_added() {
    let network = Network::new(0);
    let mpiexec = |ranks| {
        let mut command = network.switch.command(built::conda("mpich").join("bin/mpiexec"));
        command.args(["-n", ranks]);
        command
    };
    forms(&mut mpiexec("5"), &[&[0, 1, 2, 3, 4]]);
    forms(&mut mpiexec("1"), &[&[0]]);

    let twice =
        run(mpiexec("2").args(["sh", "-c", r#""$@" && "$@""#, "sh"]).args(census().words()));
    assert!(!twice.status.success() && twice.stderr.contains("serves one join"), "{twice}");
    let by_port = run(mpiexec("2").arg("-pmi-port").args(census().words()));
    assert!(!by_port.status.success() && by_port.stderr.contains("PMI_ID"), "{by_port}");
}

#[test]
fn mpirun_needs_nothing_on_one_host_and_takes_a_rendezvous() {
    let network = Network::new(0);
    let mpirun = || {
        let mut command = network.switch.command(built::conda("openmpi").join("bin/mpirun"));
        command.args(["--allow-run-as-root", "--oversubscribe", "-np", "4"]);
        command
    };
    forms(&mut mpirun(), &[&[0, 1, 2, 3]]);
    let added = ["-x", "RCOLL_RENDEZVOUS=tcp://127.0.0.1:7000", "-x", "RCOLL_TOKEN"];
    forms(mpirun().args(added).env("RCOLL_TOKEN", "for a test"), &[&[0, 1, 2, 3]]);
}
