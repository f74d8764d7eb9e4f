//! A profile from the output of `clinfo --json` on a real machine.

use super::{DeviceProfile, MAX_LOCAL_MEMORY, MAX_WORK_GROUP_SIZE};
use serde_json::Value;
use softwarp_abi::variant::MAX_SUB_GROUP_SIZE;

/// The queries that may give the sub-group size, the most direct first.
const SUB_GROUP_QUERIES: [&str; 4] = [
    "CL_DEVICE_WARP_SIZE_NV",
    "CL_DEVICE_WAVEFRONT_WIDTH_AMD",
    "CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE",
    "CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE",
];

/// Limits above Softwarp's own are lowered to them.
pub fn parse(text: &str, wanted: Option<&str>) -> Result<DeviceProfile, String> {
    let listing: Value =
        serde_json::from_str(text).map_err(|error| format!("not the output of clinfo --json: {error}"))?;
    let device = choose(&listing, wanted)?;
    let number = |query: &str| positive(&device[query]).ok_or(format!("{} has no number for {query}", name(device)));
    let group_size = |size: u64| size.min(MAX_WORK_GROUP_SIZE.into()) as u32;
    let item_size = |dimension: usize| positive(&device["CL_DEVICE_MAX_WORK_ITEM_SIZES"][dimension]);
    let max_work_group_size = group_size(number("CL_DEVICE_MAX_WORK_GROUP_SIZE")?);
    let sub_group_size = SUB_GROUP_QUERIES.iter().find_map(|query| positive(&device[query])).unwrap_or(32);
    let profile = DeviceProfile {
        name: name(device).into(),
        max_work_group_size,
        max_work_item_sizes: [0, 1, 2].map(|dimension| item_size(dimension).map_or(max_work_group_size, group_size)),
        local_memory: number("CL_DEVICE_LOCAL_MEM_SIZE")?.min(MAX_LOCAL_MEMORY),
        constant_memory: number("CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE")?,
        global_memory: number("CL_DEVICE_GLOBAL_MEM_SIZE")?,
        max_allocation: number("CL_DEVICE_MAX_MEM_ALLOC_SIZE")?,
        sub_group_size: 1 << sub_group_size.min(MAX_SUB_GROUP_SIZE.into()).ilog2(),
        opencl_c: if is_beyond_opencl_c_1(device) { 300 } else { 120 },
        fp64: mentions(&device["CL_DEVICE_EXTENSIONS"], "cl_khr_fp64"),
        fp16: mentions(&device["CL_DEVICE_EXTENSIONS"], "cl_khr_fp16"),
        images: device["CL_DEVICE_IMAGE_SUPPORT"] == true,
        denormals: mentions(&device["CL_DEVICE_SINGLE_FP_CONFIG"], "CL_FP_DENORM"),
    };
    Ok(profile.settled())
}

/// The named device, or else the only GPU, or else the only device. Twins count as one.
fn choose<'a>(listing: &'a Value, wanted: Option<&str>) -> Result<&'a Value, String> {
    let all: Vec<_> = members(&listing["devices"]).iter().flat_map(|platform| members(&platform["online"])).collect();
    let is_gpu = |device: &Value| mentions(&device["CL_DEVICE_TYPE"], "CL_DEVICE_TYPE_GPU");
    let has_gpu = all.iter().any(|device| is_gpu(device));
    let is_exact = all.iter().any(|device| Some(name(device)) == wanted);
    let mut matches = all.iter().filter(|device| match wanted {
        Some(wanted) if is_exact => name(device) == wanted,
        Some(wanted) => name(device).to_lowercase().contains(&wanted.to_lowercase()),
        None => is_gpu(device) || !has_gpu,
    });
    match matches.next() {
        Some(first) if matches.all(|other| name(other) == name(first)) => Ok(first),
        _ if all.is_empty() => Err("clinfo lists no device in it".into()),
        _ => Err(format!(
            "it lists {}\nhelp: choose one with `softwarp device-profile FILE --device NAME > profile.toml`",
            all.iter().map(|device| format!("`{}`", name(device))).collect::<Vec<_>>().join(", ")
        )),
    }
}

/// A 3.0 device may name 1.2 as its version of OpenCL C, and list the newer ones apart.
fn is_beyond_opencl_c_1(device: &Value) -> bool {
    mentions(&device["CL_DEVICE_OPENCL_C_ALL_VERSIONS"], "\"3.")
        || ["OpenCL C 2", "OpenCL C 3"].iter().any(|newer| mentions(&device["CL_DEVICE_OPENCL_C_VERSION"], newer))
}

fn name(device: &Value) -> &str {
    device["CL_DEVICE_NAME"].as_str().unwrap_or("a device without a name").trim()
}

fn members(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn positive(value: &Value) -> Option<u64> {
    value.as_u64().filter(|&number| number > 0)
}

fn mentions(value: &Value, text: &str) -> bool {
    value.to_string().contains(text)
}
