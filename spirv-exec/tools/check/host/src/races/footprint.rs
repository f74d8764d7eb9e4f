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
pub struct Key {
    /// The first site of its kind on its line.
    pub site: usize,
    /// False for a write of what was there already.
    pub changes: bool,
}

pub struct Mark {
    pub key: Key,
    /// One address that was touched, and by whom.
    pub example: (u64, [u64; 3]),
    bits: Box<PageBits>,
}

/// By page number.
#[derive(Default)]
pub struct Footprint(FxHashMap<u64, Vec<Mark>>);

impl Footprint {
    /// `item` gives the work-item that touched the first byte.
    pub fn add(&mut self, key: Key, bytes: Range<u64>, item: impl Fn() -> [u64; 3]) {
        for (page, offsets) in pages(bytes.clone()) {
            let marks = self.0.entry(page).or_default();
            let index = marks.iter().position(|mark| mark.key == key).unwrap_or_else(|| {
                marks.push(Mark { key, example: (bytes.start, item()), bits: Box::new([0; _]) });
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
        conflict: impl Fn(Key, Key) -> bool + Copy,
    ) -> impl Iterator<Item = (&'a Mark, &'a Mark, u64)> {
        let shared = self.0.iter().filter_map(|(page, mine)| Some((*page, mine, other.0.get(page)?)));
        let pairs = shared.flat_map(|(page, mine, theirs)| {
            mine.iter().flat_map(move |mine| theirs.iter().map(move |theirs| (page, mine, theirs)))
        });
        pairs.filter(move |(_, mine, theirs)| conflict(mine.key, theirs.key)).filter_map(|(page, mine, theirs)| {
            let (word, bits) =
                (0..).zip(mine.bits.iter().zip(*theirs.bits).map(|(a, b)| a & b)).find(|&(_, bits)| bits != 0)?;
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
    /// Each with its number among those that ended, and its count of marks.
    kept: Mutex<VecDeque<(u64, usize, Arc<LaunchFootprint>)>>,
}

impl Footprints {
    pub fn count_ended(&self) -> u64 {
        self.ended.load(Relaxed)
    }

    /// Gives the launches that ended earlier and are not in `past`, each with its number among those that ended.
    /// Those in `finished_with` are forgotten, since every launch to come follows them.
    pub fn add(
        &self,
        print: &Arc<LaunchFootprint>,
        past: LaunchSet,
        finished_with: Option<LaunchSet>,
    ) -> Vec<(u64, Arc<LaunchFootprint>)> {
        let mut kept = self.kept.lock();
        let is_unordered =
            |other: &LaunchFootprint| !past.has(other.serial) && other.serial.abs_diff(print.serial) < WINDOW;
        let unordered = kept.iter().filter(|(.., other)| is_unordered(other));
        let unordered = unordered.map(|(number, _, other)| (*number, other.clone())).collect();
        if let Some(finished_with) = finished_with {
            kept.retain(|(.., other)| !finished_with.has(other.serial));
        }
        let marks = print.footprint.0.values().map(Vec::len).sum();
        kept.push_back((self.ended.fetch_add(1, Relaxed), marks, print.clone()));
        while kept.len() as u64 > WINDOW
            || (kept.len() > 1 && kept.iter().map(|each| each.1).sum::<usize>() > MOST_MARKS)
        {
            kept.pop_front();
        }
        unordered
    }
}
