//! Hides from LLVM that a value was never set.
//!
//! A variable that is read before it is written becomes `undef`, and clang folds `1 / 0` to `poison`. When
//! `instcombine` sees a branch on either it deletes both ways, where a GPU takes one of them. So before that pass
//! each such operand becomes the result of an unknown pure function, which is a value that it could have had.

use rustc_hash::FxHashMap;
use softwarp_llvm::{Attribute, Builder, Module, Opcode, Position, Type, Value, ValueKind};

const PREFIX: &str = "softwarp.undef.";

pub fn hide(module: &Module) {
    for function in module.defined_functions() {
        let mut stand_ins = FxHashMap::default();
        for instruction in function.instructions() {
            for (index, operand) in instruction.operands().into_iter().enumerate() {
                if operand.is_undefined() && can_decide_a_branch(instruction, index) {
                    let stand_in = stand_ins.entry(operand.ty()).or_insert_with(|| stand_in(function, operand.ty()));
                    instruction.set_operand(index, *stand_in);
                } else if let Some(vector) = with_zeros_for_undefined_elements(operand) {
                    instruction.set_operand(index, vector);
                }
            }
        }
    }
}

/// Where paths meet, an unset value takes that of the other path, which costs nothing. Any other use gets zero. No
/// pass that exploits undefined behaviour may follow.
pub fn reveal(module: &mut Module) {
    let stand_ins = module.functions().filter(|function| function.name().starts_with(PREFIX));
    let calls = Vec::from_iter(stand_ins.flat_map(Value::call_sites));
    if calls.is_empty() {
        return;
    }
    for call in calls {
        call.users().into_iter().for_each(|user| take_other_path(user, call));
        call.replace_and_erase(call.ty().zero());
    }
    module.verify_after("reveal undef");
    module.run_passes("function(instsimplify)");
}

fn take_other_path(user: Value, unset: Value) {
    for (index, _) in user.operands().into_iter().enumerate().filter(|&(_, operand)| operand == unset) {
        let value = match (user.opcode(), index) {
            (Some(Opcode::LLVMPHI), _) => unset.ty().undef(),
            (Some(Opcode::LLVMSelect), 1) => user.operand(2),
            (Some(Opcode::LLVMSelect), 2) => user.operand(1),
            _ => continue,
        };
        user.set_operand(index, value);
    }
}

/// Using an unset pointer is a fault on any device. LLVM drops a store of `undef`, and itself makes poison vectors and
/// structs to fill in.
fn can_decide_a_branch(user: Value, index: usize) -> bool {
    let (operand, ty) = (user.operand(index), user.operand(index).ty());
    let is_to_be_filled = operand.is_poison() && (ty.is_vector() || ty.is_aggregate());
    let is_unused_half = user.is(Opcode::LLVMShuffleVector) && index == 1;
    ty.is_sized() && !ty.is_pointer() && !is_to_be_filled && !is_unused_half && !user.is(Opcode::LLVMStore)
}

/// `None` unless this is a constant vector of which only some elements are defined.
fn with_zeros_for_undefined_elements(vector: Value<'_>) -> Option<Value<'_>> {
    if vector.kind() != ValueKind::LLVMConstantVectorValueKind {
        return None;
    }
    let elements = vector.elements().filter(|elements| elements.iter().any(|element| element.is_undefined()))?;
    let defined =
        elements.into_iter().map(|element| if element.is_undefined() { element.ty().zero() } else { element });
    Some(Value::constant_vector(&Vec::from_iter(defined)))
}

fn stand_in<'m>(user: Value<'m>, ty: Type<'m>) -> Value<'m> {
    let function = user.module().declare(&format!("{PREFIX}{ty}"), ty.function(&[]));
    function.add_attributes(Position::Function, &Attribute::PURE);
    function.add_attribute(Position::Result, Attribute::Flag("noundef"));
    Builder::at_start(user).call(function, &[])
}
