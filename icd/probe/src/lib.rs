//! Does what a program does: opens the ICD loader, lists its platforms, and runs a kernel on one.
//! `softwarp doctor` uses it, and sees none of OpenCL's types.

use anyhow::{Result, bail, ensure};
use libloading::Library;
use opencl_sys::*;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

const LOADER: &str = "libOpenCL.so.1";
/// The work-items of the kernel that is run.
pub const ITEMS: usize = 1000;

type Handle = *mut c_void;

/// Calls a function of the loader, which must not be linked: it may be what is missing.
macro_rules! call {
    ($loader:expr, $name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {
        $loader.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name).as_bytes())?($($argument),*)
    };
}

/// Calls a function that returns an error code.
macro_rules! request {
    ($loader:expr, $name:ident($($arguments:tt)*)) => {{
        let status = call!($loader, $name($($arguments)*) -> cl_int);
        ensure!(status == CL_SUCCESS, "{} gave the error {status}", stringify!($name));
    }};
}

/// Calls a function that returns an object, and an error code through its last argument.
macro_rules! create {
    ($loader:expr, $name:ident($($arguments:tt)*)) => {{
        let mut status = CL_SUCCESS;
        let object = call!($loader, $name($($arguments)*, &mut status => *mut cl_int) -> Handle);
        ensure!(status == CL_SUCCESS, "{} gave the error {status}", stringify!($name));
        object
    }};
}

pub struct Loader(&'static Library);

pub struct Platform {
    pub name: String,
    handle: Handle,
    loader: &'static Library,
}

impl Loader {
    pub fn open() -> Result<Self> {
        // SAFETY: this is the library that every OpenCL program loads.
        let library = unsafe { Library::new(LOADER) }?;
        // A platform's objects and threads outlive the probe.
        Ok(Self(Box::leak(Box::new(library))))
    }

    pub fn platforms(&self) -> Result<Vec<Platform>> {
        let (mut handles, mut count) = ([null_mut(); 64], 0);
        // SAFETY: the types are the specification's, and the array has the size given.
        unsafe {
            request!(self.0, clGetPlatformIDs(handles.len() as cl_uint => cl_uint, handles.as_mut_ptr() => *mut Handle,
                &mut count => *mut cl_uint));
        }
        handles.into_iter().take(count as usize).map(|handle| self.platform(handle)).collect()
    }

    fn platform(&self, handle: Handle) -> Result<Platform> {
        let mut name = [0u8; 1024];
        // SAFETY: the types are the specification's, and the buffer has the size given.
        unsafe {
            request!(self.0, clGetPlatformInfo(handle => Handle, CL_PLATFORM_NAME => cl_uint,
                name.len() => usize, name.as_mut_ptr() => *mut u8, null_mut() => *mut usize));
        }
        Ok(Platform { name: CStr::from_bytes_until_nul(&name)?.to_string_lossy().into(), handle, loader: self.0 })
    }
}

impl Platform {
    /// Builds a kernel, runs it on the first device, and checks its result.
    pub fn run_kernel(&self) -> Result<()> {
        run_kernel(self.loader, self.handle)
    }
}

fn run_kernel(loader: &Library, platform: Handle) -> Result<()> {
    let (mut device, mut squares) = (null_mut(), [0u32; ITEMS]);
    // SAFETY: the types are the specification's, and each pointer is to a live value of the size given.
    unsafe {
        request!(loader, clGetDeviceIDs(platform => Handle, CL_DEVICE_TYPE_ALL => u64, 1 => cl_uint,
            &mut device => *mut Handle, null_mut() => *mut cl_uint));
        let context = create!(loader, clCreateContext(null_mut() => Handle, 1 => cl_uint, &device => *const Handle,
            null_mut() => Handle, null_mut() => Handle));
        let queue = create!(loader, clCreateCommandQueue(context => Handle, device => Handle, 0 => u64));
        let kernel = build_kernel(loader, context, device)?;
        let buffer = create!(loader, clCreateBuffer(context => Handle, CL_MEM_WRITE_ONLY => u64,
            size_of_val(&squares) => usize, null_mut() => Handle));
        request!(loader, clSetKernelArg(kernel => Handle, 0 => cl_uint, size_of::<Handle>() => usize, &buffer => *const Handle));
        request!(loader, clEnqueueNDRangeKernel(queue => Handle, kernel => Handle, 1 => cl_uint, null() => *const usize,
            &ITEMS => *const usize, null() => *const usize, 0 => cl_uint, null_mut() => Handle, null_mut() => Handle));
        request!(loader, clEnqueueReadBuffer(queue => Handle, buffer => Handle, CL_TRUE => cl_uint, 0 => usize,
            size_of_val(&squares) => usize, squares.as_mut_ptr() => *mut u32, 0 => cl_uint, null_mut() => Handle,
            null_mut() => Handle));
    }
    ensure!(squares.iter().zip(0..).all(|(&square, item): (_, u32)| square == item * item), "its result is wrong");
    Ok(())
}

/// # Safety
/// The context must be the device's.
unsafe fn build_kernel(loader: &Library, context: Handle, device: Handle) -> Result<Handle> {
    // The time keeps the build out of the cache, so that the compiler process is tried too.
    let source = c"/* __TIME__ */ kernel void square(global uint *out) { uint i = get_global_id(0); out[i] = i * i; }";
    let mut log = vec![0u8; 1 << 16];
    // SAFETY: the types are the specification's, and each pointer is to a live value of the size given.
    unsafe {
        let program = create!(loader, clCreateProgramWithSource(context => Handle, 1 => cl_uint,
            &source.as_ptr() => *const *const c_char, null() => *const usize));
        let status = call!(loader, clBuildProgram(program => Handle, 0 => cl_uint, null_mut() => Handle,
            c"".as_ptr() => *const c_char, null_mut() => Handle, null_mut() => Handle) -> cl_int);
        if status != CL_SUCCESS {
            request!(loader, clGetProgramBuildInfo(program => Handle, device => Handle, CL_PROGRAM_BUILD_LOG => cl_uint,
                log.len() => usize, log.as_mut_ptr() => *mut u8, null_mut() => *mut usize));
            bail!("its build failed:\n{}", CStr::from_bytes_until_nul(&log)?.to_string_lossy().trim_end());
        }
        Ok(create!(loader, clCreateKernel(program => Handle, c"square".as_ptr() => *const c_char)))
    }
}
