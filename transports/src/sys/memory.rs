//! Memory that processes share without a file.
//!
//! It has no name, so nothing is left behind, and it does not count against `/dev/shm`. Its
//! descriptor travels over an abstract Unix socket, which has no file either and, unlike `/proc`,
//! works between PID namespaces.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::Path;
use std::ptr;

use rustix::fs::{self, MemfdFlags, Mode, OFlags, SealFlags};
use rustix::mm::{self, MapFlags, ProtFlags};
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage,
};
use serde::{Deserialize, Serialize};

/// `len` bytes of zeros, which take up memory only once they are touched.
pub fn create(len: usize) -> io::Result<OwnedFd> {
    let memory = fs::memfd_create("rcoll", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    fs::ftruncate(&memory, len as u64)?;
    // Shrinking it would raise SIGBUS in every rank.
    fs::fcntl_add_seals(&memory, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
    Ok(memory)
}

/// Where another process may find memory without asking its owner, if `/proc` lets it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Locator {
    process: u32,
    descriptor: i32,
    /// In another PID namespace, the numbers above mean some other file.
    file: (u64, u64),
}

impl Locator {
    /// That of `memory`, for as long as the descriptor is open.
    pub fn of(memory: &OwnedFd) -> io::Result<Locator> {
        let file = identity(fs::fstat(memory)?);
        Ok(Locator { process: std::process::id(), descriptor: memory.as_raw_fd(), file })
    }

    /// Opens the memory, and never anything else.
    pub fn open(self) -> io::Result<OwnedFd> {
        let path = format!("/proc/{}/fd/{}", self.process, self.descriptor);
        let found = fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let path = format!("/proc/self/fd/{}", found.as_raw_fd());
        let is_ours = std::fs::read_link(&path)? == Path::new("/memfd:rcoll (deleted)");
        if !is_ours || identity(fs::fstat(&found)?) != self.file {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(fs::open(path, OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())?)
    }
}

fn identity(file: fs::Stat) -> (u64, u64) {
    (file.st_dev, file.st_ino)
}

/// Shared memory in this process's address space.
#[derive(Debug)]
pub struct Mapping {
    start: *mut u8,
    len: usize,
}

// SAFETY: it only gives out its address.
unsafe impl Send for Mapping {}
// SAFETY: likewise.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Maps `memory`, which must have `len` bytes.
    pub fn new(memory: &OwnedFd, len: usize) -> io::Result<Mapping> {
        if fs::fstat(memory)?.st_size as u64 != len as u64 {
            return Err(io::Error::other("the shared memory has another size than expected"));
        }
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks an address that nothing else uses.
        let start = unsafe { mm::mmap(ptr::null_mut(), len, access, MapFlags::SHARED, memory, 0)? };
        Ok(Mapping { start: start.cast(), len })
    }

    /// The first byte, on a page boundary.
    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and its users hold it for as long as they use it.
        let _ = unsafe { mm::munmap(self.start.cast(), self.len) };
    }
}

/// The address of a Unix socket that vanishes with its owner.
pub fn socket_address(name: &[u8]) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(name)
}

/// Sends a copy of a descriptor.
pub fn give(socket: &UnixStream, descriptor: &OwnedFd) -> io::Result<()> {
    let (mut space, rights) =
        ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [descriptor.as_fd()]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&rights));
    rustix::io::retry_on_intr(|| {
        net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, net::SendFlags::NOSIGNAL)
    })?;
    Ok(())
}

/// Receives what [`give`] sent.
pub fn take(socket: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = net::RecvFlags::CMSG_CLOEXEC;
    let received = rustix::io::retry_on_intr(|| {
        net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)
    })?;
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut rights) => rights.next(),
        _ => None,
    });
    // The kernel drops a descriptor for which the receiver has no room.
    descriptor.ok_or(if received.bytes == 0 {
        io::ErrorKind::UnexpectedEof.into()
    } else {
        rustix::io::Errno::MFILE.into()
    })
}
