//! Copies and fills of boxes of bytes, between memory objects and the application's memory.

use super::memory::Memory;
use crate::error::{Error, Result};
use crate::tools::check;
use opencl_sys::*;
use smallvec::SmallVec;
use softwarp_engine::Engine;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

/// Up to this many bytes move in less time than it takes to hand the work to another thread.
const TINY_BYTES: usize = 64 << 10;

/// The shape of a box of bytes in memory.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Bytes in a row, rows in a slice, slices.
    pub extent: [usize; 3],
    /// The distance between rows, and between slices.
    pub pitches: [usize; 2],
}

impl Shape {
    pub fn line(bytes: usize) -> Self {
        Self { extent: [bytes, 1, 1], pitches: [bytes; 2] }
    }

    /// The offset of a byte in a row in a slice.
    pub fn offset_of(&self, [byte, row, slice]: [usize; 3]) -> Result<usize> {
        let sum =
            || byte.checked_add(row.checked_mul(self.pitches[0])?)?.checked_add(slice.checked_mul(self.pitches[1])?);
        sum().ok_or_else(|| Error::new(CL_INVALID_VALUE, "the region reaches past the end of the address space"))
    }

    /// The distance from the first byte to just after the last.
    pub fn span(&self) -> Result<usize> {
        let [bytes, rows, slices] = self.extent;
        if self.extent.contains(&0) { Ok(0) } else { self.offset_of([bytes, rows - 1, slices - 1]) }
    }

    /// Whether this box at `address` has a byte in common with another.
    pub fn overlaps(&self, address: usize, other: &Self, other_address: usize) -> bool {
        let end = |shape: &Self, start: usize| start.saturating_add(shape.span().unwrap_or(usize::MAX));
        if address.max(other_address) >= end(self, address).min(end(other, other_address)) {
            return false;
        }
        // Rows ascend, so one pass over both finds any pair that meets.
        let ((length, mine), (other_length, theirs)) = (self.runs(address, 0), other.runs(other_address, 0));
        let mut theirs = theirs.peekable();
        mine.into_iter().any(|start| {
            while theirs.next_if(|other_start| other_start + other_length <= start).is_some() {}
            theirs.peek().is_some_and(|&other_start| other_start < start + length)
        })
    }

    /// The length and the addresses of the runs of bytes, with this many dimensions merged into each run.
    fn runs(self, address: usize, merged: usize) -> (usize, impl Iterator<Item = usize>) {
        let Self { mut extent, pitches } = self;
        let length = extent[..=merged].iter().product();
        extent[..=merged].fill(1);
        let rows = move |slice| (0..extent[1]).map(move |row| address + slice * pitches[1] + row * pitches[0]);
        (length, (0..extent[2]).flat_map(rows))
    }

    /// The same with as few runs as the gaps allow.
    pub fn merged_runs(self, address: usize) -> (usize, impl Iterator<Item = usize>) {
        self.runs(address, self.dense_dimensions())
    }

    /// How many dimensions after the first have no gaps.
    fn dense_dimensions(&self) -> usize {
        let ([bytes, rows, slices], [row_pitch, slice_pitch]) = (self.extent, self.pitches);
        match (rows == 1 || row_pitch == bytes, slices == 1 || slice_pitch == bytes * rows) {
            (false, _) => 0,
            (true, false) => 1,
            (true, true) => 2,
        }
    }
}

/// A box of bytes that stays valid for as long as this does.
pub struct Region {
    address: usize,
    shape: Shape,
    _owner: Option<Arc<Memory>>,
}

impl Region {
    /// Fails unless the box lies inside the object.
    pub fn within(memory: &Arc<Memory>, offset: usize, shape: Shape) -> Result<Self> {
        memory.check_range(offset, shape.span()?)?;
        Ok(Self { address: memory.address() + offset, shape, _owner: Some(memory.clone()) })
    }

    /// # Safety
    /// The box must be readable, and writable if it is a target, until the transfer has run.
    pub unsafe fn host(pointer: *const c_void, offset: usize, shape: Shape) -> Self {
        Self { address: pointer.expose_provenance().wrapping_add(offset), shape, _owner: None }
    }

    /// Whether the two boxes have a byte in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.shape.overlaps(self.address, &other.shape, other.address)
    }

    fn runs(&self, merged: usize) -> (usize, impl Iterator<Item = usize>) {
        self.shape.runs(self.address, merged)
    }
}

enum Source {
    Region(Region),
    Pattern(SmallVec<[u8; 16]>),
}

pub struct Transfer {
    target: Region,
    source: Source,
}

impl Transfer {
    pub fn copy(target: Region, source: Region) -> Self {
        assert_eq!(target.shape.extent, source.shape.extent, "a copy is between boxes of one size");
        Self { target, source: Source::Region(source) }
    }

    pub fn fill(target: Region, pattern: &[u8]) -> Self {
        assert!(target.shape.extent[0].is_multiple_of(pattern.len()), "a row holds whole patterns");
        Self { target, source: Source::Pattern(pattern.into()) }
    }

    pub fn bytes(&self) -> usize {
        self.target.shape.extent.iter().fold(1, |bytes, &extent| extent.saturating_mul(bytes))
    }

    pub fn is_tiny(&self) -> bool {
        self.bytes() <= TINY_BYTES
    }

    pub fn run(&self, engine: &Engine) {
        let pointer = ptr::with_exposed_provenance_mut::<u8>;
        let dense = self.target.shape.dense_dimensions();
        check::note_write(self.target.address, self.target.shape);
        match &self.source {
            Source::Region(source)
                if source.address == self.target.address && source.shape.pitches == self.target.shape.pitches => {}
            Source::Region(source) => {
                let merged = dense.min(source.shape.dense_dimensions());
                let (length, targets) = self.target.runs(merged);
                for (to, from) in targets.zip(source.runs(merged).1) {
                    // SAFETY: each run lies in its region, and regions are valid while they exist.
                    unsafe { engine.copy(pointer(to), pointer(from), length) };
                }
            }
            Source::Pattern(pattern) => {
                let (length, targets) = self.target.runs(dense);
                // SAFETY: as for a copy.
                targets.for_each(|to| unsafe { engine.fill(pointer(to), pattern, length) });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    fn random_region(random: &mut fastrand::Rng) -> Region {
        let extent = [random.usize(1..5), random.usize(1..4), random.usize(1..4)];
        let row_pitch = extent[0] + random.usize(0..6);
        let pitches = [row_pitch, row_pitch * (extent[1] + random.usize(0..3))];
        Region { address: random.usize(0..40), shape: Shape { extent, pitches }, _owner: None }
    }

    fn bytes(region: &Region, merged: usize) -> HashSet<usize> {
        let (length, starts) = region.runs(merged);
        starts.flat_map(|start| start..start + length).collect()
    }

    #[test]
    fn overlap_and_merging_agree_with_listing_every_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (a, b) = (random_region(&mut random), random_region(&mut random));
            assert_eq!(a.overlaps(&b), !bytes(&a, 0).is_disjoint(&bytes(&b, 0)));
            assert_eq!(bytes(&a, a.shape.dense_dimensions()), bytes(&a, 0));
        }
    }
}
