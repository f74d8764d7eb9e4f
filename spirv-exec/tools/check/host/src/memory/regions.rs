//! The table of allocations, live and lately freed, and of what the host has mapped.

use super::bits::overlap;
use super::{Kind, Region, Rights};
use parking_lot::{Mutex, RwLock};
use softwarp_abi::tool::{Checks, Fault};
use softwarp_engine::Memory;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A pointer this close to an allocation counts as having been made from it.
const RED_ZONE: usize = 1024;
/// Freed memory is held back up to this size, so that a stale pointer finds it and not a newer allocation.
const QUARANTINE_BYTES: usize = 256 << 20;

pub struct Regions {
    follows_unset: bool,
    /// By the start of their surroundings.
    table: RwLock<BTreeMap<u64, Arc<Region>>>,
    quarantine: Mutex<(VecDeque<Memory>, usize)>,
    mappings: Mutex<Vec<Mapping>>,
}

struct Mapping {
    owner: u64,
    address: u64,
    rows: Vec<Mapped>,
}

#[derive(Clone)]
pub struct Mapped {
    pub bytes: Range<u64>,
    pub is_for_writing: bool,
}

impl Regions {
    pub(crate) fn new(checks: Checks) -> Self {
        let (table, quarantine, mappings) = Default::default();
        Self { follows_unset: checks.has(Fault::Uninitialized), table, quarantine, mappings }
    }

    /// The bytes to leave on each side of an allocation.
    pub fn red_zone(alignment: usize) -> usize {
        RED_ZONE.max(alignment)
    }

    /// Takes note of the allocation that lies in `storage`, between red zones.
    pub fn add(&self, storage: &Memory, red_zone: usize, kind: Kind, rights: Rights, is_coarse: bool) {
        let (start, red_zone) = (storage.as_ptr().addr() as u64, red_zone as u64);
        let bytes = start + red_zone..start + storage.len() as u64 - red_zone;
        let region = Region::new(bytes, red_zone, kind, rights, is_coarse, is_coarse && self.follows_unset);
        self.table.write().insert(start, Arc::new(region));
    }

    pub fn release(&self, storage: Memory) {
        if let Some(region) = self.table.read().get(&(storage.as_ptr().addr() as u64)) {
            region.is_freed.store(true, Relaxed);
            self.forget_mappings(region.bytes.start as usize);
        }
        let (blocks, bytes) = &mut *self.quarantine.lock();
        *bytes += storage.footprint();
        blocks.push_back(storage);
        while *bytes > QUARANTINE_BYTES && blocks.len() > 1 {
            let oldest = blocks.pop_front().expect("there are two");
            self.table.write().remove(&(oldest.as_ptr().addr() as u64));
            *bytes -= oldest.footprint();
        }
    }

    /// The allocation that an address is in or near, and the addresses for which the answer is the same.
    pub(crate) fn find(&self, address: u64) -> (Option<Arc<Region>>, Range<u64>) {
        let table = self.table.read();
        match table.range(..=address).next_back().map(|(_, region)| region) {
            Some(region) if region.surroundings.contains(&address) => {
                (Some(region.clone()), region.surroundings.clone())
            }
            before => {
                let end = table.range(address..).next().map_or(u64::MAX, |(&start, _)| start);
                (None, before.map_or(0, |region| region.surroundings.end)..end)
            }
        }
    }

    /// For what the host or a transfer writes: rows of one length, within one allocation or none.
    pub fn mark_set(&self, length: usize, starts: impl IntoIterator<Item = usize>) {
        let mut starts = starts.into_iter().map(|start| start as u64).peekable();
        if let Some((Some(region), _)) = starts.peek().map(|&first| self.find(first)) {
            starts.for_each(|start| region.mark_set(start..start.saturating_add(length as u64)));
        }
    }

    /// `owner` tells the maps of one memory object from another's.
    pub fn map(&self, owner: usize, length: usize, starts: impl Iterator<Item = usize>, is_for_writing: bool) {
        let starts: Vec<_> = starts.collect();
        if is_for_writing {
            self.mark_set(length, starts.iter().copied());
        }
        let row = |&start: &usize| Mapped { bytes: start as u64..start.saturating_add(length) as u64, is_for_writing };
        let (address, rows) = (starts.first().map_or(0, |&first| first as u64), starts.iter().map(row).collect());
        self.mappings.lock().push(Mapping { owner: owner as u64, address, rows });
    }

    pub fn unmap(&self, owner: usize, address: usize) {
        let mut mappings = self.mappings.lock();
        let is_meant = |mapping: &Mapping| (mapping.owner, mapping.address) == (owner as u64, address as u64);
        // Maps of one address cannot be told apart, so the stricter goes first.
        let meant = mappings.iter().enumerate().filter(|(_, mapping)| is_meant(mapping));
        if let Some((index, _)) = meant.max_by_key(|(_, mapping)| mapping.rows.iter().any(|row| row.is_for_writing)) {
            mappings.swap_remove(index);
        }
    }

    /// The owner for a map of SVM. Maps of fine-grained memory mean nothing, and have none.
    pub fn owner_of_shared(&self, address: usize) -> Option<usize> {
        self.find(address as u64).0.filter(|region| region.is_coarse).map(|region| region.bytes.start as usize)
    }

    pub fn forget_mappings(&self, owner: usize) {
        self.mappings.lock().retain(|mapping| mapping.owner != owner as u64);
    }

    pub(crate) fn mapped_within(&self, bytes: &Range<u64>) -> Vec<Mapped> {
        let mappings = self.mappings.lock();
        mappings.iter().flat_map(|mapping| &mapping.rows).filter(|row| overlap(&row.bytes, bytes)).cloned().collect()
    }
}
