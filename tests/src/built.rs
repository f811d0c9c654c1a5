//! Products of the workspace, built on first use with the profile of the running test.
//!
//! Cargo builds only a package's own programs for its tests, so a test would otherwise find none,
//! or a stale one. `tests/run` builds everything beforehand, and says so in `WORKSPACE_IS_BUILT`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

/// The launcher.
pub fn rlaunch() -> PathBuf {
    binary("rlaunch", "rlaunch")
}

/// The program `name` of a package.
pub fn binary(package: &str, name: &str) -> PathBuf {
    build(&["-p", package, "--bin", name]).join(name)
}

/// An example of the package `rcoll`.
pub fn example(name: &str) -> PathBuf {
    build(&["-p", "rcoll", "--example", name]).join("examples").join(name)
}

/// Runs `cargo build` with these arguments, once, and gives the folder such as `target/debug`.
pub fn build(arguments: &[&str]) -> PathBuf {
    static DONE: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let test = std::env::current_exe().expect("the test has a path");
    let folder = test.ancestors().nth(2).expect("the test is in PROFILE/deps");
    let mut done = DONE.lock().unwrap_or_else(PoisonError::into_inner);
    if std::env::var_os("WORKSPACE_IS_BUILT").is_none() && !done.contains(&arguments.join(" ")) {
        let profile = folder.file_name().expect("the folder has a name");
        let mut cargo = cargo();
        cargo.current_dir(workspace()).arg("build").args(arguments);
        // Naming this package keeps the features of shared dependencies, which are built already.
        cargo.args(["-p", env!("CARGO_PKG_NAME")]);
        cargo.args(cfg!(feature = "system").then_some("--features=rcoll-tests/system"));
        cargo.arg("--target-dir").arg(folder.parent().expect("the folder has a parent"));
        if profile != "debug" {
            cargo.arg("--profile").arg(profile);
        }
        let output = cargo.output().expect("cargo starts");
        assert!(output.status.success(), "{cargo:?}: {}", String::from_utf8_lossy(&output.stderr));
        done.insert(arguments.join(" "));
    }
    folder.into()
}

/// Cargo, without the variables that describe this package. Build scripts that watch them would
/// run again.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    for (name, _) in std::env::vars_os() {
        let starts = |prefix| name.to_string_lossy().starts_with(prefix);
        if starts("CARGO_PKG_") || starts("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// The root of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package is in the workspace")
}

/// The conda environment `name` that `tests/run` has installed.
pub fn conda(name: &str) -> PathBuf {
    let home = || Path::new(&std::env::var_os("HOME").expect("HOME is set")).to_owned();
    let peers =
        std::env::var_os("PEERS").map_or_else(|| home().join(".cache/rcoll-peers"), Into::into);
    let prefix = peers.join(name);
    assert!(prefix.join("lib").is_dir(), "{} is missing: tests/run installs it", prefix.display());
    prefix
}
