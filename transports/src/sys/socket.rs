//! Sockets and network interfaces.

use std::ffi::CStr;
use std::io::{self, IoSlice, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;
use std::{fs, iter, ptr};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{RecvFlags, SendFlags};
use socket2::{Domain, Type};

use super::fork::Uninherited;

/// A TCP connection that never raises SIGPIPE, and that no child process keeps open.
#[derive(Debug)]
pub struct Socket(Uninherited<TcpStream>);

impl Socket {
    /// Takes over `stream`.
    pub fn new(stream: TcpStream) -> Socket {
        Socket(Uninherited::new(stream))
    }

    /// The standard library's view.
    pub fn get(&self) -> &TcpStream {
        &self.0
    }

    /// Whether the other end's kernel has all that was written, or never will.
    pub fn is_drained(&self) -> bool {
        let mut unacknowledged: libc::c_int = 0;
        // SAFETY: this request writes one int, and gets the address of one.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::TIOCOUTQ, &mut unacknowledged) };
        // After a reset the count stays where it was, and the socket reports a hang-up.
        let mut hung_up = [PollFd::new(self.get(), PollFlags::empty())];
        unacknowledged == 0
            || rustix::event::poll(&mut hung_up, Some(&Timespec::default())) == Ok(1)
    }

    /// Drops what has arrived unread, which would turn an orderly close into a reset.
    pub fn discard_input(&self) {
        let unread = rustix::io::ioctl_fionread(self.get()).unwrap_or(0);
        let _ = io::copy(&mut self.get().take(unread), &mut io::sink());
    }
}

impl Read for Socket {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(retry_on_intr(|| rustix::net::recv(self.get(), &mut *buffer, RecvFlags::empty()))?.0)
    }
}

impl Write for Socket {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(retry_on_intr(|| rustix::net::send(self.get(), bytes, SendFlags::NOSIGNAL))?)
    }

    fn write_vectored(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        let control = &mut Default::default();
        Ok(retry_on_intr(|| rustix::net::sendmsg(self.get(), parts, control, SendFlags::NOSIGNAL))?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A nonblocking listener. The connections that it accepts inherit its options.
pub fn listen(address: SocketAddr) -> io::Result<Uninherited<TcpListener>> {
    let socket = open(address)?;
    // A port from a fixed range must be free again as soon as its last job has ended.
    socket.set_reuse_address(address.port() != 0)?;
    socket.bind(&address.into())?;
    socket.listen(i32::MAX)?;
    Ok(Uninherited::new(socket.into()))
}

/// The next connection that waits at `listener`, nonblocking.
pub fn accept(listener: &TcpListener) -> io::Result<TcpStream> {
    use rustix::net::SocketFlags;
    Ok(rustix::net::accept_with(listener, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC)?.into())
}

/// Starts a nonblocking connection.
pub fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = open(address)?;
    match socket.connect(&address.into()) {
        Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
        _ => Ok(socket.into()),
    }
}

fn open(address: SocketAddr) -> io::Result<socket2::Socket> {
    let socket =
        socket2::Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None)?;
    socket.set_tcp_nodelay(true)?;
    if address.ip().is_loopback() {
        // BBR paces even loopback, where nothing can be congested. Reno is always built in, and a
        // sandbox that refuses the option only loses speed.
        let _ = socket.set_tcp_congestion(b"reno");
    }
    Ok(socket)
}

/// Whether `error` says that the process or the system has no descriptor left.
pub fn is_out_of_files(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
}

/// Whether `error` says that this host has no way to reach an address.
pub fn is_unroutable(error: &io::Error) -> bool {
    let errno = Errno::from_io_error(error);
    matches!(errno, Some(Errno::NETUNREACH | Errno::ADDRNOTAVAIL | Errno::AFNOSUPPORT))
}

/// The most descriptors that this process may hold.
pub fn file_limit() -> u64 {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// A descriptor that any thread can make readable.
#[derive(Debug)]
pub struct Signal(std::os::fd::OwnedFd);

impl Signal {
    /// A signal that is not raised.
    pub fn new() -> io::Result<Signal> {
        use rustix::event::EventfdFlags;
        Ok(Signal(rustix::event::eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?))
    }

    /// Ends the current wait, or else the next one.
    pub fn raise(&self) {
        // It fails only when it has been raised 2^64 times.
        let _ = rustix::io::write(&self.0, &1u64.to_ne_bytes());
    }

    /// Waits until the signal is raised, `other` is readable, or `timeout` has passed.
    pub fn wait_with(&self, other: BorrowedFd<'_>, timeout: Duration) {
        let mut both =
            [self.0.as_fd(), other].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        let _ = rustix::event::poll(&mut both, Timespec::try_from(timeout).ok().as_ref());
        if !both[0].revents().is_empty() {
            let _ = rustix::io::read(&self.0, &mut [0; 8]);
        }
    }
}

/// The name and address of every interface that is up, once for each of its addresses.
pub fn interfaces() -> io::Result<Vec<(String, IpAddr)>> {
    let mut list = ptr::null_mut();
    // SAFETY: the call writes one pointer.
    if unsafe { libc::getifaddrs(&mut list) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the entries, and the names and addresses in them, live until `freeifaddrs`. An
    // address has the type that its family names.
    unsafe {
        let found = iter::successors(list.as_ref(), |entry| entry.ifa_next.as_ref())
            .filter(|entry| entry.ifa_flags & libc::IFF_UP as u32 != 0)
            .filter_map(|entry| {
                let address = entry.ifa_addr;
                let ip = match i32::from(address.as_ref()?.sa_family) {
                    libc::AF_INET => {
                        (*address.cast::<libc::sockaddr_in>()).sin_addr.s_addr.to_ne_bytes().into()
                    }
                    libc::AF_INET6 => {
                        (*address.cast::<libc::sockaddr_in6>()).sin6_addr.s6_addr.into()
                    }
                    _ => return None,
                };
                Some((CStr::from_ptr(entry.ifa_name).to_string_lossy().into_owned(), ip))
            })
            .collect();
        libc::freeifaddrs(list);
        Ok(found)
    }
}

/// A number that threads have in common when they share a loopback interface.
pub fn network_identity() -> Option<u64> {
    let boot = fs::read("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = fs::metadata("/proc/thread-self/ns/net").ok()?.ino();
    let digest = blake3::Hasher::new().update(&boot).update(&namespace.to_le_bytes()).finalize();
    digest.as_bytes().first_chunk().copied().map(u64::from_le_bytes)
}
