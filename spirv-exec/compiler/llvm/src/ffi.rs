//! What all calls of LLVM's C interface and of the shims share.

use llvm_sys::core::{LLVMDisposeMemoryBuffer, LLVMDisposeMessage, LLVMGetBufferSize, LLVMGetBufferStart};
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use llvm_sys::prelude::LLVMMemoryBufferRef;
use std::ffi::{CStr, c_char};

pub const UNNAMED: *const c_char = c"".as_ptr();

/// Calls into LLVM.
macro_rules! ffi {
    ($call:expr) => {
        // SAFETY: the pointers come from live handles whose classes were checked; see the crate's rules.
        unsafe { $call }
    };
}

/// The pointer of a value that must be of one of these classes.
macro_rules! checked {
    ($value:expr, $($class:ident)|+) => {
        $value.raw_as(&[$($class),+])
    };
}

/// Declares methods that read one property of a value of the given classes.
macro_rules! properties {
    ($($(#[$doc:meta])* $name:ident: $($class:ident)|+ => $getter:ident -> $result:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> $result {
            let raw = checked!(self, $($class)|+);
            $crate::ffi::FromRaw::from_raw(self.module(), ffi!($getter(raw)))
        }
    )*};
}

/// Makes the result of a property from what LLVM returned.
pub trait FromRaw<'m, Raw> {
    fn from_raw(module: &'m crate::Module<'m>, raw: Raw) -> Self;
}

impl<T> FromRaw<'_, T> for T {
    fn from_raw(_: &crate::Module, raw: T) -> T {
        raw
    }
}

impl FromRaw<'_, llvm_sys::prelude::LLVMBool> for bool {
    fn from_raw(_: &crate::Module, raw: llvm_sys::prelude::LLVMBool) -> bool {
        raw != 0
    }
}

/// Copies bytes that LLVM holds. `start` may be null if there are none.
pub fn copy_bytes(start: *const c_char, length: usize) -> Vec<u8> {
    if start.is_null() { Vec::new() } else { ffi!(std::slice::from_raw_parts(start.cast(), length)).to_vec() }
}

pub fn copy_text(start: *const c_char, length: usize) -> String {
    String::from_utf8(copy_bytes(start, length))
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

pub fn take_message(message: *mut c_char) -> String {
    let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    ffi!(LLVMDisposeMessage(message));
    text
}

pub fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    let bytes = copy_bytes(ffi!(LLVMGetBufferStart(buffer)), ffi!(LLVMGetBufferSize(buffer)));
    ffi!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}

pub fn take_error(error: LLVMErrorRef) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    let message = ffi!(LLVMGetErrorMessage(error));
    let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    ffi!(LLVMDisposeErrorMessage(message));
    Err(text)
}
