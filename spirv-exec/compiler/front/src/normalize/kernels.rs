//! The ways in which versions of clang write a kernel.

use super::UNIFORM_GROUPS;
use softwarp_llvm::Module;

/// Since version 21, clang puts a kernel's code in a function of this name, which the kernel and its callers call.
const TWIN_PREFIX: &str = "__clang_ocl_kern_imp_";

/// SPIR 1.2 and 2.0 list the kernels in one node, each with its named properties.
pub fn attach_old_metadata(module: &Module) {
    for entry in module.named_metadata(c"opencl.kernels") {
        let Some(kernel) = entry.operand(0).value().filter(|kernel| kernel.is_function()) else { continue };
        kernel.make_kernel();
        for property in entry.operands().iter().filter_map(|property| property.node()) {
            let name = property.text(0);
            if is_property(&name) {
                kernel.set_metadata(&name, &property.operands()[1..]);
            }
        }
    }
    let major_version = module.named_metadata(c"opencl.ocl.version").first().and_then(|node| node.operand(0).integer());
    if major_version == Some(1) {
        module.kernels().for_each(|kernel| kernel.add_mark(UNIFORM_GROUPS));
    }
}

fn is_property(name: &str) -> bool {
    ["kernel_arg_", "reqd_", "work_group_", "vec_type_", "intel_"].iter().any(|prefix| name.starts_with(prefix))
}

/// Makes each kernel one function again.
pub fn merge_twins(module: &Module) {
    for twin in module.functions() {
        let Some(name) = twin.name().strip_prefix(TWIN_PREFIX).map(String::from) else { continue };
        match module.function(&name) {
            None => twin.set_name(&name),
            Some(kernel) if kernel.ty() != twin.ty() => {}
            Some(kernel) if kernel.value_type() != twin.value_type() => {}
            Some(kernel) => {
                if !twin.is_declaration() {
                    kernel.replace_body_by(twin);
                    kernel.set_source_name(&name);
                    twin.parameters().zip(kernel.parameters()).for_each(|(old, new)| old.replace_uses(new));
                }
                twin.replace_and_erase(kernel);
            }
        }
    }
}
