//! Finding the device, and its clock. It is a root device that cannot be partitioned.

use super::platform::{check_listing, check_platform};
use super::prelude::*;
use crate::platform::PLATFORM;
use softwarp_runtime::system;

const TYPES: cl_device_type = CL_DEVICE_TYPE_DEFAULT
    | CL_DEVICE_TYPE_CPU
    | CL_DEVICE_TYPE_GPU
    | CL_DEVICE_TYPE_ACCELERATOR
    | CL_DEVICE_TYPE_CUSTOM;

pub fn find_device(wanted: cl_device_type) -> Result<&'static Arc<Device>> {
    // Some bindings sign-extend CL_DEVICE_TYPE_ALL.
    let is_valid = wanted & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL || (wanted != 0 && wanted & !TYPES == 0);
    ensure!(is_valid, CL_INVALID_DEVICE_TYPE, "{wanted:#x} is not a device type");
    let Some(device) = &PLATFORM.device else { bail!(CL_DEVICE_NOT_FOUND, "a SOFTWARP_* setting is wrong") };
    ensure!(
        wanted & (device.device_type() | CL_DEVICE_TYPE_DEFAULT) != 0,
        CL_DEVICE_NOT_FOUND,
        "the device is not of type {wanted:#x}; SOFTWARP_DEVICE_TYPE chooses its type"
    );
    Ok(device)
}

/// Checks a list of devices. There is one device, so a valid handle belongs to every context.
pub fn check_devices(devices: &[cl_device_id]) -> Result<()> {
    devices.iter().try_for_each(|&device| handle::get::<Device>(device).map(drop))
}

/// For calls in which a null device means the only one.
pub fn check_optional_device(device: cl_device_id) -> Result<()> {
    if device.is_null() { Ok(()) } else { check_devices(&[device]) }
}

#[entry]
fn clGetDeviceIDs(
    platform: cl_platform_id,
    device_type: cl_device_type,
    num_entries: cl_uint,
    devices: Out<cl_device_id>,
    num_devices: Out<cl_uint>,
) -> Result<()> {
    check_platform(platform)?;
    check_listing(num_entries, &devices, &num_devices)?;
    num_devices.set(0);
    devices.set(handle::peek(find_device(device_type)?));
    num_devices.set(1);
    Ok(())
}

#[entry]
fn clRetainDevice(_device: Arc<Device>) -> Result<()> {
    Ok(())
}

#[entry]
fn clReleaseDevice(_device: Arc<Device>) -> Result<()> {
    Ok(())
}

#[entry]
fn clCreateSubDevices(
    _in_device: Arc<Device>,
    _properties: *const cl_device_partition_property,
    _num_devices: cl_uint,
    _out_devices: *mut cl_device_id,
    _num_devices_ret: *mut cl_uint,
) -> Result<()> {
    bail!(CL_INVALID_VALUE, "the device cannot be partitioned; SOFTWARP_THREADS limits the cores that it uses")
}

#[entry]
fn clGetHostTimer(_device: Arc<Device>, host_timestamp: Out<cl_ulong>) -> Result<()> {
    host_timestamp.required("host_timestamp")?.set(system::now());
    Ok(())
}

#[entry]
fn clGetDeviceAndHostTimer(
    _device: Arc<Device>,
    device_timestamp: Out<cl_ulong>,
    host_timestamp: Out<cl_ulong>,
) -> Result<()> {
    let clocks = [device_timestamp.required("device_timestamp")?, host_timestamp.required("host_timestamp")?];
    let now = system::now();
    clocks.iter().for_each(|clock| clock.set(now));
    Ok(())
}
