//! Where ranks run. All ranks hold the same list of places, so choices made from it agree.

/// Where one rank runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// Its host. Hosts are numbered from 0 in the order of their lowest ranks.
    pub host: u32,
    /// The one CPU that it is bound to, if it is bound to one.
    pub cpu: Option<u32>,
    /// Whether its host runs more ranks than their affinity and CPU quota give cores.
    pub crowded: bool,
}

impl Place {
    /// Whether the two ranks can never run at the same time.
    pub fn shares_cpu_with(&self, other: &Place) -> bool {
        self.host == other.host && self.cpu.is_some() && self.cpu == other.cpu
    }
}
