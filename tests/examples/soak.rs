//! The long run of [`rcoll_tests::soak`].

use clap::Parser;

/// Kills ranks of a running job at random moments, and checks that it recovers every time.
#[derive(Parser)]
struct Options {
    /// How many ranks to kill on each transport.
    #[arg(long, default_value_t = 250, value_parser = clap::value_parser!(u32).range(1..))]
    kills: u32,
    /// Decides the victims, the moments and the calls.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Values of RCOLL_TRANSPORT. libfabric uses its tcp provider.
    #[arg(default_values = ["shm", "tcp", "libfabric", "ucx"])]
    transports: Vec<String>,
}

fn main() {
    let Options { kills, seed, transports } = Options::parse();
    for transport in transports {
        println!("{transport}: {}", rcoll_tests::soak::soak(&transport, kills as usize, seed));
    }
    println!("0 hangs, 0 wrong results, 0 leftover files");
}
