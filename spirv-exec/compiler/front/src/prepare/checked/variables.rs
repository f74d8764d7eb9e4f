//! Moves private variables into registers, except those that may be overrun: LLVM would drop the overrun.

use super::accesses;
use crate::llvm::{Builder, ModuleExt, Opcode, Type, TypeKind, Value};
use inkwell::module::Module;
use rustc_hash::FxHashSet;

/// Takes a variable's address, so that LLVM leaves the variable in memory.
const PIN: &str = "__softwarp_pin";
/// Each round can free the variables whose addresses were kept in those of the round before.
const MOST_ROUNDS: usize = 8;

pub fn promote(module: &Module) {
    let count =
        || module.functions().flat_map(Value::instructions).filter(|value| value.is(Opcode::LLVMAlloca)).count();
    let mut before = count();
    for round in 0..MOST_ROUNDS {
        module.run("pin variables", pin);
        module.transform("function(sroa<modify-cfg>,infer-address-spaces,instsimplify)");
        let after = count();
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
    let at_risk = module.functions().flat_map(Value::instructions).flat_map(|user| put_at_risk(module, user));
    for variable in Vec::from_iter(at_risk.filter(|&variable| pinned.insert(variable))) {
        let function = module.function(PIN).unwrap_or_else(|| {
            let function = module.add_unnamed_function(module.integer_type(32).function(&[variable.ty()]));
            function.set_name(PIN);
            function
        });
        Builder::after(variable).call(function, &[variable]);
    }
}

/// The variables that an instruction overruns, and the arrays whose address it takes out of sight.
fn put_at_risk(module: &Module, user: Value) -> impl Iterator<Item = Value> {
    let layout = module.layout();
    let bytes = match user.opcode() {
        Some(Opcode::LLVMLoad) => Some(layout.stored_size(user.ty())),
        Some(Opcode::LLVMStore) => Some(layout.stored_size(user.operand(0).ty())),
        _ if accesses::calls(user, &["llvm.mem"]) => user.operand(2).integer(),
        _ => None,
    };
    let is_harmless = accesses::calls(user, &["llvm.lifetime"])
        || (user.ty().space().is_some() && module.address_base(user).0 != user);
    let pointers =
        (0..).zip(user.operands()).filter(move |(_, operand)| !is_harmless && operand.ty().space().is_some());
    pointers.filter_map(move |(position, pointer)| {
        let (variable, offset) = module.address_base(pointer);
        let ty = variable.is(Opcode::LLVMAlloca).then(|| variable.allocated_type())?;
        let is_at_risk = match bytes {
            Some(bytes) if position != 0 || !user.is(Opcode::LLVMStore) => {
                offset < 0 || bytes.saturating_add(offset as u64) > layout.size(ty)
            }
            _ => has_array(ty) || user.is(Opcode::LLVMGetElementPtr),
        };
        is_at_risk.then_some(variable)
    })
}

fn has_array(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::LLVMArrayTypeKind => true,
        TypeKind::LLVMStructTypeKind => ty.fields().any(has_array),
        _ => false,
    }
}
