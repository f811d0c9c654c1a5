//! How UCX is configured.

use std::ffi::{CStr, CString};
use std::{env, fs, io, ptr};

use rcoll_core::log;
use rcoll_ucx_sys::*;

use super::{Role, check};
use crate::fabric::Network;
use crate::fabric::port::SOCKET_PAYLOAD;

/// What UCX has to work with.
#[derive(Clone)]
pub(super) struct Setup {
    pub library: &'static Ucx,
    devices: Option<String>,
    one_host: bool,
    /// As in `UCX_TLS`, but spelled out: `tcp`, `posix`, `rc_mlx5`.
    transports: Vec<String>,
}

impl Setup {
    /// Opens UCX once just to ask, since it warns of settings for transports that are not in use.
    pub fn find(library: &'static Ucx, network: &Network) -> io::Result<Setup> {
        let one_host = matches!(network, Network::Loopback);
        let mut setup =
            Setup { library, devices: devices(network), one_host, transports: Vec::new() };
        let description = Context::open(setup.clone(), Role::Bulk)?.describe()?;
        // Such lines end in "tcp/eth0".
        let resources = description.lines().filter(|line| line.contains("resource"));
        let resources: Vec<&str> =
            resources.filter_map(|line| line.split(' ').next_back()).collect();
        log::info!(?resources, "UCX is open");
        setup.transports =
            resources.iter().filter_map(|r| Some(r.split_once('/')?.0.into())).collect();
        Ok(setup)
    }

    fn has(&self, prefixes: &[&str]) -> bool {
        self.transports.iter().any(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }

    fn has_shared_memory(&self) -> bool {
        self.has(&["posix", "sysv", "xpmem"])
    }

    /// Whether UCX has nothing better than TCP for the farthest peer.
    pub fn is_on_sockets(&self) -> bool {
        let has_rdma = self.has(&["rc_", "dc_", "ud_", "srd", "ugni"]);
        !(has_rdma || self.one_host && self.has_shared_memory())
    }

    /// What rcoll changes in UCX's configuration. A user's `UCX_` variable wins, except over
    /// `RCOLL_IFACE`.
    fn settings(&self, role: Role) -> Vec<(&'static str, String)> {
        // UCX's shared memory does not survive a killed peer: a survivor can stop receiving for good.
        let mut groups: Vec<(&[&str], String)> = vec![(&["TLS"], "^sm".into())];
        if self.has_shared_memory() {
            // Without this, endpoints that report failures cannot use shared memory.
            groups.push((&["MM_ERROR_HANDLING"], "y".into()));
        }
        if self.has(&["tcp"]) {
            // The default cuts messages into system calls of 8 KiB, at a quarter of the speed.
            let segment = SOCKET_PAYLOAD + 1024;
            groups.push((&["TCP_TX_SEG_SIZE", "TCP_RX_SEG_SIZE"], segment.to_string()));
        }
        if role == Role::Frames {
            // A frame must leave without its receiver's help.
            groups.push((&["RNDV_THRESH"], "inf".into()));
            // The newer protocols have no software atomics for endpoints that report failures.
            groups.push((&["PROTO_ENABLE"], "n".into()));
        }
        groups
            .retain(|(keys, _)| keys.iter().all(|key| env::var_os(format!("UCX_{key}")).is_none()));
        groups.extend(self.devices.clone().map(|devices| (&["NET_DEVICES"][..], devices)));
        groups
            .iter()
            .flat_map(|(keys, value)| keys.iter().map(|&key| (key, value.clone())))
            .collect()
    }

    fn no_device(&self) -> io::Error {
        let variable = |name| env::var(name).unwrap_or_else(|_| "all".into());
        io::Error::other(format!(
            "UCX has no transport among UCX_TLS={:?} on the devices {:?}. `ucx_info -d` (Debian: \
             ucx-utils) lists those that work here; tcp and sm need no hardware, and the others \
             need a UCX built with them and their device's drivers",
            variable("UCX_TLS"),
            self.devices.clone().unwrap_or_else(|| variable("UCX_NET_DEVICES")),
        ))
    }
}

pub(super) struct Context {
    pub setup: Setup,
    pub handle: ucp_context_h,
    pub role: Role,
}

// SAFETY: a context has one worker, whose owner makes one call at a time.
unsafe impl Send for Context {}

impl Context {
    pub fn open(setup: Setup, role: Role) -> io::Result<Context> {
        let library = setup.library;
        let atomics = if role == Role::Frames { UCP_FEATURE_AMO64 } else { 0 };
        let params = ucp_params {
            field_mask: UCP_PARAM_FIELD_FEATURES.into(),
            features: (UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP | atomics).into(),
            ..Default::default()
        };
        let (mut config, mut handle) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: each call is as `ucp.h` describes it.
        let status = unsafe {
            check(
                "UCX_* variables",
                (library.ucp_config_read)(ptr::null(), ptr::null(), &mut config),
            )?;
            let set = |key: &str, value: &str| {
                let (Ok(key), Ok(value)) = (CString::new(key), CString::new(value)) else {
                    return false;
                };
                (library.ucp_config_modify)(config, key.as_ptr(), value.as_ptr()) == UCS_OK
            };
            // Old versions know a transport's key only without its prefix, and new ones only with.
            let accepted = setup.settings(role).iter().all(|(key, value)| {
                key.strip_prefix("TCP_").is_some_and(|bare| set(bare, value)) || set(key, value)
            });
            let status = match accepted {
                true => (library.ucp_init_version)(
                    UCP_API_MAJOR,
                    UCP_API_MINOR,
                    &params,
                    config,
                    &mut handle,
                ),
                false => UCS_ERR_INVALID_PARAM,
            };
            (library.ucp_config_release)(config);
            status
        };
        if status == UCS_ERR_NO_DEVICE {
            return Err(setup.no_device());
        }
        check("ucp_init", status)?;
        Ok(Context { setup, handle, role })
    }

    /// UCX's own account of the context. No call of version 1.13 gives it as data.
    fn describe(&self) -> io::Result<String> {
        let (mut text, mut len) = (ptr::null_mut(), 0);
        // SAFETY: closing the stream leaves a C string in `text`, which is ours to free.
        unsafe {
            let stream = libc::open_memstream(&mut text, &mut len);
            if stream.is_null() {
                return Err(io::Error::last_os_error());
            }
            (self.setup.library.ucp_context_print_info)(self.handle, stream.cast());
            libc::fclose(stream);
            let description = CStr::from_ptr(text).to_string_lossy().into_owned();
            libc::free(text.cast());
            Ok(description)
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the worker is gone.
        unsafe { (self.setup.library.ucp_cleanup)(self.handle) }
    }
}

/// The devices to which UCX is confined, if any.
///
/// RDMA devices listen on no IP address, and stay available.
fn devices(network: &Network) -> Option<String> {
    let mut interfaces = match network {
        Network::Chosen(interfaces) => interfaces.iter().map(|(name, _)| name.clone()).collect(),
        _ if env::var_os("UCX_NET_DEVICES").is_some() => return None,
        Network::Loopback => vec!["lo".into()],
        Network::Any { route } => vec![route.as_ref()?.0.clone()],
    };
    interfaces.sort();
    interfaces.dedup();
    Some([interfaces, rdma_ports()].concat().join(","))
}

/// The active ports of RDMA devices, as UCX names them: `mlx5_0:1`.
fn rdma_ports() -> Vec<String> {
    let entries = |folder| fs::read_dir(folder).into_iter().flatten().flatten();
    let mut ports = Vec::new();
    for device in entries("/sys/class/infiniband".into()) {
        for port in entries(device.path().join("ports")) {
            if fs::read_to_string(port.path().join("state"))
                .is_ok_and(|state| state.contains("ACTIVE"))
            {
                ports.push(format!(
                    "{}:{}",
                    device.file_name().display(),
                    port.file_name().display()
                ));
            }
        }
    }
    ports
}
