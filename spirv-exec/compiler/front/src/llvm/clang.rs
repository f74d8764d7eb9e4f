//! Calls clang.

use super::{bytes, ffi, initialize};
use inkwell::context::Context;
use inkwell::llvm_sys::prelude::*;
use inkwell::module::Module;
use std::ffi::{CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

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

fn unpack<'a>(state: *mut c_void, start: *const c_char, size: usize) -> (&'a mut State<'a>, &'a [u8]) {
    let text = bytes(|length| {
        *length = size;
        start
    });
    // SAFETY: clang passes back the state of `run_clang`, which nothing else touches during the call.
    (unsafe { &mut *state.cast() }, text)
}

extern "C" fn read(state: *mut c_void, path: *const c_char, size: usize) -> File {
    let (state, path) = unpack(state, path, size);
    let Some(text) = state.files.read(Path::new(OsStr::from_bytes(path))) else {
        return File { text: std::ptr::null(), size: 0, identity: 0 };
    };
    let file = File { text: text.as_ptr(), size: text.len() - 1, identity: text.as_ptr() as u64 };
    state.lent.push(text);
    file
}

extern "C" fn log(state: *mut c_void, text: *const c_char, size: usize) {
    let (state, text) = unpack(state, text, size);
    state.log = String::from_utf8_lossy(text).into_owned();
}

/// Takes the arguments of `clang -cc1`. Gives the module unless there were errors, and the diagnostics.
pub fn run_clang<'c>(
    context: &'c Context,
    arguments: &[CString],
    files: &mut dyn Files,
) -> (Option<Module<'c>>, String) {
    initialize();
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    let mut state = State { files, lent: Vec::new(), log: String::new() };
    let host = Host { state: (&raw mut state).cast(), read, log };
    let module = ffi!(softwarp_clang(context.raw(), arguments.as_ptr(), arguments.len(), host));
    ((!module.is_null()).then(|| ffi!(Module::new(module))), state.log)
}
