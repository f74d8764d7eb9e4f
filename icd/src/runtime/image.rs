//! What makes a memory object an image.

use opencl_sys::*;

pub struct Image {
    pub object_type: cl_mem_object_type,
    descriptor: Box<[u64]>,
}

impl Image {
    /// The address of the descriptor that kernels are given.
    pub fn descriptor_address(&self) -> usize {
        self.descriptor.as_ptr().expose_provenance()
    }
}
