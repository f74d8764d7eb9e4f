//! Why a module is refused.

/// Why a module cannot be translated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the SPIR-V module is damaged: {0}")]
    Damaged(String),
    #[error("the SPIR-V module is a Vulkan or OpenGL shader; this device takes OpenCL kernels (capability Kernel)")]
    Shader,
    #[error("the SPIR-V module has 32-bit addresses; this device is 64-bit, so compile it for spirv64")]
    Addresses32,
    #[error("the SPIR-V module needs {0}, which this device does not support")]
    Unsupported(String),
    #[error("the SPIR-V module is past a limit: {0}")]
    TooLarge(&'static str),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! damaged {
    ($($message:tt)*) => { $crate::Error::Damaged(format!($($message)*)) };
}

macro_rules! unsupported {
    ($($message:tt)*) => { $crate::Error::Unsupported(format!($($message)*)) };
}

pub(crate) use {damaged, unsupported};
