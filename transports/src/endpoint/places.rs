//! From what each rank says about itself to who shares memory and cores.

use rcoll_core::place::Place;
use rustc_hash::FxHashMap;

use super::card::{Identity, Site};
use crate::sys::cpu::CpuSet;

/// Every rank's place. It depends on `sites` alone, so all ranks get the same.
pub(super) fn places(sites: &[&Site]) -> Vec<Place> {
    let mut machines: FxHashMap<Identity, Vec<&Site>> = FxHashMap::default();
    for site in sites {
        machines.entry(site.machine).or_default().push(site);
    }
    let crowded: FxHashMap<_, _> =
        machines.into_iter().map(|(machine, sites)| (machine, is_crowded(&sites))).collect();
    let mut hosts: FxHashMap<Identity, u32> = FxHashMap::default();
    let place = |site: &&Site| {
        let next = hosts.len() as u32;
        let only_cpu = if site.cpus.len() == 1 { site.cpus.iter().next() } else { None };
        Place {
            host: *hosts.entry(site.host).or_insert(next),
            cpu: only_cpu.map(|cpu| cpu as u32),
            crowded: crowded[&site.machine],
        }
    };
    sites.iter().map(place).collect()
}

/// Whether some of one machine's ranks have fewer cores between them than their number.
fn is_crowded(sites: &[&Site]) -> bool {
    let mut by_affinity: FxHashMap<&CpuSet, usize> = FxHashMap::default();
    let mut by_cgroup: FxHashMap<u64, (u64, u64)> = FxHashMap::default();
    for site in sites {
        *by_affinity.entry(&site.cpus).or_default() += 1;
        if let Some(quota) = site.quota {
            by_cgroup.entry(quota.cgroup).or_insert((0, quota.millicores)).0 += 1000;
        }
    }
    let overfull = |cpus: &CpuSet| {
        let within = by_affinity.iter().filter(|(other, _)| other.is_subset(cpus));
        within.map(|(_, ranks)| ranks).sum::<usize>() > cpus.len()
    };
    overfull(&by_affinity.keys().flat_map(|cpus| cpus.iter()).collect())
        || by_affinity.keys().any(|cpus| overfull(cpus))
        || by_cgroup.values().any(|(wanted, allowed)| wanted > allowed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::cpu::Quota;

    fn site(machine: u8, host: u8, cpus: &str) -> Site {
        Site { host: [host; 16], machine: [machine; 16], cpus: cpus.parse().unwrap(), quota: None }
    }

    fn places_of(sites: &[Site]) -> Vec<Place> {
        places(&sites.iter().collect::<Vec<_>>())
    }

    #[test]
    fn hosts_are_numbered_by_their_lowest_rank() {
        let places = places_of(&[site(1, 9, "0"), site(2, 4, "0-1"), site(1, 9, "3")]);
        let place = |host, cpu| Place { host, cpu, crowded: false };
        assert_eq!(places, [place(0, Some(0)), place(1, None), place(0, Some(3))]);
    }

    #[test]
    fn crowding_follows_affinity_across_the_containers_of_a_machine() {
        let crowded = |lists: &[&str]| {
            let sites = (0..).zip(lists).map(|(host, cpus)| site(0, host, cpus));
            places_of(&sites.collect::<Vec<_>>())[0].crowded
        };
        assert!(!crowded(&["0-1", "0-1"]));
        assert!(!crowded(&["0", "1", "0-2"]));
        assert!(crowded(&["0-1", "0-1", "0-1"]));
        assert!(crowded(&["0", "0", "1-63"]));
        assert!(crowded(&["0-1", "1-2", "0,2", "1"]));
    }

    #[test]
    fn a_quota_is_shared_by_the_ranks_of_its_cgroup() {
        let crowded = |quotas: [(u64, u64); 2]| {
            let limited = |(cgroup, millicores)| Site {
                quota: Some(Quota { cgroup, millicores }),
                ..site(0, 0, "0-63")
            };
            places_of(&quotas.map(limited))[0].crowded
        };
        assert!(!crowded([(1, 2000), (1, 2000)]));
        assert!(!crowded([(1, 1000), (2, 1000)]));
        assert!(crowded([(1, 1500), (1, 1500)]));
        assert!(crowded([(1, 500), (2, 4000)]));
    }
}
