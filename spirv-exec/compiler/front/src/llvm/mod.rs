//! The front end's view of LLVM: untyped handles, which suit code that rewrites any module.
//!
//! A handle is valid while its module lives and it has not been erased. Like LLVM's C interface, a method expects
//! the kind of value that its name implies. The `unsafe` blocks here rely on both.

mod builder;
mod clang;
mod debug;
mod function;
mod module;
mod types;
mod value;

pub use builder::Builder;
pub use clang::{Files, run_clang};
pub use debug::name_functions;
pub use function::{Attribute, Position};
pub use inkwell::llvm_sys::{LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMTypeKind as TypeKind};
pub use module::{
    ModuleExt, Unrolling, initialize, parse_assembly, promote_variables_of_long_functions, read_bitcode,
    read_bitcode_for, verify_each_pass,
};
pub use types::{Layout, Space, Type};
pub use value::Value;

use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use std::borrow::Cow;
use std::ffi::{CStr, c_char};

/// Calls LLVM's C interface or a shim.
macro_rules! ffi {
    ($call:expr) => {
        // SAFETY: handles are valid and of the expected kind; see the module's documentation.
        unsafe { $call }
    };
}
use ffi;

/// The bytes that `get` returns with their length. They live as long as the object that holds them.
fn bytes<'a>(get: impl FnOnce(&mut usize) -> *const c_char) -> &'a [u8] {
    let mut length = 0;
    let start = get(&mut length);
    if start.is_null() { &[] } else { ffi!(std::slice::from_raw_parts(start.cast(), length)) }
}

/// Like [`bytes`], for the functions that count with a narrower integer.
fn text<'a>(get: impl FnOnce(&mut u32) -> *const c_char) -> Cow<'a, str> {
    String::from_utf8_lossy(bytes(|length| {
        let mut narrow = 0;
        let start = get(&mut narrow);
        *length = narrow as usize;
        start
    }))
}

fn check(error: LLVMErrorRef) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    let message = ffi!(LLVMGetErrorMessage(error));
    let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    ffi!(LLVMDisposeErrorMessage(message));
    Err(text)
}

/// Follows a linked list. It is safe to erase the element that was last given.
fn chain<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |pointer: *mut T| (!pointer.is_null()).then_some(pointer);
    std::iter::successors(present(first), move |&current| present(ffi!(next(current))))
}
