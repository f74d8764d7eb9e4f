//! The local and private memory that each thread keeps for the work-groups it runs.

use crate::Error;
use crate::memory::{FRESH_PATTERN, repeat};
use crate::profile::describe_size;
use crate::services;
use memmap2::{Advice, MmapOptions, MmapRaw};
use softwarp_abi::launch::{ARENA_ALIGNMENT, ARENA_MARGIN, Worker};
use std::cell::Cell;

/// The least size of a mapping, so that few launches need a new one. Untouched pages cost nothing.
const LEAST_BYTES: usize = 1 << 20;
/// A larger mapping is given back to the system after its launch.
const KEPT_BYTES: usize = 64 << 20;
const HUGE_BYTES: usize = 8 << 20;

thread_local! {
    static KEPT: Cell<Option<MmapRaw>> = const { Cell::new(None) };
}

/// In bytes.
#[derive(Clone, Copy)]
pub struct ArenaSizes {
    pub local: usize,
    pub private: usize,
}

/// One mapping: a margin, the local arena, a margin, the private arena and a margin.
pub struct Arenas {
    mapping: MmapRaw,
    needs: ArenaSizes,
}

impl ArenaSizes {
    fn private_offset(self) -> usize {
        2 * ARENA_MARGIN + self.local.next_multiple_of(ARENA_ALIGNMENT)
    }
}

impl Arenas {
    pub fn take(needs: ArenaSizes) -> Result<Self, Error> {
        let size = needs.private_offset() + needs.private + ARENA_MARGIN;
        // A thread that is ending has lost its variables, and maps anew.
        let kept = KEPT.try_with(Cell::take).ok().flatten().filter(|mapping| mapping.len() >= size);
        let arenas = Self { mapping: kept.map_or_else(|| map(size.max(LEAST_BYTES)), Ok)?, needs };
        arenas.touch_edges();
        Ok(arenas)
    }

    /// A masked access whose idle lanes lie in an absent page takes hundreds of cycles, and leaves the page absent.
    fn touch_edges(&self) {
        let arenas = [(ARENA_MARGIN, self.needs.local), (self.needs.private_offset(), self.needs.private)];
        for (start, bytes) in arenas.into_iter().filter(|&(_, bytes)| bytes > 0) {
            for offset in [start - 1, start + bytes.next_multiple_of(ARENA_ALIGNMENT)] {
                // SAFETY: the byte lies in a margin, whose contents mean nothing.
                unsafe { self.mapping.as_mut_ptr().add(offset).write_volatile(0) };
            }
        }
    }

    /// Leaves the memory for this thread's next [`Self::take`].
    pub fn put_back(self) {
        let _ = KEPT.try_with(|kept| kept.set(Some(self.mapping)));
    }

    /// As [`Self::put_back`], unless it is too large to keep between launches.
    pub fn release(self) {
        if self.mapping.len() <= KEPT_BYTES {
            self.put_back();
        }
    }

    /// Its host is still to be set.
    pub fn worker(&mut self) -> Worker {
        Worker {
            local: self.mapping.as_mut_ptr().wrapping_add(ARENA_MARGIN),
            local_bytes: self.needs.local as u64,
            private: self.mapping.as_mut_ptr().wrapping_add(self.needs.private_offset()),
            private_bytes: self.needs.private as u64,
            serve: services::serve,
            host: std::ptr::null_mut(),
        }
    }

    /// Hides what the last group left in local memory.
    pub fn fill_local(&mut self) {
        // SAFETY: the local arena lies within the mapping.
        unsafe { repeat(self.mapping.as_mut_ptr().add(ARENA_MARGIN), &FRESH_PATTERN, self.needs.local) }
    }
}

fn map(size: usize) -> Result<MmapRaw, Error> {
    let mapping = MmapOptions::new().len(size).map_anon().map_err(|error| {
        Error::OutOfMemory(format!(
            "cannot allocate {} of private and local memory: {error}",
            describe_size(size as u64)
        ))
    })?;
    if size >= HUGE_BYTES {
        // Only a hint.
        let _ = mapping.advise(Advice::HugePage);
    }
    Ok(mapping.into())
}
