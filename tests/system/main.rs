//! The second tier: tests that need root and system packages. `tests/run` installs those.

mod embedding;
mod fabrics;
mod failures;
mod hosts;
mod installing;
mod large;
mod launchers;
mod mpi_abi;
mod network;
mod tls;
