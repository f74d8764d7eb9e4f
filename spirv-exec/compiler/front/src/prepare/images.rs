//! Folds the formats of a kernel's images into the built-ins that use them. The formats are part of the variant, so
//! the code never meets others.

use rustc_hash::FxHashMap;
use softwarp_abi::image::ImageDescriptor;
use softwarp_llvm::{Builder, Value};

pub const IMAGE_FORMAT: &str = "__softwarp_image_format";

/// The formats that are known, each with the index of its parameter.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Formats(Vec<(usize, u32)>);

impl Formats {
    pub fn bind(&mut self, parameter: usize, format: u32) {
        self.0.push((parameter, format));
    }

    /// The format of an image that is one of the function's parameters.
    fn of(&self, function: Value, image: Value) -> Option<u32> {
        let image = image.without_casts();
        self.0.iter().find(|&&(parameter, _)| function.parameter(parameter) == image).map(|&(_, format)| format)
    }

    /// Answers the remaining queries: with a constant for an argument, else with a load.
    pub fn answer_queries(&self, entry: Value) {
        for query in entry.module().calls_of(IMAGE_FORMAT) {
            let (image, builder) = (query.operand(0), Builder::before(query));
            query.replace_and_erase(match self.of(entry, image) {
                Some(format) => query.ty().constant(format.into()),
                None => {
                    let field = builder.offset(image, std::mem::offset_of!(ImageDescriptor, format) as u64);
                    builder.load(query.ty(), field, query.ty().alignment())
                }
            });
        }
    }
}

/// Makes copies of built-ins in which the formats are constants. Inlining such a copy leaves out the code for all
/// other formats, instead of copying it for LLVM to delete.
pub struct Specializer<'a, 'm> {
    entry: Value<'m>,
    formats: &'a Formats,
    copies: FxHashMap<(Value<'m>, Formats), Value<'m>>,
}

impl<'a, 'm> Specializer<'a, 'm> {
    pub fn new(entry: Value<'m>, formats: &'a Formats) -> Self {
        Self { entry, formats, copies: FxHashMap::default() }
    }

    /// Redirects a call that passes one of the entry's images.
    pub fn specialize(&mut self, call: Value<'m>, callee: Value<'m>) {
        let known = |(index, argument)| Some((index, self.formats.of(self.entry, argument)?));
        let passed = Formats(call.operands().into_iter().enumerate().filter_map(known).collect());
        if !passed.0.is_empty() {
            let copy = self.copies.entry((callee, passed)).or_insert_with_key(|(_, passed)| copy_for(callee, passed));
            call.set_callee(*copy);
        }
    }
}

fn copy_for<'m>(function: Value<'m>, formats: &Formats) -> Value<'m> {
    let copy = function.clone_function();
    for (query, _) in copy.calls().filter(|(_, callee)| callee.name() == IMAGE_FORMAT) {
        if let Some(format) = formats.of(copy, query.operand(0)) {
            query.replace_and_erase(query.ty().constant(format.into()));
        }
    }
    copy
}
