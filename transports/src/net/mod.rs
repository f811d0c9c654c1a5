//! Where a rank listens, how its peers find it there, and the streams between them.

mod directory;
mod listeners;
mod settings;
mod stream;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
mod tls;

use std::io;

pub(crate) use directory::{Address, Directory};
pub(crate) use listeners::Listeners;
pub use listeners::{interfaces_of, on_free_port, route_to};
pub use settings::{Advertise, Iface, Ports, Reach, Settings};
pub use stream::Stream;
pub use tls::Tls;

use crate::sys::socket;

/// Names the limit on open files in an error that it caused. Other errors stay as they are.
pub fn explain(error: io::Error) -> io::Error {
    if !socket::is_out_of_files(&error) {
        return error;
    }
    let limit = socket::file_limit();
    let message = format!("{error}; the limit on open files is {limit}: raise it with `ulimit -n`");
    io::Error::new(io::ErrorKind::QuotaExceeded, message)
}
