"""How each library is installed, built against and started."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .settings import Run

ROOT = Path(__file__).parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
PEERS = Path(os.environ.get("PEERS", Path.home() / ".cache/rcoll-peers"))
PEER_NAMES = ["impi", "openmpi", "mpich", "mvapich"]
REMOTE_SHELL = Path(__file__).with_name("remote-shell")


@dataclass
class Job:
    command: list[str | Path]
    env: dict[str, str]


def install(peer: str, header: str = "mpi.h") -> Path:
    prefix = PEERS / peer
    if not (prefix / "include" / header).exists():
        command: list[str | Path]
        if peer == "impi":
            subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
            command = [prefix / "bin/pip", "-q", "install", "impi-devel", "impi-rt"]
        elif shutil.which("micromamba"):
            command = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", peer]
        else:
            sys.exit(f"{peer} comes from conda-forge: put micromamba on the PATH")
        subprocess.run(command, check=True, stdout=sys.stderr)
    return prefix


def build_rcoll(run: Run) -> Path:
    wanted = ["--examples", "--bins"] if run.bench == "examples" else []
    wanted += ["--features=rcoll/tls"] if run.tls else []
    packages = [f"--package={name}" for name in ["rcoll", "rcoll-benches", "rcoll-mpi", "rlaunch"]]
    subprocess.run(["cargo", "build", "--release", *packages, *wanted], cwd=ROOT, check=True)
    return TARGET / "release"


def compile_c(program: str, scratch: Path, library: str, flags: list[str], lib: Path) -> Path:
    source, binary = ROOT / f"benches/c/{program}.c", scratch / f"{program}-{library}"
    link = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-Wl,--allow-shlib-undefined", "-pthread"]
    # Operators that a user writes in C should be vectorised, as those in Rust are.
    level = ["-O2"] if program == "collbench" else ["-O3", "-march=native"]
    subprocess.run(["cc", *level, source, "-o", binary, *link, *flags], check=True)
    return binary


def fabric_env(run: Run, fabric: str) -> dict[str, str]:
    iface = "eth0" if run.hosts > 1 else "lo"
    return {
        "libfabric": {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": iface},
        "ucx": {"UCX_TLS": "tcp,self" + ",sm" * (run.hosts > 1), "UCX_NET_DEVICES": iface},
    }.get(fabric, {"FI_TCP_IFACE": iface, "UCX_NET_DEVICES": iface})


def slots(run: Run) -> str:
    return ",".join(f"{name}:{run.ranks // run.hosts}" for name in run.host_names)


def open_mpi(run: Run) -> Job:
    iface, local = ("eth0", ",sm") if run.hosts > 1 else ("lo", "")
    options = {
        "shm": "pml=ob1 btl=self,sm",
        "tcp": f"pml=ob1 btl=self,tcp{local} btl_tcp_if_include={iface}",
        "libfabric": "pml=cm mtl=ofi opal_common_ofi_provider_include=tcp;ofi_rxm",
        "ucx": "pml=ucx pml_ucx_tls=any pml_ucx_devices=any btl=self",
    }[run.fabric]
    command: list[str | Path] = ["--allow-run-as-root", "--oversubscribe"]
    command += ["--bind-to", "core:overload-allowed"]
    for option in options.split():
        command += ["--mca", *option.split("=")]
    if run.hosts > 1:
        command += ["--host", slots(run), "--prtemca", "plm_ssh_agent", REMOTE_SHELL]
        command += ["--map-by", "slot"]
        # Each host takes the cores for its own, and would spin on them.
        command += ["--mca", "mpi_yield_when_idle", str(int(run.crowded))]
    return Job(command, fabric_env(run, "ucx" if run.fabric == "ucx" else ""))


def intel_mpi(run: Run) -> Job | None:
    if run.fabric == "ucx":
        return None
    root = PEERS / "impi"
    env = {"I_MPI_ROOT": str(root), "PATH": f"{root}/bin:{os.environ['PATH']}"}
    if run.fabric == "shm":
        env |= {"I_MPI_FABRICS": "shm"} | fabric_env(run, "")
    else:
        env |= {"FI_PROVIDER_PATH": str(root / "lib")} | fabric_env(run, "libfabric")
        # Without pt2pt its collectives use shared memory whatever the fabric.
        flat = {"I_MPI_FABRICS": "ofi", "I_MPI_COLL_INTRANODE": "pt2pt"}
        env |= {"I_MPI_FABRICS": "shm:ofi"} if run.hosts > 1 else flat
    if run.hosts == 1:
        return Job(["-hosts", "127.0.0.1"], env)
    if run.crowded:  # Each host takes the cores for its own, and would spin on them.
        env |= {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"}
    remote: list[str | Path] = ["-bootstrap", "ssh", "-bootstrap-exec", REMOTE_SHELL]
    place = ["-hosts", ",".join(run.host_names), "-ppn", str(run.ranks // run.hosts)]
    return Job([*remote, *place, "-iface", "br0"], env)


def mpich(run: Run) -> Job:
    env = fabric_env(run, {"shm": "", "ucx": "ucx"}.get(run.fabric, "libfabric"))
    if run.fabric != "shm":
        env["MPIR_CVAR_CH4_NETMOD"] = "ucx" if run.fabric == "ucx" else "ofi"
        env["MPIR_CVAR_NOLOCAL"] = str(int(run.hosts == 1))
    if run.crowded:  # By default it spins, and a barrier of 8 ranks on 2 cores takes 17 ms.
        env["MPIR_CVAR_CH4_PROGRESS_THROTTLE"] = "true"
        env["MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT"] = "1"
    if run.hosts > 1:
        remote: list[str | Path] = ["-launcher", "ssh", "-launcher-exec", REMOTE_SHELL]
        return Job([*remote, "-hosts", slots(run), "-iface", "br0"], env)
    return Job(["-hosts", "127.0.0.1", *([] if run.crowded else ["-bind-to", "core"])], env)


def mvapich(run: Run) -> Job | None:
    """It spins without yielding, and shares MPICH's network code."""
    return None if run.crowded or run.fabric != "shm" else mpich(run)


def peer_job(peer: str, run: Run, program: str, scratch: Path) -> Job | None:
    """The fastest set-up found for the peer on this fabric, or None where it cannot compete."""
    job = {"impi": intel_mpi, "openmpi": open_mpi, "mpich": mpich, "mvapich": mvapich}[peer](run)
    if job:
        prefix = install(peer)
        binary = compile_c(program, scratch, peer, [f"-I{prefix}/include", "-lmpi"], prefix / "lib")
        job.command = [prefix / "bin/mpiexec", *job.command, "-n", str(run.ranks), binary]
    return job


def bare_job(run: Run, scratch: Path) -> Job:
    """The loops of `c/bare`, on the same libfabric and UCX as the others have."""
    flags = [f"-I{ROOT}/benches/c/bare", "-D_GNU_SOURCE", f"-DRANKS={run.ranks}"]
    flags += [f'-DLINK="{run.fabric}.h"']
    if run.fabric == "libfabric":
        # Later packages have no headers.
        headers = install("libfabric=1.22", "rdma/fabric.h") / "include"
        flags += [f"-I{headers}", "-l:libfabric.so.1"]
    elif run.fabric == "ucx":
        flags += [f"-I{install('mpich')}/include", "-lucp"]
    binary = compile_c("collbench", scratch, "bare", flags, PEERS / "mpich/lib")
    return Job([binary], fabric_env(run, run.fabric))


def rcoll_job(folder: Path, run: Run, program: str, scratch: Path) -> Job:
    folder = folder.resolve()
    env = fabric_env(run, run.fabric) | {"RCOLL_TRANSPORT": "shm," * (run.hosts > 1) + run.fabric}
    # The same libfabric and UCX as the peers have.
    libraries = [install("mpich") / "lib"] if run.fabric in ("libfabric", "ucx") else []
    binary = folder / program
    if run.interface == "c":  # Against MPICH's header, so that the standard ABI is checked as well.
        for name in ("libmpi_abi.so", "libmpi_abi.so.1"):
            (scratch / name).symlink_to((folder / "libmpi_abi.so").resolve(strict=True))
        flags = [f"-I{install('mpich')}/include", "-DMPI_ABI", "-lmpi_abi"]
        binary = compile_c(program, scratch, "rcoll", flags, scratch)
        libraries.insert(0, scratch)
    if libraries:
        env["LD_LIBRARY_PATH"] = ":".join(map(str, libraries))
    if run.tls:
        env |= certificate(scratch)
    remote: list[str | Path] = ["--hosts", slots(run), "--remote-shell", REMOTE_SHELL]
    return Job([folder / "rlaunch", *remote * (run.hosts > 1), "-n", str(run.ranks), binary], env)


def certificate(scratch: Path) -> dict[str, str]:
    new = "openssl req -x509 -newkey ed25519 -nodes -days 1"
    for command in [
        f"{new} -subj /CN=authority -keyout ca.key -out ca.pem",
        f"{new} -subj /CN=rank -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key"
        " -addext basicConstraints=CA:FALSE",
    ]:
        subprocess.run(command.split(), cwd=scratch, check=True, capture_output=True)
    return {f"RCOLL_TLS_{part.upper()}": f"{scratch}/{part}.pem" for part in ["ca", "cert", "key"]}
