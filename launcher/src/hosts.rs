//! Lists of hosts, as users of Open MPI, MPICH, PBS and Slurm write them.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::net::Ipv6Addr;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rcoll_transports::rendezvous::MAX_RANKS;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// A host, and how many ranks it is meant for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slots {
    /// What the remote shell is given: a name or an address, perhaps after `user@`.
    pub host: String,
    pub count: usize,
    /// Open MPI's `max_slots`: more ranks than this are refused.
    pub limit: Option<usize>,
}

impl Slots {
    pub fn new(host: impl Into<String>, count: usize) -> Slots {
        Slots { host: host.into(), count, limit: None }
    }
}

/// Reads `a:32,b:32`.
pub fn from_list(list: &str) -> Result<Vec<Slots>> {
    merge(entries(list).context("--hosts")?).context("--hosts")
}

pub fn from_file(path: &Path) -> Result<Vec<Slots>> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is larger than 64 MiB");
        from_text(&encoding_rs::UTF_8.decode(&bytes).0)
    };
    read().with_context(|| format!("host file {}", path.display()))
}

/// Reads `SLURM_JOB_NODELIST` (`n[01-03,7],gpu1`) and `SLURM_TASKS_PER_NODE` (`4(x4),2`).
pub fn from_slurm(nodes: &str, tasks: &str) -> Result<Vec<Slots>> {
    let names = expand(nodes).with_context(|| format!("SLURM_JOB_NODELIST={nodes}"))?;
    let counts = repeats(tasks).with_context(|| format!("SLURM_TASKS_PER_NODE={tasks}"))?;
    ensure!(
        counts.len() <= names.len(),
        "SLURM_TASKS_PER_NODE={tasks} has more nodes than SLURM_JOB_NODELIST={nodes}"
    );
    merge(names.into_iter().zip(counts).map(|(name, count)| Slots::new(name, count)).collect())
}

fn from_text(text: &str) -> Result<Vec<Slots>> {
    let mut all = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let content = line.split('#').next().unwrap_or_default();
        all.extend(entries(content).with_context(|| format!("line {}", index + 1))?);
        ensure!(all.len() <= MAX_RANKS, "there are more than {MAX_RANKS} slots");
    }
    merge(all)
}

fn entries(list: &str) -> Result<Vec<Slots>> {
    list.split(',').map(str::trim).filter(|text| !text.is_empty()).map(entry).collect()
}

/// One of `a`, `a:4`, `a slots=4 max_slots=8`, `fd00::1` and `[fd00::1]:4`.
fn entry(text: &str) -> Result<Slots> {
    let spaced = text.replace('=', " = ");
    let words: Vec<&str> = spaced.split_whitespace().collect();
    let (host, mut count) = host_and_count(words[0])?;
    let mut limit = None;
    for setting in words[1..].chunks(3) {
        match *setting {
            ["slots" | "cpu" | "count", "=", value] if count.is_none() => {
                count = Some(number(value)?);
            }
            ["max_slots" | "max-slots", "=", value] => limit = Some(number(value)?),
            _ => bail!("expected `{host}`, `{host}:N` or `{host} slots=N`, but found {text:.80?}"),
        }
    }
    let count = count.or(limit).unwrap_or(1);
    ensure!(limit.is_none_or(|limit| count <= limit), "{host} has more slots than its max_slots");
    Ok(Slots { host, count, limit })
}

fn host_and_count(word: &str) -> Result<(String, Option<usize>)> {
    let (user, rest) = word.split_at(word.rfind('@').map_or(0, |at| at + 1));
    let is_ipv6 =
        |text: &str| text.split('%').next().is_some_and(|a| a.parse::<Ipv6Addr>().is_ok());
    let (name, count) = match rest.rsplit_once(':') {
        Some((name, count)) if !is_ipv6(rest) && !rest.ends_with(']') => (name, Some(count)),
        _ => (rest, None),
    };
    let address = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
    let (name, colons) = match address {
        Some(address) if is_ipv6(address) => (address, ":%"),
        _ => (name, if is_ipv6(name) { ":%" } else { "" }),
    };
    // The name is an argument of ssh, which may hand it on to a shell.
    let plain = |text: &str, others: &str| {
        !text.starts_with('-')
            && text.chars().all(|c| c.is_alphanumeric() || "._-".contains(c) || others.contains(c))
    };
    ensure!(
        !name.is_empty() && plain(user, "@") && plain(name, colons),
        "{:?} is not a host name or address",
        word.chars().take(80).collect::<String>()
    );
    Ok((format!("{user}{name}"), count.map(number).transpose()?))
}

fn number(text: &str) -> Result<usize> {
    let count = text.parse().ok().filter(|&count| count <= MAX_RANKS);
    count.ok_or_else(|| anyhow!("{text:?} is not a number of slots, from 0 to {MAX_RANKS}"))
}

/// Adds up the entries of each host, in the order of their first mention.
fn merge(entries: Vec<Slots>) -> Result<Vec<Slots>> {
    let mut merged: Vec<Slots> = Vec::new();
    let mut index = HashMap::new();
    for entry in entries.into_iter().filter(|entry| entry.count > 0) {
        let at = *index.entry(entry.host.to_lowercase()).or_insert(merged.len());
        match merged.get_mut(at) {
            Some(first) => {
                first.count += entry.count;
                first.limit = first.limit.zip(entry.limit).map(|(a, b)| a + b);
            }
            None => merged.push(entry),
        }
    }
    ensure!(!merged.is_empty(), "there is no host with a slot");
    let total: usize = merged.iter().map(|slots| slots.count).sum();
    ensure!(total <= MAX_RANKS, "there are more than {MAX_RANKS} slots");
    Ok(merged)
}

/// The names in one of Slurm's host lists. A name may have several ranges: `r[1-2]n[01-16]`.
fn expand(list: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let mut stems = vec![String::new()];
    let mut rest = list;
    loop {
        let (literal, tail) = rest.split_at(rest.find([',', '[']).unwrap_or(rest.len()));
        stems.iter_mut().for_each(|stem| stem.push_str(literal));
        if let Some(tail) = tail.strip_prefix('[') {
            let ranges;
            (ranges, rest) = tail.split_once(']').context("a bracket is not closed")?;
            let numbers = numbers(ranges)?;
            ensure!(names.len() + stems.len() * numbers.len() <= MAX_RANKS, "too many nodes");
            stems =
                stems.iter().flat_map(|s| numbers.iter().map(move |n| format!("{s}{n}"))).collect();
        } else {
            names.extend(std::mem::replace(&mut stems, vec![String::new()]));
            let Some(tail) = tail.strip_prefix(',') else { return Ok(names) };
            rest = tail;
        }
    }
}

/// `08-10,7` is 08, 09, 10 and 7.
fn numbers(ranges: &str) -> Result<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (width, range) = (first.len(), first.parse::<u32>()?..=last.parse()?);
        numbers.extend(range.take(MAX_RANKS + 1).map(|number| format!("{number:0width$}")));
        ensure!(numbers.len() <= MAX_RANKS, "too many nodes");
    }
    Ok(numbers)
}

/// `4(x2),1` is 4, 4 and 1.
fn repeats(list: &str) -> Result<Vec<usize>> {
    let mut counts = Vec::new();
    for item in list.split(',') {
        let repeated = item.strip_suffix(')').and_then(|item| item.split_once("(x"));
        let (count, times) = repeated.unwrap_or((item, "1"));
        counts.extend(std::iter::repeat_n(number(count)?, number(times)?));
        ensure!(counts.len() <= MAX_RANKS, "too many nodes");
    }
    Ok(counts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(hosts: Result<Vec<Slots>>) -> String {
        match hosts {
            Ok(hosts) => hosts.iter().map(|s| format!("{}*{} ", s.host, s.count)).collect(),
            Err(error) => format!("{error:#}"),
        }
    }

    #[test]
    fn every_dialect_gives_the_same_hosts() {
        for text in [
            "a slots=2\nb slots=1\n",
            "# rack 1\r\n\r\n  a\tslots = 2 max_slots=4 # new\r\nb",
            "a:2\rb:1\rc:0\r",
            "a\nb\nA\n",
            "a:2, b",
        ] {
            assert_eq!(shown(from_text(text)), "a*2 b*1 ", "{text:?}");
        }
    }

    #[test]
    fn ipv6_takes_a_count_after_brackets() {
        assert_eq!(
            shown(from_list("fd00::1:4,[fd00::2]:4,me@[::1],fe80::1%eth0 slots=2")),
            "fd00::1:4*1 fd00::2*4 me@::1*1 fe80::1%eth0*2 "
        );
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        for (text, problem) in [
            ("a\nb slots=many", "line 2: \"many\" is not a number of slots"),
            ("a slot=4", "line 1: expected `a`, `a:N` or `a slots=N`"),
            ("a:2 slots=4", "line 1: expected"),
            ("a b", "line 1: expected"),
            ("-oProxyCommand", "line 1: \"-oProxyCommand\" is not a host"),
            ("a;b", "line 1: \"a;b\" is not a host"),
            ("=", "line 1: \"=\" is not a host"),
            ("a:99999999999", "line 1: \"99999999999\" is not a number"),
            ("a slots=4 max_slots=2", "line 1: a has more slots"),
            ("# nothing\n", "there is no host"),
        ] {
            let shown = shown(from_text(text));
            assert!(shown.starts_with(problem), "{text:?} gave {shown}");
        }
    }

    #[test]
    fn slurm_lists_expand() {
        assert_eq!(
            shown(from_slurm("n[09-10,7],gpu,r[1-2]x[0-1]-ib", "4(x3),2,1(x4)")),
            "n09*4 n10*4 n7*4 gpu*2 r1x0-ib*1 r1x1-ib*1 r2x0-ib*1 r2x1-ib*1 "
        );
        assert!(shown(from_slurm("n[0-4000000000]", "1")).ends_with("too many nodes"));
        assert!(shown(from_slurm("n[1", "1")).ends_with("not closed"));
    }
}
