//! What a kernel reaches outside itself. An error is a sentence, to which the interpreter adds the place.

use crate::WorkItem;
use softwarp_abi::launch::Service;
use softwarp_ir::{Access, LocationId, Space, Variable, VariableId};

/// Elements have 1, 2, 4 or 8 bytes, and are zero-extended.
pub trait Memory {
    /// The address of a variable, for the work-item with this linear local id.
    fn variable(&mut self, id: VariableId, variable: &Variable, item: u64) -> u64;

    /// The address of a `local` argument, from its word.
    fn local_argument(&mut self, offset: u64) -> u64;

    fn space_of(&self, address: u64) -> Space;

    fn load(&mut self, address: u64, size: u32, access: Access) -> Result<u64, String>;

    fn store(&mut self, address: u64, size: u32, value: u64, access: Access) -> Result<(), String>;

    /// Gives the old element. Memory that other threads use must make this atomic.
    fn compare_exchange(
        &mut self,
        address: u64,
        size: u32,
        expected: u64,
        value: u64,
        access: Access,
    ) -> Result<u64, String> {
        let old = self.load(address, size, access)?;
        if old == expected {
            self.store(address, size, value, access)?;
        }
        Ok(old)
    }

    /// Each resident work-group has a slot, with its own `local` and private memory. What follows is about this one.
    fn select_slot(&mut self, slot: usize);

    /// A work-group is about to start, so what the last one left in the slot is free.
    fn clear_slot(&mut self);
}

pub trait Host {
    /// Performs a service for one work-item.
    fn serve(&mut self, memory: &mut dyn Memory, service: Service, operands: &[u64]) -> Result<u64, String>;

    /// Sees each access before it happens.
    fn observe(&mut self, _touch: &Touch) {}
}

/// A host that refuses every service.
pub struct NoServices;

impl Host for NoServices {
    fn serve(&mut self, _: &mut dyn Memory, service: Service, _: &[u64]) -> Result<u64, String> {
        Err(format!("the service `{service}` is not available"))
    }
}

/// One work-item's access to memory.
#[derive(Clone, Copy, Debug)]
pub struct Touch<'a> {
    pub kind: TouchKind,
    pub address: u64,
    /// Of all its elements.
    pub size: u32,
    pub access: Access,
    pub item: &'a WorkItem,
    pub location: Option<LocationId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TouchKind {
    Read,
    Write,
    Update,
}
