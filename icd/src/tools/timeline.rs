//! Calls and commands in the Chrome trace format, which Perfetto opens.
//!
//! The file is a whole JSON array after every write, so it survives a crash and several processes can share it.

use super::{TOOLS, check_written, names};
use crate::error::Result;
use crate::handle;
use crate::runtime::queue::Queue;
use crate::runtime::system;
use opencl_sys::cl_command_type;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const CLOSING: &str = "\n]\n";
/// Above every thread id of Linux.
const FIRST_TRACK: usize = 1 << 22;

/// A row of the picture. A queue has as many as it has had commands running at once.
struct Track {
    queue: String,
    is_busy: bool,
}

static TRACKS: Mutex<Vec<Track>> = Mutex::new(Vec::new());

fn path() -> Option<&'static Path> {
    TOOLS.get()?.timeline.as_deref()
}

fn append(events: &[Value]) {
    let Some(path) = path() else { return };
    let write = || -> io::Result<()> {
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        file.lock()?;
        let end = file.metadata()?.len().saturating_sub(CLOSING.len() as u64);
        let events = events.iter().map(Value::to_string).collect::<Vec<_>>().join(",\n");
        file.write_all_at(format!("{}\n{events}{CLOSING}", if end == 0 { "[" } else { "," }).as_bytes(), end)?;
        // A child forked meanwhile shares the lock, so closing might not release it.
        file.unlock()
    };
    check_written(path, write());
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e3
}

fn slice(category: &str, name: &str, track: usize, time: Range<u64>, details: Value) -> Value {
    let (start, length) = (microseconds(time.start), microseconds(time.end - time.start));
    json!({"ph": "X", "cat": category, "name": name, "pid": process::id(), "tid": track, "ts": start, "dur": length, "args": details})
}

pub(super) fn add_call(name: &str, time: Range<u64>, signature: &str, outcome: &str) {
    if path().is_some() {
        append(&[slice("call", name, system::thread_id(), time, json!({"call": signature, "result": outcome}))]);
    }
}

/// A command that will be drawn when it has run.
pub struct Span {
    pub name: String,
    pub details: Value,
    queue: String,
    /// The thread that enqueued it, and when.
    origin: (usize, u64),
}

impl Span {
    /// Absent unless a timeline is being written.
    #[inline]
    pub fn new(queue: &Arc<Queue>, command_type: cl_command_type) -> Option<Box<Self>> {
        path()?;
        let name = names::enumerant(command_type.into()).trim_start_matches("CL_COMMAND_").to_lowercase();
        let (queue, origin) = (handle::label(handle::peek(queue))?, (system::thread_id(), system::now()));
        Some(Box::new(Self { name, details: json!({}), queue, origin }))
    }

    pub fn run(&mut self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let index = self.take_track();
        let start = system::now();
        let result = work();
        let end = system::now();
        TRACKS.lock()[index].is_busy = false;
        if let Err(error) = &result {
            self.details["error"] = error.to_string().into();
        }
        let track = FIRST_TRACK + index;
        let [from, to] = arrow(self.origin, (track, start));
        append(&[slice("command", &self.name, track, start..end, self.details.take()), from, to]);
        result
    }

    fn take_track(&self) -> usize {
        let mut tracks = TRACKS.lock();
        let free = tracks.iter().rposition(|track| track.queue == self.queue && !track.is_busy);
        let index = free.unwrap_or_else(|| {
            let (track, name) = (FIRST_TRACK + tracks.len(), json!({"name": self.queue}));
            append(&[json!({"ph": "M", "name": "thread_name", "pid": process::id(), "tid": track, "args": name})]);
            tracks.push(Track { queue: self.queue.clone(), is_busy: false });
            tracks.len() - 1
        });
        tracks[index].is_busy = true;
        index
    }
}

/// The two ends of an arrow, each on a track at a time.
fn arrow(from: (usize, u64), to: (usize, u64)) -> [Value; 2] {
    static ARROWS: AtomicU32 = AtomicU32::new(0);
    let id = format!("{:#x}", u64::from(process::id()) << 32 | u64::from(ARROWS.fetch_add(1, Relaxed)));
    [("s", from), ("f", to)].map(|(phase, (track, time))| {
        let (process, time) = (process::id(), microseconds(time));
        json!({"ph": phase, "bp": "e", "cat": "enqueue", "name": "enqueue", "id": id, "pid": process, "tid": track, "ts": time})
    })
}
