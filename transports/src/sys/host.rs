//! What tells hosts apart.

use std::fs;
use std::io::{self, ErrorKind::NotFound, ErrorKind::PermissionDenied};
use std::os::unix::fs::MetadataExt;

/// The host's name, for messages.
pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The same text for all processes under one running kernel, in whatever container. They compete
/// for its CPUs. Where `/proc` is hidden, the host's name stands in.
pub fn machine() -> io::Result<String> {
    match fs::read_to_string("/proc/sys/kernel/random/boot_id") {
        Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => Ok(name()),
        id => id,
    }
}

/// The calling thread's network namespace. Those of one machine that have the same one can reach
/// each other's loopback and abstract Unix sockets, and so can pass each other memory.
pub fn network() -> u64 {
    fs::metadata("/proc/thread-self/ns/net").map_or(0, |namespace| namespace.ino())
}
