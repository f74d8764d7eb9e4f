//! Folds the formats of a kernel's images into the built-ins that use them.

use crate::llvm::{Builder, ModuleExt, Value};
use inkwell::module::Module;
use rustc_hash::FxHashMap;
use softwarp_abi::image::ImageDescriptor;

pub const IMAGE_FORMAT: &str = "__softwarp_image_format";

#[derive(Default)]
pub struct Images {
    /// By parameter of the entry.
    formats: FxHashMap<Value, u32>,
    /// By function and the format of each argument.
    specialized: FxHashMap<(Value, Vec<Option<u32>>), Value>,
}

impl Images {
    pub fn bind(&mut self, image: Value, format: u32) {
        self.formats.insert(image, format);
    }

    fn format(&self, image: Value) -> Option<u32> {
        self.formats.get(&image.without_casts()).copied()
    }

    /// Redirects a call to a copy of the callee in which the formats are constants. Inlining that leaves out the code
    /// for all other formats, instead of copying it for LLVM to delete.
    pub fn specialize(&mut self, call: Value, callee: Value) {
        let formats: Vec<_> = call.arguments().map(|argument| self.format(argument)).collect();
        if formats.iter().all(Option::is_none) {
            return;
        }
        let copy = self.specialized.entry((callee, formats)).or_insert_with_key(|(_, formats)| {
            let copy = callee.clone_function();
            let known: FxHashMap<_, _> = copy.parameters().zip(formats.iter().copied()).collect();
            for (query, _) in copy.calls().filter(|(_, callee)| callee.name() == IMAGE_FORMAT) {
                if let Some(&Some(format)) = known.get(&query.operand(0).without_casts()) {
                    query.replace_and_erase(query.ty().constant(format.into()));
                }
            }
            copy
        });
        call.set_callee(*copy);
    }

    /// Answers the remaining queries: with a constant for an argument, else with a load.
    pub fn finish(&mut self, module: &Module) {
        self.specialized.clear();
        for query in module.calls_of(IMAGE_FORMAT) {
            let (image, builder) = (query.operand(0), Builder::before(query));
            query.replace_and_erase(match self.format(image) {
                Some(format) => query.ty().constant(format.into()),
                None => builder
                    .load(query.ty(), builder.offset(image, std::mem::offset_of!(ImageDescriptor, format) as u64)),
            });
        }
    }
}
