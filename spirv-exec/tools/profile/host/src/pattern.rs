//! What a warp's addresses cost on a GPU.

use crate::record::SiteTotals;
use serde::{Deserialize, Serialize};
use softwarp_abi::variant::MAX_SUB_GROUP_SIZE;
use softwarp_profiler_pass::{BANK_BYTES, BANK_ROW_BYTES, BANKS, Memory, Operation, Piece, SECTOR_BYTES, Site};

const LANES: usize = MAX_SUB_GROUP_SIZE as usize;

/// One request, to show to the user. Of two, the greater is the worse.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Example {
    /// The sectors or the passes beyond those that it needs.
    pub excess: u64,
    /// A bit for each active lane.
    pub active: u64,
    /// For each active lane, from the start of the lowest sector or bank that the request touches.
    pub offsets: Vec<u64>,
    pub bytes: u64,
    pub memory: Memory,
}

pub struct Pattern<'a> {
    pub memory: Memory,
    pub active: u64,
    /// By lane.
    pub addresses: &'a [u64],
}

pub fn lanes_of(mask: u64) -> impl Iterator<Item = usize> + Clone {
    let rest = std::iter::successors(Some(mask), |bits| Some(bits & bits.wrapping_sub(1)));
    rest.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
}

impl Pattern<'_> {
    /// Adds the cost of running the site `times` times, with `shift` added to every address.
    pub fn charge(&self, site: &Site, shift: u64, times: u64, totals: &mut SiteTotals) {
        let mut buffer = [0; LANES];
        for &Piece { offset, bytes } in &site.pieces {
            let shift = shift.wrapping_add(offset);
            let excess = if site.operation == Operation::Atomic {
                let sorted = self.sorted(self.active, shift, &mut buffer);
                sorted.chunk_by(|a, b| a == b).map(|same| same.len() as u64 - 1).max().unwrap_or(0)
            } else if self.memory == Memory::Local {
                self.bank_conflicts(shift, bytes, &mut buffer)
            } else {
                let sorted = self.sorted(self.active, shift, &mut buffer);
                let [sectors, needed] = site.operation.sectors();
                let (touched, least) = (units::<SECTOR_BYTES>(sorted, bytes), units::<1>(sorted, bytes));
                totals.counts[sectors] += times * touched;
                totals.counts[needed] += times * least.div_ceil(SECTOR_BYTES);
                touched - least.div_ceil(SECTOR_BYTES)
            };
            if site.operation == Operation::Atomic || self.memory == Memory::Local {
                totals.counts[site.operation.conflicts()] += times * excess;
            }
            self.offer(site, excess, shift, bytes, &mut totals.worst);
        }
    }

    fn sorted<'b>(&self, mask: u64, shift: u64, buffer: &'b mut [u64; LANES]) -> &'b [u64] {
        let sorted = &mut buffer[..mask.count_ones() as usize];
        sorted.iter_mut().zip(lanes_of(mask)).for_each(|(to, lane)| *to = self.addresses[lane].wrapping_add(shift));
        sorted.sort_unstable();
        sorted
    }

    /// A request is served in phases of as many lanes as one row of banks can feed. In each pass of a phase, a bank
    /// gives one word, to all the lanes that want it.
    fn bank_conflicts(&self, shift: u64, bytes: u64, buffer: &mut [u64; LANES]) -> u64 {
        let phase_lanes = BANK_ROW_BYTES / bytes.next_power_of_two().max(BANK_BYTES);
        let phases = (0..self.addresses.len()).step_by(phase_lanes as usize);
        let masks = phases.map(|first| self.active & ((1 << phase_lanes) - 1) << first).filter(|&mask| mask != 0);
        let conflicts = masks.map(|mask| {
            let (mut words_in_bank, mut next) = ([0_u8; BANKS as usize], 0);
            for address in self.sorted(mask, shift, buffer) {
                let end = (address + bytes).div_ceil(BANK_BYTES);
                (next.max(address / BANK_BYTES)..end).for_each(|word| words_in_bank[(word % BANKS) as usize] += 1);
                next = end;
            }
            u64::from(words_in_bank.into_iter().max().unwrap_or(1) - 1)
        });
        conflicts.sum()
    }

    /// Keeps the greatest example, so that the order in which warps run does not matter.
    fn offer(&self, site: &Site, excess: u64, shift: u64, bytes: u64, worst: &mut Option<Example>) {
        let rank = (excess, self.active);
        if worst.as_ref().is_some_and(|known| rank < (known.excess, known.active)) {
            return;
        }
        let addresses = lanes_of(self.active).map(|lane| self.addresses[lane].wrapping_add(shift));
        let in_sectors = self.memory == Memory::Global && site.operation != Operation::Atomic;
        let unit = if in_sectors { SECTOR_BYTES } else { BANK_BYTES };
        let start = addresses.clone().min().unwrap_or(0) / unit * unit;
        let offsets = addresses.map(|address| address - start);
        let wins =
            |known: &Example| rank > (known.excess, known.active) || offsets.clone().gt(known.offsets.iter().copied());
        if worst.as_ref().is_none_or(wins) {
            let (active, memory) = (self.active, self.memory);
            *worst = Some(Example { excess, active, offsets: offsets.collect(), bytes, memory });
        }
    }
}

/// How many aligned units are touched by `bytes` bytes from each address.
fn units<const UNIT: u64>(sorted: &[u64], bytes: u64) -> u64 {
    let (mut count, mut next) = (0, 0);
    for address in sorted {
        let end = (address + bytes).div_ceil(UNIT);
        count += end - next.max(address / UNIT);
        next = end;
    }
    count
}
