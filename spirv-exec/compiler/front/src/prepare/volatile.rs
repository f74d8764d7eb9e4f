//! Drops `volatile` from private integers that are written once. Libraries mark ids that way to steer a GPU's register
//! allocator, which would hide from us how they vary between lanes. Reals and counters keep it, since there it fixes
//! a rounding or a delay.

use crate::llvm::{ModuleExt, Opcode, Value};
use inkwell::module::Module;

pub fn relax_private_integers(module: &Module) {
    let variables = module.functions().flat_map(Value::instructions).filter(|value| value.is(Opcode::LLVMAlloca));
    for variable in variables.filter(|variable| variable.allocated_type().is_integer()) {
        let is_write = |user: &Value| user.is(Opcode::LLVMStore) && user.operand(1) == variable;
        let is_access = |user: &Value| user.is(Opcode::LLVMLoad) || is_write(user);
        let is_marker = |user: Value| user.callee().is_some_and(|callee| callee.name().starts_with("llvm.lifetime"));
        if variable.users().filter(is_write).count() == 1
            && variable.users().all(|user| is_access(&user) || is_marker(user))
        {
            variable.users().filter(is_access).for_each(|access| access.set_volatile(false));
        }
    }
}
