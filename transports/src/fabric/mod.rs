//! The backends that run on a fabric library: libfabric and UCX.
