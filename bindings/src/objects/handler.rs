//! Error handlers, and ending the job.

use std::cell::RefCell;
use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::communicator::{self, SELF, WORLD};
use crate::abi;
use crate::arguments::Comm;
use crate::error::{Details, Error};
use crate::handle::object;

pub enum Handler {
    Fatal,
    Return,
    User(Function),
}

/// Takes the communicator and the code, in C and in Fortran.
pub type Function = unsafe extern "C" fn(*mut i64, *mut i32, ...);

object!(Handler: Errhandler, "error handler", ERR_ERRHANDLER, ERRHANDLER_NULL, |handle| match handle {
    abi::ERRORS_ARE_FATAL | abi::ERRORS_ABORT => Some(&Handler::Fatal),
    abi::ERRORS_RETURN => Some(&Handler::Return),
    _ => None,
});

thread_local! {
    /// The class and the message of this thread's latest error. Codes are plain classes, since
    /// many programs compare them as such, so they have no room to name a message.
    static LATEST: RefCell<(Details, &'static str)> = RefCell::new((*Error::new(abi::SUCCESS, "").0, ""));
}

/// The call and the cause of this thread's latest error, if that had this `code`.
pub fn latest(code: i32) -> Option<String> {
    let describe = |(error, call): &(Details, &str)| {
        let fits = code == error.class || (code == abi::ERR_IN_STATUS && error.in_status);
        (fits && code != abi::SUCCESS).then(|| format!("{call}: {}", error.message))
    };
    LATEST.try_with(|latest| describe(&latest.borrow())).ok()?
}

/// Tells the right handler of an `error` in a `call` on `comm`, and gives the code to return.
#[cold]
pub fn raise(call: &'static str, comm: Comm, error: Error) -> i32 {
    let mut error = *error.0;
    // The standard gives other errors to `MPI_COMM_SELF`. Until version 4 they went to the world.
    let fallback = || match SELF.get().ok()? {
        own if matches!(*own.handler(), Handler::Fatal) => WORLD.get().ok(),
        own => Some(own),
    };
    let comm = error.comm.take().or_else(|| comm.get().ok()).or_else(fallback);
    let _ = LATEST.try_with(|latest| latest.replace((error.clone(), call)));
    match comm
        .as_ref()
        .map(|comm| (comm.handle(), comm.handler()))
        .as_ref()
        .map(|(comm, handler)| (comm, &**handler))
    {
        None | Some((_, Handler::Fatal)) => end_job(&format!("{call}: {}", error.message), 1),
        Some((_, Handler::Return)) => {}
        // SAFETY: the program registered it as a function of these arguments.
        Some((comm, Handler::User(function))) => unsafe {
            function(&mut { comm.0 }, &mut { error.class })
        },
    }
    if error.in_status { abi::ERR_IN_STATUS } else { error.class }
}

static ENDING: AtomicBool = AtomicBool::new(false);

/// Whether the process is on its way out through [`end_job`].
pub fn is_ending() -> bool {
    ENDING.load(Relaxed)
}

/// Says why, and exits. The other ranks learn of it as of any death, so this takes no lock of
/// rcoll's and works inside a user's operator too.
pub fn end_job(reason: &str, status: i32) -> ! {
    let rank =
        communicator::world().map_or(String::new(), |world| format!("rank {}: ", world.rank()));
    let _ = std::io::stderr().write_all(format!("rcoll: {rank}{reason}\n").as_bytes());
    // SAFETY: `exit` runs only once. It flushes the program's output, but one of the program's exit
    // handlers, or another thread, may come back here.
    unsafe {
        if ENDING.swap(true, Relaxed) {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(status)
        }
        libc::exit(status)
    }
}
