//! Marks the program's own branches and divisions, which optimisation may turn into something else.

use crate::llvm::{Builder, ModuleExt, Opcode, Value};
use inkwell::module::Module;
use softwarp_abi::tool::{Checks, Fault, Mark};

/// Calls a mark with one integer.
pub fn call(module: &Module, builder: &Builder, mark: Mark, operand: Value) -> Value {
    let (name, word) = (format!("__softwarp_tool.{mark:?}"), module.integer_type(64));
    let function = module.function(&name).unwrap_or_else(|| {
        let function = module.add_unnamed_function(word.function(&[word, word]));
        function.set_name(&name);
        function
    });
    builder.call(function, &[word.constant(mark as u64), builder.convert(operand, word)])
}

pub fn add(module: &Module, function: Value, checks: Checks) {
    use Opcode::*;
    for instruction in Vec::from_iter(function.instructions()) {
        match instruction.opcode() {
            Some(LLVMBr | LLVMSwitch) if checks.has(Fault::Uninitialized) && instruction.operands().count() > 1 => {
                call(module, &Builder::before(instruction), Mark::Decides, instruction.operand(0));
            }
            Some(LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem) if checks.has(Fault::DivisionByZero) => {
                mark_division(module, instruction)
            }
            _ => {}
        }
    }
}

fn mark_division(module: &Module, division: Value) {
    let (builder, divisor) = (Builder::before(division), division.operand(1));
    let is_zero = builder.is_zero(divisor);
    if !is_zero.is_zero() {
        let components = (0..divisor.ty().lanes().unwrap_or(0)).map(|lane| builder.extract(is_zero, lane));
        let any = components.reduce(|a, b| builder.or(a, b)).unwrap_or(is_zero);
        call(module, &builder, Mark::Divides, any);
    }
}
