//! What the benchmarks share: one method of timing, and one command line.

mod arguments;
mod data;
mod method;
mod pages;
pub mod tuner;

pub use arguments::Arguments;
pub use data::{expect, touch, value, write_values};
pub use method::{Span, Workload, measure};
pub use pages::Pages;

/// The result of a step of a benchmark: an error of rcoll's, a bad argument or a wrong answer.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Turns an error into a line on stderr and status 1.
pub fn exit_code(result: Result) -> std::process::ExitCode {
    match result {
        Ok(()) => std::process::ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            std::process::ExitCode::FAILURE
        }
    }
}
