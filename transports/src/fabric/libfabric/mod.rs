//! The libfabric backend: a reliable datagram endpoint with tagged messages.

mod barrier;
mod choice;
mod contexts;
mod endpoint;
mod object;

use std::ffi::CStr;
use std::io;
use std::sync::OnceLock;

use rcoll_core::log;
use rcoll_libfabric_sys::Libfabric;

use self::choice::Choice;
use self::endpoint::Endpoint;
use super::Network;
use super::guard::{guarded, name_lock_limit};
use super::transport::Opened;

const FILE: &str = "libfabric.so.1";

/// Demands of hardware providers, to be met as if the chosen provider had made them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demands {
    /// `FI_MR_LOCAL` and `FI_MR_ENDPOINT`: all memory is registered, and bound to the endpoint.
    /// It is also locked, as a network card's driver would do.
    pub registration: bool,
    /// A lower `max_msg_size`.
    pub max_message: Option<usize>,
}

pub(super) fn open(network: &Network, demands: Demands) -> io::Result<Opened> {
    guarded(|| {
        let choice = Choice::make(library()?, network, demands)?;
        let provider = format!("libfabric's provider {}", choice.plain.provider());
        // Version 2 offers collectives also when FI_PROVIDER hides `off_coll`, which runs them.
        let collective = choice.collective.as_ref().and_then(|info| {
            Endpoint::open(choice.clone(), info)
                .inspect_err(|error| log::debug!(%error, "the provider has no barrier"))
                .ok()
        });
        let endpoint =
            collective.map_or_else(|| Endpoint::open(choice.clone(), &choice.plain), Ok)?;
        Ok(Opened { port: Box::new(endpoint), provider })
    })
}

fn library() -> io::Result<&'static Libfabric> {
    static LIBRARY: OnceLock<Result<Libfabric, String>> = OnceLock::new();
    // SAFETY: the file of this name is libfabric.
    LIBRARY.get_or_init(|| unsafe { Libfabric::load(FILE) }).as_ref().map_err(|why| {
        io::Error::other(format!(
            "libfabric 1.17 or later was looked for as {FILE}, but: {why}. Install it (Debian and \
             Ubuntu: libfabric1; conda-forge: libfabric), or add its folder to LD_LIBRARY_PATH"
        ))
    })
}

/// The error of `call`, which gave this (positive) code.
fn error(call: &str, code: i32) -> io::Error {
    let library = library().expect("only a loaded library reports errors");
    // SAFETY: `fi_strerror` takes any number, and returns a static string.
    let text = unsafe { CStr::from_ptr((library.fi_strerror)(code)) }.to_string_lossy();
    let kind = io::Error::from_raw_os_error(code).kind();
    let error = io::Error::new(kind, format!("{call}: {text}"));
    // What the kernel answers when it will not pin memory.
    if matches!(code, libc::ENOMEM | libc::EPERM) { name_lock_limit(error) } else { error }
}

fn check(call: &str, result: i32) -> io::Result<()> {
    if result < 0 { Err(error(call, -result)) } else { Ok(()) }
}
