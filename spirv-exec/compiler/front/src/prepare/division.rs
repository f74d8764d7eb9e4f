//! Keeps LLVM from assuming that a divisor is not 0, and that a quotient does not overflow.
//!
//! In OpenCL C such a division gives an unspecified value. To LLVM it is undefined behaviour, so it would delete a
//! later test of the divisor, or all the code around a division by a constant 0. While LLVM runs, a division that may
//! go wrong is therefore in a form that cannot, and has the kernel IR's meaning: it divides by 1 instead.
//!
//! | division | guarded form | reason |
//! | --- | --- | --- |
//! | unsigned | the divisor is `umax(divisor, 1)` | LLVM can still narrow it, or make it a shift |
//! | signed | a call of an unknown pure function | a guard against overflow would make a uniform divisor vary |

use softwarp_llvm::Opcode::{self, LLVMSDiv, LLVMSExt, LLVMSRem, LLVMSub, LLVMUDiv, LLVMURem, LLVMZExt};
use softwarp_llvm::{Attribute, Builder, IntPredicate, Module, Position, Value};

/// Each signed operation, with the start of its function's name.
const SIGNED: [(Opcode, &str); 2] = [(LLVMSDiv, "softwarp.sdiv."), (LLVMSRem, "softwarp.srem.")];

/// Guards every division that may go wrong. It must run before any pass that folds instructions.
pub fn guard(module: &Module) {
    for division in module.instructions() {
        match division.opcode() {
            Some(LLVMUDiv | LLVMURem) => {
                let divisor = at_least_one(&Builder::before(division), division.operand(1));
                division.set_operand(1, divisor);
            }
            Some(opcode @ (LLVMSDiv | LLVMSRem)) if !is_safe_signed_divisor(division.operand(1)) => {
                replace_by_call(division, opcode);
            }
            _ => {}
        }
    }
}

/// Shows LLVM the signed divisions of whose operands it now knows enough. Gives whether there were any.
pub fn expose_safe(module: &Module) -> bool {
    let mut changed = false;
    for (call, opcode) in signed_calls(module) {
        let (builder, dividend, divisor) = (Builder::before(call), call.operand(0), call.operand(1));
        let is_never_negative = |value: Value| value.integer_facts().leading_zeros > 0;
        let result = if is_safe_signed_divisor(divisor) {
            builder.binary(opcode, dividend, divisor)
        } else if divisor.is_constant() {
            divide_by_any_constant(&builder, opcode, dividend, divisor)
        } else if is_never_negative(dividend) && is_never_negative(divisor) {
            let unsigned = if opcode == LLVMSDiv { LLVMUDiv } else { LLVMURem };
            builder.binary(unsigned, dividend, at_least_one(&builder, divisor))
        } else {
            continue;
        };
        call.replace_and_erase(result);
        changed = true;
    }
    changed
}

/// Leaves plain divisions for the lifter. No pass that folds instructions may follow.
pub fn remove_guards(module: &Module) {
    // The builder would fold a division of two constants.
    expose_safe(module);
    for (call, opcode) in signed_calls(module) {
        call.replace_and_erase(Builder::before(call).binary(opcode, call.operand(0), call.operand(1)));
    }
    let is_unsigned = |value: &Value| matches!(value.opcode(), Some(LLVMUDiv | LLVMURem));
    for division in Vec::from_iter(module.instructions().filter(is_unsigned)) {
        remove_unsigned_guard(division);
    }
}

fn is_safe_signed_divisor(divisor: Value) -> bool {
    let facts = divisor.integer_facts();
    facts.is_never_zero && facts.is_never_minus_one
}

fn at_least_one<'m>(builder: &Builder<'m>, divisor: Value<'m>) -> Value<'m> {
    if divisor.integer_facts().is_never_zero {
        return divisor;
    }
    builder.call(builder.module().intrinsic("llvm.umax", divisor.ty()), &[divisor, divisor.ty().constant(1)])
}

fn replace_by_call(division: Value, opcode: Opcode) {
    let ty = division.ty();
    let (_, prefix) = SIGNED.iter().find(|(signed, _)| *signed == opcode).expect("the division is signed");
    let function = division.module().declare(&format!("{prefix}{ty}"), ty.function(&[ty, ty]));
    // It is not `speculatable`, so that a division stays behind the branch that makes it rare.
    function.add_attributes(Position::Function, &Attribute::PURE);
    division.replace_and_erase(Builder::before(division).call(function, &[division.operand(0), division.operand(1)]));
}

/// In the order of the code, so that what one division shows helps those that use its result.
fn signed_calls<'m>(module: &'m Module) -> Vec<(Value<'m>, Opcode)> {
    let operation = |function: Value| {
        let (opcode, _) = SIGNED.iter().find(|(_, prefix)| function.name().starts_with(prefix))?;
        Some(*opcode)
    };
    if !module.functions().any(|function| operation(function).is_some()) {
        return Vec::new();
    }
    let calls = module.functions().flat_map(Value::calls);
    calls.filter_map(|(call, callee)| Some((call, operation(callee)?))).collect()
}

/// Divides by 1 in place of 0 and of -1, and for -1 then negates the quotient, which wraps.
fn divide_by_any_constant<'m>(
    builder: &Builder<'m>,
    opcode: Opcode,
    dividend: Value<'m>,
    divisor: Value<'m>,
) -> Value<'m> {
    let ty = divisor.ty();
    let is_minus_one = builder.compare(IntPredicate::LLVMIntEQ, divisor, ty.minus_one());
    let is_unsafe = builder.or(builder.is_zero(divisor), is_minus_one);
    let result = builder.binary(opcode, dividend, builder.select(is_unsafe, ty.constant(1), divisor));
    if opcode == LLVMSRem || is_minus_one.is_zero() {
        return result;
    }
    builder.select(is_minus_one, builder.binary(LLVMSub, ty.zero(), result), result)
}

/// LLVM may have moved the guard in front of an extension, which maps only 0 to 0 and so keeps its meaning.
fn remove_unsigned_guard(division: Value) {
    let divisor = division.operand(1);
    let extension = divisor.opcode().filter(|opcode| matches!(opcode, LLVMZExt | LLVMSExt));
    let guard = if extension.is_some() { divisor.operand(0) } else { divisor };
    let is_maximum = guard.calls_any(&["llvm.umax."]);
    if !is_maximum || guard.operand(1).splat_integer() != Some(1) {
        return;
    }
    match extension {
        Some(opcode) => {
            division.set_operand(1, Builder::before(division).cast(opcode, guard.operand(0), divisor.ty()));
            erase_if_unused(divisor);
        }
        None => division.set_operand(1, guard.operand(0)),
    }
    erase_if_unused(guard);
}

fn erase_if_unused(instruction: Value) {
    if !instruction.is_used() {
        instruction.erase();
    }
}
