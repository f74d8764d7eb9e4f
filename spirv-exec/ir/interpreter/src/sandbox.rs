//! Memory that the interpreter owns. Each block is far from all others, so a stray access is an error.

use crate::Memory;
use softwarp_ir::{Access, Space, Storage, Variable, VariableId};
use std::collections::HashMap;

/// An address is its block's number, above this many bits of offset.
const OFFSET_BITS: u32 = 40;

struct Block {
    space: Space,
    bytes: Vec<u8>,
    slot: usize,
}

#[derive(Default)]
pub struct Sandbox {
    blocks: Vec<Block>,
    slot: usize,
    /// By slot, and by the work-item for a private one.
    variables: HashMap<(usize, VariableId, u64), u64>,
    /// By slot and word.
    local_arguments: HashMap<(usize, u64), u64>,
    /// The address of the program's data.
    pub program_data: u64,
    /// What `local` and private memory hold when a group starts.
    pub filler: u8,
}

impl Sandbox {
    /// Gives the address, which is also the word of a pointer argument in any space.
    pub fn allocate(&mut self, space: Space, bytes: Vec<u8>) -> u64 {
        self.blocks.push(Block { space, bytes, slot: self.slot });
        (self.blocks.len() as u64) << OFFSET_BITS
    }

    fn locate(address: u64) -> (usize, usize) {
        (((address >> OFFSET_BITS) as usize).wrapping_sub(1), (address % (1 << OFFSET_BITS)) as usize)
    }

    /// From an address to the end of its block.
    pub fn bytes(&mut self, address: u64) -> Option<&mut [u8]> {
        let (block, offset) = Self::locate(address);
        self.blocks.get_mut(block)?.bytes.get_mut(offset..)
    }

    fn element(&mut self, address: u64, size: u32) -> Result<&mut [u8], String> {
        let element = self.bytes(address).and_then(|bytes| bytes.get_mut(..size as usize));
        element.ok_or_else(|| format!("the {size} bytes at {address:#x} are out of bounds"))
    }
}

impl Memory for Sandbox {
    fn variable(&mut self, id: VariableId, variable: &Variable, item: u64) -> u64 {
        let key = (self.slot, id, if variable.storage == Storage::Private { item } else { 0 });
        if let Some(&address) = self.variables.get(&key) {
            return address;
        }
        let address = match &variable.storage {
            Storage::Private => self.allocate(Space::Private, vec![self.filler; variable.size as usize]),
            Storage::Local => self.allocate(Space::Local, vec![self.filler; variable.size as usize]),
            Storage::Program { offset } => self.program_data + offset,
            Storage::Constant { bytes } => self.allocate(Space::Constant, bytes.clone()),
        };
        self.variables.insert(key, address);
        address
    }

    fn local_argument(&mut self, address: u64) -> u64 {
        let key = (self.slot, address);
        if !self.local_arguments.contains_key(&key) {
            let size = self.bytes(address).map_or(0, |bytes| bytes.len());
            let copy = self.allocate(Space::Local, vec![self.filler; size]);
            self.local_arguments.insert(key, copy);
        }
        self.local_arguments[&key]
    }

    fn space_of(&self, address: u64) -> Space {
        self.blocks.get(Self::locate(address).0).map_or(Space::Global, |block| block.space)
    }

    fn load(&mut self, address: u64, size: u32, _: Access) -> Result<u64, String> {
        let mut word = [0; 8];
        word[..size as usize].copy_from_slice(self.element(address, size)?);
        Ok(u64::from_le_bytes(word))
    }

    fn store(&mut self, address: u64, size: u32, value: u64, _: Access) -> Result<(), String> {
        self.element(address, size)?.copy_from_slice(&value.to_le_bytes()[..size as usize]);
        Ok(())
    }

    fn select_slot(&mut self, slot: usize) {
        self.slot = slot;
    }

    fn clear_slot(&mut self) {
        let own = self.blocks.iter_mut().filter(|block| block.slot == self.slot);
        let temporary = own.filter(|block| matches!(block.space, Space::Private | Space::Local));
        temporary.for_each(|block| block.bytes.fill(self.filler));
    }
}
