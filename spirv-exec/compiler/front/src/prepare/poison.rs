//! Gives a value to the operations whose result LLVM calls poison, and OpenCL C or SPIR-V only leave open.
//!
//! A branch on poison is undefined behaviour, so LLVM deletes all that follows it. A GPU computes some value and goes
//! on. Each rewrite here keeps every result that was defined before. The overflow of signed integers stays poison: C
//! forbids it, and the analysis of addresses relies on that.

use softwarp_llvm::{Builder, Linkage, Module, Opcode, Position, Value};

/// Marks a function that this pass has seen.
const DONE: &str = "softwarp.poison-removed";

/// Their second operand makes the result poison for 0, or for the least integer.
const WITH_POISON_FLAG: [&str; 3] = ["llvm.ctlz.", "llvm.cttz.", "llvm.abs."];

/// It must run before any pass that folds instructions.
pub fn remove(module: &Module) {
    for function in module.defined_functions().filter(|function| !function.has_mark(DONE)) {
        function.add_mark(DONE);
        // The entry's arguments come from the host, and are always set.
        if function.linkage() != Linkage::LLVMExternalLinkage {
            drop_promises(function, function.parameter_count());
        }
        function.instructions().for_each(define);
    }
}

fn define(instruction: Value) {
    use Opcode::*;
    // Kernels that are built for finite maths still start their searches from `INFINITY`.
    instruction.allow_infinities();
    match instruction.opcode() {
        Some(LLVMShl | LLVMLShr | LLVMAShr) => wrap_shift_count(instruction),
        Some(LLVMFPToSI | LLVMFPToUI) => freeze_conversion(instruction),
        Some(LLVMExtractElement) => clamp_index(instruction, 1),
        Some(LLVMInsertElement) => clamp_index(instruction, 2),
        // A `bool` that was never set, or that the host filled, may hold any byte.
        Some(LLVMLoad) => ["noundef", "range"].iter().for_each(|promise| instruction.untag(promise)),
        Some(LLVMCall) => define_call(instruction),
        _ => {}
    }
}

fn define_call(call: Value) {
    drop_promises(call, call.operands().len());
    if call.calls_any(&WITH_POISON_FLAG) {
        call.set_operand(1, call.operand(1).ty().zero());
    }
}

/// These make it poison, or worse, to pass a value that was never set, an infinity or a NaN.
fn drop_promises(function_or_call: Value, parameters: usize) {
    for position in Position::of_values(parameters) {
        function_or_call.remove_attributes(position, &["noundef", "nofpclass"]);
    }
}

/// OpenCL C takes the count modulo the width. Today's clang says so in the module; SPIR 1.2, SPIR-V and C++ do not.
fn wrap_shift_count(shift: Value) {
    let bits = shift.ty().scalar_bits();
    limit_operand(shift, 1, bits);
}

fn clamp_index(access: Value, operand: usize) {
    limit_operand(access, operand, access.operand(0).ty().components());
}

/// Brings an unsigned operand below `limit`: modulo a power of two, else by clamping.
fn limit_operand(instruction: Value, index: usize, limit: u32) {
    let (operand, greatest) = (instruction.operand(index), u64::from(limit - 1));
    let ty = operand.ty();
    if operand.splat_integer().is_some_and(|constant| constant <= greatest) {
        return;
    }
    let active_bits = ty.scalar_bits() - operand.integer_facts().leading_zeros;
    if active_bits <= limit.ilog2() {
        return;
    }
    let (builder, greatest) = (Builder::before(instruction), ty.constant(greatest));
    let limited = match limit.is_power_of_two() {
        true => builder.and(operand, greatest),
        false => builder.call(builder.module().intrinsic("llvm.umin", ty), &[operand, greatest]),
    };
    instruction.set_operand(index, limited);
}

/// A narrow integer is cut from an `int`, as in the vectorizer, so that a constant wraps as a variable does.
fn freeze_conversion(conversion: Value) {
    let (builder, ty) = (Builder::before(conversion), conversion.ty());
    let (opcode, whole) = match conversion.opcode() {
        Some(opcode) if ty.scalar_bits() >= 32 => (opcode, ty),
        _ => (Opcode::LLVMFPToSI, ty.with_scalar(conversion.module().integer_type(32))),
    };
    let frozen = builder.freeze(builder.cast(opcode, conversion.operand(0), whole));
    conversion.replace_and_erase(builder.cast(Opcode::LLVMTrunc, frozen, ty));
}
