//! Device memory: allocation, and copies and fills on all threads.

use crate::pool::Chunks;
use crate::profile::describe_size;
use crate::{Engine, Error};
use memmap2::{Advice, MmapOptions, MmapRaw};
use parking_lot::Mutex;
use std::alloc::{self, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What fresh memory holds under `--shuffle`: a NaN as a real, and no address or small number.
pub(crate) const FRESH_PATTERN: [u8; 4] = 0x7ffd_cdcd_u32.to_ne_bytes();

const MIN_ALIGNMENT: usize = 128;
const HUGE_PAGE: usize = 2 << 20;
/// Big buffers start this far apart within a huge page, so that their elements `i` fall in different cache sets.
const STAGGER: usize = 4096 + 9 * MIN_ALIGNMENT;
const STAGGER_STEPS: usize = 12;
/// Freed mappings are kept up to this size in all, since a new one costs a page fault and a clearing for each page.
const SPARE_BYTES: usize = 128 << 20;
/// A copy or fill is shared between threads in blocks of this size, if it has at least four.
const BLOCK: usize = 128 << 10;

static SPARE: Mutex<Vec<MmapRaw>> = Mutex::new(Vec::new());

/// A block of memory that kernels and the host share.
#[derive(Debug)]
pub struct Memory {
    start: *mut u8,
    len: usize,
    backing: Option<Backing>,
}

#[derive(Debug)]
enum Backing {
    Heap(Layout),
    Mapping(MmapRaw),
}

// SAFETY: the block belongs to no thread, and shared references give out only its address.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    pub(crate) fn new(len: usize, alignment: usize) -> Result<Self, Error> {
        let layout = Layout::from_size_align(len.max(1), alignment.max(MIN_ALIGNMENT)).ok();
        let block = layout.and_then(|layout| if len < HUGE_PAGE { on_heap(layout) } else { in_huge_pages(layout) });
        let failure = || Error::OutOfMemory(format!("cannot allocate {}", describe_size(len as u64)));
        block.map(|(start, backing)| Self { start, len, backing: Some(backing) }).ok_or_else(failure)
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Clears the block and lends it out.
    pub fn zeroed(&mut self) -> &mut [u8] {
        // SAFETY: the block has `len` bytes, and is borrowed exclusively.
        unsafe {
            self.start.write_bytes(0, self.len);
            std::slice::from_raw_parts_mut(self.start, self.len)
        }
    }
}

fn on_heap(layout: Layout) -> Option<(*mut u8, Backing)> {
    let layout = layout.pad_to_align();
    // SAFETY: the size is not zero.
    let start = unsafe { alloc::alloc(layout) };
    (!start.is_null()).then_some((start, Backing::Heap(layout)))
}

fn in_huge_pages(layout: Layout) -> Option<(*mut u8, Backing)> {
    static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
    let boundary = layout.align().max(HUGE_PAGE);
    let size = layout.size().next_multiple_of(HUGE_PAGE).checked_add(boundary + STAGGER * STAGGER_STEPS)?;
    let mut spare = SPARE.lock();
    let reused = spare.iter().rposition(|mapping| mapping.len() == size).map(|index| spare.remove(index));
    drop(spare);
    let mapping = reused.or_else(|| MmapOptions::new().len(size).map_anon().ok().map(MmapRaw::from))?;
    let first_page = mapping.as_ptr().align_offset(boundary);
    let stagger = ALLOCATIONS.fetch_add(1, Relaxed) % STAGGER_STEPS * STAGGER / layout.align() * layout.align();
    // Only pages that are at least half used; a system without huge pages refuses, at no harm.
    let _ = mapping.advise_range(Advice::HugePage, first_page, (layout.size() + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE);
    Some((mapping.as_mut_ptr().wrapping_add(first_page + stagger), Backing::Mapping(mapping)))
}

impl Drop for Memory {
    fn drop(&mut self) {
        match self.backing.take() {
            // SAFETY: the block was allocated with this layout.
            Some(Backing::Heap(layout)) => unsafe { alloc::dealloc(self.start, layout) },
            Some(Backing::Mapping(mapping)) if mapping.len() <= SPARE_BYTES => {
                let mut spare = SPARE.lock();
                spare.push(mapping);
                while spare.iter().map(MmapRaw::len).sum::<usize>() > SPARE_BYTES {
                    spare.remove(0);
                }
            }
            _ => {}
        }
    }
}

impl Engine {
    /// Aligned to at least 128 bytes. The contents are unspecified, and the profile's limits are not checked.
    pub fn allocate(&self, bytes: usize, alignment: usize) -> Result<Memory, Error> {
        let memory = Memory::new(bytes, alignment)?;
        if self.settings().shuffle.is_some() {
            // SAFETY: the block has this size.
            unsafe { self.fill(memory.as_ptr(), &FRESH_PATTERN, bytes) };
        }
        Ok(memory)
    }

    /// # Safety
    /// `bytes` must be readable at `from` and writable at `to`. They may overlap.
    pub unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) {
        let (to, from) = (to as usize, from as usize);
        // SAFETY: each part lies within the ranges that the caller vouches for.
        let copy = |at: usize, len| unsafe { std::ptr::copy((from + at) as *const u8, (to + at) as *mut u8, len) };
        if to.abs_diff(from) < bytes { copy(0, bytes) } else { self.in_parts(bytes, BLOCK, copy) }
    }

    /// Repeats `pattern` over `bytes`, cutting the last copy short.
    ///
    /// # Safety
    /// `bytes` must be writable at `to`, and not hold the pattern.
    pub unsafe fn fill(&self, to: *mut u8, pattern: &[u8], bytes: usize) {
        let to = to as usize;
        // SAFETY: each part lies within the range that the caller vouches for.
        let fill = |at: usize, len| unsafe { repeat((to + at) as *mut u8, pattern, len) };
        self.in_parts(bytes, BLOCK.next_multiple_of(pattern.len().max(1)), fill)
    }

    fn in_parts(&self, bytes: usize, block: usize, work: impl Fn(usize, usize) + Sync) {
        if bytes < 4 * block || self.threads() == 1 {
            return work(0, bytes);
        }
        let blocks = bytes.div_ceil(block);
        let chunks = Chunks::new(blocks as u64, self.threads(), 1..=u64::MAX);
        self.pool.share(blocks - 1, &|| {
            while let Some(chunk) = chunks.take() {
                let (start, end) = (chunk.start as usize * block, bytes.min(chunk.end as usize * block));
                work(start, end - start);
            }
        });
    }
}

/// # Safety
/// As for [`Engine::fill`].
pub(crate) unsafe fn repeat(to: *mut u8, pattern: &[u8], bytes: usize) {
    /// Copies are made from a start that stays in the first-level cache.
    const SOURCE_BYTES: usize = 8192;
    let Some(&first) = pattern.first() else { return };
    // SAFETY: every write ends within `bytes`, and each copy reads only what is already written.
    unsafe {
        if pattern.iter().all(|&byte| byte == first) {
            return to.write_bytes(first, bytes);
        }
        let mut done = pattern.len().min(bytes);
        let mut source = done;
        to.copy_from_nonoverlapping(pattern.as_ptr(), done);
        while done < bytes {
            let step = source.min(bytes - done);
            to.add(done).copy_from_nonoverlapping(to, step);
            done += step;
            if source < SOURCE_BYTES {
                source = done;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Settings;

    fn engine() -> std::sync::Arc<Engine> {
        Engine::new(Settings { threads: Some(3), ..Settings::default() }).unwrap()
    }

    #[test]
    fn blocks_are_aligned_staggered_and_whole() {
        for (bytes, alignment) in [(0, 1), (100, 4096), (HUGE_PAGE, 1), (HUGE_PAGE + 1, 8192), (HUGE_PAGE, 4 << 20)] {
            let mut memory = Memory::new(bytes, alignment).unwrap();
            assert!((memory.as_ptr() as usize).is_multiple_of(alignment.max(128)));
            assert_eq!(memory.zeroed().len(), bytes);
        }
        let blocks = [(); 4].map(|()| Memory::new(HUGE_PAGE, 1).unwrap());
        assert!(blocks.iter().any(|block| block.as_ptr() as usize % 4096 != blocks[0].as_ptr() as usize % 4096));
        for bytes in [1 << 60, usize::MAX] {
            assert!(matches!(Memory::new(bytes, 1), Err(Error::OutOfMemory(_))));
        }
    }

    #[test]
    fn fills_and_copies_cover_exactly_their_range() {
        let engine = engine();
        for bytes in [0, 2, 1000, 5 * BLOCK + 7] {
            for pattern in [&[9][..], &[1, 2, 3], &[5; 16], &std::array::from_fn::<u8, 128, _>(|i| i as u8)] {
                let mut expected: Vec<u8> = pattern.iter().copied().cycle().take(bytes).chain([0]).collect();
                let (mut filled, mut copied) = (vec![0; bytes + 1], vec![0; bytes + 1]);
                // SAFETY: both vectors are long enough.
                unsafe {
                    engine.fill(filled.as_mut_ptr(), pattern, bytes);
                    engine.copy(copied.as_mut_ptr(), filled.as_ptr(), bytes);
                }
                assert!(filled == expected && copied == expected);
                let start = copied.as_mut_ptr();
                // SAFETY: the vector has one spare byte.
                unsafe { engine.copy(start.add(1), start, bytes) };
                expected.copy_within(..bytes, 1);
                assert!(copied == expected);
            }
        }
    }
}
