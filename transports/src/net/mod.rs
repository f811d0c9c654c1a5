//! Addresses, listeners and streams, for all that uses TCP.
