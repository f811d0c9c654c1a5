//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, ValueEnum, ValueHint};
use rcoll_transports::endpoint::Choice;
use rcoll_transports::rendezvous::MAX_RANKS;
use serde::{Deserialize, Serialize};

const EXAMPLES: &str = "\
Examples:
  rlaunch -n 8 ./app input.csv               8 ranks on this host
  rlaunch -n 64 --hosts a:32,b:32 ./app      two hosts, through ssh
  rlaunch --hostfile nodes --ppn 4 ./app     4 ranks on each host in a file
  rlaunch -n 1 ./leader : -n 7 ./worker      two programs in one job
  rlaunch ./app                              in a Slurm allocation, all of it
  rlaunch --doctor --hosts a,b               check the transports and links
  kill -USR1 <pid of rlaunch>                show which call each rank is in";

/// Starts the ranks of an rcoll job, on this host or on many
#[derive(Parser, Debug)]
#[command(name = "rlaunch", version, after_help = EXAMPLES, arg_required_else_help = true)]
#[command(override_usage = "rlaunch [OPTIONS] PROGRAM [ARGS]... [: [-n N] PROGRAM [ARGS]...]...")]
pub struct Options {
    #[command(flatten)]
    first: Program,

    /// The transport, as in RCOLL_TRANSPORT: auto, shm, tcp, libfabric, ucx, or a pair
    #[arg(long, value_name = "NAME")]
    pub transport: Option<Choice>,

    /// Hosts and their slots, such as a:32,b:32
    #[arg(short = 'H', long, alias = "host", value_name = "LIST", help_heading = "Hosts")]
    pub hosts: Vec<String>,
    /// A file of hosts: `a slots=4`, `a:4`, or a name for each slot
    #[arg(short = 'f', long, alias = "machinefile", value_name = "FILE", help_heading = "Hosts")]
    #[arg(conflicts_with = "hosts")]
    pub hostfile: Option<PathBuf>,
    /// The command that reaches another host, with its options [default: ssh]
    #[arg(long, value_name = "COMMAND", help_heading = "Hosts")]
    pub remote_shell: Option<String>,
    /// Where rlaunch is on other hosts [default: where it is here]
    #[arg(long, value_name = "PATH", help_heading = "Hosts")]
    pub remote_rlaunch: Option<String>,
    /// How long a host may take to start, or stay silent, before it counts as lost
    #[arg(long, value_name = "TIME", default_value = "30s", help_heading = "Hosts")]
    #[arg(value_parser = duration)]
    pub host_timeout: Duration,

    /// Ranks on each host, in place of its slots
    #[arg(long, alias = "npernode", value_name = "N", help_heading = "Placement")]
    #[arg(value_parser = count())]
    pub ppn: Option<usize>,
    /// How ranks are numbered over hosts
    #[arg(long, value_name = "HOW", default_value = "slot", help_heading = "Placement")]
    pub map_by: MapBy,
    /// What each rank is bound to
    #[arg(long, value_name = "WHAT", default_value = "auto", help_heading = "Placement")]
    pub bind_to: BindTo,
    /// Show each rank's CPUs
    #[arg(long, help_heading = "Placement")]
    pub report_bindings: bool,

    /// Start each line of output with its rank
    #[arg(long, help_heading = "Output")]
    pub tag_output: bool,
    /// Write output to DIR/rank-N.out and DIR/rank-N.err, on each rank's host
    #[arg(long, value_name = "DIR", conflicts_with = "tag_output", help_heading = "Output")]
    pub output_dir: Option<PathBuf>,

    /// End the job after this long, such as 90s or 2h, and show which call each rank was in
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "Ending")]
    pub timeout: Option<Duration>,
    /// How long ranks have between being asked to stop and being killed
    #[arg(long, value_name = "TIME", default_value = "3s", help_heading = "Ending")]
    #[arg(value_parser = duration)]
    pub grace: Duration,
    /// Let the other ranks run on when a rank, a host or the launcher is lost
    #[arg(long, help_heading = "Ending")]
    pub keep_going: bool,
    /// Replace failed ranks, up to N times in all; implies --keep-going
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Ending")]
    pub max_restarts: u32,

    /// Show what would run where, and start nothing
    #[arg(long, help_heading = "Instead of a job")]
    pub dry_run: bool,
    /// List each host's transports, and measure every link
    #[arg(long, conflicts_with_all = ["command", "ranks", "ppn"])]
    #[arg(help_heading = "Instead of a job")]
    pub doctor: bool,
    /// Print a completion script
    #[arg(long, value_name = "SHELL", exclusive = true, help_heading = "Instead of a job")]
    pub completions: Option<clap_complete::Shell>,

    /// For mpirun's users: rlaunch always allows both
    #[arg(long, alias = "allow-run-as-root", hide = true, action = clap::ArgAction::Count)]
    oversubscribe: u8,
}

/// One of the programs of a job.
#[derive(Args, Clone, Debug, Default)]
pub struct Program {
    /// The number of ranks; also -np [default: one for each slot, or each core of this host]
    #[arg(short = 'n', long = "np", alias = "n", value_name = "N", value_parser = count())]
    pub ranks: Option<usize>,
    /// Give the ranks a variable: this value, or the one that it has here
    #[arg(short = 'x', value_name = "VAR[=VALUE]")]
    pub exports: Vec<OsString>,
    /// The ranks' working directory [default: this one]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub wdir: Option<PathBuf>,
    /// The program and its arguments. After `--`, a lone `:` is an argument too
    #[arg(value_name = "PROGRAM", trailing_var_arg = true)]
    #[arg(value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

/// A further program of the job
#[derive(Parser)]
#[command(name = "rlaunch ... :")]
struct Further {
    #[command(flatten)]
    program: Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum MapBy {
    /// Consecutive ranks share a host
    Slot,
    /// Consecutive ranks go to the hosts in turn
    Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum BindTo {
    /// One CPU if the ranks fill their host's cores, and otherwise nothing
    Auto,
    /// A core, with its hardware threads
    Core,
    /// The CPUs of a NUMA node
    Numa,
    /// Nothing
    None,
}

impl Options {
    pub fn keeps_going(&self) -> bool {
        self.keep_going || self.max_restarts > 0
    }
}

/// Reads the arguments after the program's name.
pub fn parse(arguments: Vec<OsString>) -> Result<(Options, Vec<Program>), clap::Error> {
    let mut sections = sections(arguments).into_iter();
    let options = Options::try_parse_from(sections.next().unwrap_or_default())?;
    let mut programs = vec![options.first.clone()];
    for section in sections {
        let Further { mut program } = Further::try_parse_from(section)?;
        program.exports.splice(..0, options.first.exports.iter().cloned());
        program.wdir = program.wdir.or_else(|| options.first.wdir.clone());
        programs.push(program);
    }
    let runs_programs = !options.doctor && options.completions.is_none();
    if runs_programs && programs.iter().any(|program| program.command.is_empty()) {
        let problem = "the program to run is missing";
        return Err(Options::command().error(ErrorKind::MissingRequiredArgument, problem));
    }
    Ok((options, programs))
}

/// Cuts the arguments at each `:`, and gives mpirun's spellings (`-np`, `-hostfile`) their second
/// dash. A program's own arguments stay as they are.
fn sections(arguments: Vec<OsString>) -> Vec<Vec<OsString>> {
    let grammar = Options::command();
    let long = |name: &str| {
        grammar.get_arguments().find(|option| {
            option.get_long() == Some(name)
                || option.get_all_aliases().is_some_and(|aliases| aliases.contains(&name))
        })
    };
    let short = |name: &str| {
        grammar
            .get_arguments()
            .find(|option| option.get_short().is_some_and(|c| name.parse() == Ok(c)))
    };

    let mut sections = Vec::new();
    let mut section = vec![OsString::from("rlaunch")];
    let mut arguments = arguments.into_iter();
    let mut in_program = false;
    while let Some(argument) = arguments.next() {
        let name = argument.to_str().and_then(|text| text.strip_prefix('-'));
        match name {
            _ if argument == ":" => {
                sections.push(std::mem::replace(&mut section, vec!["rlaunch".into()]));
                in_program = false;
            }
            Some("-") if !in_program => {
                section.push(argument);
                section.extend(arguments.by_ref());
            }
            Some(name) if !in_program => {
                let option = long(name.strip_prefix('-').unwrap_or(name)).or_else(|| short(name));
                section.push(long(name).map_or(argument.clone(), |_| format!("--{name}").into()));
                if option.is_some_and(|option| option.get_action().takes_values()) {
                    section.extend(arguments.next());
                }
            }
            _ => {
                in_program |= !argument.as_encoded_bytes().starts_with(b"-");
                section.push(argument);
            }
        }
    }
    sections.push(section);
    sections
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=MAX_RANKS as u64)
}

/// A time with a unit, or seconds as mpirun takes them.
fn duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| humantime::parse_duration(text).ok())
        .filter(|time| !time.is_zero() && *time <= LONGEST)
        .ok_or_else(|| "expected a time above zero, such as 500ms, 30s, 5m or 2h".into())
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn parsed(line: &str) -> (Options, Vec<Program>) {
        parse(line.split(' ').map(OsString::from).collect()).unwrap()
    }

    #[test]
    fn mpirun_spellings_end_where_the_program_begins() {
        let (options, programs) = parsed("-x A=1 -np 4 -ppn 2 -host a,b -tag-output app -np 9 --");
        assert_eq!((programs[0].ranks, options.ppn, options.tag_output), (Some(4), Some(2), true));
        assert_eq!(programs[0].command, ["app", "-np", "9", "--"]);
    }

    #[test]
    fn further_programs_inherit_variables_and_folder() {
        let (_, programs) = parsed("-n 1 -x A=1 --wdir /w a 1 : -np 2 -x A=2 b -n 7");
        assert_eq!(programs[0].command, ["a", "1"]);
        assert_eq!(programs[1].command, ["b", "-n", "7"]);
        assert_eq!(programs[1].exports, ["A=1", "A=2"]);
        assert_eq!((programs[1].ranks, programs[1].wdir.clone()), (Some(2), Some("/w".into())));
    }

    #[test]
    fn a_colon_is_an_argument_after_two_dashes() {
        assert_eq!(parsed("-n2 -- cut -d : -f1").1[0].command, ["cut", "-d", ":", "-f1"]);
    }

    #[test]
    fn times_may_be_plain_seconds() {
        assert_eq!(duration("1.5"), Ok(Duration::from_millis(1500)));
        assert_eq!(duration("2m"), Ok(Duration::from_secs(120)));
        assert!(["0", "-1", "soon", "1e19", "nan"].iter().all(|text| duration(text).is_err()));
    }
}
