//! A place where ranks leave their addresses for each other.
