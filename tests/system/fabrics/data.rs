//! Frames and collectives arrive right.

use rcoll::transport::conformance;
use rcoll_tests::{Network, Program, suites};

use super::*;

/// All the suites on Debian's build, and those that move data on the current one.
fn collectives_are_right(fabric: Fabric) {
    fabric.job(3).run(suites::all);
    Fabric { current: true, ..fabric }.job(4).run(move_data);
}

fn move_data(world: &rcoll::Communicator) -> rcoll::Result<()> {
    suites::every_collective(world)?;
    suites::random_program(world, 2)?;
    pass_large_message(world)
}

#[test]
fn collectives_on_libfabric_tcp() {
    collectives_are_right(FI_TCP);
}

#[test]
fn collectives_on_libfabric_shm() {
    collectives_are_right(FI_SHM);
}

#[test]
fn collectives_on_libfabric_sockets() {
    collectives_are_right(FI_SOCKETS);
}

#[test]
fn collectives_on_ucx_tcp() {
    collectives_are_right(UCX_TCP);
}

#[test]
fn collectives_on_ucx_sm() {
    collectives_are_right(UCX_SM);
}

#[test]
fn collectives_between_hosts() {
    let network = Network::new(3);
    for fabric in in_both_builds(&[FI_TCP, UCX_TCP]) {
        // Between them, the two builds cover the fabric alone and beside shared memory.
        let transport = format!("{}{}", if fabric.current { "shm," } else { "" }, fabric.library);
        fabric.on(network.job(&[0, 1, 1, 2])).transport(&transport).run(move_data);
    }
}

#[test]
fn collectives_under_the_demands_of_hardware() {
    let program = Program::new((), |()| {
        let world = join_demanding(20_000)?;
        move_data(&world)?;
        world.close()
    });
    FI_TCP.job(3).start(program).wait().values();
}

#[test]
fn every_provider_conforms() {
    // The suite's ranks are threads. libfabric 2's shm unmaps a closed endpoint under the feet of
    // its peers in the same process, so only the collectives test that one.
    for fabric in
        in_both_builds(&ALL).filter(|&fabric| fabric != Fabric { current: true, ..FI_SHM })
    {
        let program = Program::new((), |()| {
            conformance::check(|_, _| open());
            Ok(())
        });
        fabric.job(1).options(["--bind-to", "none"]).start(program).wait().values();
    }
}

#[test]
fn libfabric_conforms_under_the_demands_of_hardware() {
    for fabric in [FI_SHM, Fabric { current: true, ..FI_TCP }] {
        let program = Program::new((), |()| {
            conformance::check(|_, _| open_demanding(20_000));
            Ok(())
        });
        fabric.job(1).options(["--bind-to", "none"]).start(program).wait().values();
    }
}
