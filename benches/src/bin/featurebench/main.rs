//! Times what `collbench` does not, with the same arguments, method and output. The twin of
//! `featurebench.c`.
//!
//! | Operations | What is timed |
//! |---|---|
//! | `in_place`, `persistent`, `await` | an allreduce of `f64` in that form |
//! | `subgroup` | one on each half of the ranks at once, in reverse order |
//! | `threads` | starting 4 threads that make 32 each on a lane of their own. Only if named |
//! | `u8_sum`, `f32_max`, `bf16_sum`, `closure` and so on | one on that type, under that operator |
//! | `alltoallv`, `allgatherv`, `gatherv`, `scatterv` | skewed counts that change on every call |
//! | `alltoall_in_place` | equal blocks |
//! | `bcast_strided` | every other element: a derived type in C, and packed by the caller here |
//! | `duplicate`, `split`, `grid` | making a communicator, one barrier on it, and dropping it |

mod makers;
mod moves;
mod reductions;

use std::process::ExitCode;

use rcoll_benches::{Arguments, Result, exit_code};

fn run() -> Result {
    let reductions = reductions::ALL.iter().map(|(name, _)| *name);
    let names =
        reductions.chain(moves::ALL.map(|(name, _)| name)).chain(makers::ALL.map(|(name, _)| name));
    let arguments = &Arguments::parse(&Vec::from_iter(names))?;
    let world = rcoll::init()?;
    for &(name, time) in reductions::ALL {
        if arguments.names(name) || (arguments.lists(name) && name != "threads") {
            for &bytes in &arguments.sizes {
                time(&reductions::Cell { world: &world, arguments, name, bytes })?;
            }
        }
    }
    for (name, kind) in moves::ALL.into_iter().filter(|(name, _)| arguments.lists(name)) {
        for &bytes in &arguments.sizes {
            moves::time(&world, arguments, name, kind, bytes)?;
        }
    }
    for (name, make) in makers::ALL.into_iter().filter(|(name, _)| arguments.lists(name)) {
        makers::time(&world, arguments, name, make)?;
    }
    Ok(world.close()?)
}

fn main() -> ExitCode {
    exit_code(run())
}
