//! What watches the application's calls and commands. With no tool chosen, a call pays for one load.

pub mod check;
mod decode;
mod leaks;
mod names;
pub mod timeline;
pub mod trace;

use softwarp_engine::Settings;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use decode::{Argument, Value};

struct Tools {
    trace: Option<PathBuf>,
    timeline: Option<PathBuf>,
}

/// Set only if some tool is on.
static TOOLS: OnceLock<Tools> = OnceLock::new();

pub fn start(settings: &Settings) -> Result<(), softwarp_engine::Error> {
    // The application may change its directory later.
    let anchor =
        |path: &PathBuf| std::path::absolute(path).ok().filter(|_| path != "-").unwrap_or_else(|| path.clone());
    let (trace, timeline) = (settings.trace.as_ref().map(anchor), settings.timeline.as_ref().map(anchor));
    if trace.is_some() || settings.check.is_some() || settings.log >= log::LevelFilter::Warn {
        leaks::watch();
    }
    if trace.is_some() || timeline.is_some() {
        TOOLS.get_or_init(|| Tools { trace, timeline });
    }
    check::start(settings)
}

#[inline]
pub fn are_on() -> bool {
    TOOLS.get().is_some()
}

/// Tells the user once that a file which they asked for cannot be written.
fn check_written(path: &Path, result: io::Result<()>) {
    static HAS_COMPLAINED: AtomicBool = AtomicBool::new(false);
    if let Some(error) = result.err().filter(|_| !HAS_COMPLAINED.swap(true, Relaxed)) {
        let _ = writeln!(io::stderr(), "softwarp: cannot write {}: {error}", path.display());
    }
}
