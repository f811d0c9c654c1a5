"""Running the jobs of a comparison, in turn."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .libraries import PEER_NAMES, Job, bare_job, peer_job, rcoll_job
from .settings import Run
from .table import Table

PROGRAMS = {"collectives": "collbench", "features": "featurebench", "footprint": "footprint"}
BENCHES = [*PROGRAMS, "examples"]
EXAMPLES = ["kmeans", "heat", "sample_sort"]
ISOLATE = Path(__file__).with_name("isolate")
AGAIN = "more rounds of the lost cells"
NEAR = 1.15


def measure(run: Run, rcoll: Path, peers: list[str]) -> list[Table]:
    """One table for each of rcoll's interfaces. They share the peers' figures."""
    with tempfile.TemporaryDirectory() as folder, busy_core(run.disturb):
        scratch = Path(folder)
        if run.bench == "examples":
            return [examples(run, rcoll, scratch)]
        program = PROGRAMS[run.bench]
        others = {peer: job for peer in peers if (job := peer_job(peer, run, program, scratch))}
        others |= {"bare": bare_job(run, scratch)} if run.bare else {}
        own = {variant: rcoll_job(rcoll, variant, program, scratch) for variant in run.variants}
        if run.bench == "footprint":
            return [footprint(run, {"rcoll": own[run]} | others)]
        return calls(run, own, others)


def recheck(run: Run, rcoll: Path, tables: list[Table]) -> list[Table]:
    """Times the cells that rcoll has lost afresh, beside the peers that came near it there."""
    again = [Table(f"{table.title}, {run.rounds} {AGAIN}", table.unit) for table in tables]
    lost = {cell: table for table in tables for cell in table.lost()}
    for size in sorted({size for _, size in lost}):
        rows = {cell: table.over_rcoll(cell) for cell, table in lost.items() if cell[1] == size}
        near = {name for row in rows.values() for name in row if row[name] < NEAR}
        part = replace(run, ops=",".join(op for op, _ in rows), sizes=str(size))
        peers = [peer for peer in PEER_NAMES if peer in near]
        for whole, first, second in zip(again, tables, measure(part, rcoll, peers), strict=True):
            whole.samples |= {cell: second.samples[cell] for cell in first.lost() if cell in rows}
    return [table for table in again if table.samples]


def calls(run: Run, own: dict[Run, Job], others: dict[str, Job]) -> list[Table]:
    tables = [Table(variant.title, "microseconds") for variant in own]
    arguments = [run.ops, run.sizes or "8,1024,65536,1048576", str(run.seconds), run.span]
    for _ in range(run.rounds):
        for table, job in zip(tables, own.values(), strict=True):
            add_rows(table, "rcoll", execute(run, "rcoll", job, arguments)[0])
        for library, job in others.items():
            output = execute(run, library, job, arguments)[0]
            for table in tables:
                add_rows(table, library, output)
    return tables


def footprint(run: Run, jobs: dict[str, Job]) -> Table:
    table = Table(run.title, "KiB; start_up in ms")
    for _ in range(run.rounds):
        for library, job in jobs.items():
            if seconds := execute(run, library, job, [])[1]:
                table.add(library, ("start_up", 0), 1000 * seconds)
    for library, job in jobs.items():
        add_rows(table, library, execute(run, library, job, [run.sizes or str(1 << 30)])[0])
    return table


def examples(run: Run, rcoll: Path, scratch: Path) -> Table:
    """They have no twin in C, so they stand beside one rank. The time includes their checks."""
    table = Table(run.title, "milliseconds")
    for name in EXAMPLES * run.rounds:
        for variant in [replace(run, ranks=1, hosts=1, fabric="shm"), run]:
            job = rcoll_job(rcoll, variant, f"examples/{name}", scratch)
            seconds = execute(variant, "rcoll", job, [])[1]
            table.add(f"-n {variant.ranks}", (name, 0), 1000 * seconds)
    return table


def add_rows(table: Table, library: str, output: str) -> None:
    for line in output.splitlines():
        match line.split(","):
            case [op, size, figure] if size.isdigit():
                table.add(library, (op, int(size)), float(figure))


def execute(run: Run, library: str, job: Job, arguments: list[str]) -> tuple[str, float]:
    """Gives the job's output, and its seconds from start to exit, or 0 if it failed."""
    with subprocess.Popen(
        [ISOLATE, str(run.hosts), *job.command, *arguments],
        env=os.environ | job.env,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            output = process.communicate(timeout=run.limit)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output = process.communicate()[0]
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    if not process.returncode:
        return output, float(output.split()[-1]) / 1e6
    complaint = f"{library} ended with status {process.returncode}"
    if library == "rcoll":
        sys.exit(complaint)
    print(complaint, file=sys.stderr)
    return output, 0


@contextmanager
def busy_core(wanted: bool) -> Iterator[None]:
    if not wanted:
        yield
        return
    core = str(min(os.sched_getaffinity(0)))
    spin = ["setpriv", "--pdeathsig=KILL", "taskset", "-c", core, "sh", "-c", "while :; do :; done"]
    with subprocess.Popen(spin) as process:
        try:
            yield
        finally:
            process.kill()
