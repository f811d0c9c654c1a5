//! Hosts made of network namespaces.
//!
//! The namespaces have no names: only descriptors of the test keep them. So concurrent tests cannot
//! collide, the machine's own network is never touched, and even SIGKILL leaves nothing behind.

use std::ffi::OsStr;
use std::fs::File;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::os::fd::{AsFd, AsRawFd};
use std::process::Command;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use rustix::thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe};

use crate::{Job, Process};

/// Hosts on one bridge. Host `i` has an `eth0` with 10.77.0.`i + 1`/24 and fd77::`i + 1`/64.
pub struct Network {
    /// The hosts. Their names are `host0`, `host1` and so on.
    pub hosts: Vec<Host>,
    /// Where the bridge `br0` is, with a `port{i}` for each host. It has the addresses ending in 254.
    pub switch: Host,
    next_port: AtomicU16,
}

/// One network namespace.
pub struct Host {
    namespace: File,
    name: String,
    number: u8,
}

impl Network {
    /// Makes `hosts` hosts. It needs root.
    pub fn new(hosts: usize) -> Network {
        let switch = Host::new("switch".into(), 254);
        switch.sh(&format!("ip link add br0 type bridge; {}", switch.bring_up("br0")));
        let hosts = Vec::from_iter((0..hosts).map(|index| {
            let host = Host::new(format!("host{index}"), index as u8 + 1);
            switch.sh(&format!(
                "ip link add port{index} type veth peer name eth0 netns {}
                 ip link set port{index} master br0 up",
                host.path()
            ));
            host.sh(&host.bring_up("eth0"));
            host
        }));
        Network { hosts, switch, next_port: AtomicU16::new(7000) }
    }

    /// A job whose rank `r` is started by hand on host `placement[r]`. Rank 0 serves the rendezvous
    /// over IPv4, unless `RCOLL_RENDEZVOUS` is set again.
    pub fn job(&self, placement: &[usize]) -> Job {
        let (first, port) = (self.hosts[placement[0]].ipv4(), self.next_port.fetch_add(1, Relaxed));
        let job = Job::new(placement.len())
            .by_hand()
            .env("RCOLL_RENDEZVOUS", format!("tcp://{first}:{port}"))
            .env("RCOLL_TOKEN", "the secret of a test");
        let place = |job: Job, (rank, &host): (_, &usize)| job.wrap(rank, self.hosts[host].enter());
        placement.iter().enumerate().fold(job, place)
    }

    /// Drops everything to and from a host, in silence: its own link stays up.
    pub fn cut(&self, host: usize) {
        self.switch.sh(&format!("ip link set port{host} nomaster"));
    }

    /// Undoes a [`cut`](Self::cut).
    pub fn mend(&self, host: usize) {
        self.switch.sh(&format!("ip link set port{host} master br0"));
    }
}

impl Host {
    fn new(name: String, number: u8) -> Host {
        let make = || {
            // SAFETY: the table of descriptors stays shared.
            unsafe { unshare_unsafe(UnshareFlags::NEWNET) }.expect("namespaces need root");
            File::open("/proc/thread-self/ns/net").expect("the namespace opens")
        };
        Host { namespace: std::thread::spawn(make).join().expect("a namespace"), name, number }
    }

    fn bring_up(&self, link: &str) -> String {
        let (ipv4, ipv6) = (self.ipv4(), self.ipv6());
        format!(
            "ip address add {ipv4}/24 dev {link}; ip address add {ipv6}/64 dev {link} nodad
             ip link set lo up; ip link set {link} up"
        )
    }

    /// The host name that its processes see.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its IPv4 address.
    pub fn ipv4(&self) -> Ipv4Addr {
        Ipv4Addr::new(10, 77, 0, self.number)
    }

    /// Its IPv6 address.
    pub fn ipv6(&self) -> Ipv6Addr {
        Ipv6Addr::new(0xfd77, 0, 0, 0, 0, 0, 0, self.number.into())
    }

    /// The namespace, for `nsenter --net=PATH` and `ip link set LINK netns PATH`.
    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.namespace.as_raw_fd())
    }

    /// What to put before a command to run it here, in the same process. It gets the host's name,
    /// a `/sys` that shows the host's interfaces, and mounts of its own.
    pub fn enter(&self) -> Vec<String> {
        let prepare = r#"mount -t sysfs sysfs /sys && hostname "$0" && exec "$@""#;
        let net = format!("--net={}", self.path());
        let words =
            ["nsenter", &net, "unshare", "--mount", "--uts", "sh", "-c", prepare, &self.name];
        words.map(String::from).into()
    }

    /// A command that runs `program` here.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let enter = self.enter();
        let mut command = Command::new(&enter[0]);
        command.args(&enter[1..]).arg(program);
        command
    }

    /// Runs a shell script here, which must succeed, and gives its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Process::run(self.command("sh").args(["-ec", script]))
    }

    /// Runs `body` on a thread whose sockets are this host's.
    pub fn within<T: Send>(&self, body: impl FnOnce() -> T + Send) -> T {
        let inside = || {
            move_into_link_name_space(self.namespace.as_fd(), None).expect("namespaces need root");
            body()
        };
        std::thread::scope(|scope| scope.spawn(inside).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
