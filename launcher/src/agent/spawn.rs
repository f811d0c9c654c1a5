//! Starting the process of a rank.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Rlimit};

use super::binding;
use super::output::Source;
use crate::plan::{path_of_rlaunch, ranges};
use crate::protocol::{App, End, Job, Stream};
use crate::sys::{self, Lifeline};
use crate::{doctor, status};

/// What is the same for all ranks of this host.
pub struct Spawner {
    /// The CPUs of each local rank.
    pub bindings: Vec<Vec<usize>>,
    /// All of the job's CPUs on this host.
    pub cpus: String,
    /// The limit on open files as the user had it.
    files: Rlimit,
    agent: SocketAddr,
}

pub struct Spawned {
    pub pid: Pid,
    pub lifeline: Lifeline,
    pub stdin: Option<ChildStdin>,
    pub sources: Vec<Source>,
}

impl Spawner {
    /// Checks and prepares this host, for an agent that hears from its ranks at `agent`.
    pub fn new(job: &Job, agent: SocketAddr) -> Result<Spawner> {
        let apps = job.apps.iter().filter(|app| job.ranks.iter().any(|r| app.ranks.contains(r)));
        for folder in apps.filter_map(|app| app.folder.as_ref()) {
            ensure!(folder.is_dir(), "--wdir {}: there is no such folder", folder.display());
        }
        if let Some(folder) = &job.output_dir {
            fs::create_dir_all(folder)
                .with_context(|| format!("--output-dir {}", folder.display()))?;
        }
        let mut files = sys::raise_file_limit();
        files.current = job.file_limit.or(files.current);
        let (ranks, hard) = (job.ranks.len(), files.maximum.unwrap_or(u64::MAX));
        let needed = 32 + ranks as u64 * if job.output_dir.is_some() { 1 } else { 3 };
        ensure!(
            needed <= hard,
            "{ranks} ranks need {needed} open files, but the hard limit (ulimit -Hn) is {hard}"
        );
        let cpus = sys::cpus()?;
        let bindings = binding::bind(&cpus, ranks, job.bind_to);
        Ok(Spawner { bindings, cpus: ranges(binding::ids(&cpus)), files, agent })
    }

    /// Starts local rank `local`, after `restarts` earlier starts.
    pub fn spawn(
        &self,
        job: &Job,
        local: usize,
        restarts: u32,
        rendezvous: SocketAddr,
    ) -> Result<Spawned, End> {
        let rank = job.ranks[local];
        let app = &job.apps[job.apps.partition_point(|app| app.ranks.end <= rank)];
        let unprepared = |error| End::NeverRan {
            status: status::LAUNCH_FAILED,
            why: format!("could not be started: {error:#}"),
        };
        let words = match app.command.is_empty() {
            true => vec![
                path_of_rlaunch().map_err(unprepared)?.into(),
                doctor::FLAG.into(),
                job.host.clone().into(),
            ],
            false => app.command.clone(),
        };
        let mut command = Command::new(&words[0]);
        if std::env::var_os("RCOLL_CPUS").is_none() {
            command.env("RCOLL_CPUS", &self.cpus);
        }
        command.args(&words[1..]).envs(app.variables.iter().cloned()).envs([
            ("RCOLL_RANK", rank.to_string()),
            ("RCOLL_SIZE", job.size.to_string()),
            ("RCOLL_LOCAL_RANK", local.to_string()),
            ("RCOLL_LOCAL_SIZE", job.ranks.len().to_string()),
            ("RCOLL_RENDEZVOUS", format!("rlaunch://{rendezvous}")),
            ("RCOLL_TOKEN", job.token.clone()),
            ("RCOLL_AGENT", self.agent.to_string()),
        ]);
        match restarts {
            0 => command.env_remove("RCOLL_RESTART"),
            _ => command.env("RCOLL_RESTART", restarts.to_string()),
        };
        if let Some(folder) = &app.folder {
            command.current_dir(folder).env_remove("PWD");
        }
        command.stdin(if rank == 0 && restarts == 0 { Stdio::piped() } else { Stdio::null() });

        let mut sources = Vec::new();
        let mut output = |stream| -> Result<Stdio> {
            if let Some(folder) = &job.output_dir {
                return Ok(log_file(folder, rank, stream, restarts > 0)?.into());
            }
            let (reader, writer) = io::pipe()?;
            sources.push(Source::new(rank, stream, reader, job.watched[stream as usize]));
            Ok(writer.into())
        };
        command.stdout(output(Stream::Out).map_err(unprepared)?);
        command.stderr(output(Stream::Err).map_err(unprepared)?);
        let lifeline = sys::confine(&mut command, &self.bindings[local], self.files)
            .map_err(|error| unprepared(error.into()))?;
        let mut child =
            command.spawn().map_err(|error| cannot_run(app, words[0].as_ref(), &error))?;
        Ok(Spawned { pid: Pid::from_child(&child), lifeline, stdin: child.stdin.take(), sources })
    }
}

fn log_file(folder: &Path, rank: usize, stream: Stream, append: bool) -> Result<File> {
    let path = folder.join(format!("rank-{rank}.{}", ["out", "err"][stream as usize]));
    let file =
        File::options().create(true).write(true).append(append).truncate(!append).open(&path);
    file.with_context(|| path.display().to_string())
}

fn cannot_run(app: &App, program: &Path, error: &io::Error) -> End {
    let name = program.display();
    let is_there = app.folder.as_deref().unwrap_or(Path::new(".")).join(program).is_file();
    let (status, why) = match error.kind() {
        ErrorKind::NotFound if !is_there => (status::NOT_FOUND, "no such program".into()),
        ErrorKind::NotFound if program.components().count() == 1 => {
            (status::NOT_FOUND, format!("it is not on the PATH; write ./{name}"))
        }
        ErrorKind::NotFound => (status::CANNOT_RUN, "its interpreter is missing".into()),
        _ => (status::CANNOT_RUN, error.to_string()),
    };
    End::NeverRan { status, why: format!("cannot run {name}: {why}") }
}
