"""What one comparison is."""

import os
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Run:
    """The fields are the options of `compare`."""

    bench: str
    fabric: str
    ranks: int
    hosts: int
    interface: str
    span: str
    tls: bool
    disturb: bool
    bare: bool
    ops: str
    sizes: str | None
    seconds: float
    rounds: int
    limit: float

    @property
    def variants(self) -> list["Run"]:
        """One for each interface that rcoll is called through."""
        names = ["rust", "c"] if self.interface == "both" else [self.interface]
        return [replace(self, interface=name) for name in names]

    @property
    def crowded(self) -> bool:
        return self.ranks > len(os.sched_getaffinity(0))

    @property
    def host_names(self) -> list[str]:
        """Those of the hosts that `isolate` makes."""
        return [f"host{host + 1}" for host in range(self.hosts)]

    @property
    def title(self) -> str:
        sizes = [int(size) for size in (self.sizes or "").split(",") if size.isdigit()]
        notes = {
            self.bench: self.bench != "collectives",
            self.ops: self.ops != "all" and "," not in self.ops,
            f"{self.sizes} B": len(sizes) == 1,
            "odd sizes": len(sizes) > 1 and any(size.bit_count() > 1 for size in sizes),
            f"{self.hosts} hosts": self.hosts > 1,
            "through C": self.interface == "c",
            "whole cycle": self.span == "cycle",
            "TLS": self.tls,
            "a busy core": self.disturb,
        }
        return ", ".join([self.fabric, f"{self.ranks} ranks", *filter(notes.get, notes)])
