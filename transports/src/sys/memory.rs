//! Memory that processes share without a file.
