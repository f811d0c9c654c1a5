//! What runs where. A plan is made without contacting any host.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use rcoll_transports::endpoint::{Choice, Network};
use rcoll_transports::rendezvous::MAX_RANKS;
use rcoll_transports::sys::cpu::CpuSet;

use crate::cli::{MapBy, Options, Program};
use crate::hosts::{self, Slots};
use crate::protocol::App;
use crate::{agent, sys};

/// Settings that describe one host or process, and so are not passed to other hosts.
const LOCAL_SETTINGS: [&str; 3] = ["RCOLL_HOST", "RCOLL_BIND", "RCOLL_ADVERTISE"];

pub struct Plan {
    pub size: usize,
    /// The programs, in the order of their ranks.
    pub apps: Vec<App>,
    /// The hosts that have ranks. Rank 0 is on the first.
    pub hosts: Vec<Host>,
}

pub struct Host {
    pub name: String,
    pub ranks: Vec<usize>,
    /// The command that starts the agent there, unless it is this host.
    pub remote: Option<Vec<String>>,
}

impl Plan {
    pub fn new(options: &Options, programs: Vec<Program>) -> Result<Plan> {
        let (mut slots, allocated) = available(options)?;
        if let Some(count) = options.ppn.or(options.doctor.then_some(1)) {
            for slots in &mut slots {
                let limit = slots.limit.map_or(count, |limit| limit.min(count));
                (slots.count, slots.limit) = (limit, Some(limit));
            }
        }
        let counts: Vec<usize> = match &programs[..] {
            [Program { ranks: None, .. }] => vec![slots.iter().map(|slots| slots.count).sum()],
            several => (several.iter().map(|program| program.ranks).collect::<Option<_>>())
                .context("each of several programs needs its own -n")?,
        };
        let size = counts.iter().sum();
        ensure!(size <= MAX_RANKS, "a job has at most {MAX_RANKS} ranks");

        let mut apps: Vec<App> = Vec::new();
        for (program, count) in programs.into_iter().zip(counts) {
            let first = apps.last().map_or(0, |app| app.ranks.end);
            apps.push(App {
                ranks: first..first + count,
                variables: variables(options, &program.exports)?,
                command: program.command,
                folder: program.wdir,
            });
        }
        let mut hosts = Vec::new();
        for (ranks, slots) in place(size, &slots, options.map_by)?.into_iter().zip(slots) {
            if !ranks.is_empty() {
                let remote = remote_command(options, &slots.host, allocated)?;
                hosts.push(Host { name: slots.host, ranks, remote });
            }
        }
        Ok(Plan { size, apps, hosts })
    }

    /// Whether data between hosts will travel on TCP.
    pub fn uses_tcp(&self) -> bool {
        let setting = self.apps[0].variables.iter().rfind(|(name, _)| name == "RCOLL_TRANSPORT");
        let choice = setting.and_then(|(_, value)| value.to_str()?.parse().ok());
        matches!(
            choice.unwrap_or_default(),
            Choice::Only(Network::Tcp) | Choice::ShmAnd(Network::Tcp)
        )
    }
}

/// The hosts to use, and whether Slurm has allocated them.
fn available(options: &Options) -> Result<(Vec<Slots>, bool)> {
    let allocation = match (env::var("SLURM_JOB_NODELIST"), env::var("SLURM_TASKS_PER_NODE")) {
        (Ok(nodes), Ok(tasks)) => Some(hosts::from_slurm(&nodes, &tasks)?),
        _ => None,
    };
    let allocated = allocation.is_some();
    let slots = match (&options.hostfile, allocation) {
        (Some(path), _) => hosts::from_file(path)?,
        _ if !options.hosts.is_empty() => hosts::from_list(&options.hosts.join(","))?,
        (None, Some(allocation)) => allocation,
        (None, None) => vec![Slots::new("localhost", agent::binding::cores(&sys::cpus()?))],
    };
    Ok((slots, allocated))
}

/// The ranks of each host. When the slots run out, they are all used again.
fn place(size: usize, slots: &[Slots], map_by: MapBy) -> Result<Vec<Vec<usize>>> {
    let mut placed = vec![Vec::new(); slots.len()];
    let mut open: Vec<usize> = (0..slots.len()).collect();
    let (mut rank, mut round) = (0, 0);
    while rank < size {
        round += 1;
        let room = |host: usize| (slots[host].count * round).min(slots[host].limit.unwrap_or(size));
        open.retain(|&host| placed[host].len() < room(host));
        ensure!(!open.is_empty(), "{size} ranks do not fit: --ppn or max_slots allow {rank}");
        // Only a first round by slot fills one host before the next. Surplus ranks spread evenly.
        let at_once = if map_by == MapBy::Slot && round == 1 { size } else { 1 };
        let mut turn = open.clone();
        while !turn.is_empty() && rank < size {
            turn.retain(|&host| {
                let count = (room(host) - placed[host].len()).min(at_once).min(size - rank);
                placed[host].extend(rank..rank + count);
                rank += count;
                placed[host].len() < room(host)
            });
        }
    }
    if map_by == MapBy::Slot {
        placed.iter_mut().flatten().zip(0..).for_each(|(rank, consecutive)| *rank = consecutive);
    }
    Ok(placed)
}

/// What the ranks get on every host: rcoll's settings, and what `-x` names.
fn variables(options: &Options, exports: &[OsString]) -> Result<Vec<(OsString, OsString)>> {
    let mut variables = vec![("RCOLL_LOG".into(), "warn".into())];
    variables.extend(env::vars_os().filter(|(name, _)| {
        name.as_bytes().starts_with(b"RCOLL_") && !LOCAL_SETTINGS.iter().any(|local| name == local)
    }));
    for export in exports {
        let mut parts = export.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        let name = parts.next().filter(|name| !name.is_empty()).context("-x needs a name")?;
        let Some(value) = parts.next().map(OsString::from).or_else(|| env::var_os(name)) else {
            bail!("-x {0}: {0} is not set here; write -x {0}=VALUE", name.display());
        };
        variables.push((name.into(), value));
    }
    variables.extend(
        options.transport.iter().map(|name| ("RCOLL_TRANSPORT".into(), name.to_string().into())),
    );
    Ok(variables)
}

fn remote_command(options: &Options, host: &str, allocated: bool) -> Result<Option<Vec<String>>> {
    let srun = allocated && options.remote_shell.is_none();
    // Slurm has to start the agent even here: only so does it get the allocation's CPUs.
    if ["localhost", "127.0.0.1", "::1"].contains(&host) || (!srun && is_this_host(host)) {
        return Ok(None);
    }
    let rlaunch = match &options.remote_rlaunch {
        Some(path) => path.clone(),
        None => path_of_rlaunch()?.to_string_lossy().into_owned(),
    };
    let mut command = shell_words::split(match &options.remote_shell {
        Some(shell) => shell,
        None if srun => SRUN,
        None => SSH,
    })
    .context("--remote-shell")?;
    ensure!(!command.is_empty(), "--remote-shell is empty");
    if srun {
        command.extend([format!("--nodelist={host}"), rlaunch, agent::FLAG.into()]);
    } else {
        command.extend([host.into(), shell_words::quote(&rlaunch).into(), agent::FLAG.into()]);
    }
    Ok(Some(command))
}

/// Many of these run at once and none has the terminal, so they must not ask questions.
const SSH: &str = "ssh -T -o BatchMode=yes -o ServerAliveInterval=30";

/// One task that has all of the allocation's CPUs on its node, and whose output passes at once.
const SRUN: &str = "srun --nodes=1 --ntasks=1 --ntasks-per-node=1 --whole --overlap \
    --cpu-bind=none --mpi=none --export=ALL --unbuffered --quiet";

fn is_this_host(name: &str) -> bool {
    let this = sys::host_name();
    name.eq_ignore_ascii_case(&this)
        || this.split_once('.').is_some_and(|(short, _)| name.eq_ignore_ascii_case(short))
}

pub fn path_of_rlaunch() -> Result<PathBuf> {
    env::current_exe().context("cannot find rlaunch's own path")
}

/// What `--dry-run` prints.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for app in &self.apps {
            let command = shell_words::join(app.command.iter().map(|word| word.to_string_lossy()));
            writeln!(f, "{}: {command}", ranks(app.ranks.clone()))?;
        }
        for host in &self.hosts {
            write!(f, "{}: {}", host.name, ranks(host.ranks.iter().copied()))?;
            match &host.remote {
                Some(command) => writeln!(f, ", through {}", command.join(" "))?,
                None => writeln!(f)?,
            }
        }
        Ok(())
    }
}

/// Ranks in a sentence: `rank 2`, `ranks 0-3,8`.
pub fn ranks(ranks: impl IntoIterator<Item = usize>) -> String {
    let list = ranges(ranks);
    format!("rank{} {list}", if list.contains([',', '-']) { "s" } else { "" })
}

/// Numbers as the kernel lists CPUs: `0-3,8`.
pub fn ranges(numbers: impl IntoIterator<Item = usize>) -> String {
    CpuSet::from_iter(numbers).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::tests::parsed;

    fn placed(line: &str) -> String {
        let (options, programs) = parsed(line);
        match Plan::new(&options, programs) {
            Ok(plan) => {
                let shown = |host: &Host| format!("{}:{}", host.name, ranges(host.ranks.clone()));
                plan.hosts.iter().map(shown).collect::<Vec<_>>().join(" ")
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn ranks_fill_slots_and_then_spread() {
        for (line, expected) in [
            ("-H a:2,b:3 app", "a:0-1 b:2-4"),
            ("-H a:4,b:4,c:4 -n 5 app", "a:0-3 b:4"),
            ("-H a,b -n 8 app", "a:0-3 b:4-7"),
            ("-H a:4,b:4 -n 10 app", "a:0-4 b:5-9"),
            ("-H a:1,b:3 -n 8 app", "a:0-1 b:2-7"),
            ("-H a:1,b:3,c:2 --map-by node app", "a:0 b:1,3,5 c:2,4"),
            ("-H a:9,b --ppn 2 app", "a:0-1 b:2-3"),
            ("-H a:2,b:2 -n 1 x : -n 2 y", "a:0-1 b:2"),
            ("-H a,b --ppn 2 -n 5 app", "5 ranks do not fit: --ppn or max_slots allow 4"),
            ("-n 1 x : y", "each of several programs needs its own -n"),
        ] {
            assert_eq!(placed(line), expected, "{line}");
        }
    }
}
