//! `RCOLL_TRACE`: the calls of all ranks in one file, in the JSON form that Perfetto opens.
//!
//! Each rank appends under a file lock and rewrites the closing bracket. So the file is whole at
//! all times, also when the job is killed, and no rank has to gather anything at the end.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use rcoll_core::runtime::{CallRecord, Hook, Observer};
use rcoll_core::{Error, Rank, Result, log};
use rcoll_transports::sys;
use serde_json::{Value, json};

/// How many calls of a rank are recorded. Perfetto cannot load much more.
const MOST_CALLS: usize = 1_000_000;
/// How much of the timeline a killed rank may lose.
const WRITE_EVERY: Duration = Duration::from_millis(250);
const END: &[u8] = b"\n]\n";

/// Collects a rank's calls, for a thread that writes them out.
pub(super) struct Timeline {
    calls: Arc<Mutex<Calls>>,
    writer: Mutex<Option<(mpsc::Sender<()>, JoinHandle<()>)>>,
}

#[derive(Default)]
struct Calls {
    unwritten: Vec<CallRecord>,
    seen: usize,
}

impl Timeline {
    /// Starts the part of `rank`. The group's ranks agree on `origin`, which names the file and is
    /// its time zero.
    pub fn start(
        folder: &Path,
        rank: Rank,
        origin: SystemTime,
        on_start: Option<Hook>,
    ) -> Result<Timeline> {
        let start = || {
            let mut writer = Writer::open(folder, rank, origin)?;
            let calls = Arc::<Mutex<Calls>>::default();
            let (stop, stopped) = mpsc::channel();
            let source = Arc::clone(&calls);
            let thread = sys::thread::spawn("rcoll-trace", move || {
                on_start.iter().for_each(|hook| hook());
                let mut running = true;
                while running {
                    running = stopped.recv_timeout(WRITE_EVERY) == Err(RecvTimeoutError::Timeout);
                    let calls = std::mem::take(&mut lock(&source).unwritten);
                    if let Err(error) = writer.write(&calls) {
                        return log::error!("the timeline ends here: {error}");
                    }
                }
            })?;
            io::Result::Ok(Timeline { calls, writer: Mutex::new(Some((stop, thread))) })
        };
        start().map_err(|error| {
            let expected = format!("expected a folder to write in ({error})");
            Error::setting("RCOLL_TRACE", folder.display(), expected)
        })
    }
}

impl Observer for Timeline {
    fn call_ended(&self, call: &CallRecord) {
        let mut calls = lock(&self.calls);
        calls.seen += 1;
        if calls.seen <= MOST_CALLS {
            calls.unwritten.push(*call);
        }
    }

    fn closed(&self) {
        if let Some((stop, thread)) = lock(&self.writer).take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

struct Writer {
    file: File,
    rank: Rank,
    /// One moment, on this rank's clock and in microseconds on the timeline.
    anchor: (Instant, f64),
    /// When the last call that is drawn on the rank's own track ended.
    track_free: Instant,
    written: usize,
}

impl Writer {
    fn open(folder: &Path, rank: Rank, origin: SystemTime) -> io::Result<Writer> {
        fs::create_dir_all(folder)?;
        let name =
            format!("rcoll-{}.json", humantime::format_rfc3339_nanos(origin)).replace(':', "");
        let file =
            File::options().write(true).create(true).truncate(false).open(folder.join(name))?;
        let now = Instant::now();
        // A host whose clock is behind rank 0's would otherwise get times that Perfetto drops.
        let anchor = (now, micros(origin.elapsed().unwrap_or_default()));
        let writer = Writer { file, rank, anchor, track_free: now, written: 0 };
        // Perfetto treats process 0 as the kernel's idle task.
        let about = |name, args| json!({"ph": "M", "pid": rank + 1, "name": name, "args": args});
        let title = format!("rank {rank} on {}", sys::host::name());
        writer.append([
            about("process_name", json!({"name": title})),
            about("process_sort_index", json!({"sort_index": rank})),
        ])?;
        Ok(writer)
    }

    fn write(&mut self, calls: &[CallRecord]) -> io::Result<()> {
        for calls in calls.chunks(4096) {
            let mut events = Vec::new();
            calls.iter().for_each(|call| self.draw(call, &mut events));
            self.append(events)?;
        }
        Ok(())
    }

    fn draw(&mut self, call: &CallRecord, events: &mut Vec<Value>) {
        let (pid, name) = (self.rank + 1, call.signature.collective.to_string());
        let time = |moment: Instant| self.anchor.1 + micros(moment - self.anchor.0);
        let (began, ended) = (time(call.began), time(call.ended));
        let mut args = json!({"call": call.signature.to_string()});
        if let Some((context, number)) = call.name {
            (args["context"], args["number"]) = (format!("{context:016x}").into(), number.into());
        }
        self.written += 1;
        if call.began >= self.track_free {
            self.track_free = call.ended;
            events.push(json!({"ph": "X", "pid": pid, "tid": pid, "name": name, "ts": began, "dur": micros(call.ended - call.began), "args": args}));
        } else {
            // Slices on one track must nest, so calls that overlap get tracks from the viewer.
            let id = json!({"local": self.written.to_string()});
            let edge = |phase, time| json!({"ph": phase, "pid": pid, "tid": pid, "cat": "rcoll", "id2": id, "name": name, "ts": time, "args": args});
            events.extend([edge("b", began), edge("e", ended)]);
        }
        if self.written == MOST_CALLS {
            let name = format!("the limit of {MOST_CALLS} calls is reached");
            log::warn!("the timeline ends here: {name}");
            events.push(json!({"ph": "i", "pid": pid, "tid": pid, "name": name, "ts": ended}));
        }
    }

    fn append(&self, events: impl IntoIterator<Item = Value>) -> io::Result<()> {
        let mut text = Vec::new();
        for event in events {
            write!(text, ",\n{event}")?;
        }
        text.extend(END);
        self.file.lock()?;
        let written = self.file.metadata().and_then(|file| {
            let start = file.len().saturating_sub(END.len() as u64);
            text[0] = if start == 0 { b'[' } else { b',' };
            self.file.write_all_at(&text, start)
        });
        self.file.unlock().and(written)
    }
}

fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
