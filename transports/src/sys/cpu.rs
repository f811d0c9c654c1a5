//! Which CPUs a process may use, and how much of them.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::str::FromStr;
use std::{fmt, fs, io};

use rustix::thread;
use serde::{Deserialize, Serialize};

/// A set of CPUs. As text it is a list in the kernel's form, such as `0-3,8`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CpuSet {
    /// A bit for each CPU, up to the highest one in the set.
    words: Vec<u64>,
}

impl CpuSet {
    /// The CPUs, in rising order.
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.words.len() * 64).filter(|&cpu| self.contains(cpu))
    }

    /// Whether `cpu` is in the set.
    pub fn contains(&self, cpu: usize) -> bool {
        self.word(cpu / 64) >> (cpu % 64) & 1 == 1
    }

    /// How many CPUs there are.
    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether all of these CPUs are in `other` too.
    pub fn is_subset(&self, other: &CpuSet) -> bool {
        self.words.iter().enumerate().all(|(index, word)| word & !other.word(index) == 0)
    }

    fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }
}

impl FromIterator<usize> for CpuSet {
    fn from_iter<I: IntoIterator<Item = usize>>(cpus: I) -> CpuSet {
        let mut words = Vec::new();
        for cpu in cpus {
            words.resize(words.len().max(cpu / 64 + 1), 0);
            words[cpu / 64] |= 1 << (cpu % 64);
        }
        CpuSet { words }
    }
}

impl FromStr for CpuSet {
    type Err = String;

    fn from_str(list: &str) -> Result<CpuSet, String> {
        let run = |run: &str| {
            let (first, last) = run.split_once('-').unwrap_or((run, run));
            let (first, last): (u16, u16) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
            (first <= last).then_some(usize::from(first)..=usize::from(last))
        };
        let runs: Option<Vec<_>> = list.split(',').map(run).collect();
        Ok(runs.ok_or("expected a list of CPUs, such as 0-3,8")?.into_iter().flatten().collect())
    }
}

impl fmt::Display for CpuSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cpus: Vec<usize> = self.iter().collect();
        let runs = cpus.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.pad(&runs.collect::<Vec<_>>().join(","))
    }
}

/// The CPUs that the calling thread may run on.
pub fn affinity() -> io::Result<CpuSet> {
    let mask = thread::sched_getaffinity(None)?;
    Ok((0..thread::CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu)).collect())
}

/// Confines the calling thread to `cpus`. It allocates nothing, so a forked child may call it.
pub fn set_affinity(cpus: &CpuSet) -> io::Result<()> {
    let mut mask = thread::CpuSet::new();
    cpus.iter().take_while(|&cpu| cpu < thread::CpuSet::MAX_CPU).for_each(|cpu| mask.set(cpu));
    Ok(thread::sched_setaffinity(None, &mask)?)
}

/// A limit on CPU time that several processes may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quota {
    /// The cgroup that sets it, by a number that is the same in all containers of a machine.
    pub cgroup: u64,
    /// The limit, in thousandths of a core.
    pub millicores: u64,
}

/// The tightest CPU quota of this process's cgroup and those above it, if there is one.
pub fn quota() -> Option<Quota> {
    quota_under(Path::new("/sys/fs/cgroup"), &fs::read_to_string("/proc/self/cgroup").ok()?)
}

fn quota_under(mounts: &Path, memberships: &str) -> Option<Quota> {
    let groups = memberships.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let has_cpu = controllers.is_empty() || controllers.split(',').any(|name| name == "cpu");
        has_cpu.then(|| (mounts.join(controllers), Path::new(path.trim_start_matches('/'))))
    });
    // A container may see its own group as the root, and then only the last of these exists.
    let folders = groups.flat_map(|(root, path)| path.ancestors().map(move |path| root.join(path)));
    folders.filter_map(|folder| quota_of(&folder)).min_by_key(|quota| quota.millicores)
}

/// "No limit" is `max` in version 2 of cgroups and `-1` in version 1. Neither parses.
fn quota_of(folder: &Path) -> Option<Quota> {
    let read = |name| fs::read_to_string(folder.join(name)).ok();
    let limit = read("cpu.max")
        .or_else(|| Some(read("cpu.cfs_quota_us")? + &read("cpu.cfs_period_us")?))?;
    let mut numbers = limit.split_whitespace().map(|number| number.parse::<u64>().ok());
    let (time, period) = (numbers.next()??, numbers.next()??);
    let millicores = time.saturating_mul(1000).checked_div(period)?;
    Some(Quota { cgroup: folder.metadata().ok()?.ino(), millicores })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_and_written_as_the_kernel_does() {
        let cpus: CpuSet = "8, 0-3,63-64\n".parse().unwrap();
        assert_eq!(cpus.iter().collect::<Vec<_>>(), [0, 1, 2, 3, 8, 63, 64]);
        assert_eq!(cpus.to_string(), "0-3,8,63-64");
        for wrong in ["", "3-1", "a", "1,,2", "0-99999999999"] {
            assert!(wrong.parse::<CpuSet>().is_err(), "{wrong}");
        }
        let status = fs::read_to_string("/proc/thread-self/status").unwrap();
        let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
        assert!(affinity().unwrap().is_subset(&allowed.unwrap().parse().unwrap()));
    }

    #[test]
    fn the_tightest_quota_counts_in_both_versions_of_cgroups() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("pod/cpu.max", "150000 100000\n"),
            ("pod/app/cpu.max", "400000 100000\n"),
            ("free/cpu.max", "max 100000\n"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "50000\n"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        let millicores = |groups| quota_under(root.path(), groups).map(|quota| quota.millicores);
        assert_eq!(millicores("0::/pod/app\n"), Some(1500));
        assert_eq!(millicores("0::/free\n"), None);
        assert_eq!(millicores("5:cpuset:/pod\n4:cpu,cpuacct:/docker/1\n0::/\n"), Some(500));
    }
}
