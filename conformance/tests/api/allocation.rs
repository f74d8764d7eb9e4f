//! What new memory holds, where it lies, and what it costs the process.

use crate::support::*;
use std::fs;

const SIZES: [usize; 5] = [4, 1000, 70_000, 1 << 20, 5 << 20];
const DIRT: u8 = 0x55;

type AllocateUsm = unsafe extern "C" fn(cl_context, *const u64, usize, cl_uint, *mut cl_int) -> *mut c_void;
type FreeUsm = unsafe extern "C" fn(cl_context, *mut c_void) -> cl_int;

fn new_buffer(cl: &Session, size: usize) -> Owned {
    Owned::new(create!(clCreateBuffer(cl.context.handle, 0, size, null_mut())).unwrap(), clReleaseMemObject)
}

/// Gives what the bytes held, and leaves dirt in them.
fn soil(address: *mut c_void, size: usize) -> Vec<u8> {
    let bytes = unsafe { std::slice::from_raw_parts_mut(address.cast::<u8>(), size) };
    let held = bytes.to_vec();
    bytes.fill(DIRT);
    held
}

fn soil_buffer(cl: &Session, buffer: &Owned, size: usize) -> Vec<u8> {
    let (queue, buffer, flags) = (cl.queue.handle, buffer.handle, CL_MAP_READ | CL_MAP_WRITE);
    let mapped = create!(clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, size, 0, null(), null_mut())).unwrap();
    let held = soil(mapped, size);
    check!(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, null(), null_mut()));
    cl.finish();
    held
}

fn soil_new_buffer(cl: &Session, size: usize) -> Vec<u8> {
    soil_buffer(cl, &new_buffer(cl, size), size)
}

fn soil_new_image(cl: &Session, size: usize) -> Vec<u8> {
    let mut format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT8 };
    let width = (1..=4096).rfind(|&width| size.is_multiple_of(width)).unwrap();
    let image = create!(clCreateImage2D(cl.context.handle, 0, &mut format, width, size / width, 0, null_mut()));
    let image = Owned::new(image.unwrap(), clReleaseMemObject);
    let (queue, origin, region) = (cl.queue.handle, [0; 3], [width, size / width, 1]);
    let (origin, region, mut held) = (origin.as_ptr(), region.as_ptr(), vec![1; size]);
    let target = held.as_mut_ptr().cast();
    check!(clEnqueueReadImage(queue, image.handle, CL_TRUE, origin, region, 0, 0, target, 0, null(), null_mut()));
    let colour = [u32::from(DIRT); 4];
    check!(clEnqueueFillImage(queue, image.handle, colour.as_ptr().cast(), origin, region, 0, null(), null_mut()));
    cl.finish();
    held
}

fn soil_new_svm(cl: &Session, size: usize) -> Vec<u8> {
    let svm = unsafe { clSVMAlloc(cl.context.handle, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, size, 0) };
    let held = soil(svm, size);
    unsafe { clSVMFree(cl.context.handle, svm) };
    held
}

fn soil_new_usm(cl: &Session, size: usize) -> Vec<u8> {
    let (allocate, free): (AllocateUsm, FreeUsm) = (extension("clHostMemAllocINTEL"), extension("clMemFreeINTEL"));
    let usm = create!(allocate(cl.context.handle, null(), size, 0)).unwrap();
    let held = soil(usm, size);
    check!(free(cl.context.handle, usm));
    held
}

/// Each kind gets the memory that the one before has just soiled and released.
fn check_new_memory_holds(pattern: [u8; 4]) {
    let cl = Session::new();
    for size in SIZES {
        drop(std::hint::black_box(vec![DIRT; size]));
        for soil_new in [soil_new_buffer, soil_new_image, soil_new_svm, soil_new_usm, soil_new_buffer] {
            assert!(soil_new(&cl, size) == pattern.repeat(size / 4), "{size} bytes");
        }
    }
}

#[test]
fn new_and_recycled_memory_holds_zeros() {
    in_own_process(&[], || check_new_memory_holds([0; 4]));
}

#[test]
fn shuffling_fills_new_memory_with_a_pattern() {
    in_own_process(&[("SOFTWARP_SHUFFLE", "1")], || check_new_memory_holds(0x7ffd_cdcd_u32.to_ne_bytes()));
}

#[test]
fn a_range_rounded_up_past_a_buffer_corrupts_nothing() {
    in_own_process(&[], || {
        let cl = Session::new();
        let kernel = cl.kernel("kernel void k(global int4 *v) { v[get_global_id(0)] = -1; }", "");
        // The last two are 1000 and 100 rows of 1000 elements, rounded up to 1024 and 112 rows.
        for (elements, range) in [(1, 1024), (1000, 1024), (1025, 2048), (1_000_000, 1_024_000), (100_000, 112_000)] {
            let contents = vec![7; 4 * elements];
            let neighbours = [(); 4].map(|()| (cl.buffer(&contents), contents.clone()));
            for (buffer, _) in neighbours.iter().step_by(2) {
                cl.launch(&kernel, &[range], None, &[buffer]);
                assert!(cl.read(buffer).iter().all(|&value| value == -1));
            }
            assert!(neighbours.iter().skip(1).step_by(2).all(|(buffer, _)| cl.read(buffer) == contents));
            assert!(neighbours.iter().all(|(_, on_heap)| *on_heap == contents));
        }
    });
}

fn mappings() -> usize {
    fs::read_to_string("/proc/self/maps").unwrap().lines().count()
}

fn status_mib(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse::<usize>().unwrap() >> 10
}

#[test]
fn many_small_buffers_take_few_mappings_and_give_them_back() {
    in_own_process(&[], || {
        let cl = Session::new();
        let (mappings_before, mapped_before) = (mappings(), status_mib("VmSize:"));
        let mut buffers: Vec<_> = (0..100_000).map(|_| Some(new_buffer(&cl, 64))).collect();
        // Holes would split a run of mappings that the system had merged.
        buffers.iter_mut().step_by(2).for_each(|buffer| *buffer = None);
        assert!(mappings() < mappings_before + 1000, "{} mappings", mappings());
        drop(buffers);
        assert!(status_mib("VmSize:") < mapped_before + 400, "{} MiB are mapped", status_mib("VmSize:"));
    });
}

#[test]
fn released_memory_goes_back_to_the_system_and_returns_as_zeros() {
    const SIZE: usize = 200_000;
    in_own_process(&[], || {
        let (cl, before) = (Session::new(), status_mib("RssAnon:"));
        let soiled = |_| {
            let buffer = new_buffer(&cl, SIZE);
            assert!(soil_buffer(&cl, &buffer, SIZE) == [0; SIZE]);
            buffer
        };
        let buffers: Vec<_> = (0..1000).map(soiled).collect();
        assert!(status_mib("RssAnon:") > before + 180);
        // The survivors are spread over all mappings, so that none can simply be unmapped.
        let _survivors: Vec<_> = buffers.into_iter().step_by(30).collect();
        assert!(status_mib("RssAnon:") < before + 80, "{} MiB are resident", status_mib("RssAnon:"));
        let _again: Vec<_> = (0..500).map(soiled).collect();
    });
}

#[test]
fn a_forked_child_has_its_own_copy_of_each_buffer() {
    in_own_process(&[("SOFTWARP_THREADS", "1")], || {
        let cl = Session::new();
        let buffers = SIZES.map(|size| (new_buffer(&cl, size), size));
        let check_and_soil = || {
            for (buffer, size) in &buffers {
                assert!(soil_buffer(&cl, buffer, *size) == vec![0; *size]);
                assert!(soil_new_svm(&cl, *size) == vec![0; *size]);
            }
        };
        in_a_fork(check_and_soil);
        check_and_soil();
    });
}
