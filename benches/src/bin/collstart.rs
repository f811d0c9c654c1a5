//! The least that a job can do: join, one allreduce, exit. Time it from outside.

use std::error::Error;
use std::fs;

use clap::Parser;
use rcoll::Communicator;
use rcoll::op::{Max, Sum};

/// Joins the job, makes one allreduce and exits
#[derive(Parser)]
struct Options {
    /// Also show what a rank holds after that, and after an all-to-all
    #[arg(long)]
    footprint: bool,
}

fn main() -> Result<(), Box<dyn Error>> {
    let options = Options::parse();
    let world = rcoll::init()?;
    assert_eq!(world.allreduce_one(1, Sum)?, world.size());
    if options.footprint {
        show_footprint(&world, "allreduce")?;
        world.alltoall(&vec![0u64; world.size()], &mut vec![0; world.size()])?;
        show_footprint(&world, "alltoall")?;
    }
    Ok(world.close()?)
}

fn show_footprint(world: &Communicator, after: &str) -> Result<(), Box<dyn Error>> {
    world.barrier()?;
    // The proportional set size divides each shared page among the processes that map it.
    let memory = kibibytes("/proc/self/smaps_rollup", "Pss:")?;
    let page_tables = kibibytes("/proc/self/status", "VmPTE:")?;
    let files = fs::read_dir("/proc/self/fd")?.count() - 1;
    let mean = |value| world.allreduce_one(value, Sum).map(|sum| sum / world.size());
    let (memory, page_tables) = (mean(memory)?, mean(page_tables)?);
    let (files, most) = (mean(files)?, world.allreduce_one(files, Max)?);
    if world.rank() == 0 {
        println!(
            "after {after}, a rank has {memory} KiB of memory, {page_tables} KiB of page tables \
             and {files} open files (at most {most})"
        );
    }
    Ok(())
}

fn kibibytes(file: &str, field: &str) -> Result<usize, Box<dyn Error>> {
    let text = fs::read_to_string(file)?;
    let value = text.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
    Ok(value.ok_or(format!("{file} has no {field}"))?.trim().parse()?)
}
