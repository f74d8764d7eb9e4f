//! Hides from LLVM that a value was never set.
//!
//! A variable that is read before it is written becomes `undef`, and clang folds `1 / 0` to `poison`. When
//! `instcombine` sees a branch on either it deletes both ways, where a GPU takes one of them. So before that pass
//! each such operand becomes the result of an unknown pure function, which is a value that it could have had.

use crate::llvm::{Attribute, Builder, ModuleExt, Opcode, Position, Type, Value};
use inkwell::module::Module;
use rustc_hash::FxHashMap;

const PREFIX: &str = "softwarp.undef.";

pub fn hide(module: &Module) {
    for function in module.defined_functions() {
        let mut stand_ins = FxHashMap::default();
        for instruction in function.instructions() {
            for (index, operand) in (0..).zip(instruction.operands()) {
                if operand.is_undefined() && can_decide_a_branch(instruction, index) {
                    let ty = operand.ty();
                    instruction
                        .set_operand(index, *stand_ins.entry(ty).or_insert_with(|| stand_in(module, function, ty)));
                } else if let Some(vector) = operand.with_zeros_for_undefined_elements() {
                    instruction.set_operand(index, vector);
                }
            }
        }
    }
}

/// Where paths meet, an unset value takes that of the other path, which costs nothing. Any other use gets zero. No
/// pass that exploits undefined behaviour may follow.
pub fn reveal(module: &Module) {
    let stand_ins = module.functions().filter(|function| function.name().starts_with(PREFIX));
    let calls = Vec::from_iter(stand_ins.flat_map(Value::call_sites));
    for &call in &calls {
        for user in Vec::from_iter(call.users()) {
            for (index, _) in (0..).zip(user.operands()).filter(|&(_, operand)| operand == call) {
                let value = match (user.opcode(), index) {
                    (Some(Opcode::LLVMPHI), _) => call.ty().undef(),
                    (Some(Opcode::LLVMSelect), 1) => user.operand(2),
                    (Some(Opcode::LLVMSelect), 2) => user.operand(1),
                    _ => continue,
                };
                user.set_operand(index, value);
            }
        }
        call.replace_and_erase(call.ty().zero());
    }
    if !calls.is_empty() {
        module.transform("function(instsimplify)");
    }
}

/// Using an unset pointer is a fault on any device. LLVM drops a store of `undef`, and itself makes poison vectors and
/// structs to fill in.
fn can_decide_a_branch(user: Value, index: u32) -> bool {
    let operand = user.operand(index);
    let is_scalar = operand.ty().lanes().is_none() && !operand.ty().is_aggregate();
    let is_unused_half = user.is(Opcode::LLVMShuffleVector) && index == 1;
    let is_value = operand.ty().is_sized() && operand.ty().space().is_none() && (is_scalar || !operand.is_poison());
    is_value && !is_unused_half && !user.is(Opcode::LLVMStore)
}

fn stand_in(module: &Module, user: Value, ty: Type) -> Value {
    let function = module.declare(&format!("{PREFIX}{ty}"), ty.function(&[]));
    Attribute::PURE.iter().for_each(|&attribute| function.add_attribute(Position::Function, attribute));
    function.add_attribute(Position::Result, Attribute::Flag("noundef"));
    Builder::at_start(user).call(function, &[])
}
