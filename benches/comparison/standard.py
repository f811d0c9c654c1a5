"""The runs of `compare --standard`, each as the options that it stands for."""

# MPICH takes many minutes where ranks share cores and messages are long.
QUICK_PEERS = "--peers=impi,openmpi"
BOTH = "--interface=both"
CYCLE = f"{BOTH} --bare --span=cycle --sizes=65536,1048576,16777216"
UNTUNED = f"{BOTH} --bare --sizes=24,200,3000,12344,100000,777776"
VAST = f"{BOTH} {QUICK_PEERS} --rounds=1 --recheck=3 --sizes=60000008"
EXTRA = "--recheck=0"

# The rounds at 8 ranks, and at 2.
FABRICS = {"shm": (5, 15), "tcp": (5, 15), "libfabric": (3, 5), "ucx": (3, 5)}

COMMON = "--seconds=0.01 --recheck=15"
RUNS = {
    **{
        f"{fabric}-{ranks}": f"--fabric={fabric} --ranks={ranks} --rounds={rounds} --bare {BOTH}"
        for fabric, each in FABRICS.items()
        for ranks, rounds in zip((8, 2), each, strict=True)
    },
    "cycle-8": f"--ranks=8 {CYCLE} {QUICK_PEERS} --rounds=1 --limit=600",
    "cycle-2": f"--ranks=2 {CYCLE}",
    "untuned-shm-2": f"{UNTUNED},5000000",
    **{
        f"untuned-{fabric}-{ranks}": f"--fabric={fabric} --ranks={ranks} {QUICK_PEERS} --rounds=1"
        f" --recheck={recheck} {UNTUNED}" + ",5000000" * (fabric == "shm" and ranks < 16)
        # The fabrics' libraries are slow to load, and each round loads them anew.
        for fabric, recheck in {"shm": 15, "tcp": 15, "libfabric": 3, "ucx": 3}.items()
        for ranks in [3, 5, 6, 16]
    },
    "vast-3": f"--ranks=3 {VAST}",
    **{f"vast-{ranks}": f"--ranks={ranks} {VAST} --ops=bcast,allreduce" for ranks in [5, 6, 16]},
    "features-8": f"--ranks=8 --bench=features {BOTH} {QUICK_PEERS} --rounds=1 {EXTRA}",
    "features-2": f"--bench=features {BOTH} {EXTRA}",
    "threads-2": f"--bench=features --ops=threads --sizes=8,65536 {BOTH} --rounds=15 {EXTRA}",
    "tls-2": f"--fabric=tcp --tls {EXTRA}",
    "hosts-8": f"--fabric=tcp --ranks=8 --hosts=2 {QUICK_PEERS} --rounds=1 {EXTRA}",
    "disturbed-2": f"--disturb --rounds=9 {EXTRA}",
    "footprint-8": f"--bench=footprint --ranks=8 {QUICK_PEERS} {EXTRA}",
    "examples-8": f"--bench=examples --ranks=8 {EXTRA}",
}
