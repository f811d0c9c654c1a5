"""The runs of `compare --standard`, each as the options that it stands for."""

# MPICH takes many minutes where ranks share cores and messages are long.
QUICK_PEERS = "--peers=impi,openmpi"
CYCLE = "--span=cycle --sizes=65536,1048576,16777216"
UNTUNED = f"{QUICK_PEERS} --bare --rounds=1 --sizes=24,200,3000,12344,100000,777776"
VAST = f"{QUICK_PEERS} --rounds=1 --recheck=0 --sizes=60000008"
EXTRA = "--recheck=0"

COMMON = "--seconds=0.01 --recheck=15"
RUNS = {
    **{
        f"{fabric}-{ranks}": f"--fabric={fabric} --ranks={ranks} --rounds={rounds} --bare"
        " --interface=both"
        for fabric, each in {
            "shm": (5, 15),
            "tcp": (5, 15),
            "libfabric": (3, 5),
            "ucx": (3, 5),
        }.items()
        for ranks, rounds in zip((8, 2), each, strict=True)
    },
    "cycle-8": f"--ranks=8 {CYCLE} {QUICK_PEERS} --rounds=1 --limit=600",
    "cycle-2": f"--ranks=2 {CYCLE} --bare",
    **{f"untuned-{ranks}": f"--ranks={ranks} {UNTUNED},5000000" for ranks in [3, 5, 6]},
    "untuned-16": f"--ranks=16 {UNTUNED}",
    "vast-3": f"--ranks=3 {VAST}",
    **{f"vast-{ranks}": f"--ranks={ranks} {VAST} --ops=bcast,allreduce" for ranks in [5, 6, 16]},
    "features-8": f"--ranks=8 --bench=features {QUICK_PEERS} --rounds=1 {EXTRA}",
    "features-2": f"--bench=features {EXTRA}",
    "threads-2": f"--bench=features --ops=threads --sizes=8,65536 --rounds=5 {EXTRA}",
    "tls-2": f"--fabric=tcp --tls {EXTRA}",
    "hosts-8": f"--fabric=tcp --ranks=8 --hosts=2 {QUICK_PEERS} --rounds=1 {EXTRA}",
    "disturbed-2": f"--disturb {EXTRA}",
    "footprint-8": f"--bench=footprint --ranks=8 {QUICK_PEERS} {EXTRA}",
    "examples-8": f"--bench=examples --ranks=8 {EXTRA}",
}
