//! Starting and ending, threads, versions, clocks and memory.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::{self, ThreadId};
use std::time::Duration;

use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use super::extensions::apply_yield;
use crate::abi;
use crate::arguments::*;
use crate::error::{Result, ensure, error};
use crate::objects::communicator::{self, SELF, world};
use crate::objects::{Hints, handler};

/// The thread that initialised, and the level that it was given.
static STARTED: OnceLock<(ThreadId, Int)> = OnceLock::new();
static FINALIZED: AtomicBool = AtomicBool::new(false);

fn started() -> Result<(ThreadId, Int)> {
    STARTED.get().copied().ok_or_else(|| error!(ERR_OTHER, "MPI_Init has not been called"))
}

/// rcoll is always safe for threads, so the `level` only decides what the program is told.
fn join(level: Int) -> Result {
    ensure!(STARTED.get().is_none(), ERR_OTHER, "MPI_Init has been called before");
    communicator::install(rcoll::init()?)?;
    STARTED.get_or_init(|| (thread::current().id(), level));
    apply_yield()
}

pub fn init(_argc: Argc, _argv: Argv) -> Result {
    join(abi::THREAD_SINGLE)
}

pub fn init_thread(_argc: Argc, _argv: Argv, required: Int, provided: Out<Int>) -> Result {
    let mut levels = [abi::THREAD_SINGLE, abi::THREAD_FUNNELED, abi::THREAD_SERIALIZED].into_iter();
    let level = levels.find(|&level| level >= required).unwrap_or(abi::THREAD_MULTIPLE);
    provided.set(level).and_then(|()| join(level))
}

pub fn initialized(flag: Out<Flag>) -> Result {
    flag.set(STARTED.get().is_some())
}

pub fn finalize() -> Result {
    // An exit handler must not turn an abort into a clean departure.
    if handler::is_ending() {
        return Ok(());
    }
    ensure!(!FINALIZED.load(Acquire), ERR_OTHER, "MPI_Finalize has been called before");
    let world = world()?;
    SELF.get()?.delete_attributes()?;
    world.delete_attributes()?;
    FINALIZED.store(true, Release);
    match rcoll::Communicator::clone(&world).close() {
        // The program revoked a communicator itself, and had no more use for it.
        Err(error) if matches!(error.cause(), rcoll::Error::Aborted(_)) => Ok(()),
        outcome => Ok(outcome?),
    }
}

pub fn finalized(flag: Out<Flag>) -> Result {
    flag.set(FINALIZED.load(Acquire))
}

pub fn abort(_comm: Comm, errorcode: Int) -> Result {
    // An exit status has 8 bits, and a failure must not turn into 0.
    let status = if errorcode % 256 == 0 { Int::from(errorcode != 0) } else { errorcode };
    handler::end_job(&format!("MPI_Abort was called with code {errorcode}"), status)
}

pub fn query_thread(provided: Out<Int>) -> Result {
    provided.set(started()?.1)
}

pub fn is_thread_main(flag: Out<Flag>) -> Result {
    flag.set(started()?.0 == thread::current().id())
}

pub fn get_version(version: Out<Int>, subversion: Out<Int>) -> Result {
    version.set(abi::VERSION).and(subversion.set(abi::SUBVERSION))
}

pub fn get_library_version(version: TextOut, resultlen: Out<Int>) -> Result {
    resultlen.set(
        version.set(
            concat!("rcoll ", env!("CARGO_PKG_VERSION")),
            abi::MAX_LIBRARY_VERSION_STRING - 1,
        )?,
    )
}

pub fn abi_get_version(abi_major: Out<Int>, abi_minor: Out<Int>) -> Result {
    abi_major.set(abi::ABI_VERSION).and(abi_minor.set(abi::ABI_SUBVERSION))
}

pub fn abi_get_info(info: Out<Info>) -> Result {
    let sizes = ["mpi_aint_size", "mpi_count_size", "mpi_offset_size"]
        .map(|key| (key.into(), size_of::<Aint>().to_string().into()));
    info.create(Hints(Vec::from(sizes).into()))
}

pub fn get_processor_name(name: TextOut, resultlen: Out<Int>) -> Result {
    resultlen
        .set(name.set(rustix::system::uname().nodename().to_bytes(), abi::MAX_PROCESSOR_NAME - 1)?)
}

fn seconds(time: Timespec) -> Seconds {
    Duration::try_from(time).unwrap_or_default().as_secs_f64()
}

pub fn wtime() -> Seconds {
    seconds(clock_gettime(ClockId::Monotonic))
}

pub fn wtick() -> Seconds {
    seconds(clock_getres(ClockId::Monotonic))
}

pub fn alloc_mem(size: Aint, info: Info, baseptr: Out<Value>) -> Result {
    const CACHE_LINE: usize = 64;
    ensure!(size >= 0, ERR_ARG, "the size {size} is negative");
    info.ignore().and(baseptr.check())?;
    // SAFETY: the alignment is a power of two, and divides the size.
    let base = unsafe {
        libc::aligned_alloc(CACHE_LINE, (size as usize).max(1).next_multiple_of(CACHE_LINE))
    };
    ensure!(!base.is_null(), ERR_NO_MEM, "there is no memory for {size} bytes");
    baseptr.set(base.expose_provenance() as Value)
}

pub fn free_mem(base: Output) -> Result {
    // SAFETY: the program got it from `alloc_mem`.
    unsafe { libc::free(base.cast()) };
    Ok(())
}

/// It exists for a profiler to replace.
pub fn pcontrol(_level: Level) -> Int {
    abi::SUCCESS
}
