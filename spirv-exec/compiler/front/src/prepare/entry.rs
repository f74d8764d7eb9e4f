//! Gives a kernel the parameters that a launch supplies.

use super::images::Images;
use crate::failure::Result;
use crate::link::arguments;
use crate::llvm::{Attribute, Builder, Layout, ModuleExt, Position, Space, Type, Value};
use inkwell::module::Module;
use softwarp_abi::image::ImageDescriptor;
use softwarp_abi::program::{ArgumentInfo, ArgumentKind};

/// Of the bytes of a vector or a struct, and of a `local` argument.
const ARGUMENT_ALIGNMENT: u32 = 128;

/// Replaces the kernel by a function that takes vectors and structs by pointer, with samplers and integers bound.
pub fn wrap(module: &Module, kernel: Value, bindings: &[(u32, u32)]) -> Result<(Value, Images)> {
    let shapes = arguments(module.layout(), kernel)?;
    let passed_as = |(parameter, shape): (Value, &ArgumentInfo)| match shape.kind {
        ArgumentKind::Composite { .. } => module.pointer_type(Space::CONSTANT),
        _ => parameter.ty(),
    };
    let types: Vec<_> = kernel.parameters().zip(&shapes).map(passed_as).collect();
    let entry = module.add_unnamed_function(kernel.value_type().result().function(&types));
    entry.replace_body_by(kernel);
    let builder = Builder::at_start(entry);
    let mut images = Images::default();
    for (index, ((old, new), shape)) in kernel.parameters().zip(entry.parameters()).zip(shapes).enumerate() {
        let binding = bindings.iter().find(|&&(bound, _)| bound as usize == index).map(|&(_, bits)| bits);
        new.set_name(&old.name());
        old.replace_uses(match (shape.kind, binding, kernel.by_value_type(index)) {
            (_, _, Some(ty)) => private_copy(&builder, module.layout(), kernel, index, ty, new),
            (ArgumentKind::Composite { .. }, ..) => builder.load(old.ty(), new),
            (ArgumentKind::Sampler, Some(bits), _) => {
                builder.convert(module.integer_type(32).constant(bits.into()), old.ty())
            }
            (ArgumentKind::Scalar { .. }, Some(bits), _) if old.ty().is_integer() => old.ty().constant(bits.into()),
            _ => new,
        });
        if let (ArgumentKind::Image, Some(format)) = (shape.kind, binding) {
            images.bind(new, format);
        }
        let position = Position::Parameter(index);
        entry.add_attribute(position, Attribute::Flag("noundef"));
        let is_restrict = kernel.has_attribute(position, "noalias");
        promises(&shape, is_restrict).into_iter().for_each(|promise| entry.add_attribute(position, promise));
    }
    let name = kernel.name().into_owned();
    kernel.replace_and_erase(kernel.ty().poison());
    entry.set_name(&name);
    entry.add_attribute(Position::Function, Attribute::Flag("nounwind"));
    Ok((entry, images))
}

/// What LLVM may assume of an argument.
fn promises(shape: &ArgumentInfo, is_restrict: bool) -> Vec<Attribute<'static>> {
    let readable = |size, alignment| {
        let [noalias, readonly] = ["noalias", "readonly"].map(Attribute::Flag);
        vec![noalias, readonly, Attribute::Number("dereferenceable", size), Attribute::Number("align", alignment)]
    };
    match shape.kind {
        ArgumentKind::Composite { size: size @ 1.. } => readable(size.into(), ARGUMENT_ALIGNMENT.into()),
        ArgumentKind::Image => readable(size_of::<ImageDescriptor>() as u64, align_of::<ImageDescriptor>() as u64),
        ArgumentKind::Global if is_restrict && shape.is_const => ["noalias", "readonly"].map(Attribute::Flag).into(),
        ArgumentKind::Global if is_restrict => vec![Attribute::Flag("noalias")],
        // Each has memory of its own.
        ArgumentKind::Local => vec![Attribute::Flag("noalias"), Attribute::Number("align", ARGUMENT_ALIGNMENT.into())],
        _ => Vec::new(),
    }
}

/// `noalias` tells LLVM that no barrier changes the memory. That is false if other work-items may write it, and this
/// withdraws the promise for every argument that the kernel can write.
pub fn allow_for_other_work_items(entry: Value) {
    for index in 0..entry.parameters().len() {
        if !entry.has_attribute(Position::Parameter(index), "readonly") {
            entry.remove_attributes(Position::Parameter(index), &["noalias"]);
        }
    }
}

/// Makes a function copy its `byval` parameters itself.
pub fn copy_by_value_parameters(layout: Layout, function: Value) {
    for (index, parameter) in function.parameters().enumerate() {
        let Some(ty) = function.by_value_type(index) else { continue };
        let builder = Builder::at_start(function);
        // The copy must go on reading the parameter when all other uses move to it.
        let stand_in = builder.alloca(ty, 1);
        let copy = private_copy(&builder, layout, function, index, ty, stand_in);
        parameter.replace_uses(copy);
        stand_in.replace_and_erase(parameter);
        for holder in function.call_sites().into_iter().chain([function]) {
            holder.remove_attributes(Position::Parameter(index), &["byval", "readonly", "readnone"]);
        }
    }
}

/// LLVM removes the copy again if it is never written.
fn private_copy(builder: &Builder, layout: Layout, function: Value, index: usize, ty: Type, source: Value) -> Value {
    let declared = function.number_attribute(Position::Parameter(index), "align").unwrap_or(1) as u32;
    let copy = builder.alloca(ty, declared.max(layout.alignment(ty)));
    builder.copy(copy, source, layout.size(ty), declared.min(ARGUMENT_ALIGNMENT));
    builder.convert(copy, function.parameter(index).ty())
}
