//! Events, for the program's `tracing` subscriber and, when `RCOLL_LOG` asks, for stderr.
//!
//! The macros take `tracing`'s syntax. Printing does not go through a global subscriber, because a
//! program can set only one of those, and may do so after it has joined.

use std::fmt::{self, Write as _};
use std::io::{self, Write as _};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::Instant;

use tracing::field::Field;
pub use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Level, Metadata, Subscriber};

use crate::Rank;

#[doc(hidden)]
pub use tracing;

/// From the least to the most that can be printed.
const FILTERS: [LevelFilter; 6] = [
    LevelFilter::OFF,
    LevelFilter::ERROR,
    LevelFilter::WARN,
    LevelFilter::INFO,
    LevelFilter::DEBUG,
    LevelFilter::TRACE,
];

/// The index in `FILTERS` of what is printed. Like stderr itself, it belongs to the process.
static PRINTED: AtomicUsize = AtomicUsize::new(0);
static SPEAKER: Mutex<Speaker> = Mutex::new(Speaker::Nobody);
static STDERR: LazyLock<Dispatch> =
    LazyLock::new(|| Dispatch::new(Stderr { since: Instant::now() }));

/// Whom the lines of this process are from.
#[derive(Clone, Copy, PartialEq)]
enum Speaker {
    Nobody,
    Rank(Rank),
    Several,
}

/// From now on, prints the events that pass `filter`, as well as those that were printed before.
pub fn print_to_stderr(filter: LevelFilter, rank: Rank) {
    let mut speaker = SPEAKER.lock().unwrap_or_else(PoisonError::into_inner);
    let alone = [Speaker::Nobody, Speaker::Rank(rank)].contains(&speaker);
    *speaker = if alone { Speaker::Rank(rank) } else { Speaker::Several };
    drop(speaker);
    let index = FILTERS.iter().position(|&known| known == filter).unwrap_or(0);
    if PRINTED.fetch_max(index, Relaxed) < index {
        LazyLock::force(&STDERR);
        tracing::callsite::rebuild_interest_cache();
    }
}

/// Runs `emit` for the program's subscriber, and again for stderr if `level` is printed.
#[doc(hidden)]
#[cold]
pub fn dispatch(level: Level, emit: &dyn Fn()) {
    // This comes first, as `tracing` may ask only the current subscriber about a new event.
    if level <= FILTERS[PRINTED.load(Relaxed)] {
        tracing::dispatcher::with_default(&STDERR, emit);
    }
    emit();
}

#[doc(hidden)]
#[macro_export]
macro_rules! __log {
    ($level:ident, $($event:tt)+) => {{
        use $crate::log::tracing::{Level, event, level_enabled};
        if level_enabled!(Level::$level) {
            $crate::log::dispatch(Level::$level, &|| event!(Level::$level, $($event)+));
        }
    }};
}

/// Logs a failure that no call can return.
#[doc(hidden)]
#[macro_export]
macro_rules! __log_error { ($($event:tt)+) => { $crate::__log!(ERROR, $($event)+) } }

/// Logs something that a user should look into.
#[doc(hidden)]
#[macro_export]
macro_rules! __log_warn { ($($event:tt)+) => { $crate::__log!(WARN, $($event)+) } }

/// Logs a step in the life of a group.
#[doc(hidden)]
#[macro_export]
macro_rules! __log_info { ($($event:tt)+) => { $crate::__log!(INFO, $($event)+) } }

/// Logs a choice or a retry.
#[doc(hidden)]
#[macro_export]
macro_rules! __log_debug { ($($event:tt)+) => { $crate::__log!(DEBUG, $($event)+) } }

/// Logs something that happens on every call.
#[doc(hidden)]
#[macro_export]
macro_rules! __log_trace { ($($event:tt)+) => { $crate::__log!(TRACE, $($event)+) } }

#[doc(inline)]
pub use {
    __log_debug as debug, __log_error as error, __log_info as info, __log_trace as trace,
    __log_warn as warn,
};

/// Prints a line for each event. rcoll opens no spans.
struct Stderr {
    since: Instant,
}

impl Subscriber for Stderr {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() <= FILTERS[PRINTED.load(Relaxed)]
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(FILTERS[PRINTED.load(Relaxed)])
    }

    fn event(&self, event: &Event<'_>) {
        let speaker = match *SPEAKER.lock().unwrap_or_else(PoisonError::into_inner) {
            Speaker::Rank(rank) => format!("rank {rank}"),
            _ => thread::current().name().unwrap_or("unnamed thread").into(),
        };
        let (seconds, level) = (self.since.elapsed().as_secs_f64(), event.metadata().level());
        let mut line = format!("rcoll {seconds:.6} {level} [{speaker}]");
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        // One write, so that the lines of ranks that share a terminal stay whole.
        let _ = io::stderr().write_all((line + "\n").as_bytes());
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
