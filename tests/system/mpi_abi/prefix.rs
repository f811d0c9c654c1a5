//! The MPI interface, installed once as a user would install it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rcoll_tests::{Process, built};

/// Its name has a space, which every script and flag must survive.
pub static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mpi prefix");
    fs::remove_dir_all(&prefix).ok();
    let (cargo, mut install) =
        (built::cargo(), Command::new(built::workspace().join("bindings/install")));
    for (name, _) in cargo.get_envs() {
        install.env_remove(name);
    }
    // With the profile and the features of this test, most of it has been built.
    let profile = built::build(&["-p", "rcoll-mpi", "-p", "rlaunch"]);
    let name = profile.file_name().filter(|&name| name != "debug").unwrap_or("dev".as_ref());
    install
        .arg(&prefix)
        .args(["-p", "rcoll-tests", "--features=rcoll-tests/system", "--profile"])
        .arg(name);
    Process::run(install.arg("--target-dir").arg(profile.parent().unwrap()));
    fs::create_dir(prefix.join("work")).unwrap();
    prefix
});

/// A command that starts in the folder for what tests build, with no help in finding the library.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(work("")).env_remove("LD_LIBRARY_PATH");
    command
}

/// An installed program.
pub fn tool(name: &str) -> Command {
    command(PREFIX.join("bin").join(name))
}

pub fn work(name: &str) -> PathBuf {
    PREFIX.join("work").join(name)
}

pub fn source(name: &str) -> PathBuf {
    built::workspace().join("tests/system/mpi_abi").join(name)
}

pub fn example(name: &str) -> PathBuf {
    built::workspace().join("bindings/examples").join(name)
}

/// Builds `source` with a `wrapper`, and gives the product.
pub fn compile(wrapper: &str, source: PathBuf, flags: &[&str]) -> PathBuf {
    let product = work("").join(source.file_stem().unwrap());
    Process::run(tool(wrapper).arg(source).args(["-O1", "-o"]).arg(&product).args(flags));
    product
}

/// The installed launcher, about to start `ranks` of `program`.
pub fn launch(ranks: usize, program: impl AsRef<OsStr>) -> Command {
    let mut rlaunch = tool("rlaunch");
    rlaunch.arg("-n").arg(ranks.to_string()).arg(program);
    rlaunch
}
