//! Keeps LLVM from removing, merging or inventing accesses to memory.

use crate::llvm::{ModuleExt, Opcode, Position, Space, Value};
use inkwell::module::Module;

/// On accesses that are volatile only while LLVM runs.
const HELD: &str = "softwarp.held";
/// On copies of whole objects. LLVM passes this kind of metadata on when it splits a copy into loads and stores.
const COPY: &str = "llvm.access.group";

/// The address of a load or a store.
pub fn address(access: Value) -> Option<Value> {
    match access.opcode()? {
        Opcode::LLVMLoad => Some(access.operand(0)),
        Opcode::LLVMStore => Some(access.operand(1)),
        _ => None,
    }
}

pub fn calls(instruction: Value, prefixes: &[&str]) -> bool {
    instruction.callee().is_some_and(|callee| prefixes.iter().any(|prefix| callee.name().starts_with(prefix)))
}

/// Withdraws the promise that addresses stay within their objects, and tags copies.
pub fn loosen(function: Value) {
    for instruction in function.instructions() {
        if instruction.is(Opcode::LLVMGetElementPtr) {
            instruction.allow_any_offset();
        } else if calls(instruction, &["llvm.memcpy", "llvm.memmove"]) {
            instruction.tag(COPY);
        }
    }
}

pub fn is_shared(address: Value) -> bool {
    !matches!(address.ty().space(), Some(Space::PRIVATE | Space::GENERIC))
}

/// Makes the accesses volatile whose address `wanted` accepts.
pub fn hold(module: &Module, entry: Value, wanted: impl Fn(Value) -> bool) {
    let by_value =
        (0..).zip(entry.parameters()).filter(|&(i, _)| entry.has_attribute(Position::Parameter(i), "readonly"));
    let by_value: Vec<_> = by_value.map(|(_, parameter)| parameter).collect();
    for access in entry.instructions() {
        if let Some(address) = address(access).filter(|&address| wanted(address) && access.is_plain_access())
            && !by_value.contains(&module.address_base(address).0)
        {
            access.set_volatile(true);
            access.tag(HELD);
        }
    }
}

pub fn let_go(entry: Value) {
    let held = entry.instructions().filter(|&access| address(access).is_some() && access.has_tag(HELD));
    held.for_each(|access| access.set_volatile(false));
}
