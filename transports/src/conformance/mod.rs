//! Tests a backend against the duties of a transport.
