//! Fills each private variable, as its life begins, with a value that the checker's pass knows to be unset.

use super::{accesses, marks};
use crate::llvm::{Builder, Layout, ModuleExt, Opcode, Type, TypeKind, Value};
use inkwell::module::Module;
use rustc_hash::FxHashMap;
use softwarp_abi::tool::Mark;
use std::ops::Range;

/// A variable whose padding cuts it into more pieces counts as set.
const MOST_RUNS: usize = 64;

/// Adds the names of the function's variables to `names`.
pub fn mark(module: &Module, function: Value, names: &mut Vec<String>) {
    let mut births = FxHashMap::<Value, Vec<Value>>::default();
    for start in function.instructions().filter(|&call| accesses::calls(call, &["llvm.lifetime.start"])) {
        births.entry(module.address_base(start.operand(0)).0).or_default().push(start);
    }
    let variables = function.instructions().filter(|value| value.is(Opcode::LLVMAlloca));
    for variable in Vec::from_iter(variables.filter(|variable| variable.operand(0).integer() == Some(1))) {
        let (layout, ty, mut runs) = (module.layout(), variable.allocated_type(), Vec::new());
        if add_runs(layout, ty, 0, &mut runs).is_none() {
            runs.clear();
        }
        let number = module.integer_type(64).constant(names.len() as u64);
        names.push(variable.name().into_owned());
        for birth in births.remove(&variable).unwrap_or_else(|| vec![variable]) {
            let (builder, byte) = (Builder::after(birth), module.integer_type(8));
            if runs.first() != Some(&(0..layout.size(ty))) {
                builder.fill(variable, byte.constant(0), layout.size(ty), variable.alignment());
            }
            let unset = builder.convert(marks::call(module, &builder, Mark::Unset, number), byte);
            for run in &runs {
                let alignment = 1 << (u64::from(variable.alignment()) | run.start).trailing_zeros();
                builder.fill(builder.offset(variable, run.start), unset, run.end - run.start, alignment);
            }
        }
    }
}

/// Adds the bytes of a type that are sure not to be padding. `None` if there are too many runs of them.
fn add_runs(layout: Layout, ty: Type, start: u64, runs: &mut Vec<Range<u64>>) -> Option<()> {
    let is_byte = |ty: Type| ty.is_integer() && ty.integer_bits() == 8;
    match ty.kind() {
        TypeKind::LLVMStructTypeKind if ty.is_union() => {}
        TypeKind::LLVMStructTypeKind => {
            // Clang writes some padding as an array of bytes, and an empty class as one byte.
            let is_filler = |field: Type| match field.kind() {
                TypeKind::LLVMArrayTypeKind => is_byte(field.element()),
                _ => is_byte(field) && layout.size(ty) == 1,
            };
            for (index, field) in (0..).zip(ty.fields()).filter(|&(_, field)| !is_filler(field)) {
                add_runs(layout, field, start + layout.offset(ty, index), runs)?;
            }
        }
        TypeKind::LLVMArrayTypeKind => {
            let (step, mut one) = (layout.size(ty.element()), Vec::new());
            add_runs(layout, ty.element(), 0, &mut one)?;
            if one.first() == Some(&(0..step)) {
                return add_run(start..start + layout.size(ty), runs);
            }
            for element in (0..ty.length()).take_while(|_| !one.is_empty()).map(|index| start + index * step) {
                one.iter().try_for_each(|run| add_run(element + run.start..element + run.end, runs))?;
            }
        }
        _ => add_run(start..start + layout.stored_size(ty), runs)?,
    }
    Some(())
}

fn add_run(run: Range<u64>, runs: &mut Vec<Range<u64>>) -> Option<()> {
    match runs.last_mut() {
        Some(last) if last.end == run.start => last.end = run.end,
        _ => runs.push(run),
    }
    (runs.len() <= MOST_RUNS).then_some(())
}
