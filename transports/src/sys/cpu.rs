//! Which CPUs a process may use, and how much of them.
