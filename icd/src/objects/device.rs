//! The device.

use crate::error::Error;
use crate::handle::{Identity, object};
use opencl_sys::*;
use softwarp_engine::{DeviceProfile, DeviceType, Engine};
use softwarp_runtime as runtime;
use std::sync::Arc;

pub const IMAGE2D_MAX_EXTENT: usize = 16384;
pub const IMAGE3D_MAX_EXTENT: usize = 2048;
pub const IMAGE_MAX_ARRAY_SIZE: usize = 2048;
/// In pixels.
pub const IMAGE_MAX_BUFFER_SIZE: usize = 1 << 27;
/// In pixels, for the row pitch and the address of a 2D image made from a buffer.
pub const IMAGE_ALIGNMENT: usize = 1;

pub struct Device {
    identity: Identity,
    pub core: Arc<runtime::Device>,
}

object!(Device, "device", CL_INVALID_DEVICE, |_| None);

impl Device {
    pub fn new(core: Arc<runtime::Device>) -> Self {
        Self { identity: Identity::default(), core }
    }

    pub fn engine(&self) -> &Arc<Engine> {
        self.core.engine()
    }

    pub fn profile(&self) -> &DeviceProfile {
        self.core.profile()
    }

    /// The error for passing one of the profile's limits.
    pub fn refuse(&self, code: cl_int, reason: String) -> Error {
        Error::new(code, self.engine().refuse(reason).to_string())
    }

    pub fn device_type(&self) -> cl_device_type {
        match self.engine().settings().device_type {
            DeviceType::Gpu => CL_DEVICE_TYPE_GPU,
            DeviceType::Cpu => CL_DEVICE_TYPE_CPU,
            DeviceType::Accelerator => CL_DEVICE_TYPE_ACCELERATOR,
        }
    }
}
