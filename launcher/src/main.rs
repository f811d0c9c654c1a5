//! Starts rcoll jobs.

fn main() {}
