//! The calls that only Linux has. A port to another system supplies these modules, and no others.

pub mod cpu;
pub mod fork;
pub mod futex;
pub mod host;
pub mod memory;
pub mod socket;
pub mod thread;
