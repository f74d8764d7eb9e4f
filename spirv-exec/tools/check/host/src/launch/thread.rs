//! One thread's part in a launch: it answers the kernel's calls.

use super::Run;
use super::binding::{Binding, ObjectKind};
use super::lookup::LookupCache;
use crate::memory::raw;
use crate::races::{Clock, Element, Footprint, HistoryPage, RaceDetector};
use crate::report::Tally;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use softwarp_abi::launch::Worker;
use softwarp_check_pass::Call;
use softwarp_engine::Watch;
use std::ops::Range;
use std::sync::Arc;

pub struct CheckerThread<'a> {
    pub run: &'a Run<'a>,
    /// The run's, and then those that were looked up.
    pub bindings: Vec<Binding>,
    pub found: LookupCache,
    pub local: Range<u64>,
    pub private: Range<u64>,
    pub group: Group,
    pub race_detector: RaceDetector<'a>,
    pub local_pages: Vec<HistoryPage>,
    pub global_pages: FxHashMap<u64, Arc<Mutex<HistoryPage>>>,
    /// Of the access that is being recorded.
    pub elements: Vec<Element>,
    pub tally: Tally,
    pub footprint: Footprint,
}

#[derive(Default)]
pub struct Group {
    pub index: u64,
    pub size: u64,
    has_begun: bool,
    /// How many barriers its work-items have passed.
    round: u64,
    /// The barriers of this round.
    arrivals: Vec<Arrivals>,
}

pub struct Arrivals {
    pub site: usize,
    pub count: u64,
    /// By linear local id.
    pub first: u64,
}

/// The operands of a call.
pub struct Operands<'c> {
    words: &'c mut [u64],
    lanes: usize,
    pub active: u64,
}

impl Operands<'_> {
    #[inline]
    pub fn get(&self, operand: usize, lane: usize) -> u64 {
        self.words[operand * self.lanes + lane]
    }

    #[inline]
    pub fn row(&self, operand: usize) -> &[u64] {
        &self.words[operand * self.lanes..][..self.lanes]
    }

    #[inline]
    pub fn clear_answers(&mut self, lanes: Range<usize>) {
        self.words[lanes].fill(0);
    }

    #[inline]
    pub fn answer(&mut self, lane: usize, word: u64) {
        self.words[lane] = word;
    }

    /// For a call that ends with the global id.
    pub fn item(&self, lane: usize) -> [u64; 3] {
        [3, 2, 1].map(|from_end| self.words[self.words.len() - from_end * self.lanes + lane])
    }

    fn each(&self, operand: usize) -> impl Iterator<Item = u64> {
        lanes_of(self.active).map(move |lane| self.get(operand, lane))
    }
}

#[inline]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

impl<'a> CheckerThread<'a> {
    pub fn new(run: &'a Run, worker: &Worker) -> Self {
        let span = |start: *mut u8, bytes| start.expose_provenance() as u64..start.addr() as u64 + bytes;
        let (co_writers, conflicts) = Default::default();
        let counts_same_values = run.target.checker.counts_same_values;
        Self {
            run,
            bindings: run.bindings.clone(),
            found: LookupCache::default(),
            local: span(worker.local, run.local_bytes),
            private: span(worker.private, worker.private_bytes),
            group: Group::default(),
            race_detector: RaceDetector { clock: Self::clock(run, 0, 0), counts_same_values, co_writers, conflicts },
            local_pages: Vec::new(),
            global_pages: FxHashMap::default(),
            elements: Vec::new(),
            tally: Tally::default(),
            footprint: Footprint::default(),
        }
    }

    fn clock(run: &'a Run, group: u64, size: u64) -> Clock<'a> {
        Clock::new(run.format, &run.releases, group, size, run.target.geometry.sub_group_size)
    }

    /// Learns where the objects in local memory are, and makes them unset.
    fn begin(&mut self, addresses: impl Iterator<Item = u64>) {
        let table = &self.run.target.subject.table;
        let objects = self.bindings.iter_mut().zip(&table.objects);
        let local_objects = objects.filter(|(binding, _)| binding.kind == ObjectKind::Local);
        for ((binding, object), start) in local_objects.zip(addresses) {
            binding.bytes = start..start + binding.size();
            if table.shadows_local {
                // SAFETY: the run asked for room for this shadow in the arena.
                unsafe { raw::fill(start + self.run.to_local_shadow(), binding.size(), object.origin) };
            }
        }
    }

    fn barrier(&mut self, site: usize, operands: &Operands, lane: usize) {
        let [round, flags, item] = [0, 1, 2].map(|operand| operands.get(operand, lane));
        if std::mem::replace(&mut self.group.round, round) != round {
            self.end_round();
            self.race_detector.clock.barrier(flags);
        }
        let count = operands.active.count_ones().into();
        match self.group.arrivals.iter_mut().find(|arrivals| arrivals.site == site) {
            Some(arrivals) => {
                arrivals.count += count;
                arrivals.first = arrivals.first.min(item);
            }
            None => self.group.arrivals.push(Arrivals { site, count, first: item }),
        }
    }

    fn end_round(&mut self) {
        while let Some(arrivals) = self.group.arrivals.pop() {
            if arrivals.count != self.group.size {
                self.report_divergence(&arrivals);
            }
        }
    }
}

impl Watch for CheckerThread<'_> {
    fn begin_group(&mut self, index: u64) {
        let size = self.run.target.geometry.items_in(index);
        self.group =
            Group { index, size, has_begun: false, round: 0, arrivals: std::mem::take(&mut self.group.arrivals) };
        self.race_detector.clock = Self::clock(self.run, index, size);
        self.race_detector.co_writers.clear();
        self.local_pages.iter_mut().for_each(HistoryPage::clear);
    }

    fn end_group(&mut self) {
        self.end_round();
    }

    fn reach_grid_barrier(&mut self) {
        self.race_detector.clock.release([0].into_iter());
    }

    fn leave_grid_barrier(&mut self) {
        self.race_detector.clock.acquire([0].into_iter());
    }

    fn serve(&mut self, site: u32, mut raw_call: softwarp_engine::Call) {
        let (table, site, active) = (&self.run.target.subject.table, site as usize, raw_call.active);
        let (call, Some(first)) = (table.sites[site].call, lanes_of(active).next()) else { return };
        // SAFETY: the pass gave the site this many operands.
        let (words, lanes) = unsafe { raw_call.rows(call.operands(table)) };
        let mut operands = Operands { words, lanes, active };
        match call {
            Call::Record { touch, object } => self.record(site, touch, object, &mut operands),
            Call::Lookup => {
                lanes_of(active).for_each(|lane| operands.answer(lane, self.look_up(operands.get(0, lane))))
            }
            Call::Begin if std::mem::replace(&mut self.group.has_begun, true) => {}
            Call::Begin => self.begin((0..).map(|operand| operands.get(operand, first))),
            Call::Barrier => self.barrier(site, &operands, first),
            Call::SubGroupBarrier => {
                self.race_detector.clock.sub_group_barrier(operands.get(0, first), operands.get(1, first))
            }
            Call::Release => self.race_detector.clock.release(operands.each(0)),
            Call::Acquire => self.race_detector.clock.acquire(operands.each(0)),
            Call::Judge(touch) => lanes_of(active).for_each(|lane| self.check(site, touch, &operands, lane)),
            Call::Unset(_) | Call::Division | Call::Pixel { .. } => {
                let faulty = lanes_of(active).filter(|&lane| operands.get(0, lane) != 0);
                faulty.for_each(|lane| self.report_value(site, call, &operands, lane));
            }
        }
    }
}

impl Drop for CheckerThread<'_> {
    fn drop(&mut self) {
        let (tally, footprint) = &mut *self.run.results.lock();
        tally.absorb(std::mem::take(&mut self.tally));
        footprint.absorb(std::mem::take(&mut self.footprint));
    }
}
