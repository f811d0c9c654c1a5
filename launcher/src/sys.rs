//! The calls that only Linux has. A port to another system replaces this module, and no other.

use std::collections::HashMap;
use std::fs;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rcoll_transports::sys::cpu::{CpuSet, affinity, set_affinity};
use rustix::process::{self, Pid, Resource, Rlimit, Signal};

/// A hardware thread. The order of the fields puts neighbours next to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cpu {
    pub numa: usize,
    /// The lowest CPU of its core.
    pub core: usize,
    pub id: usize,
}

/// The CPUs that this process may use, neighbours first.
pub fn cpus() -> io::Result<Vec<Cpu>> {
    let describe = |id| {
        let folder = format!("/sys/devices/system/cpu/cpu{id}");
        let siblings = fs::read_to_string(format!("{folder}/topology/thread_siblings_list"));
        let core =
            siblings.ok().and_then(|list| list.trim().split([',', '-']).next()?.parse().ok());
        let numa = names(folder).find_map(|name| name.strip_prefix("node")?.parse().ok());
        Cpu { numa: numa.unwrap_or(0), core: core.unwrap_or(id), id }
    };
    let mut cpus: Vec<Cpu> = affinity()?.iter().map(describe).collect();
    cpus.sort();
    Ok(cpus)
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The name of an RDMA device that has an active port.
pub fn active_rdma_device() -> Option<String> {
    names("/sys/class/infiniband").find(|device| {
        let ports = format!("/sys/class/infiniband/{device}/ports");
        let state = |port| fs::read_to_string(format!("{ports}/{port}/state"));
        names(&ports).any(|port| state(port).is_ok_and(|state| state.contains(": ACTIVE")))
    })
}

/// Raises the soft limit on open files to the hard one, and gives the limit as it was.
pub fn raise_file_limit() -> Rlimit {
    let limit = process::getrlimit(Resource::Nofile);
    // If this is refused, the open that fails will name the limit.
    let _ = process::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    limit
}

/// Whether this process was started with `signal` ignored, as `nohup` does.
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes the calling thread's reads from the terminal fail while the process is in the background.
/// They would otherwise stop the process.
pub fn fail_background_reads() {
    // SAFETY: the set is initialised before it is used, and only this thread's mask changes.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, libc::SIGTTIN);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
    }
}

/// Holds a process group to life. When it is dropped, or its owner dies in any way, the kernel
/// kills the group.
///
/// It is the writing end of a pipe that the group inherits, set to signal the group when that end
/// closes, and with SIGKILL as the signal. A parent-death signal alone would end a wrapper script
/// and miss the program that the script runs.
pub struct Lifeline {
    _held: PipeWriter,
}

/// Makes `command` start in a process group of its own, on a lifeline, bound to `cpus` if there
/// are any, and with `files` as its limit on open files.
pub fn confine(command: &mut Command, cpus: &[usize], files: Rlimit) -> io::Result<Lifeline> {
    let (inherited, held) = io::pipe()?;
    let cpus: CpuSet = cpus.iter().copied().collect();
    let in_child = move || {
        process::setpgid(None, None)?;
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        arm(&inherited)?;
        process::setrlimit(Resource::Nofile, files)?;
        if cpus.is_empty() { Ok(()) } else { set_affinity(&cpus) }
    };
    // SAFETY: the closure only makes system calls; it neither allocates nor locks.
    unsafe { command.pre_exec(in_child) };
    Ok(Lifeline { _held: held })
}

fn arm(pipe: &PipeReader) -> io::Result<()> {
    const F_SETSIG: i32 = 10;
    let group = process::getpid().as_raw_pid();
    for (request, value) in [
        (libc::F_SETOWN, -group),
        (F_SETSIG, libc::SIGKILL),
        (libc::F_SETFL, libc::O_ASYNC),
        (libc::F_SETFD, 0),
    ] {
        // SAFETY: the descriptor is open, and each of these requests takes an integer.
        if unsafe { libc::fcntl(pipe.as_raw_fd(), request, value) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// Makes orphaned descendants children of this process, so that none escapes it.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(process::set_child_subreaper(Some(process::getpid()))?)
}

/// The children of this process.
pub fn children() -> Vec<Pid> {
    // /proc may belong to an outer PID namespace. `NSpid` has a process's number in each one.
    let fields = |name: &str| -> Option<HashMap<String, Vec<i32>>> {
        let status = fs::read(format!("/proc/{name}/status")).ok()?;
        let numbers = |text: &str| text.split_whitespace().flat_map(str::parse).collect();
        let status = String::from_utf8_lossy(&status);
        let lines = status.lines().filter_map(|line| line.split_once(':'));
        Some(lines.map(|(field, value)| (field.into(), numbers(value))).collect())
    };
    let Some(own) = fields("self").and_then(|mut own| own.remove("NSpid")) else {
        return Vec::new();
    };
    let child = |name: String| {
        let fields = fields(&name).filter(|fields| fields["PPid"].first() == own.first())?;
        Pid::from_raw(*fields.get("NSpid")?.get(own.len() - 1)?)
    };
    names("/proc").filter(|name| name.parse::<u32>().is_ok()).filter_map(child).collect()
}

fn names(folder: impl AsRef<Path>) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}
