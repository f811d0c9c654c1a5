//! Measures every algorithm on the job that it runs as, and writes a tuning file.
//!
//!     rlaunch -n 8 colltune -o tuning.toml

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use rcoll::Collective;
use rcoll::select::Tuning;
use rcoll_benches::tuner::{COLLECTIVES, Cell, Cluster, Job, Machine, Search, rule};
use rcoll_benches::{Result, exit_code};

/// The most bytes in a buffer that has a block for each rank.
const MOST_BYTES: usize = 32 << 20;
const SIZES: &str = "16,64,256,1024,4096,16384,65536,262144,1048576,4194304,16777216";

/// Finds the fastest algorithms for this job's shape, and writes them as a file for RCOLL_TUNING.
///
/// Start it as you start your program: rlaunch -n 8 colltune. For each collective and size it
/// prints the best time, how many times that the present choice takes, and the best algorithm.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// The file to write. If it is a tuning file already, the new rules go before its own.
    #[arg(short, long, default_value = "rcoll-tuning.toml")]
    output: PathBuf,
    /// The collectives to tune [default: all]
    #[arg(long, value_delimiter = ',', value_parser = collective)]
    collectives: Vec<Collective>,
    /// Bytes in the vector, or in one block.
    #[arg(long, value_delimiter = ',', default_value = SIZES, value_parser = size)]
    sizes: Vec<usize>,
    /// Milliseconds for one measurement.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    milliseconds: u32,
    /// Tunes for a simulated cluster, such as 16x8 for 16 hosts with 8 ranks each. Needs no rlaunch.
    #[arg(long, value_name = "HOSTSxRANKS")]
    simulate: Option<String>,
}

fn collective(name: &str) -> std::result::Result<Collective, String> {
    let known = COLLECTIVES.into_iter().find(|collective| collective.name() == name);
    known.ok_or_else(|| format!("they are {}", COLLECTIVES.map(Collective::name).join(", ")))
}

fn size(text: &str) -> std::result::Result<usize, &'static str> {
    let bytes = text.parse().ok().filter(|bytes| (8..=1 << 30).contains(bytes));
    bytes.ok_or("a size is a number of bytes from 8 to 1073741824")
}

/// Whole lines, since a launcher passes on nothing less.
fn show_progress(done: usize, all: usize, what: &str) {
    let filled = 20 * done / all;
    println!("[{:<20}] {:>3}%  {what}", "#".repeat(filled), 100 * done / all);
}

/// Returns the rules. Only one rank `speaks`.
fn tune(
    options: &Options,
    machine: &mut dyn Machine,
    tuning: &Tuning,
    speaks: bool,
) -> Result<String> {
    let ranks = machine.shape().places.len();
    let wanted =
        |one: &Collective| options.collectives.is_empty() || options.collectives.contains(one);
    let mut cells = Vec::new();
    for collective in COLLECTIVES.into_iter().filter(wanted) {
        let sizes = if collective == Collective::BARRIER { &[0] } else { &options.sizes[..] };
        let all = sizes.iter().map(|&bytes| Cell { collective, bytes });
        cells.extend(all.filter(|cell| !cell.has_blocks() || cell.bytes * ranks <= MOST_BYTES));
    }
    let (mut rules, mut done) = (String::new(), 0);
    for row in cells.chunk_by(|a, b| a.collective == b.collective) {
        let (mut search, mut findings) = (Search::new(machine, row[0].collective)?, Vec::new());
        for &cell @ Cell { collective, bytes } in row {
            let found = search.next(machine, cell, tuning)?;
            let (micros, ratio) = (found.seconds * 1e6, found.before / found.seconds);
            done += 1;
            if speaks && micros.is_finite() {
                let figures = format!("{bytes:>8} B {micros:>9.2} µs  now {ratio:.2}x");
                show_progress(
                    done,
                    cells.len(),
                    &format!("{collective:<17} {figures}  {}", found.recipe),
                );
            }
            findings.extend(micros.is_finite().then_some(found));
        }
        rules += &rule(machine.shape(), &findings);
    }
    Ok(rules)
}

/// The rules that the output holds already. A file that is something else is never replaced.
fn earlier_rules(options: &Options) -> Result<String> {
    let path = &options.output;
    if !path.exists() {
        fs::write(path, "format = 1\n").map_err(|error| format!("{}: {error}", path.display()))?;
    }
    let keep =
        |error| format!("{} would be overwritten, but is no tuning file: {error}", path.display());
    Tuning::from_file(path).map_err(keep)?;
    Ok(fs::read_to_string(path)?)
}

fn write(options: &Options, earlier: &str, rules: &str) -> Result {
    let lines = earlier.split_inclusive('\n');
    let head = lines.take_while(|line| !line.trim_start().starts_with('[')).map(str::len).sum();
    let (head, tail) = earlier.split_at(head);
    let text = format!("{}\n{rules}\n{tail}", head.trim_end());
    let name = options.output.display().to_string();
    Tuning::from_toml(&name, &text)?;
    fs::write(&options.output, text.trim_end().to_string() + "\n")?;
    println!("Wrote {name}. Set RCOLL_TUNING to its path to use it.");
    Ok(())
}

fn run() -> Result {
    let mut options = Options::parse();
    options.sizes.sort_unstable();
    options.sizes.dedup();
    if let Some(shape) = &options.simulate {
        let mut cluster: Cluster = shape.parse()?;
        cluster.most_steps = 1_000_000;
        let earlier = earlier_rules(&options)?;
        let rules = tune(&options, &mut cluster, &Tuning::default(), true)?;
        return write(&options, &earlier, &rules.replace("[[rule]]", "[[rule]] # simulated"));
    }
    let world = rcoll::init()?;
    if world.size() == 1 {
        return Err("one rank has nothing to tune; run it as: rlaunch -n 8 colltune".into());
    }
    let earlier = (world.rank() == 0).then(|| earlier_rules(&options)).transpose()?;
    let mut job = Job::new(world.clone(), f64::from(options.milliseconds) / 1e3);
    let rules = tune(&options, &mut job, world.tuning(), earlier.is_some())?;
    earlier.map_or(Ok(()), |earlier| write(&options, &earlier, &rules))?;
    Ok(world.close()?)
}

fn main() -> ExitCode {
    exit_code(run())
}
