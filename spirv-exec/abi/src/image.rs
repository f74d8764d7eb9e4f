//! Images and samplers as kernels see them.

/// What an image argument points at. The built-in library declares the same layout.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ImageDescriptor {
    pub data: *mut u8,
    pub row_pitch: u64,
    /// Between the slices of a 3D image or the layers of an array, 1D arrays included.
    pub slice_pitch: u64,
    /// Extents that the image does not have are 1.
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub array_size: u32,
    /// See [`pack_format`].
    pub format: u32,
}

/// A `cl_channel_order` and a `cl_channel_type` in one word.
pub const fn pack_format(channel_order: u32, channel_type: u32) -> u32 {
    channel_order << 16 | channel_type
}

/// A sampler is the bits of OpenCL C's `CLK_*` constants, as in SPIR.
pub mod sampler {
    pub const NORMALIZED_COORDS: u32 = 0x01;
    pub const ADDRESS_NONE: u32 = 0x00;
    pub const ADDRESS_CLAMP_TO_EDGE: u32 = 0x02;
    pub const ADDRESS_CLAMP: u32 = 0x04;
    pub const ADDRESS_REPEAT: u32 = 0x06;
    pub const ADDRESS_MIRRORED_REPEAT: u32 = 0x08;
    pub const FILTER_NEAREST: u32 = 0x10;
    pub const FILTER_LINEAR: u32 = 0x20;
}
