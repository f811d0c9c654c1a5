//! The parts of UCX that rcoll uses, opened at run time.
//!
//! The types come from the headers of the oldest supported version, through the `regenerate`
//! script, and check their layouts when they are compiled. UCX's structures only grow at the end
//! and name their valid fields in a mask, so newer libraries accept them.

#[allow(missing_docs, non_camel_case_types, non_upper_case_globals)]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks)]
mod bindings;

pub use bindings::*;

impl Ucx {
    /// Loads `file` for the rest of the process's life, or says why it will not do.
    ///
    /// # Safety
    ///
    /// If `file` exists, it is UCX's `libucp`. Its initialisers run.
    pub unsafe fn load(file: &str) -> Result<Ucx, String> {
        use libloading::os::unix::{Library, RTLD_LAZY};
        // SAFETY: the caller vouches for the file, and the symbol has the type in its header.
        unsafe {
            // UCX starts threads and patches the allocator, so it can never be unloaded.
            let library = Library::open(Some(file), RTLD_LAZY | libc::RTLD_NODELETE)
                .map_err(|error| error.to_string())?;
            let get_version = library
                .get::<unsafe extern "C" fn(&mut u32, &mut u32, &mut u32)>(b"ucp_get_version")
                .map_err(|error| error.to_string())?;
            let (mut major, mut minor) = (0, 0);
            get_version(&mut major, &mut minor, &mut 0);
            if (major, minor) < (UCP_API_MAJOR, UCP_API_MINOR) {
                return Err(format!("{file} is version {major}.{minor}"));
            }
            Ucx::from_library(library).map_err(|error| error.to_string())
        }
    }
}
