//! The table of all live device memory: the storage of buffers and images, SVM and USM.

use super::context::Context;
use super::device::BASE_ALIGNMENT;
use crate::error::{Error, Result};
use crate::tools::check;
use opencl_sys::*;
use parking_lot::RwLock;
use softwarp_checker::Regions;
use softwarp_engine::Engine;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The storage of a buffer or an image.
    Object,
    Svm {
        flags: cl_svm_mem_flags,
    },
    Usm {
        kind: cl_unified_shared_memory_type_intel,
        flags: cl_mem_alloc_flags_intel,
        has_device: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub address: usize,
    pub size: usize,
    pub purpose: Purpose,
    /// The address of the context.
    owner: usize,
}

impl Allocation {
    /// Whether the bytes lie inside.
    pub fn holds(&self, address: usize, size: usize) -> bool {
        address.checked_sub(self.address).is_some_and(|offset| offset <= self.size && size <= self.size - offset)
    }
}

pub struct Allocations {
    engine: Arc<Engine>,
    table: RwLock<Table>,
}

#[derive(Default)]
struct Table {
    by_address: BTreeMap<usize, (Allocation, softwarp_engine::Memory)>,
    bytes: u64,
}

impl Allocations {
    pub(super) fn new(engine: Arc<Engine>) -> Self {
        Self { engine, table: RwLock::default() }
    }

    /// Returns the address of fresh memory, counted against the device's global memory.
    pub fn allocate(&self, context: &Context, size: usize, alignment: usize, purpose: Purpose) -> Result<usize> {
        let red_zone = check::checker().map_or(0, |_| Regions::red_zone(alignment));
        let storage = self.engine.allocate(size + 2 * red_zone, alignment.max(BASE_ALIGNMENT));
        let storage = storage.map_err(|error| Error::new(CL_MEM_OBJECT_ALLOCATION_FAILURE, error.to_string()))?;
        let address = storage.as_ptr().expose_provenance() + red_zone;
        let mut table = self.table.write();
        let (used, total) = (table.bytes, self.engine.profile().global_memory);
        if used + size as u64 > total {
            let reason = format!("{size} more bytes do not fit the global memory: {used} of {total} are in use");
            return Err(context.device.refuse(CL_MEM_OBJECT_ALLOCATION_FAILURE, reason));
        }
        table.bytes += size as u64;
        check::note_allocation(&storage, red_zone, purpose);
        table.by_address.insert(address, (Allocation { address, size, purpose, owner: owner(context) }, storage));
        Ok(address)
    }

    pub fn free(&self, address: usize) {
        let mut table = self.table.write();
        let Some((allocation, storage)) = table.by_address.remove(&address) else { return };
        table.bytes -= allocation.size as u64;
        drop(table);
        if let Some(checker) = check::checker() {
            checker.regions.release(storage);
        }
    }

    pub(super) fn free_all_of(&self, context: &Context) {
        let table = self.table.read();
        let owned = table.by_address.iter().filter(|(_, (allocation, _))| allocation.owner == owner(context));
        let addresses: Vec<usize> = owned.map(|(&address, _)| address).collect();
        drop(table);
        addresses.into_iter().for_each(|address| self.free(address));
    }

    pub fn all_shared(&self) -> Vec<Allocation> {
        let table = self.table.read();
        table.by_address.values().map(|entry| entry.0).filter(|found| found.purpose != Purpose::Object).collect()
    }

    /// The context's SVM or USM allocation that holds these bytes.
    pub fn shared(&self, context: &Context, address: usize, size: usize) -> Option<Allocation> {
        let found = self.table.read().by_address.range(..=address).next_back()?.1.0;
        (found.owner == owner(context) && found.purpose != Purpose::Object && found.holds(address, size))
            .then_some(found)
    }
}

fn owner(context: &Context) -> usize {
    ptr::from_ref(context).addr()
}
