//! Frames and collectives arrive right.

use rcoll::transport::conformance;
use rcoll_tests::Program;

use super::*;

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
