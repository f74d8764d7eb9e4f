//! Reads and writes the memory that a kernel is about to, by address.

use std::ptr::with_exposed_provenance_mut as pointer;

/// An element of 1, 2, 4 or 8 bytes.
///
/// # Safety
/// The bytes must be readable.
#[inline(always)]
pub unsafe fn load(address: u64, bytes: u64) -> u64 {
    let address = address as usize;
    // SAFETY: as the caller says.
    unsafe {
        match bytes {
            4 => pointer::<u32>(address).read_unaligned().into(),
            8 => pointer::<u64>(address).read_unaligned(),
            2 => pointer::<u16>(address).read_unaligned().into(),
            _ => pointer::<u8>(address).read().into(),
        }
    }
}

/// # Safety
/// The bytes must be writable.
#[inline(always)]
pub unsafe fn store(address: u64, bytes: u64, value: u64) {
    let address = address as usize;
    // SAFETY: as the caller says.
    unsafe {
        match bytes {
            4 => pointer::<u32>(address).write_unaligned(value as u32),
            8 => pointer::<u64>(address).write_unaligned(value),
            2 => pointer::<u16>(address).write_unaligned(value as u16),
            _ => pointer::<u8>(address).write(value as u8),
        }
    }
}

/// # Safety
/// The bytes must be writable.
pub unsafe fn fill(address: u64, bytes: u64, value: u8) {
    // SAFETY: as the caller says.
    unsafe { pointer::<u8>(address as usize).write_bytes(value, bytes as usize) }
}
