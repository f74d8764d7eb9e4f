//! Gives a kernel the parameters that a launch supplies.

use super::images::Formats;
use crate::failure::Result;
use crate::link::arguments;
use softwarp_abi::image::ImageDescriptor;
use softwarp_abi::program::{ArgumentInfo, ArgumentKind};
use softwarp_llvm::{Attribute, Builder, Position, Type, Value, address_space};

/// Of the bytes of a vector or a struct, and of a `local` argument.
const ARGUMENT_ALIGNMENT: u32 = 128;

/// Replaces the kernel by a function that takes vectors and structs by pointer, with samplers and integers bound.
pub fn wrap<'m>(kernel: Value<'m>, bindings: &[(u32, u32)]) -> Result<(Value<'m>, Formats)> {
    let (module, arguments) = (kernel.module(), arguments(kernel)?);
    // A kernel that is also called keeps its own parameters there.
    if kernel.is_used() {
        let callable = kernel.clone_function();
        kernel.call_sites().into_iter().for_each(|call| call.set_callee(callable));
    }
    let passed_as = |(parameter, argument): (Value<'m>, &ArgumentInfo)| match argument.kind {
        ArgumentKind::Composite { .. } => module.pointer_type(address_space::CONSTANT),
        _ => parameter.ty(),
    };
    let types = Vec::from_iter(kernel.parameters().zip(&arguments).map(passed_as));
    let entry = module.add_function("", kernel.result_type().function(&types));
    entry.replace_body_by(kernel);
    let builder = Builder::at_start(entry);
    let mut formats = Formats::default();
    for (index, argument) in arguments.iter().enumerate() {
        let (old, new) = (kernel.parameter(index), entry.parameter(index));
        let binding = bindings.iter().find(|&&(bound, _)| bound as usize == index).map(|&(_, bits)| bits);
        new.set_name(&old.name());
        old.replace_uses(match kernel.by_value_type(index) {
            Some(ty) => private_copy(&builder, kernel, index, ty, new),
            None => argument_value(&builder, argument.kind, new, binding, old.ty()),
        });
        if let (ArgumentKind::Image, Some(format)) = (argument.kind, binding) {
            formats.bind(index, format);
        }
        let position = Position::Parameter(index);
        entry.add_attribute(position, Attribute::Flag("noundef"));
        entry.add_attributes(position, &promises(argument, kernel.has_attribute(position, "noalias")));
    }
    let name = kernel.name();
    kernel.replace_and_erase(kernel.ty().poison());
    entry.set_name(&name);
    entry.add_attribute(Position::Function, Attribute::Flag("nounwind"));
    Ok((entry, formats))
}

/// What the kernel's code takes, as a `ty`, for a parameter of the entry.
fn argument_value<'m>(
    builder: &Builder<'m>,
    kind: ArgumentKind,
    parameter: Value<'m>,
    binding: Option<u32>,
    ty: Type<'m>,
) -> Value<'m> {
    match (kind, binding) {
        (ArgumentKind::Composite { .. }, _) => builder.load(ty, parameter, ty.alignment()),
        (ArgumentKind::Sampler, Some(bits)) => {
            builder.convert(builder.module().integer_type(32).constant(bits.into()), ty)
        }
        (ArgumentKind::Scalar { .. }, Some(bits)) if ty.is_integer() => ty.constant(bits.into()),
        _ => parameter,
    }
}

/// What LLVM may assume of an argument.
fn promises(argument: &ArgumentInfo, is_restrict: bool) -> Vec<Attribute<'static>> {
    use Attribute::{Flag, Number};
    // The launch owns these bytes, and nothing writes them while it runs.
    let readable = |size, alignment| {
        vec![Flag("noalias"), Flag("readonly"), Number("dereferenceable", size), Number("align", alignment)]
    };
    match argument.kind {
        ArgumentKind::Composite { size: size @ 1.. } => readable(size.into(), ARGUMENT_ALIGNMENT.into()),
        ArgumentKind::Image => readable(size_of::<ImageDescriptor>() as u64, align_of::<ImageDescriptor>() as u64),
        ArgumentKind::Global if is_restrict && argument.is_const => vec![Flag("noalias"), Flag("readonly")],
        ArgumentKind::Global if is_restrict => vec![Flag("noalias")],
        // Each has memory of its own.
        ArgumentKind::Local => vec![Flag("noalias"), Number("align", ARGUMENT_ALIGNMENT.into())],
        _ => Vec::new(),
    }
}

/// `noalias` tells LLVM that no barrier changes the memory. That is false if other work-items may write it, and this
/// withdraws the promise for every argument that the kernel can write.
pub fn allow_for_other_work_items(entry: Value) {
    for position in (0..entry.parameter_count()).map(Position::Parameter) {
        if !entry.has_attribute(position, "readonly") {
            entry.remove_attributes(position, &["noalias"]);
        }
    }
}

/// Makes a function copy its `byval` parameters itself. It does so before anything else, so its callers cannot tell.
pub fn copy_by_value_parameters(function: Value) {
    for (index, parameter) in function.parameters().enumerate() {
        let Some(ty) = function.by_value_type(index) else { continue };
        let builder = Builder::at_start(function);
        // The copy must go on reading the parameter when all other uses move to it.
        let stand_in = builder.freeze(parameter.ty().poison());
        let copy = private_copy(&builder, function, index, ty, stand_in);
        parameter.replace_uses(copy);
        stand_in.replace_and_erase(parameter);
        for holder in function.call_sites().into_iter().chain([function]) {
            holder.remove_attributes(Position::Parameter(index), &["byval", "readonly", "readnone"]);
        }
    }
}

/// LLVM removes the copy again if it is never written.
fn private_copy<'m>(
    builder: &Builder<'m>,
    function: Value<'m>,
    index: usize,
    ty: Type<'m>,
    source: Value<'m>,
) -> Value<'m> {
    let declared = function.number_attribute(Position::Parameter(index), "align").unwrap_or(1) as u32;
    let copy = builder.alloca(ty, declared.max(ty.alignment()));
    builder.copy(copy, source, ty.size(), declared.min(ARGUMENT_ALIGNMENT));
    builder.convert(copy, function.parameter(index).ty())
}
