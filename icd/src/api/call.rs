//! The one wrapper that every entry point runs in. It stops panics, logs calls and explains errors.

use crate::error::{Error, Result};
use crate::handle::{self, Handle, Object};
use opencl_sys::{CL_SUCCESS, cl_int};
use std::ffi::c_void;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::Arc;

/// A C argument as the application passed it.
pub struct Argument {
    name: &'static str,
    /// As the entry point spells it, such as `cl_mem_flags`.
    type_name: &'static str,
    value: Value,
}

pub enum Value {
    Signed(i64),
    Unsigned(u64),
    Pointer(*mut c_void),
}

impl Argument {
    pub fn new(name: &'static str, type_name: &'static str, value: impl Into<Value>) -> Self {
        Self { name, type_name, value: value.into() }
    }

    fn object(&self) -> Option<Arc<dyn Object>> {
        if let Value::Pointer(pointer) = self.value { handle::find(pointer) } else { None }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_symbolic = self.type_name.starts_with("cl_") && !matches!(self.type_name, "cl_uint" | "cl_bool");
        write!(out, "{}=", self.name.trim_start_matches('_'))?;
        match self.value {
            Value::Signed(value) => write!(out, "{value}"),
            Value::Unsigned(value) if is_symbolic => write!(out, "{value:#x}"),
            Value::Unsigned(value) => write!(out, "{value}"),
            Value::Pointer(pointer) => write!(out, "{pointer:p}"),
        }
    }
}

macro_rules! values {
    ($(<$($generic:ident),*> $type:ty => |$value:ident| $conversion:expr;)*) => {$(
        impl<$($generic),*> From<$type> for Value {
            fn from($value: $type) -> Self {
                $conversion
            }
        }
    )*};
}

macro_rules! callback_values {
    ($(($($parameter:ident),*))*) => {
        values! {$(
            <$($parameter),*> Option<unsafe extern "C" fn($($parameter),*)>
                => |callback| Value::Pointer(callback.map_or(ptr::null_mut(), |callback| callback as *mut c_void));
        )*}
    };
}

values! {
    <> i32 => |value| Self::Signed(value.into());
    <> u32 => |value| Self::Unsigned(value.into());
    <> u64 => |value| Self::Unsigned(value);
    <> usize => |value| Self::Unsigned(value as u64);
    <T> *const T => |pointer| Self::Pointer(pointer.cast_mut().cast());
    <T> *mut T => |pointer| Self::Pointer(pointer.cast());
}

callback_values! { (A) (A, B) (A, B, C) (A, B, C, D) }

/// What an entry point may return. An error comes with it only if C gets both a pointer and an error code.
pub trait Returned {
    fn into_c(self) -> (*mut c_void, Result<()>);
}

impl Returned for () {
    fn into_c(self) -> (*mut c_void, Result<()>) {
        (ptr::null_mut(), Ok(()))
    }
}

impl Returned for *mut c_void {
    fn into_c(self) -> (*mut c_void, Result<()>) {
        (self, Ok(()))
    }
}

impl<T: Object> Returned for Arc<T> {
    fn into_c(self) -> (Handle, Result<()>) {
        (handle::retain(self), Ok(()))
    }
}

impl Returned for (Handle, Result<()>) {
    fn into_c(self) -> Self {
        self
    }
}

pub struct Outcome {
    pub value: *mut c_void,
    pub status: cl_int,
}

impl Outcome {
    /// # Safety
    /// `status` is null or writable.
    pub unsafe fn deliver(self, status: *mut cl_int) -> *mut c_void {
        // SAFETY: as the caller promises.
        if let Some(status) = unsafe { status.as_mut() } {
            *status = self.status;
        }
        self.value
    }
}

#[inline]
pub fn run<T: Returned>(
    name: &'static str,
    arguments: impl FnOnce() -> Vec<Argument>,
    body: impl FnOnce() -> Result<T>,
) -> Outcome {
    let (value, result) = match panic::catch_unwind(AssertUnwindSafe(|| body().map(T::into_c))) {
        Ok(Ok(returned)) => returned,
        Ok(Err(error)) => (ptr::null_mut(), Err(error)),
        Err(panic) => (ptr::null_mut(), Err(Error::from_panic(panic))),
    };
    if result.is_err() || log::max_level() == log::LevelFilter::Trace {
        record(name, &arguments(), value, &result);
    }
    Outcome { value, status: result.map_or_else(|error| error.code, |()| CL_SUCCESS) }
}

#[cold]
fn record(name: &str, arguments: &[Argument], value: *mut c_void, result: &Result<()>) {
    let call = || format!("{name}({})", arguments.iter().map(Argument::to_string).collect::<Vec<_>>().join(", "));
    match result {
        Ok(()) if value.is_null() => log::trace!("{}", call()),
        Ok(()) => log::trace!("{} = {value:p}", call()),
        Err(error) => {
            log::warn!("{}: {error}", call());
            let object = arguments.iter().filter_map(Argument::object).find(|object| object.owner().is_some());
            if let Some(context) = object.as_deref().and_then(Object::owner) {
                context.report(name, error);
            }
        }
    }
}
