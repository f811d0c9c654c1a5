//! The parts of libfabric that rcoll uses, opened at run time.
//!
//! libfabric exports a few functions, which [`Libfabric`] holds. All the rest goes through tables
//! of operations in its objects. The types come from the headers of the oldest supported version,
//! through the `regenerate` script, and check their layouts when they are compiled.

use std::ffi::{CStr, c_char, c_int, c_void};

#[allow(missing_docs, non_camel_case_types, non_upper_case_globals)]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks)]
mod bindings;

pub use bindings::*;

/// The version of the interface that the bindings describe, as `FI_VERSION` encodes it.
pub const API_VERSION: u32 = FI_MAJOR_VERSION << 16 | FI_MINOR_VERSION;

/// No address. bindgen cannot evaluate this macro.
pub const FI_ADDR_NOTAVAIL: fi_addr_t = fi_addr_t::MAX;

/// The functions of a libfabric that stays loaded until the process ends.
#[allow(missing_docs, reason = "each has a manual page")]
pub struct Libfabric {
    pub fi_getinfo: unsafe extern "C" fn(
        version: u32,
        node: *const c_char,
        service: *const c_char,
        flags: u64,
        hints: *const fi_info,
        info: *mut *mut fi_info,
    ) -> c_int,
    pub fi_dupinfo: unsafe extern "C" fn(info: *const fi_info) -> *mut fi_info,
    pub fi_freeinfo: unsafe extern "C" fn(info: *mut fi_info),
    pub fi_fabric: unsafe extern "C" fn(
        attr: *mut fi_fabric_attr,
        fabric: *mut *mut fid_fabric,
        context: *mut c_void,
    ) -> c_int,
    pub fi_strerror: unsafe extern "C" fn(code: c_int) -> *const c_char,
}

impl Libfabric {
    /// Loads `file`, or says why it will not do.
    ///
    /// # Safety
    ///
    /// If `file` exists, it is libfabric. Its initialisers run.
    pub unsafe fn load(file: &str) -> Result<Libfabric, String> {
        // SAFETY: the caller vouches for the file, and each symbol has the type in its header.
        unsafe {
            let library = libloading::os::unix::Library::new(file).map_err(|e| e.to_string())?;
            let library = library.into_raw();
            let fi_version: unsafe extern "C" fn() -> u32 =
                symbol(library, c"fi_version", c"FABRIC_1.0")?;
            let version = fi_version();
            if version < API_VERSION {
                return Err(format!("{file} is version {}.{}", version >> 16, version & 0xffff));
            }
            Ok(Libfabric {
                fi_getinfo: symbol(library, c"fi_getinfo", c"FABRIC_1.3")?,
                fi_dupinfo: symbol(library, c"fi_dupinfo", c"FABRIC_1.3")?,
                fi_freeinfo: symbol(library, c"fi_freeinfo", c"FABRIC_1.3")?,
                fi_fabric: symbol(library, c"fi_fabric", c"FABRIC_1.1")?,
                fi_strerror: symbol(library, c"fi_strerror", c"FABRIC_1.0")?,
            })
        }
    }
}

/// Finds the version of a function that expects the structures of these bindings. The default
/// version in a newer library may expect longer ones.
///
/// # Safety
///
/// `library` is open, and `F` is the function's pointer type.
unsafe fn symbol<F>(library: *mut c_void, name: &CStr, version: &CStr) -> Result<F, String> {
    // SAFETY: as the caller promises.
    unsafe {
        #[cfg(target_env = "gnu")]
        let address = libc::dlvsym(library, name.as_ptr(), version.as_ptr());
        #[cfg(not(target_env = "gnu"))]
        let address = libc::dlsym(library, name.as_ptr());
        match address.is_null() {
            true => Err(format!("the library lacks {name:?} of version {version:?}")),
            false => Ok(std::mem::transmute_copy(&address)),
        }
    }
}
