//! A real Slurm: a controller on the switch, and two nodes that claim four CPUs each.

use rcoll_tests::{Network, Signal, built, eventually};
use tempfile::TempDir;

use super::*;

const CONFIGURATION: &str = "\
ClusterName=test
SlurmctldHost=switch(10.77.0.254)
SlurmUser=root
AuthInfo=socket=FOLDER/munge.socket
StateSaveLocation=FOLDER/state
SlurmdSpoolDir=FOLDER/%n
SlurmctldPidFile=FOLDER/controller.pid
SlurmdPidFile=FOLDER/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MessageTimeout=60
ReturnToService=2
NodeName=host[0-1] NodeAddr=10.77.0.[1-2] CPUs=4
PartitionName=all Nodes=ALL Default=YES
";

struct Cluster {
    _daemons: Vec<Process>,
    network: Network,
    /// Slurm's files, and the home folder that the nodes share.
    folder: TempDir,
}

impl Cluster {
    fn new() -> Cluster {
        let (network, folder) = (Network::new(2), TempDir::with_prefix("slurm").unwrap());
        let path = folder.path();
        let configuration = CONFIGURATION.replace("FOLDER", path.to_str().unwrap());
        fs::write(path.join("slurm.conf"), configuration).unwrap();
        // This version does nothing while no plugin asks it to, so the machine's cgroups stay as is.
        fs::write(path.join("cgroup.conf"), "CgroupPlugin=cgroup/v1\n").unwrap();

        let munge = "mkdir state host0 host1; mungekey --keyfile key
            munged --foreground --force --key-file key --socket $PWD/munge.socket \
                --pid-file munge.pid --seed-file munge.seed";
        let mut daemons = vec![serve(&network.switch, path, munge)];
        eventually("munged", || path.join("munge.socket").exists() || daemons[0].has_ended());
        daemons.push(serve(&network.switch, path, "SLURM_CONF=$PWD/slurm.conf slurmctld -D"));
        for host in &network.hosts {
            daemons.push(serve(host, path, "SLURM_CONF=$PWD/slurm.conf slurmd -D"));
        }
        let mut cluster = Cluster { _daemons: Vec::new(), network, folder };
        eventually("idle nodes", || {
            daemons.iter().for_each(|daemon| assert!(!daemon.has_ended(), "{}", daemon.stderr()));
            run(&mut cluster.command("sinfo --noheader --format=%t%D")).stdout == "idle2\n"
        });
        cluster._daemons = daemons;
        cluster
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.network.switch.command("env");
        command
            .args(line.split(' '))
            .current_dir(self.folder.path())
            .stdin(std::process::Stdio::null());
        command
            .env("SLURM_CONF", self.folder.path().join("slurm.conf"))
            .env("HOME", self.folder.path());
        command
    }

    /// Runs a batch script to its end, with `arguments`.
    fn batch(&self, options: &str, script: &str, arguments: &[std::ffi::OsString]) {
        fs::write(self.folder.path().join("job"), format!("#!/bin/sh -e\n{script}\necho finished"))
            .unwrap();
        let output = tempfile::NamedTempFile::new_in(self.folder.path()).unwrap();
        let line = format!("sbatch --output={} {options} job", output.path().display());
        let job = Process::run(self.command(&line).args(arguments));
        let queued = format!("squeue --noheader --job={}", job.split_whitespace().last().unwrap());
        eventually("the batch job", || Process::run(&mut self.command(&queued)).is_empty());
        let output = fs::read_to_string(output).unwrap();
        assert!(output.ends_with("finished\n"), "{output}");
    }
}

#[test]
fn srun_needs_nothing_added() {
    let cluster = Cluster::new();
    let home = cluster.folder.path().join(".cache/rcoll");
    forms(
        &mut cluster.command("srun -N2 -n6 --ntasks-per-node=3 --mpi=pmi2"),
        &[&[0, 1, 2], &[3, 4, 5]],
    );
    assert!(!home.exists(), "PMI needs no folder");
    forms(&mut cluster.command("srun -N2 -n4 --ntasks-per-node=2 -m cyclic"), &[&[0, 2], &[1, 3]]);
    // The step's folder stays if the rank that made it leaves before another.
    for step in fs::read_dir(home).unwrap() {
        assert_eq!(fs::read_dir(step.unwrap().path()).unwrap().count(), 0);
    }

    let homeless = run(cluster.command("-u HOME srun -n2").args(census().words()));
    assert!(
        !homeless.status.success() && homeless.stderr.contains("RCOLL_RENDEZVOUS"),
        "{homeless}"
    );
}

#[test]
fn a_batch_script_is_alone_and_its_concurrent_steps_stay_apart() {
    let cluster = Cluster::new();
    let [alone, first, second] = [census(), census(), census()];
    let line = |program: &Program<_>| program.words().join(" ".as_ref()).into_string().unwrap();
    // Each step has a rank that is late, so that the two are joining at the same time.
    let step =
        r#"srun --overlap -N2 -n2 --ntasks-per-node=1 sh -c 'sleep $SLURM_PROCID; exec "$@"' sh"#;
    let (a, b) = (line(&first), line(&second));
    cluster.batch("-N2 -n4", &format!("\"$@\"\n{step} {a} &\n{step} {b}\nwait $!"), alone.words());
    check(&alone, &[&[0]]);
    check(&first, &[&[0], &[1]]);
    check(&second, &[&[0], &[1]]);
}

#[test]
fn rlaunch_takes_the_allocation_and_starts_its_agents_through_srun() {
    let cluster = Cluster::new();
    let rlaunch = built::rlaunch();
    forms(cluster.command("salloc -N2 -n5").arg(&rlaunch), &[&[0, 1, 2, 3], &[4]]);

    let program = census();
    let script = format!(
        "seq 200000 | cksum > sent
         seq 200000 | {0} cat | cksum | cmp - sent
         head -c 300000 /dev/urandom > bytes
         {0} -n 1 cat < bytes | cmp - bytes
         {0} \"$@\"",
        rlaunch.display()
    );
    cluster.batch("-N2 --ntasks-per-node=2 --cpus-per-task=2", &script, program.words());
    check(&program, &[&[0, 1], &[2, 3]]);

    let failed = run(cluster.command("salloc -N2 -n5").arg(&rlaunch).args([
        "sh",
        "-c",
        "exit $((RCOLL_RANK / 4 * 3))",
    ]));
    assert_eq!(failed.status.code(), Some(3), "{failed}");
    assert!(failed.stderr.contains("rank 4 on host1 exited with status 3"), "{failed}");
}

#[test]
fn killing_rlaunch_ends_its_steps() {
    let cluster = Cluster::new();
    let program = Program::<()>::joined((), |world, ()| {
        world.barrier()?;
        rcoll_tests::mark("up");
        rcoll_tests::wait_for("never");
        Ok(())
    });
    let script = r#""$@" & echo $!; sleep 1000"#;
    let mut command = cluster.command("salloc -N2 -n2 sh -c");
    let job = Process::start(
        command.args([script, "sh"]).arg(built::rlaunch()).args(program.words()),
        LIMIT,
    );
    eventually("the ranks", || program.is_marked("up"));
    let head = rustix::process::Pid::from_raw(job.stdout().trim().parse().unwrap()).unwrap();
    rustix::process::kill_process(head, Signal::KILL).unwrap();
    eventually("the steps' end", || {
        Process::run(&mut cluster.command("squeue --noheader --steps")).is_empty()
    });
    // What remains are salloc and its shell.
    eventually("the ranks' end", || processes_with(program.folder()) == 2);
}
