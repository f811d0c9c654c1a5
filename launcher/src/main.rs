//! `rlaunch` starts the ranks of an rcoll job and sees them to the end.
//!
//! ```text
//! rlaunch (the head) --+-- rlaunch --agent --- ranks 0..k
//!                      +-- ssh b rlaunch --agent --- ranks k..n
//! ```
//!
//! The [`head`] turns the command line into a [`plan`], serves the rendezvous, owns the terminal
//! and decides how the job ends. One [`agent`] a host, this one included, runs the ranks. The two
//! speak the [`protocol`] over the agent's stdin and stdout.

mod agent;
mod cli;
mod doctor;
mod head;
mod hosts;
mod plan;
mod protocol;
mod sys;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use crate::cli::Options;
use crate::plan::Plan;

/// The exit statuses that are rlaunch's own. They are those of `timeout` and the shell.
mod status {
    pub const USAGE: u8 = 2;
    pub const TIMED_OUT: u8 = 124;
    pub const LAUNCH_FAILED: u8 = 125;
    pub const CANNOT_RUN: u8 = 126;
    pub const NOT_FOUND: u8 = 127;

    pub fn signalled(signal: i32) -> u8 {
        128 + signal as u8
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match &arguments[..] {
        [flag] if flag == agent::FLAG => return finish(agent::run().map(|()| 0)),
        [flag, host] if flag == doctor::FLAG => {
            return finish(doctor::run(&host.to_string_lossy()));
        }
        _ => {}
    }
    let (options, programs) = cli::parse(arguments).unwrap_or_else(|error| error.exit());
    if let Some(shell) = options.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Options::command(), "rlaunch", &mut script);
        return finish(print(&script));
    }
    match Plan::new(&options, programs) {
        Err(error) => fail(&error, status::USAGE),
        Ok(plan) if options.dry_run => finish(print(plan.to_string().as_bytes())),
        Ok(plan) => finish(head::run(&options, &plan)),
    }
}

fn print(text: &[u8]) -> Result<u8> {
    match io::stdout().write_all(text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(0),
    }
}

fn finish(outcome: Result<u8>) -> ExitCode {
    outcome.map_or_else(|error| fail(&error, status::LAUNCH_FAILED), ExitCode::from)
}

fn fail(error: &anyhow::Error, status: u8) -> ExitCode {
    let _ = writeln!(io::stderr(), "rlaunch: {error:#}");
    ExitCode::from(status)
}
