//! The device's extensions and OpenCL C features, and what each needs of a profile.

use super::DeviceProfile;

type Condition = fn(&DeviceProfile) -> bool;

const ALWAYS: Condition = |_| true;
const C3: Condition = |profile| profile.opencl_c >= 300;
const FP64: Condition = |profile| profile.fp64;
const FP16: Condition = |profile| profile.fp16;
const IMAGES: Condition = |profile| profile.images;
const C3_IMAGES: Condition = |profile| profile.images && C3(profile);

const EXTENSIONS: &[(&str, Condition)] = &[
    ("cl_khr_icd", ALWAYS),
    ("cl_khr_spir", ALWAYS),
    ("cl_khr_il_program", ALWAYS),
    ("cl_khr_spirv_no_integer_wrap_decoration", ALWAYS),
    ("cl_khr_spirv_linkonce_odr", ALWAYS),
    ("cl_khr_expect_assume", ALWAYS),
    ("cl_khr_create_command_queue", ALWAYS),
    ("cl_khr_extended_versioning", ALWAYS),
    ("cl_khr_byte_addressable_store", ALWAYS),
    ("cl_khr_global_int32_base_atomics", ALWAYS),
    ("cl_khr_global_int32_extended_atomics", ALWAYS),
    ("cl_khr_local_int32_base_atomics", ALWAYS),
    ("cl_khr_local_int32_extended_atomics", ALWAYS),
    ("cl_khr_int64_base_atomics", C3),
    ("cl_khr_int64_extended_atomics", C3),
    ("cl_khr_fp64", FP64),
    ("cl_khr_fp16", FP16),
    ("cl_khr_3d_image_writes", IMAGES),
    ("cl_khr_depth_images", IMAGES),
    ("cl_khr_image2d_from_buffer", IMAGES),
    ("cl_khr_subgroup_extended_types", C3),
    ("cl_khr_subgroup_non_uniform_vote", C3),
    ("cl_khr_subgroup_ballot", C3),
    ("cl_khr_subgroup_non_uniform_arithmetic", C3),
    ("cl_khr_subgroup_shuffle", C3),
    ("cl_khr_subgroup_shuffle_relative", C3),
    ("cl_khr_subgroup_clustered_reduce", C3),
    ("cl_khr_subgroup_rotate", C3),
    ("cl_khr_integer_dot_product", C3),
    ("cl_khr_extended_bit_ops", C3),
    ("cl_khr_device_uuid", ALWAYS),
    ("cl_khr_suggested_local_work_size", ALWAYS),
    ("cl_intel_devicelib_assert", ALWAYS),
    ("cl_intel_required_subgroup_size", C3),
    ("cl_intel_unified_shared_memory", C3),
];

const FEATURES: &[(&str, Condition)] = &[
    ("__opencl_c_int64", ALWAYS),
    ("__opencl_c_fp64", FP64),
    ("__opencl_c_images", IMAGES),
    ("__opencl_c_3d_image_writes", IMAGES),
    ("__opencl_c_read_write_images", C3_IMAGES),
    ("__opencl_c_atomic_order_acq_rel", C3),
    ("__opencl_c_atomic_order_seq_cst", C3),
    ("__opencl_c_atomic_scope_device", C3),
    ("__opencl_c_atomic_scope_all_devices", C3),
    ("__opencl_c_generic_address_space", C3),
    ("__opencl_c_program_scope_global_variables", C3),
    ("__opencl_c_subgroups", C3),
    ("__opencl_c_work_group_collective_functions", C3),
    ("__opencl_c_integer_dot_product_input_4x8bit", C3),
    ("__opencl_c_integer_dot_product_input_4x8bit_packed", C3),
];

impl DeviceProfile {
    pub fn extensions(&self) -> Vec<&'static str> {
        self.present(EXTENSIONS).collect()
    }

    pub fn features(&self) -> Vec<&'static str> {
        self.present(FEATURES).collect()
    }

    /// Whether the device has this extension or feature.
    pub fn has(&self, name: &str) -> bool {
        self.present(EXTENSIONS).chain(self.present(FEATURES)).any(|present| present == name)
    }

    fn present(&self, table: &'static [(&'static str, Condition)]) -> impl Iterator<Item = &'static str> {
        table.iter().filter(|(_, condition)| condition(self)).map(|(name, _)| *name)
    }
}
