//! What the benchmarks and the tuner share.
