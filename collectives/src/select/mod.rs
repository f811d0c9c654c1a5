//! Which algorithm a call gets.
