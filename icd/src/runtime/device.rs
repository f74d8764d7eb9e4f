//! The platform and its one device.

use super::allocation::Allocations;
use super::scheduler::Scheduler;
use crate::error::Error;
use crate::handle::{Identity, object};
use opencl_sys::*;
use softwarp_engine::{DeviceProfile, DeviceType, Engine, Settings};
use std::io::Write;
use std::sync::{Arc, LazyLock};

/// The alignment of every allocation and of a sub-buffer's origin: the size of `long16`.
pub const BASE_ALIGNMENT: usize = 128;

pub const IMAGE2D_MAX_EXTENT: usize = 16384;
pub const IMAGE3D_MAX_EXTENT: usize = 2048;
pub const IMAGE_MAX_ARRAY_SIZE: usize = 2048;
/// In pixels.
pub const IMAGE_MAX_BUFFER_SIZE: usize = 1 << 27;
/// In pixels, for the row pitch and the address of a 2D image made from a buffer.
pub const IMAGE_ALIGNMENT: usize = 1;

pub struct Platform {
    identity: Identity,
    /// Absent if the settings are wrong.
    pub device: Option<Arc<Device>>,
}

object!(Platform, "platform", CL_INVALID_PLATFORM, |_| None);

pub static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(|| {
    // The hook belongs to this library's own copy of the standard library.
    std::panic::set_hook(Box::new(|panic| log::error!("{panic}")));
    // Only a user's own setting can be wrong, and no call could tell them why the device is missing.
    let device = Device::new().inspect_err(|error| drop(writeln!(std::io::stderr(), "softwarp: {error}")));
    Arc::new(Platform { identity: Identity::default(), device: device.ok().map(Arc::new) })
});

pub struct Device {
    identity: Identity,
    pub engine: Arc<Engine>,
    pub allocations: Arc<Allocations>,
    pub(super) scheduler: &'static Scheduler,
}

object!(Device, "device", CL_INVALID_DEVICE, |_| None);

impl Device {
    fn new() -> Result<Self, softwarp_engine::Error> {
        let settings = Settings::from_env()?;
        softwarp_engine::start_log(&settings);
        crate::tools::start(&settings)?;
        let engine = Engine::new(settings)?;
        Ok(Self {
            identity: Identity::default(),
            allocations: Arc::new(Allocations::new(engine.clone())),
            scheduler: Scheduler::new(engine.threads(), engine.settings().shuffle),
            engine,
        })
    }

    pub fn profile(&self) -> &DeviceProfile {
        self.engine.profile()
    }

    /// The error for passing one of the profile's limits.
    pub fn refuse(&self, code: cl_int, reason: String) -> Error {
        Error::new(code, self.engine.refuse(reason).to_string())
    }

    pub fn device_type(&self) -> cl_device_type {
        match self.engine.settings().device_type {
            DeviceType::Gpu => CL_DEVICE_TYPE_GPU,
            DeviceType::Cpu => CL_DEVICE_TYPE_CPU,
            DeviceType::Accelerator => CL_DEVICE_TYPE_ACCELERATOR,
        }
    }
}
