//! Runs test programs as jobs of real processes.
