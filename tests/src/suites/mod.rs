//! Checks that hold for any world, whatever its size, transport and placement.
//!
//! Every rank calls them, as in `job.run(suites::every_collective)`. A wrong result is a panic that
//! describes the call.

mod collectives;
mod messages;
mod programs;
mod results;

use rcoll::{Communicator, Result};

pub use self::collectives::{algorithm, every_algorithm, every_collective, every_form, neighbors};
pub use self::messages::messages;
pub use self::programs::random_program;
pub use self::results::{barriers_hold, ill_conditioned, mismatches, nan_wins, same_bits};

/// All suites but [`every_algorithm`], which takes longest.
pub fn all(world: &Communicator) -> Result<()> {
    every_collective(world)?;
    every_form(world)?;
    random_program(world, 1)?;
    messages(world)?;
    same_bits(world)?;
    nan_wins(world)?;
    barriers_hold(world)?;
    mismatches(world)
}
