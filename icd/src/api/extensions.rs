//! The functions that are found by name, and the library's only exported symbols.

use super::platform::{self, check_platform};
use super::prelude::*;
use super::{global_variables, kernel, kernel_arguments, launch, program, queue, usm};

fn function(name: &str) -> Result<*mut c_void> {
    Ok(match name {
        "clIcdGetPlatformIDsKHR" => platform::clGetPlatformIDs as _,
        // Loaders ask for this one by name too.
        "clGetPlatformInfo" => platform::clGetPlatformInfo as _,
        "clCreateProgramWithILKHR" => program::clCreateProgramWithIL as _,
        "clCreateCommandQueueWithPropertiesKHR" => queue::clCreateCommandQueueWithProperties as _,
        "clGetKernelSubGroupInfoKHR" => kernel::clGetKernelSubGroupInfo as _,
        "clGetKernelSuggestedLocalWorkSizeKHR" => launch::clGetKernelSuggestedLocalWorkSize as _,
        "clHostMemAllocINTEL" => usm::clHostMemAllocINTEL as _,
        "clDeviceMemAllocINTEL" => usm::clDeviceMemAllocINTEL as _,
        "clSharedMemAllocINTEL" => usm::clSharedMemAllocINTEL as _,
        "clMemFreeINTEL" => usm::clMemFreeINTEL as _,
        "clMemBlockingFreeINTEL" => usm::clMemBlockingFreeINTEL as _,
        "clGetMemAllocInfoINTEL" => usm::clGetMemAllocInfoINTEL as _,
        "clSetKernelArgMemPointerINTEL" => kernel_arguments::clSetKernelArgSVMPointer as _,
        "clEnqueueMemFillINTEL" => usm::clEnqueueMemFillINTEL as _,
        "clEnqueueMemsetINTEL" => usm::clEnqueueMemsetINTEL as _,
        "clEnqueueMemcpyINTEL" => usm::clEnqueueMemcpyINTEL as _,
        "clEnqueueMigrateMemINTEL" => usm::clEnqueueMigrateMemINTEL as _,
        "clEnqueueMemAdviseINTEL" => usm::clEnqueueMemAdviseINTEL as _,
        "clEnqueueReadGlobalVariableINTEL" => global_variables::clEnqueueReadGlobalVariableINTEL as _,
        "clEnqueueWriteGlobalVariableINTEL" => global_variables::clEnqueueWriteGlobalVariableINTEL as _,
        // Asking is how programs find out, so this is no failure.
        _ => std::ptr::null_mut(),
    })
}

#[entry(no_status)]
fn clGetExtensionFunctionAddress(func_name: Text) -> Result<*mut c_void> {
    function(&func_name.required("func_name")?)
}

#[entry(no_status)]
fn clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id, func_name: Text) -> Result<*mut c_void> {
    check_platform(platform)?;
    function(&func_name.required("func_name")?)
}

/// Exports forwarders rather than the entry points: the loader defines the same names, so the dynamic linker would
/// bind the dispatch table's slots to the loader, which would then call itself for ever.
macro_rules! export {
    ($($symbol:literal $forwarder:ident($($parameter:ident: $type:ty),*) -> $result:ty = $entry:path;)*) => {$(
        #[unsafe(export_name = $symbol)]
        unsafe extern "C" fn $forwarder($($parameter: $type),*) -> $result {
            // SAFETY: the caller's promises are passed on.
            unsafe { $entry($($parameter),*) }
        }
    )*};
}

export! {
    "clIcdGetPlatformIDsKHR" platform_ids(room: cl_uint, platforms: *mut cl_platform_id, count: *mut cl_uint) -> cl_int
        = platform::clGetPlatformIDs;
    "clGetPlatformInfo" platform_info(id: Handle, query: cl_uint, room: usize, value: Handle, size: *mut usize) -> cl_int
        = platform::clGetPlatformInfo;
    "clGetExtensionFunctionAddress" function_address(name: *const c_char) -> *mut c_void
        = clGetExtensionFunctionAddress;
}
