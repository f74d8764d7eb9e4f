//! Calls clang.

use crate::ffi::{copy_bytes, copy_text};
use crate::{Context, Module};
use llvm_sys::prelude::*;
use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

/// Clang's `opencl-c-base.h`: the types and macros of OpenCL C.
pub const OPENCL_BASE_HEADER: &[u8] = include_bytes!(concat!(env!("CLANG_INCLUDE"), "/opencl-c-base.h"));

/// All that clang sees of a file system.
pub trait Files {
    /// The contents followed by a zero byte. Two names of one file give the same allocation.
    fn read(&mut self, path: &Path) -> Option<Rc<[u8]>>;
}

#[repr(C)]
struct File {
    text: *const u8,
    size: usize,
    identity: u64,
}

#[repr(C)]
struct Host {
    state: *mut c_void,
    read: extern "C" fn(*mut c_void, *const c_char, usize) -> File,
    log: extern "C" fn(*mut c_void, *const c_char, usize),
}

struct State<'a> {
    files: &'a mut dyn Files,
    /// Keeps alive what clang has been given.
    lent: Vec<Rc<[u8]>>,
    log: String,
}

unsafe extern "C" {
    fn softwarp_clang(_: LLVMContextRef, arguments: *const *const c_char, count: usize, _: Host) -> LLVMModuleRef;
}

fn state_of<'a>(state: *mut c_void) -> &'a mut State<'a> {
    // SAFETY: clang passes back the state of `run_clang`, which nothing else touches during the call.
    unsafe { &mut *state.cast() }
}

extern "C" fn read(state: *mut c_void, path: *const c_char, size: usize) -> File {
    let (state, path) = (state_of(state), copy_bytes(path, size));
    let Some(text) = state.files.read(Path::new(OsStr::from_bytes(&path))) else {
        return File { text: std::ptr::null(), size: 0, identity: 0 };
    };
    assert_eq!(text.last(), Some(&0), "clang reads up to a zero byte");
    let file = File { text: text.as_ptr(), size: text.len() - 1, identity: text.as_ptr() as u64 };
    state.lent.push(text);
    file
}

extern "C" fn log(state: *mut c_void, text: *const c_char, size: usize) {
    state_of(state).log = copy_text(text, size);
}

/// Takes the arguments of `clang -cc1`. Gives the module unless there were errors, and the diagnostics.
pub fn run_clang<'c>(
    context: &'c Context,
    arguments: &[CString],
    files: &mut dyn Files,
) -> (Option<Module<'c>>, String) {
    let arguments = Vec::from_iter(arguments.iter().map(CString::as_c_str).map(CStr::as_ptr));
    let mut state = State { files, lent: Vec::new(), log: String::new() };
    let host = Host { state: (&raw mut state).cast(), read, log };
    let module = ffi!(softwarp_clang(context.0, arguments.as_ptr(), arguments.len(), host));
    ((!module.is_null()).then(|| Module::own(context, module)), state.log)
}
