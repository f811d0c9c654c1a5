//! What a job costs besides its calls. The twin of `footprint.c`.
//!
//!     rlaunch -n 8 footprint [BYTES]
//!
//! It joins, makes one allreduce and exits, so that start-up can be timed from outside. With
//! `BYTES` it also prints `name,bytes,KiB`, each for the rank that has most:
//!
//! - `idle`: the proportional set size after that allreduce, program and libraries included.
//! - `idle_added`: how much of that has come since `main` began.
//! - `allreduce_peak`: how far the resident set rises during an allreduce of `BYTES` in place. Shared
//!   pages count in full for each rank that touches them.

use std::process::ExitCode;

use rcoll::op::{Max, Sum};
use rcoll_benches::{Result, exit_code};

fn kib(file: &str, field: &str) -> Result<i64> {
    let text = std::fs::read_to_string(file)?;
    let line = text.lines().find_map(|line| line.strip_prefix(field)).ok_or(field)?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}

fn run() -> Result {
    let bytes: usize = std::env::args().nth(1).map_or(Ok(0), |bytes| bytes.parse())?;
    let proportional = || kib("/proc/self/smaps_rollup", "Pss:");
    let before = if bytes > 0 { proportional()? } else { 0 };
    let world = rcoll::init()?;
    assert_eq!(world.allreduce_one(1, Sum)?, world.size());
    let report = |name, bytes, figure| -> Result {
        let most = world.allreduce_one(figure, Max)?;
        if world.rank() == 0 {
            println!("{name},{bytes},{most}");
        }
        Ok(())
    };
    if bytes > 0 {
        let idle = proportional()?;
        report("idle", 0, idle)?;
        report("idle_added", 0, idle - before)?;

        let mut values = vec![1.0; bytes / size_of::<f64>()];
        let resident = kib("/proc/self/status", "VmRSS:")?;
        world.allreduce_in_place(&mut values, Sum)?;
        report("allreduce_peak", bytes, kib("/proc/self/status", "VmHWM:")? - resident)?;
        assert!(values.iter().all(|&sum| sum == world.size() as f64));
    }
    Ok(world.close()?)
}

fn main() -> ExitCode {
    exit_code(run())
}
