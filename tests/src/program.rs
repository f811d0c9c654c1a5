//! A closure as a program.
//!
//! The program is the test binary itself. When its first argument is [`FLAG`], a hook that runs
//! before `main` calls the closure and exits, so a rank repeats none of its test's set-up and prints
//! nothing of its own. The closure is found by its distance from that hook, and its argument and
//! result pass through a folder.

use std::ffi::OsString;
use std::fs;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rcoll::{Communicator, Rank, Result};
use rustix::process::Pid;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::eventually;
use crate::process::read;

const FLAG: &str = "--as-rank";

/// In a rank: its program's folder.
static FOLDER: OnceLock<PathBuf> = OnceLock::new();
/// In a rank: its number.
static RANK: OnceLock<Rank> = OnceLock::new();

/// What can pass between a test and its ranks.
pub trait Value: Serialize + DeserializeOwned {}
impl<T: Serialize + DeserializeOwned> Value for T {}

/// A command line that runs a closure, which gives an `R`.
///
/// The closure cannot capture anything: it gets a copy of one argument. The process exits with 0 if
/// the closure gives `Ok`, with 1 if it gives an error, and with 101 if it panics.
pub struct Program<R> {
    words: Vec<OsString>,
    folder: TempDir,
    result: PhantomData<fn() -> R>,
}

impl<R: Value> Program<R> {
    /// Runs `body`, which joins a group by itself if it wants one. Its rank is `RCOLL_RANK`.
    pub fn new<A: Value, F: Fn(A) -> Result<R>>(argument: A, _body: F) -> Program<R> {
        const { assert!(size_of::<F>() == 0, "a rank's closure cannot capture: pass an argument") };
        let distance = (enter::<A, R, F> as *const ()).addr().wrapping_sub(anchor());
        let test = std::env::current_exe().expect("the test has a path");
        let mut program = Program::external([test.into(), OsString::from(FLAG)]);
        program.words.extend([distance.to_string().into(), program.folder().into()]);
        store(&program.folder().join("argument"), &argument);
        program
    }

    /// Joins the job, runs `body` and closes the group.
    pub fn joined<A: Value>(
        argument: A,
        body: impl Fn(&Communicator, A) -> Result<R>,
    ) -> Program<R> {
        Program::new(argument, move |argument| {
            let world = rcoll::init()?;
            sign_in(world.rank());
            let value = body(&world, argument)?;
            world.close().map(|()| value)
        })
    }

    pub(crate) fn external(words: impl IntoIterator<Item = OsString>) -> Program<R> {
        let folder = TempDir::with_prefix("rcoll-test-").expect("a temporary folder");
        Program { words: Vec::from_iter(words), folder, result: PhantomData }
    }

    /// The program and its arguments. It needs no variables.
    pub fn words(&self) -> &[OsString] {
        &self.words
    }

    /// The folder that its ranks write to. It is removed with the program.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// What the closure gave on `rank`, if it has returned.
    pub fn result(&self, rank: Rank) -> Option<Result<R>> {
        load(&self.folder().join(format!("result-{rank}")))
    }

    /// The latest process to run as `rank`, if one has started.
    pub fn pid(&self, rank: Rank) -> Option<Pid> {
        read(&self.folder().join(format!("pid-{rank}"))).parse().ok().and_then(Pid::from_raw)
    }

    /// Lets ranks past [`wait_for`].
    pub fn mark(&self, name: &str) {
        store(&mark_in(self.folder(), name), &());
    }

    /// Whether a rank or the test has set the mark.
    pub fn is_marked(&self, name: &str) -> bool {
        mark_in(self.folder(), name).exists()
    }
}

/// In a rank: sets a mark that the test and the other ranks can wait for.
pub fn mark(name: &str) {
    store(&mark_in(folder(), name), &());
}

/// In a rank: waits, without calling rcoll, until the test or a rank has set a mark.
#[track_caller]
pub fn wait_for(name: &str) {
    eventually(name, || mark_in(folder(), name).exists());
}

fn mark_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("mark-{name}"))
}

fn folder() -> &'static Path {
    FOLDER.get().expect("only a rank can call this")
}

fn store(path: &Path, value: &impl Serialize) {
    fs::write(path, postcard::to_stdvec(value).expect("it serializes")).expect("it is written");
}

fn load<T: Value>(path: &Path) -> Option<T> {
    postcard::from_bytes(&fs::read(path).ok()?).ok()
}

/// Only the first call counts, so a rank that has used up its files in joining opens none here.
fn sign_in(rank: Rank) {
    if RANK.set(rank).is_err() {
        return;
    }
    let path = folder().join(format!("pid-{rank}"));
    let draft = path.with_extension(std::process::id().to_string());
    fs::write(&draft, std::process::id().to_string()).expect("the folder is writable");
    fs::rename(draft, path).expect("the folder is writable");
}

/// Runs the closure `F`, and gives the exit status.
fn enter<A: Value, R: Value, F: Fn(A) -> Result<R>>() -> i32 {
    if let Some(rank) = std::env::var("RCOLL_RANK").ok().and_then(|rank| rank.parse().ok()) {
        sign_in(rank);
    }
    // SAFETY: `F` has no bytes, and `Program::new` was given one, so it is inhabited.
    let body: F = unsafe { std::mem::zeroed() };
    let result = body(load(&folder().join("argument")).expect("the argument is readable"));
    store(&folder().join(format!("result-{}", RANK.get().unwrap_or(&0))), &result);
    result.map_or_else(
        |error| {
            eprintln!("Error: {error}");
            1
        },
        |_| 0,
    )
}

fn anchor() -> usize {
    (&raw const BEFORE_MAIN).addr()
}

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = divert;

extern "C" fn divert() {
    let words = Vec::from_iter(std::env::args_os());
    let [_, flag, distance, folder, ..] = &words[..] else { return };
    if flag != FLAG {
        return;
    }
    let distance = distance.to_str().and_then(|text| text.parse().ok()).expect("a distance");
    FOLDER.get_or_init(|| folder.into());
    // SAFETY: `Program::new` measured the distance to an `enter`, in this same binary.
    let enter: fn() -> i32 = unsafe { std::mem::transmute(anchor().wrapping_add(distance)) };
    std::process::exit(std::panic::catch_unwind(enter).unwrap_or(101));
}
