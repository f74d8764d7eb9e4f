//! Runs a case on another OpenCL platform, through the ICD loader.

use crate::Case;
use crate::case::{Buffers, CONTENTS, LOCAL_BYTES};
use anyhow::{Context, Result, ensure};
use cl_sys::*;
use std::ffi::CString;
use std::ptr::{null, null_mut};

/// Makes a call that gives a status.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        // SAFETY: the handles are live, each pointer covers the size given with it, and kernels stay in their buffers.
        let status = unsafe { $function($($argument),*) };
        ensure!(status == CL_SUCCESS, "{} gave {status}", stringify!($function));
    }};
}

/// Makes a call that gives an object, and takes a place for its status last.
macro_rules! create {
    ($function:ident($($argument:expr),*), $release:ident) => {{
        let mut status = CL_SUCCESS;
        // SAFETY: as for `call`.
        let object = unsafe { $function($($argument),*, &mut status) };
        ensure!(status == CL_SUCCESS, "{} gave {status}", stringify!($function));
        Owned(object, $release)
    }};
}

struct Owned(*mut c_void, unsafe extern "system" fn(*mut c_void) -> cl_int);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this is the object's only reference, with the function that releases it.
        unsafe { self.1(self.0) };
    }
}

pub struct Peer {
    queue: Owned,
    context: Owned,
}

fn platform_name(platform: cl_platform_id) -> Result<String> {
    let mut name = [0u8; 1024];
    call!(clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.len(), name.as_mut_ptr().cast(), null_mut()));
    Ok(String::from_utf8_lossy(&name).into())
}

impl Peer {
    pub fn find(name: &str) -> Result<Self> {
        let (mut platforms, mut count, mut device) = ([null_mut(); 16], 0, null_mut());
        call!(clGetPlatformIDs(platforms.len() as u32, platforms.as_mut_ptr(), &mut count));
        let mut present = platforms.into_iter().take(count as usize);
        let platform = present.find(|&platform| platform_name(platform).is_ok_and(|found| found.contains(name)));
        let platform = platform.with_context(|| format!("no platform has `{name}` in its name"))?;
        call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()));
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut()), clReleaseContext);
        Ok(Self { queue: create!(clCreateCommandQueue(context.0, device, 0), clReleaseCommandQueue), context })
    }

    fn build(&self, case: &Case) -> Result<Owned> {
        let (source, options) = (CString::new(case.source())?, CString::new(&*case.setup.options)?);
        let program = create!(clCreateProgramWithSource(self.context.0, 1, &source.as_ptr(), null()), clReleaseProgram);
        call!(clBuildProgram(program.0, 0, null(), options.as_ptr(), None, null_mut()));
        Ok(create!(clCreateKernel(program.0, c"k".as_ptr()), clReleaseKernel))
    }

    pub fn run(&self, case: &Case) -> Result<Buffers> {
        let (kernel, setup, mut contents, mut buffers) = (self.build(case)?, &case.setup, CONTENTS.clone(), Vec::new());
        for (index, bytes) in (0..).zip(&mut contents) {
            let (size, data) = (bytes.len(), bytes.as_mut_ptr().cast());
            let buffer = create!(clCreateBuffer(self.context.0, CL_MEM_COPY_HOST_PTR, size, data), clReleaseMemObject);
            call!(clSetKernelArg(kernel.0, index, size_of::<cl_mem>(), (&raw const buffer.0).cast()));
            buffers.push(buffer);
        }
        let (queue, next) = (self.queue.0, buffers.len() as u32);
        call!(clSetKernelArg(kernel.0, next, LOCAL_BYTES, null()));
        for (index, scalar) in (next + 1..).zip(setup.scalars) {
            call!(clSetKernelArg(kernel.0, index, size_of_val(&scalar), (&raw const scalar).cast()));
        }
        let sizes = [setup.offset, setup.global, setup.local].map(|sizes| sizes.map(|size| size as usize));
        let [offset, global, local] = sizes.each_ref().map(|sizes| sizes.as_ptr());
        call!(clEnqueueNDRangeKernel(queue, kernel.0, setup.work_dim, offset, global, local, 0, null(), null_mut()));
        for (buffer, bytes) in buffers.iter().zip(&mut contents) {
            let (size, data) = (bytes.len(), bytes.as_mut_ptr().cast());
            call!(clEnqueueReadBuffer(queue, buffer.0, CL_TRUE, 0, size, data, 0, null(), null_mut()));
        }
        Ok(contents)
    }
}
