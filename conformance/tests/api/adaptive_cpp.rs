//! The calls that AdaptiveCpp's OpenCL back end makes, in its order.

use crate::spirv::compile;
use crate::support::*;

const COUNT: usize = 256;
const ALLOCATION_TYPE: cl_uint = 0x419a;
const DEVICE_MEMORY: cl_uint = 0x4198;
/// Host, device and shared allocations.
const INDIRECT_ACCESS: [cl_uint; 3] = [0x4200, 0x4201, 0x4202];

type Allocate = unsafe extern "C" fn(cl_context, cl_device_id, *const u64, usize, cl_uint, *mut cl_int) -> *mut c_void;
type Describe = unsafe extern "C" fn(cl_context, *const c_void, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
type Free = unsafe extern "C" fn(cl_context, *mut c_void) -> cl_int;
type Fill = unsafe extern "C" fn(
    cl_command_queue,
    *mut c_void,
    *const u8,
    usize,
    usize,
    cl_uint,
    *const cl_event,
    *mut cl_event,
) -> cl_int;
type Transfer = unsafe extern "C" fn(
    cl_command_queue,
    cl_bool,
    *mut c_void,
    *const c_void,
    usize,
    cl_uint,
    *const cl_event,
    *mut cl_event,
) -> cl_int;

/// Captures arrive one by one, and a pointer arrives bare or inside a struct.
const KERNEL: &str = "
typedef struct { global int *address; } Wrapped;
kernel void _Z18__acpp_sscp_kernelI5ScaleEvRKT_(global int *out, Wrapped in, short factor) {
    int *from = in.address, *to = out;
    to[get_global_id(0)] += from[get_global_id(0)] * factor;
}";

fn only_kernel(cl: &Session) -> Owned {
    let program = built(cl.spirv(&compile(KERNEL, &["-O2"])).unwrap(), "-cl-uniform-work-group-size");
    kernel_of(&program, &query!(clGetProgramInfo(program.handle, CL_PROGRAM_KERNEL_NAMES)).unwrap().text())
}

fn switch_on(kernel: &Owned, setting: cl_uint) {
    check!(clSetKernelExecInfo(kernel.handle, setting, size_of::<cl_bool>(), std::ptr::from_ref(&CL_TRUE).cast()));
}

#[test]
fn the_device_has_what_the_back_end_looks_for() {
    let info = |name| query!(clGetDeviceInfo(device(), name)).unwrap();
    assert!(info(CL_DEVICE_VERSION).text().starts_with("OpenCL 3."));
    assert!(info(CL_DEVICE_IL_VERSION).text().contains("SPIR-V"));
    assert!(info(CL_DEVICE_EXTENSIONS).text().contains("cl_intel_unified_shared_memory"));
    assert_ne!(info(CL_DEVICE_SVM_CAPABILITIES).value::<u64>() & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM, 0);
}

#[test]
fn usm_pointers_are_passed_as_plain_values() {
    let (cl, size) = (Session::new(), COUNT * size_of::<i32>());
    let (context, queue) = (cl.context.handle, cl.queue.handle);
    let (allocate, describe) =
        (extension::<Allocate>("clDeviceMemAllocINTEL"), extension::<Describe>("clGetMemAllocInfoINTEL"));
    let (fill, copy) = (extension::<Fill>("clEnqueueMemFillINTEL"), extension::<Transfer>("clEnqueueMemcpyINTEL"));
    let [input, output] = [(); 2].map(|()| create!(allocate(context, device(), &0, size, 0)).unwrap());
    assert_eq!(query!(describe(context, input, ALLOCATION_TYPE)).unwrap().value::<cl_uint>(), DEVICE_MEMORY);

    let mut values = Vec::from_iter(0..COUNT as i32);
    check!(copy(queue, CL_FALSE, input, values.as_ptr().cast(), size, 0, null(), null_mut()));
    check!(fill(queue, output, &0, 1, size, 0, null(), null_mut()));
    let kernel = only_kernel(&cl);
    // The second half of an allocation: a pointer need not be to its start.
    set_arguments(&kernel, &[&output.wrapping_byte_add(size / 2), &input, &-3i16]);
    INDIRECT_ACCESS.iter().for_each(|&setting| switch_on(&kernel, setting));
    let launch = cl.enqueue(&kernel, &[COUNT / 2], Some(&[64]), &[]).unwrap();

    let other = cl.sibling(0);
    check!(clEnqueueBarrierWithWaitList(other.queue.handle, 1, &launch.handle, null_mut()));
    check!(copy(other.queue.handle, CL_FALSE, values.as_mut_ptr().cast(), output, size, 0, null(), null_mut()));
    other.finish();
    assert_eq!(values, Vec::from_iter((0..COUNT as i32).map(|index| -3 * (index - COUNT as i32 / 2).max(0))));
    for allocation in [input, output] {
        check!(extension::<Free>("clMemFreeINTEL")(context, allocation));
    }
}

#[test]
fn system_memory_is_reached_through_a_captured_pointer() {
    let cl = Session::new();
    let output = unsafe { clSVMAlloc(cl.context.handle, 0, COUNT * size_of::<i32>(), 0) };
    let results = || unsafe { std::slice::from_raw_parts_mut(output.cast::<i32>(), COUNT) };
    results().fill(1);
    let (kernel, mut input) = (only_kernel(&cl), Vec::from_iter(0..COUNT as i32));
    switch_on(&kernel, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM);
    cl.launch(&kernel, &[COUNT], Some(&[128]), &[&output, &input.as_mut_ptr().cast::<c_void>(), &2i16]);
    assert_eq!(results(), Vec::from_iter(input.iter().map(|value| 2 * value + 1)));
    unsafe { clSVMFree(cl.context.handle, output) };
}
