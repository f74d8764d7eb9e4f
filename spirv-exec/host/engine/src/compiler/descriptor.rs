//! File descriptors in a process that may close them, and reuse their numbers, behind our back.

use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

pub struct Descriptor {
    file: ManuallyDrop<File>,
    identity: (u64, u64),
}

impl Descriptor {
    pub fn new(descriptor: OwnedFd) -> io::Result<Self> {
        // A copy never takes the place of a standard stream that the application has closed.
        let file = File::from(descriptor.try_clone()?);
        Ok(Self { identity: identify(&file)?, file: ManuallyDrop::new(file) })
    }

    /// An empty file in memory.
    pub fn in_memory() -> io::Result<Self> {
        // SAFETY: the name is a C string.
        match unsafe { libc::memfd_create(c"softwarp".as_ptr(), libc::MFD_CLOEXEC) } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, so nothing else owns it.
            descriptor => Self::new(unsafe { OwnedFd::from_raw_fd(descriptor) }),
        }
    }

    /// The file, while the descriptor is still ours.
    pub fn file(&self) -> Option<&File> {
        identify(&self.file).is_ok_and(|identity| identity == self.identity).then_some(&self.file)
    }

    /// Whether this is still our socket, and its other end is open.
    pub fn is_connected(&self) -> bool {
        let mut query = libc::pollfd { fd: self.file.as_raw_fd(), events: libc::POLLRDHUP, revents: 0 };
        // SAFETY: one live entry is passed.
        self.file().is_some() && unsafe { libc::poll(&mut query, 1, 0) } <= 0
    }
}

/// Writes to a socket without raising SIGPIPE.
impl Write for &Descriptor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the slice is readable.
        let sent = unsafe { libc::send(self.file.as_raw_fd(), bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL) };
        usize::try_from(sent).map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if self.file().is_some() {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) }
        }
    }
}

fn identify(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}
