//! rcoll as users get it, away from the checkout: from a git URL, and as packaged crates.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rcoll_tests::{Process, built};
use tempfile::TempDir;

const PROGRAM: &str = r#"
fn main() -> rcoll::Result<()> {
    let world = rcoll::init()?;
    println!("{}", world.allreduce_one(world.rank(), rcoll::op::Sum)?);
    world.close()
}
"#;

/// A folder with a user's builds in it.
struct Home(TempDir);

impl Home {
    /// Cargo keeps its settings and downloads, but its clones go with the folder.
    fn new() -> Home {
        let home = Home(TempDir::new().unwrap());
        let usual = || Path::new(&std::env::var_os("HOME").unwrap()).join(".cargo");
        let own = std::env::var_os("CARGO_HOME").map_or_else(usual, PathBuf::from);
        fs::create_dir(home.path("cargo")).unwrap();
        for name in ["registry", "config.toml"].into_iter().filter(|name| own.join(name).exists()) {
            std::os::unix::fs::symlink(own.join(name), home.path("cargo").join(name)).unwrap();
        }
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn sh(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.0).env("CHECKOUT", built::workspace());
        Process::run(&mut shell);
    }

    /// Builds are as cheap as can be, and share their dependencies.
    fn cargo(&self, folder: &str, arguments: &[&str]) {
        let mut cargo = built::cargo();
        cargo.current_dir(self.path(folder)).args(arguments).env("CARGO_HOME", self.path("cargo"));
        cargo.env("CARGO_TARGET_DIR", self.path("target")).env("CARGO_PROFILE_DEV_DEBUG", "0");
        for name in ["rcoll", "rcoll-core", "rcoll-transports"] {
            cargo.arg(format!("--config=profile.dev.package.{name}.opt-level=0"));
        }
        let ended = Process::start(&mut cargo, Duration::from_secs(900)).wait();
        assert!(ended.status.success(), "cargo {arguments:?}: {ended}");
    }

    /// Builds a new crate whose manifest ends with `dependency`, and runs it on three ranks.
    fn run_a_job(&self, name: &str, dependency: &str) {
        self.cargo(".", &["new", "--vcs=none", name]);
        let manifest = self.path(name).join("Cargo.toml");
        fs::write(&manifest, fs::read_to_string(&manifest).unwrap() + dependency).unwrap();
        fs::write(self.path(name).join("src/main.rs"), PROGRAM).unwrap();
        self.cargo(name, &["build"]);
        let mut rlaunch = Command::new(self.path("cargo/bin/rlaunch"));
        rlaunch.args(["-n", "3"]).arg(self.path("target/debug").join(name));
        assert_eq!(Process::run(&mut rlaunch), "3\n3\n3\n");
    }
}

#[test]
fn a_job_runs_from_a_git_url_and_from_the_packaged_crates() {
    let home = Home::new();
    // A repository of the working tree, so that changes count before they are committed.
    home.sh(r#"git init -q repository; cd repository
               git --work-tree="$CHECKOUT" add --all
               git -c user.name=test -c user.email=test@localhost commit -qm Snapshot
               git checkout -q ."#);
    let url = format!("file://{}", home.path("repository").display());
    home.cargo(".", &["install", "--debug", "--git", &url, "rlaunch"]);
    home.run_a_job("from_git", &format!("rcoll = {{ git = {url:?} }}\n"));

    home.cargo("repository", &["package", "--workspace", "--no-verify"]);
    home.sh(r#"mkdir crates .cargo
               for crate in target/package/*.crate; do tar -C crates -xzf "$crate"; done"#);
    // The unpacked crates stand in for the registry's.
    let version = env!("CARGO_PKG_VERSION");
    let mut patches = String::from("[patch.crates-io]\n");
    for name in ["rcoll", "rcoll-core", "rcoll-transports", "rcoll-libfabric-sys", "rcoll-ucx-sys"]
    {
        let folder = home.path(&format!("crates/{name}-{version}"));
        assert!(folder.join("LICENSE-MIT").exists(), "{name} lacks its licence");
        patches += &format!("{name} = {{ path = {folder:?} }}\n");
    }
    fs::write(home.path(".cargo/config.toml"), patches).unwrap();
    home.cargo(
        ".",
        &["install", "--debug", "--force", "--path", &format!("crates/rlaunch-{version}")],
    );
    home.run_a_job("from_crates", &format!("rcoll = {version:?}\n"));
}
