//! The bytes that each line of a launch touched, kept until no launch that is unordered with it can come.

use super::LaunchSet;
use super::order::WINDOW;
use crate::launch::CheckedKernel;
use crate::memory::PAGE;
use crate::memory::bits::{PageBits, pages, words};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// LaunchSet this many marks, which take about 256 MiB, the oldest launches are forgotten.
const MOST_MARKS: usize = 1 << 19;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SiteKey {
    /// The first site of its kind on its line.
    pub site: usize,
    /// False for a write of what was there already.
    pub changes: bool,
}

pub struct TouchedBytes {
    pub key: SiteKey,
    /// One address that was touched, and by whom.
    pub example: (u64, [u64; 3]),
    bits: Box<PageBits>,
}

/// By page number.
#[derive(Default)]
pub struct Footprint(FxHashMap<u64, Vec<TouchedBytes>>);

impl Footprint {
    /// `item` gives the work-item that touched the first byte.
    pub fn add(&mut self, key: SiteKey, bytes: Range<u64>, item: impl Fn() -> [u64; 3]) {
        for (page, offsets) in pages(bytes.clone()) {
            let marks = self.0.entry(page).or_default();
            let index = marks.iter().position(|mark| mark.key == key).unwrap_or_else(|| {
                marks.push(TouchedBytes { key, example: (bytes.start, item()), bits: Box::new([0; _]) });
                marks.len() - 1
            });
            words(offsets).for_each(|(word, mask)| marks[index].bits[word] |= mask);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (page, theirs) in other.0 {
            let marks = self.0.entry(page).or_default();
            for mark in theirs {
                let Some(known) = marks.iter_mut().find(|known| known.key == mark.key) else {
                    marks.push(mark);
                    continue;
                };
                known.example = known.example.min(mark.example);
                known.bits.iter_mut().zip(*mark.bits).for_each(|(word, bits)| *word |= bits);
            }
        }
    }

    /// Each pair of marks that `conflict` accepts and that share a byte, with the first such address.
    pub fn meetings<'a>(
        &'a self,
        other: &'a Self,
        conflict: impl Fn(SiteKey, SiteKey) -> bool + Copy,
    ) -> impl Iterator<Item = (&'a TouchedBytes, &'a TouchedBytes, u64)> {
        let shared = self.0.iter().filter_map(|(page, mine)| Some((*page, mine, other.0.get(page)?)));
        let pairs = shared.flat_map(|(page, mine, theirs)| {
            mine.iter().flat_map(move |mine| theirs.iter().map(move |theirs| (page, mine, theirs)))
        });
        pairs.filter(move |(_, mine, theirs)| conflict(mine.key, theirs.key)).filter_map(|(page, mine, theirs)| {
            let common = mine.bits.iter().zip(*theirs.bits).map(|(a, b)| a & b);
            let (word, bits) = (0..).zip(common).find(|&(_, bits)| bits != 0)?;
            Some((mine, theirs, page * PAGE + word * 64 + u64::from(bits.trailing_zeros())))
        })
    }
}

/// A launch that has run.
pub struct LaunchFootprint {
    pub serial: u64,
    pub subject: Arc<CheckedKernel>,
    pub dimensions: u32,
    pub footprint: Footprint,
}

#[derive(Default)]
pub struct Footprints {
    ended: AtomicU64,
    /// The oldest first.
    kept: Mutex<VecDeque<Ended>>,
}

#[derive(Clone)]
pub struct Ended {
    /// Among the launches that have ended.
    pub number: u64,
    pub launch: Arc<LaunchFootprint>,
    marks: usize,
}

impl Footprints {
    pub fn count_ended(&self) -> u64 {
        self.ended.load(Relaxed)
    }

    /// Gives the launches that ended earlier and are not in `past`. Those in `finished_with` are then forgotten, since
    /// every launch to come follows them.
    pub fn add(&self, launch: &Arc<LaunchFootprint>, past: LaunchSet, finished_with: Option<LaunchSet>) -> Vec<Ended> {
        let mut kept = self.kept.lock();
        let is_unordered = |serial: u64| !past.has(serial) && serial.abs_diff(launch.serial) < WINDOW;
        let unordered = kept.iter().filter(|other| is_unordered(other.launch.serial)).cloned().collect();
        if let Some(finished_with) = finished_with {
            kept.retain(|other| !finished_with.has(other.launch.serial));
        }
        let marks = launch.footprint.0.values().map(Vec::len).sum();
        kept.push_back(Ended { number: self.ended.fetch_add(1, Relaxed), launch: launch.clone(), marks });
        while is_too_much(&kept) {
            kept.pop_front();
        }
        unordered
    }
}

/// The newest launch is kept whatever its size.
fn is_too_much(kept: &VecDeque<Ended>) -> bool {
    let marks: usize = kept.iter().map(|ended| ended.marks).sum();
    kept.len() as u64 > WINDOW || (kept.len() > 1 && marks > MOST_MARKS)
}
