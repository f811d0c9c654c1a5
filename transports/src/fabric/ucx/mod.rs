//! The UCX backend: a worker with tagged messages and remote atomics.

mod context;
mod counters;
mod worker;

use std::ffi::CStr;
use std::io;
use std::sync::OnceLock;

use rcoll_ucx_sys::*;

use self::context::{Context, Setup};
use self::worker::Worker;
use super::Network;
use super::guard::{guarded, name_lock_limit};
use super::transport::Opened;

const FILE: &str = "libucp.so.0";

pub(super) fn open(network: &Network) -> io::Result<Opened> {
    guarded(|| {
        let context = Context::open(Setup::find(library()?, network)?, Role::Frames)?;
        Ok(Opened { port: Box::new(Worker::open(context)?), provider: "UCX".into() })
    })
}

/// What a worker is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Frames,
    Bulk,
}

fn library() -> io::Result<&'static Ucx> {
    static LIBRARY: OnceLock<Result<Ucx, String>> = OnceLock::new();
    // SAFETY: the file of this name is UCX.
    LIBRARY.get_or_init(|| unsafe { Ucx::load(FILE) }).as_ref().map_err(|why| {
        io::Error::other(format!(
            "UCX 1.13 or later was looked for as {FILE}, but: {why}. Install it (Debian and \
             Ubuntu: libucx0; conda-forge: ucx), or add its folder to LD_LIBRARY_PATH"
        ))
    })
}

fn check(call: &str, status: ucs_status_t) -> io::Result<()> {
    if status >= UCS_OK {
        return Ok(());
    }
    let library = library().expect("only a loaded library reports errors");
    // SAFETY: `ucs_status_string` takes any status, and returns a static string.
    let text = unsafe { CStr::from_ptr((library.ucs_status_string)(status)) }.to_string_lossy();
    let error = io::Error::other(format!("{call}: {text}"));
    // What UCX makes of a registration that the kernel refused.
    Err(if matches!(status, UCS_ERR_NO_MEMORY | UCS_ERR_IO_ERROR) {
        name_lock_limit(error)
    } else {
        error
    })
}

/// Sorts what a nonblocking call returned: a request, `None` if it is over already, or an error.
fn request(call: &str, result: ucs_status_ptr_t) -> io::Result<Option<ucs_status_ptr_t>> {
    match result as isize {
        status if (UCS_ERR_LAST.into()..=0).contains(&status) => {
            check(call, status as ucs_status_t).map(|()| None)
        }
        _ => Ok(Some(result)),
    }
}
