//! Memory objects. The device shares the host's memory, so each is one range of addresses that never moves.

use super::allocation::Purpose;
use super::context::{Context, Destructors};
use super::device::BASE_ALIGNMENT;
use super::image::Image;
use super::transfer::Shape;
use crate::error::{Result, bail, ensure};
use crate::handle::{Identity, object};
use crate::tools::check;
use opencl_sys::*;
use parking_lot::Mutex;
use std::sync::Arc;

pub struct Memory {
    pub identity: Identity,
    pub context: Arc<Context>,
    /// With what it inherits from its parent.
    pub flags: cl_mem_flags,
    /// As the application gave them.
    pub properties: Vec<cl_mem_properties>,
    pub size: usize,
    /// Absent for a buffer.
    pub image: Option<Image>,
    pub destructors: Destructors,
    address: usize,
    storage: Storage,
    /// An object without a parent keeps those of its parts and views too.
    mappings: Mutex<Vec<Mapping>>,
}

object!(Memory, "memory object", CL_INVALID_MEM_OBJECT, |memory| Some(&memory.context));

/// Where an object's bytes are.
pub enum Storage {
    Fresh,
    /// At the application's address, which it keeps valid.
    Host(usize),
    Within {
        parent: Arc<Memory>,
        offset: usize,
    },
}

/// A region that the host has mapped.
#[derive(Clone, Copy, Debug)]
pub struct Mapping {
    pub address: usize,
    pub size: usize,
    pub flags: cl_map_flags,
    shape: Shape,
    /// The key of the object that was mapped.
    owner: usize,
}

impl Mapping {
    fn writes(&self) -> bool {
        self.flags & !CL_MAP_READ != 0
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        self.writes() && other.writes() && self.shape.overlaps(self.address, &other.shape, other.address)
    }
}

impl Memory {
    /// Makes a buffer, without properties.
    pub fn new(context: Arc<Context>, flags: cl_mem_flags, size: usize, storage: Storage) -> Result<Self> {
        let address = match &storage {
            Storage::Fresh => context.device.allocations.allocate(&context, size, BASE_ALIGNMENT, Purpose::Object)?,
            Storage::Host(address) => *address,
            Storage::Within { parent, offset } => {
                parent.check_range(*offset, size)?;
                parent.address + offset
            }
        };
        let (identity, properties, destructors, mappings) = Default::default();
        Ok(Self { identity, context, flags, properties, size, image: None, destructors, address, storage, mappings })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn object_type(&self) -> cl_mem_object_type {
        self.image.as_ref().map_or(CL_MEM_OBJECT_BUFFER, |image| image.layout.image_type.code)
    }

    /// The object that this one is a part or a view of, and the offset in it.
    pub fn parent(&self) -> Option<(&Arc<Memory>, usize)> {
        match &self.storage {
            Storage::Within { parent, offset } => Some((parent, *offset)),
            _ => None,
        }
    }

    /// Whether both are, or are parts of, one object.
    pub fn shares_storage_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.root(), other.root())
    }

    pub fn root(&self) -> &Self {
        self.parent().map_or(self, |(parent, _)| parent.root())
    }

    pub fn check_range(&self, offset: usize, size: usize) -> Result<()> {
        if offset > self.size || size > self.size - offset {
            bail!(CL_INVALID_VALUE, "{size} bytes at offset {offset} do not fit an object of {} bytes", self.size);
        }
        Ok(())
    }

    /// Records a map of a box that lies inside the object, and gives its address.
    pub fn map(&self, offset: usize, shape: Shape, flags: cl_map_flags) -> Result<usize> {
        let mapping = Mapping { address: self.address + offset, size: shape.span()?, flags, shape, owner: self.key() };
        let mut mappings = self.root().mappings.lock();
        ensure!(
            !mappings.iter().any(|other| mapping.conflicts_with(other)),
            CL_INVALID_OPERATION,
            "the region overlaps one that is still mapped for writing"
        );
        mappings.push(mapping);
        Ok(mapping.address)
    }

    pub fn unmap(&self, address: usize) -> Result<()> {
        let mut mappings = self.root().mappings.lock();
        let matching =
            mappings.iter().enumerate().filter(|(_, each)| (each.owner, each.address) == (self.key(), address));
        // Maps of one address cannot be told apart, so the one that could refuse a later map goes first.
        let Some((index, _)) = matching.max_by_key(|(_, mapping)| mapping.writes()) else {
            bail!(CL_INVALID_VALUE, "{address:#x} is not a mapping of this memory object");
        };
        mappings.remove(index);
        Ok(())
    }

    pub fn mappings(&self) -> Vec<Mapping> {
        self.root().mappings.lock().iter().filter(|mapping| mapping.owner == self.key()).copied().collect()
    }

    pub fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.root().mappings.lock().retain(|mapping| mapping.owner != self.key());
        check::checker().into_iter().for_each(|checker| checker.regions.forget_mappings(self.key()));
        self.destructors.run(self.identity.handle());
        if let Storage::Fresh = self.storage {
            self.context.device.allocations.free(self.address);
        }
    }
}
