//! Recognising a job that another launcher has started, from the variables that it sets.
//!
//! Launchers nest (`srun torchrun app`, `mpirun` in a Slurm job), and a process inherits the
//! variables of them all. The innermost one counts, so they are tried from the inside out.

use std::path::Path;

use rcoll_core::{Error, Result};
use rcoll_transports::pmi::Pmi;
use rcoll_transports::rendezvous::MAX_RANKS;

use super::{Job, Meet};

/// Slurm gives the step numbers from here on to batch scripts and interactive shells.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

/// Launchers that give only a rank and a size, with the names of those.
const PLAIN: [(&str, &str, &str); 5] = [
    ("mpiexec", "PMI_RANK", "PMI_SIZE"),
    ("mpirun_rsh", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("jsrun", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"),
    ("a PyTorch launcher", "RANK", "WORLD_SIZE"),
    ("Flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
];

/// Launchers that give a rank and no size.
const SIZELESS: [(&str, &str); 5] = [
    ("a PMIx launcher", "PMIX_RANK"),
    ("mpiexec -pmi-port", "PMI_ID"),
    ("PALS", "PALS_RANKID"),
    ("aprun", "ALPS_APP_PE"),
    ("a Kubernetes indexed Job", "JOB_COMPLETION_INDEX"),
];

/// The job that this process was started as a part of, if any. `var` reads the environment.
pub(super) fn detect(var: &dyn Fn(&str) -> Option<String>) -> Result<Option<Job>> {
    let env = Environment(var);
    let launchers = [torchrun, open_mpi, pmi, srun, plain, sizeless];
    launchers.iter().find_map(|launcher| launcher(&env).transpose()).transpose()
}

fn torchrun(env: &Environment<'_>) -> Result<Option<Job>> {
    if env.text("TORCHELASTIC_RUN_ID").is_none() {
        return Ok(None);
    }
    // The file is FOLDER/attempt_N/RANK/error.json, and FOLDER is new for each run.
    let file = env.text("TORCHELASTIC_ERROR_FILE");
    let attempt = file.as_ref().and_then(|file| Path::new(file).parent()?.parent());
    let attempt = attempt.filter(|folder| folder.to_string_lossy().contains("attempt_"));
    let one_host = env.text("LOCAL_WORLD_SIZE") == env.text("WORLD_SIZE");
    let meet = attempt.filter(|_| one_host).and_then(|folder| meet_in(folder, "rcoll"));
    env.job("torchrun", "RANK", "WORLD_SIZE", meet)
}

fn open_mpi(env: &Environment<'_>) -> Result<Option<Job>> {
    let one_host = env.text("OMPI_COMM_WORLD_LOCAL_SIZE") == env.text("OMPI_COMM_WORLD_SIZE");
    let session = env.text("PMIX_SERVER_TMPDIR").zip(env.text("PMIX_NAMESPACE"));
    let meet = (session.filter(|_| one_host))
        .and_then(|(folder, job)| meet_in(Path::new(&folder), &format!("rcoll-{job}")));
    env.job("mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", meet)
}

fn pmi(env: &Environment<'_>) -> Result<Option<Job>> {
    let Some(fd) = env.number("PMI_FD")? else { return Ok(None) };
    let job = env.job("a PMI launcher", "PMI_RANK", "PMI_SIZE", None)?;
    Ok(job.map(|job| {
        let pmi = Pmi::new(fd as i32, job.rank, job.size);
        Job { meet: Some(Meet::Custom(Box::new(pmi))), ..job }
    }))
}

fn srun(env: &Environment<'_>) -> Result<Option<Job>> {
    // A batch script has SLURM_PROCID and SLURM_NTASKS too, but it is one process and no step.
    let step = env.text("SLURM_STEP_ID").and_then(|step| step.parse::<u32>().ok());
    let Some(step) = step.filter(|&step| step < FIRST_SPECIAL_STEP) else { return Ok(None) };
    // Clusters may share a home folder, and a requeued job numbers its steps afresh.
    let [cluster, job, restart] = ["SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"]
        .map(|name| env.text(name).unwrap_or("0".into()));
    let name = format!("slurm-{cluster}-{job}-{restart}-{step}");
    let meet =
        env.text("HOME").and_then(|home| meet_in(&Path::new(&home).join(".cache/rcoll"), &name));
    env.job("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", meet)
}

fn plain(env: &Environment<'_>) -> Result<Option<Job>> {
    let present = PLAIN.iter().find(|(_, rank, size)| env.text(rank).and(env.text(size)).is_some());
    present.map_or(Ok(None), |(launcher, rank, size)| env.job(launcher, rank, size, None))
}

fn sizeless(env: &Environment<'_>) -> Result<Option<Job>> {
    let present = SIZELESS.iter().find(|(_, rank)| env.text(rank).is_some());
    present.map_or(Ok(None), |(launcher, rank)| env.job(launcher, rank, "RCOLL_SIZE", None))
}

/// A rendezvous in a folder of its own, which is called `name` as far as a folder can be.
fn meet_in(parent: &Path, name: &str) -> Option<Meet> {
    let folder = parent.join(name.replace('/', "_"));
    folder.is_absolute().then_some(Meet::Folder(folder))
}

struct Environment<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Environment<'_> {
    fn text(&self, name: &str) -> Option<String> {
        self.0(name).filter(|text| !text.trim().is_empty())
    }

    fn number(&self, name: &str) -> Result<Option<usize>> {
        let parse = |text: String| {
            let number = text.trim().parse().ok().filter(|&number| number <= MAX_RANKS);
            let expected = format!("expected a whole number up to {MAX_RANKS}");
            number.ok_or_else(|| Error::setting(name, text, expected))
        };
        self.text(name).map(parse).transpose()
    }

    /// The job whose rank and size are in these variables, if the rank is set.
    fn job(
        &self,
        launcher: &'static str,
        rank_name: &str,
        size_name: &str,
        meet: Option<Meet>,
    ) -> Result<Option<Job>> {
        let Some(rank) = self.number(rank_name)? else { return Ok(None) };
        match self.number(size_name)? {
            Some(size) if rank < size => Ok(Some(Job { rank, size, launcher, meet })),
            Some(size) => Err(Error::setting(
                rank_name,
                rank,
                format!("expected less than {size_name}={size}"),
            )),
            None => Err(Error::Join(format!(
                "{launcher} has started this process as rank {rank} ({rank_name}), but does not say \
                 of how many: set {size_name}"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detected(variables: &str) -> String {
        let var = |name: &str| {
            let mut settings = variables.split_whitespace().rev();
            settings.find_map(|text| Some(text.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        match detect(&var) {
            Ok(None) => "alone".into(),
            Ok(Some(Job { rank, size, launcher, meet })) => match meet {
                Some(Meet::Folder(path)) => format!("{launcher} {rank}/{size} {}", path.display()),
                Some(_) => format!("{launcher} {rank}/{size} pmi"),
                None => format!("{launcher} {rank}/{size}"),
            },
            Err(error) => error.to_string(),
        }
    }

    const BATCH: &str = "HOME=/h SLURM_JOB_ID=7 SLURM_CLUSTER_NAME=c SLURM_PROCID=0 SLURM_NTASKS=8";
    const STEP: &str = "SLURM_STEP_ID=2 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=4";

    #[test]
    fn scripts_and_shells_in_an_allocation_are_alone() {
        assert_eq!(detected("HOME=/h RANK=captain"), "alone");
        assert_eq!(detected(BATCH), "alone");
        assert_eq!(detected(&format!("{BATCH} {STEP} SLURM_STEP_ID=4294967290")), "alone");
    }

    #[test]
    fn the_innermost_launcher_counts() {
        for (inner, expected) in [
            ("", "srun 1/4 /h/.cache/rcoll/slurm-c-7-0-2"),
            ("PMI_RANK=1 PMI_SIZE=4", "srun 1/4 /h/.cache/rcoll/slurm-c-7-0-2"),
            ("PMI_FD=9 PMI_RANK=5 PMI_SIZE=6", "a PMI launcher 5/6 pmi"),
            ("OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6 PMIX_RANK=5", "mpirun 5/6"),
            (
                "PMI_FD=9 PMI_RANK=1 PMI_SIZE=4 TORCHELASTIC_RUN_ID=x RANK=5 WORLD_SIZE=8",
                "torchrun 5/8",
            ),
        ] {
            assert_eq!(detected(&format!("{BATCH} {STEP} {inner}")), expected);
        }
    }

    #[test]
    fn a_launchers_own_folder_serves_one_host_only() {
        let run = "TORCHELASTIC_RUN_ID=x RANK=1 WORLD_SIZE=2 \
                   TORCHELASTIC_ERROR_FILE=/t/x_1/attempt_0/1/error.json";
        let alone = format!("{run} LOCAL_WORLD_SIZE=2");
        assert_eq!(detected(&alone), "torchrun 1/2 /t/x_1/attempt_0/rcoll");
        assert_eq!(detected(&format!("{run} LOCAL_WORLD_SIZE=1")), "torchrun 1/2");
        assert_eq!(detected(&format!("{alone} TORCHELASTIC_ERROR_FILE=/dev/null")), "torchrun 1/2");
    }

    #[test]
    fn one_of_many_is_never_taken_for_alone() {
        assert_eq!(detected("JOB_COMPLETION_INDEX=2 RCOLL_SIZE=3"), "a Kubernetes indexed Job 2/3");
        for (variables, problem) in [
            ("JOB_COMPLETION_INDEX=0", "set RCOLL_SIZE"),
            ("PMIX_RANK=0", "set RCOLL_SIZE"),
            ("OMPI_COMM_WORLD_RANK=0", "set OMPI_COMM_WORLD_SIZE"),
            ("RANK=4 WORLD_SIZE=4", "less than WORLD_SIZE=4"),
            ("RANK=x WORLD_SIZE=4", "RANK=\"x\""),
        ] {
            assert!(detected(variables).contains(problem), "{}", detected(variables));
        }
    }
}
