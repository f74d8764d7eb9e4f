//! Drops `volatile` from private integers that are written once. Libraries mark ids that way to steer a GPU's register
//! allocator, which would hide from us how they vary between lanes. Reals and counters keep it, since there it fixes
//! a rounding or a delay.

use softwarp_llvm::{Module, Opcode, Value};

pub fn relax_private_integers(module: &Module) {
    let variables = module.instructions().filter(|value| value.is(Opcode::LLVMAlloca));
    for variable in variables.filter(|variable| variable.allocated_type().is_integer()) {
        let is_write = |user: Value| user.is(Opcode::LLVMStore) && user.operand(1) == variable;
        let (accesses, others): (Vec<_>, Vec<_>) =
            variable.users().into_iter().partition(|&user| user.is(Opcode::LLVMLoad) || is_write(user));
        // Nothing else can see such a variable, so its reads give what was written, volatile or not.
        let never_escapes = others.iter().all(|user| user.calls_any(&["llvm.lifetime"]));
        if never_escapes && accesses.iter().filter(|&&access| is_write(access)).count() == 1 {
            accesses.iter().for_each(|access| access.set_volatile(false));
        }
    }
}
