//! Translates SPIR-V into LLVM assembly.
#![forbid(unsafe_code)]

mod error;

pub use error::Error;

/// Whether the bytes start with SPIR-V's magic number, in either byte order.
pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&[3, 2, 0x23, 7]) || bytes.starts_with(&[7, 0x23, 2, 3])
}

/// Writes a module as LLVM assembly. `constants` has the zero-extended values of specialization constants, by id.
pub fn translate(_bytes: &[u8], _constants: &[(u32, u64)]) -> Result<String, Error> {
    Err(Error::Unsupported("a translator".into()))
}

/// The id and the size in bytes of each specialization constant. Refuses a module that is damaged or not for OpenCL.
pub fn specialization_constants(_bytes: &[u8]) -> Result<Vec<(u32, u32)>, Error> {
    Err(Error::Unsupported("a translator".into()))
}
