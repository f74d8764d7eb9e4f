//! One thread's part in a launch.

use crate::launch::Run;
use crate::pattern::{Pattern, lanes_of};
use crate::record::{Step, Totals};
use softwarp_abi::launch::Worker;
use softwarp_abi::variant::MAX_SUB_GROUP_SIZE;
use softwarp_engine::Watch;
use softwarp_profiler_pass::{BLOCK_WORDS, Call, Counter, Memory, Site, TRACE_SHIFT};
use std::ops::Range;

const LINE_BYTES: usize = 64;

pub struct ProfilerThread<'a> {
    run: &'a Run<'a>,
    /// The kernel counts in these, from `first_word` on.
    words: Vec<u64>,
    first_word: usize,
    local: Range<u64>,
    private: Range<u64>,
    totals: Totals,
}

impl<'a> ProfilerThread<'a> {
    pub fn new(run: &'a Run, worker: &Worker) -> Self {
        let words = vec![0_u64; run.table.words + LINE_BYTES / 8];
        let span = |start: *mut u8, bytes| start.addr() as u64..start.addr() as u64 + bytes;
        Self {
            run,
            first_word: words.as_ptr().align_offset(LINE_BYTES),
            words,
            local: span(worker.local, worker.local_bytes),
            private: span(worker.private, worker.private_bytes),
            totals: Totals::new(run.table),
        }
    }

    fn enter(&mut self, key: u64) -> u64 {
        let trace = self.run.traced.binary_search(&key).map_or(0, |index| index as u64 + 1);
        self.words.as_mut_ptr().wrapping_add(self.first_word).expose_provenance() as u64 | trace << TRACE_SHIFT
    }

    fn step(&self, trace: u64, block: usize, active: u64) {
        let shares = &self.run.table.blocks[block].shares;
        if let Some(&(line, _)) = shares.first() {
            let instructions = shares.iter().map(|(_, counts)| counts[Counter::Instructions]).sum();
            self.run.traces[trace as usize - 1].lock().push(Step { line, active, instructions });
        }
    }

    /// Charges the site's old pattern, and remembers the new one.
    fn replace_pattern(&mut self, index: usize, active: u64, addresses: &[u64]) {
        self.charge_pattern(index);
        let (site, warp) = (&self.run.table.sites[index], self.run.table.warp);
        let words = &mut self.words[self.first_word..];
        let pattern = &mut words[site.first_word..site.mask_word(warp)];
        if site.is_narrow() {
            let narrow = bytemuck::cast_slice_mut::<_, u32>(pattern).iter_mut();
            narrow.zip(addresses).for_each(|(to, address)| *to = address.wrapping_sub(self.local.start) as u32);
        } else {
            pattern.copy_from_slice(addresses);
        }
        words[site.mask_word(warp)] = active;
        words[site.shift_words(warp).start] = 1;
    }

    fn charge_pattern(&mut self, index: usize) {
        let (site, warp) = (&self.run.table.sites[index], self.run.table.warp);
        let Some(memory) = site.memory else { return };
        let (remembered, shifts) = self.words[self.first_word..].split_at_mut(site.shift_words(warp).start);
        let (active, mut addresses) =
            (remembered[site.mask_word(warp)], &remembered[site.first_word..][..warp as usize]);
        let mut widened;
        if site.is_narrow() {
            widened = [0; MAX_SUB_GROUP_SIZE as usize];
            widened.iter_mut().zip(bytemuck::cast_slice::<_, u32>(addresses)).for_each(|(to, &from)| *to = from.into());
            addresses = &widened[..warp as usize];
        }
        let (pattern, skew) = (Pattern { memory, active, addresses }, self.run.skew(site));
        for (grains, times) in (0..).zip(&mut shifts[..site.shift_words(warp).len()]).filter(|(_, times)| **times > 0) {
            let shift = u64::wrapping_sub(grains * site.grain, skew);
            pattern.charge(site, shift, std::mem::take(times), &mut self.totals.sites[index]);
        }
    }

    /// Lanes that point into different memories make a request each.
    fn charge_generic(&mut self, index: usize, site: &Site, active: u64, addresses: &[u64]) {
        let inside = |span: &Range<u64>| -> u64 {
            lanes_of(active).filter(|&lane| span.contains(&addresses[lane])).map(|lane| 1 << lane).sum()
        };
        let (local, private) = (inside(&self.local), inside(&self.private));
        for (memory, active) in [(Memory::Local, local), (Memory::Global, active & !local & !private)] {
            if active != 0 {
                let totals = &mut self.totals.sites[index];
                totals.counts[site.operation.requests(memory)] += site.pieces.len() as u64;
                Pattern { memory, active, addresses }.charge(site, 0, 1, totals);
            }
        }
    }
}

impl Watch for ProfilerThread<'_> {
    fn begin_group(&mut self, _: u64) {}

    fn serve(&mut self, number: u32, mut call: softwarp_engine::Call) {
        let (active, first) = (call.active, call.active.trailing_zeros() as usize);
        // SAFETY: each of the profiler's calls has one operand.
        let (operands, _) = unsafe { call.rows(1) };
        match Call::from_number(number) {
            Call::Enter => operands[first] = self.enter(operands[first]),
            Call::Step(block) => self.step(operands[first], block, active),
            Call::Access(index) => match &self.run.table.sites[index] {
                Site { memory: Some(_), .. } => self.replace_pattern(index, active, operands),
                site => self.charge_generic(index, site, active, operands),
            },
        }
    }
}

impl Drop for ProfilerThread<'_> {
    fn drop(&mut self) {
        (0..self.run.table.sites.len()).for_each(|index| self.charge_pattern(index));
        for (counted, block) in self.totals.blocks.iter_mut().zip(&self.run.table.blocks) {
            counted.copy_from_slice(&self.words[self.first_word + block.first_word..][..BLOCK_WORDS]);
        }
        self.run.totals.lock().add(&self.totals);
    }
}
