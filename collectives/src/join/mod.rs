//! Forming a group.
