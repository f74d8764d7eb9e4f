//! Keeps each byte that a launch overwrites, so that the debugger can run the launch again.

use super::bits::{PageBits, pages, words};
use super::{PAGE, raw};
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Default)]
pub struct Undo(FxHashMap<u64, Box<(PageBits, [u8; PAGE as usize])>>);

impl Undo {
    /// # Safety
    /// The bytes must be readable.
    pub unsafe fn save(&mut self, addresses: Range<u64>) {
        for (page, offsets) in pages(addresses) {
            let (is_saved, bytes) = &mut **self.0.entry(page).or_insert_with(|| Box::new(([0; _], [0; _])));
            for offset in offsets.clone().filter(|&offset| !has(is_saved, offset)) {
                // SAFETY: as the caller says.
                bytes[offset as usize] = unsafe { raw::load(page * PAGE + offset, 1) } as u8;
            }
            words(offsets).for_each(|(word, mask)| is_saved[word] |= mask);
        }
    }

    pub fn holds(&self, address: u64) -> bool {
        self.0.get(&(address / PAGE)).is_some_and(|saved| has(&saved.0, address % PAGE))
    }

    /// # Safety
    /// The bytes that were saved must be writable.
    pub unsafe fn restore(&self) {
        for (page, saved) in &self.0 {
            for offset in (0..PAGE).filter(|&offset| has(&saved.0, offset)) {
                // SAFETY: as the caller says.
                unsafe { raw::store(page * PAGE + offset, 1, saved.1[offset as usize].into()) };
            }
        }
    }
}

fn has(bits: &PageBits, offset: u64) -> bool {
    bits[offset as usize / 64] >> (offset % 64) & 1 != 0
}
