//! Steers vector code around a fault in LLVM 22's x86 back end.
//!
//! `combinePMULH` turns `trunc i16 (lshr (mul a, b), N)` into the high half of a 16-bit product, shifted right by
//! `N - 16` with zeros coming in, whenever it can prove that `a` and `b` fit 16 bits. That holds for products of 32
//! bits. In wider ones it loses the sign of a negative product for every `N` above 16, and from 32 on gives garbage.
//!
//! The back end arrives at that pattern from many others: arithmetic shifts, divisions by powers of two, chains of
//! truncations, and truncations of its own making. It also proves more about values than LLVM's analyses do here. So
//! nothing here predicts the match: every wide vector product that feeds a right shift or a division gets one factor
//! that passes through `llvm.arithmetic.fence`. That emits no instruction, and nothing can be proved of its result.

use crate::llvm::{Builder, ModuleExt, Opcode, Type, Value};
use inkwell::module::Module;
use rustc_hash::FxHashSet;

/// Products of this many bits are safe, and factors of this many have an instruction of their own.
const SAFE_BITS: u32 = 32;

/// Must run after the last pass that simplifies instructions.
pub fn hide_factors_of_wide_products(module: &Module) {
    for product in shifted_products(module) {
        let factors = [product.operand(0), product.operand(1)];
        if factors.iter().any(|&factor| is_large_constant(factor)) {
            continue;
        }
        let index = u32::from(factors[0].is_constant());
        product.set_operand(index, hide_range(module, &Builder::before(product), product.operand(index)));
    }
}

fn is_wide_vector(ty: Type) -> bool {
    ty.lanes().is_some() && ty.element().is_integer() && ty.element().integer_bits() > SAFE_BITS
}

fn may_become_right_shift(instruction: Value) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        Some(LLVMLShr | LLVMAShr | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem) => true,
        _ => instruction.callee().is_some_and(|callee| callee.name().starts_with("llvm.fsh")),
    }
}

/// The wide products from which a right shift is reached through wide values.
fn shifted_products(module: &Module) -> Vec<Value> {
    let instructions = module.functions().flat_map(Value::instructions);
    let mut pending =
        Vec::from_iter(instructions.filter(|&value| is_wide_vector(value.ty()) && may_become_right_shift(value)));
    let mut seen = FxHashSet::from_iter(pending.iter().copied());
    let mut products = Vec::new();
    while let Some(value) = pending.pop() {
        if value.is(Opcode::LLVMMul) {
            products.push(value);
        }
        let inputs = value.operands().filter(|input| input.opcode().is_some() && is_wide_vector(input.ty()));
        pending.extend(inputs.filter(|&input| seen.insert(input)));
    }
    products
}

/// Whether even the low half of a constant needs more than 16 bits, as in the multipliers of hash functions.
fn is_large_constant(factor: Value) -> bool {
    let sixteen_bits = i32::from(i16::MIN)..=i32::from(u16::MAX);
    factor.splat_integer().is_some_and(|bits| !sixteen_bits.contains(&(bits as i32)))
}

/// The same value. Where it fits 32 bits the back end still sees that, and can use `pmuldq` or `pmuludq`.
fn hide_range(module: &Module, builder: &Builder, factor: Value) -> Value {
    let ty = factor.ty();
    if let Some(extension @ (Opcode::LLVMSExt | Opcode::LLVMZExt)) = factor.opcode() {
        let source = factor.operand(0);
        let bits = source.ty().element().integer_bits().next_multiple_of(SAFE_BITS);
        let words = builder.cast(extension, source, ty.with_element(module.integer_type(bits)));
        return builder.cast(extension, fence(module, builder, words), ty);
    }
    let (facts, hidden) = (module.integer_facts(factor), fence(module, builder, factor));
    let upper_bits = ty.element().integer_bits() - SAFE_BITS;
    if facts.leading_zeros >= upper_bits {
        builder.and(hidden, ty.constant(u32::MAX.into()))
    } else if facts.sign_bits > upper_bits {
        let count = ty.constant(upper_bits.into());
        builder.binary(Opcode::LLVMAShr, builder.binary(Opcode::LLVMShl, hidden, count), count)
    } else {
        hidden
    }
}

/// The intrinsic takes only reals.
fn fence(module: &Module, builder: &Builder, integers: Value) -> Value {
    let ty = integers.ty();
    let reals = module.float_type().times(ty.lanes().unwrap_or(1) * ty.element().integer_bits() / 32);
    let operand = builder.cast(Opcode::LLVMBitCast, integers, reals);
    let fenced = builder.call(module.intrinsic("llvm.arithmetic.fence", reals), &[operand]);
    builder.cast(Opcode::LLVMBitCast, fenced, ty)
}
