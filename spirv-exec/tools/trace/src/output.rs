use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A file that the user asked for.
pub struct Output {
    path: PathBuf,
    has_failed: AtomicBool,
}

impl Output {
    pub fn new(path: &Path) -> Self {
        // The application may change its directory later.
        Self { path: std::path::absolute(path).unwrap_or(path.into()), has_failed: AtomicBool::new(false) }
    }

    /// Tells the user of the first failure.
    pub fn write(&self, write: impl FnOnce(&Path) -> io::Result<()>) {
        if let Err(error) = write(&self.path)
            && !self.has_failed.swap(true, Relaxed)
        {
            let _ = writeln!(io::stderr(), "softwarp: cannot write {}: {error}", self.path.display());
        }
    }
}
