//! Gives a value to the operations whose result LLVM calls poison, and OpenCL C or SPIR-V only leave open.
//!
//! A branch on poison is undefined behaviour, so LLVM deletes all that follows it. A GPU computes some value and goes
//! on. Each rewrite here keeps every result that was defined before. The overflow of signed integers stays poison: C
//! forbids it, and the analysis of addresses relies on that.

use crate::llvm::{Attribute, Builder, Linkage, ModuleExt, Opcode, Position, Value};
use inkwell::module::Module;

/// Marks a function that this pass has seen.
const DONE: &str = "softwarp.poison-removed";

/// Their second operand makes the result poison for 0, or for the least integer.
const WITH_POISON_FLAG: [&str; 3] = ["llvm.ctlz.", "llvm.cttz.", "llvm.abs."];

/// It must run before any pass that folds instructions.
pub fn remove(module: &Module) {
    for function in module.defined_functions().filter(|function| !function.has_mark(DONE)) {
        function.add_attribute(Position::Function, Attribute::Mark(DONE));
        // The entry's arguments come from the host, and are always set.
        if function.linkage() != Linkage::LLVMExternalLinkage {
            drop_promises(function, function.parameters().len());
        }
        function.instructions().for_each(|instruction| define(module, instruction));
    }
}

fn define(module: &Module, instruction: Value) {
    use Opcode::*;
    // Kernels that are built for finite maths still start their searches from `INFINITY`.
    instruction.allow_infinities();
    match instruction.opcode() {
        Some(LLVMShl | LLVMLShr | LLVMAShr) => wrap_shift_count(module, instruction),
        Some(LLVMFPToSI | LLVMFPToUI) => freeze_conversion(module, instruction),
        Some(LLVMExtractElement) => clamp_index(module, instruction, 1),
        Some(LLVMInsertElement) => clamp_index(module, instruction, 2),
        // A `bool` that was never set, or that the host filled, may hold any byte.
        Some(LLVMLoad) => ["noundef", "range"].iter().for_each(|promise| instruction.untag(promise)),
        Some(LLVMCall) => define_call(instruction),
        _ => {}
    }
}

fn define_call(call: Value) {
    drop_promises(call, call.arguments().len());
    let has_flag = |callee: Value| WITH_POISON_FLAG.iter().any(|prefix| callee.name().starts_with(prefix));
    if call.callee().is_some_and(has_flag) {
        call.set_operand(1, call.operand(1).ty().zero());
    }
}

/// These make it poison, or worse, to pass a value that was never set, an infinity or a NaN.
fn drop_promises(function_or_call: Value, parameters: usize) {
    for position in (0..parameters).map(Position::Parameter).chain([Position::Result]) {
        function_or_call.remove_attributes(position, &["noundef", "nofpclass"]);
    }
}

/// OpenCL C takes the count modulo the width. Today's clang says so in the module; SPIR 1.2, SPIR-V and C++ do not.
fn wrap_shift_count(module: &Module, shift: Value) {
    let bits = shift.ty().scalar().integer_bits();
    limit_operand(module, shift, 1, bits);
}

fn clamp_index(module: &Module, access: Value, operand: u32) {
    if let Some(lanes) = access.operand(0).ty().lanes() {
        limit_operand(module, access, operand, lanes);
    }
}

/// Brings an unsigned operand below `limit`: modulo a power of two, else by clamping.
fn limit_operand(module: &Module, instruction: Value, index: u32, limit: u32) {
    let (operand, greatest) = (instruction.operand(index), u64::from(limit - 1));
    let ty = operand.ty();
    if operand.splat_integer().is_some_and(|constant| constant <= greatest) {
        return;
    }
    let active_bits = ty.scalar().integer_bits() - module.integer_facts(operand).leading_zeros;
    if active_bits <= limit.ilog2() {
        return;
    }
    let (builder, greatest) = (Builder::before(instruction), ty.constant(greatest));
    let limited = match limit.is_power_of_two() {
        true => builder.and(operand, greatest),
        false => builder.call(module.intrinsic("llvm.umin", ty), &[operand, greatest]),
    };
    instruction.set_operand(index, limited);
}

/// A narrow integer is cut from an `int`, as in the vectorizer, so that a constant wraps as a variable does.
fn freeze_conversion(module: &Module, conversion: Value) {
    let (builder, ty) = (Builder::before(conversion), conversion.ty());
    let (opcode, whole) = match conversion.opcode() {
        Some(opcode) if ty.scalar().integer_bits() >= 32 => (opcode, ty),
        _ => (Opcode::LLVMFPToSI, ty.with_element(module.integer_type(32))),
    };
    let frozen = builder.freeze(builder.cast(opcode, conversion.operand(0), whole));
    conversion.replace_and_erase(builder.cast(Opcode::LLVMTrunc, frozen, ty));
}
