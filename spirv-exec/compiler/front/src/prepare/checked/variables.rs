//! Moves private variables into registers, except those that may be overrun: LLVM would drop the overrun.

use rustc_hash::FxHashSet;
use softwarp_llvm::{Builder, Module, Opcode, Type, TypeKind, Value};

/// Takes a variable's address, so that LLVM leaves the variable in memory.
const PIN: &str = "__softwarp_pin";
/// Each round can free the variables whose addresses were kept in those of the round before.
const MOST_ROUNDS: usize = 8;

pub fn promote(module: &mut Module) {
    let count = |module: &Module| module.instructions().filter(|value| value.is(Opcode::LLVMAlloca)).count();
    let mut before = count(module);
    for round in 0..MOST_ROUNDS {
        module.run("pin variables", pin);
        module.run_passes("function(sroa<modify-cfg>,infer-address-spaces,instsimplify)");
        let after = count(module);
        if after == 0 || (after == before && round > 0) {
            break;
        }
        before = after;
    }
}

pub fn unpin(module: &Module) {
    module.calls_of(PIN).into_iter().for_each(Value::erase);
}

fn pin(module: &Module) {
    unpin(module);
    let mut pinned = FxHashSet::default();
    let at_risk = module.instructions().flat_map(variables_at_risk);
    for variable in Vec::from_iter(at_risk.filter(|&variable| pinned.insert(variable))) {
        let function = module.declare(PIN, module.integer_type(32).function(&[variable.ty()]));
        Builder::after(variable).call(function, &[variable]);
    }
}

/// The variables that an instruction overruns, and the arrays whose address it takes out of sight.
fn variables_at_risk(user: Value<'_>) -> Vec<Value<'_>> {
    let only_adds_a_constant = user.ty().is_pointer() && user.address_base().0 != user;
    if only_adds_a_constant || user.calls_any(&["llvm.lifetime"]) {
        return Vec::new();
    }
    let pointers = user.operands().into_iter().enumerate().filter(|(_, operand)| operand.ty().is_pointer());
    let at_risk = pointers.filter_map(|(index, pointer)| {
        let (variable, offset) = pointer.address_base();
        let ty = variable.is(Opcode::LLVMAlloca).then(|| variable.allocated_type())?;
        let is_at_risk = match bytes_accessed(user, index) {
            Some(bytes) => offset < 0 || bytes.saturating_add(offset as u64) > ty.size(),
            None => has_array(ty) || user.is(Opcode::LLVMGetElementPtr),
        };
        is_at_risk.then_some(variable)
    });
    at_risk.collect()
}

/// `None` unless the instruction touches a known number of bytes at that operand.
fn bytes_accessed(user: Value, operand: usize) -> Option<u64> {
    match user.opcode() {
        Some(Opcode::LLVMLoad) => Some(user.ty().stored_size()),
        Some(Opcode::LLVMStore) if operand == 1 => Some(user.operand(0).ty().stored_size()),
        _ if user.calls_any(&["llvm.mem"]) => user.operand(2).integer(),
        _ => None,
    }
}

fn has_array(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Array(..) => true,
        TypeKind::Struct(fields) => fields.into_iter().any(has_array),
        _ => false,
    }
}
