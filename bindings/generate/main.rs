//! Derives everything that repeats a call's signature from the Rust function that implements it.
//!
//! Each `pub fn` in `src/calls/` is one MPI call. Its name gives the call's name, and the types of
//! its parameters say what C and Fortran pass, and which variants there are. From those come the
//! entry points, `mpi.h`, `mpif.h` and the source of the Fortran module.

#[path = "../src/abi.rs"]
mod abi;
mod call;
mod entry;
mod fortran;
mod header;
mod kind;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/calls");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmpi_abi.so.{}", abi::ABI_VERSION);

    let mut paths = fs::read_dir("src/calls")?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>, std::io::Error>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    paths.sort();
    let mut calls = Vec::new();
    for path in paths {
        let module = path.file_stem().unwrap_or_default().to_string_lossy();
        let source = syn::parse_file(&fs::read_to_string(&path)?)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        calls.extend(call::in_module(&module, &source));
    }

    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("entry.rs"), entry::points(&calls))?;
    fs::write(out.join("mpi.h"), header::mpi_h(&calls))?;
    fs::write(out.join("mpif.h"), fortran::mpif_h(&calls))?;
    fs::write(out.join("mpi.f90"), fortran::module(&calls))?;
    Ok(())
}
