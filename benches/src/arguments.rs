//! `[OPS [SIZES [SECONDS [call|cycle]]]]`

use crate::{Result, Span};

/// What to measure.
#[derive(Clone, Debug)]
pub struct Arguments {
    operations: String,
    /// The sizes to run each operation at, in bytes.
    pub sizes: Vec<usize>,
    /// The time to spend on one cell.
    pub seconds: f64,
    /// What is timed.
    pub span: Span,
}

impl Arguments {
    /// Reads the command line of a program whose operations are `known`.
    pub fn parse(known: &[&str]) -> Result<Arguments> {
        let mut given = std::env::args().skip(1);
        let mut next = |default: &str| given.next().unwrap_or_else(|| default.into());
        let [operations, sizes, seconds, span] =
            ["all", "8,1024,65536,1048576", "0.1", "call"].map(&mut next);
        let wrong = |value: &str, what: &str| {
            let known = known.join(",");
            format!(
                "{value:?} is not {what}\narguments: [OPS [SIZES [SECONDS [call|cycle]]]]\n\
                 OPS: all, or some of {known}"
            )
        };
        if let Some(name) = operations.split(',').find(|name| !known.contains(name))
            && operations != "all"
        {
            return Err(wrong(name, "an operation").into());
        }
        Ok(Arguments {
            operations,
            sizes: sizes
                .split(',')
                .map(|size| size.parse().map_err(|_| wrong(size, "a number of bytes")))
                .collect::<std::result::Result<_, _>>()?,
            seconds: seconds.parse().map_err(|_| wrong(&seconds, "a number of seconds"))?,
            span: match span.as_str() {
                "call" => Span::Call,
                "cycle" => Span::Cycle,
                other => return Err(wrong(other, "a span").into()),
            },
        })
    }

    /// Whether the operation `name` is to run.
    pub fn lists(&self, name: &str) -> bool {
        self.names(name) || self.names("all")
    }

    /// Whether the operation was asked for by its own name.
    pub fn names(&self, name: &str) -> bool {
        self.operations.split(',').any(|listed| listed == name)
    }
}
