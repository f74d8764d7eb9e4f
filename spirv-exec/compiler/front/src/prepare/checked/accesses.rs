//! Keeps LLVM from removing, merging or inventing accesses to memory.

use softwarp_llvm::{Opcode, Position, Value, address_space};

/// On accesses that are volatile only while LLVM runs.
const HELD: &str = "softwarp.held";
/// On copies of whole objects. LLVM passes this kind of metadata on when it splits a copy into loads and stores.
const COPY: &str = "llvm.access.group";

/// The address of a load or a store.
fn address(access: Value<'_>) -> Option<Value<'_>> {
    match access.opcode()? {
        Opcode::LLVMLoad => Some(access.operand(0)),
        Opcode::LLVMStore => Some(access.operand(1)),
        _ => None,
    }
}

/// Withdraws the promise that addresses stay within their objects, and tags copies.
pub fn loosen(function: Value) {
    for instruction in function.instructions() {
        if instruction.is(Opcode::LLVMGetElementPtr) {
            instruction.drop_poison_flags();
        } else if instruction.calls_any(&["llvm.memcpy", "llvm.memmove"]) {
            instruction.tag(COPY);
        }
    }
}

pub fn is_shared(address: Value) -> bool {
    !matches!(address.ty().space(), Some(address_space::PRIVATE | address_space::GENERIC))
}

/// Makes the accesses volatile whose address `wanted` accepts. Those to a fixed part of an argument cannot be faults.
pub fn hold(entry: Value, wanted: impl Fn(Value) -> bool) {
    let by_value =
        (0..entry.parameter_count()).filter(|&index| entry.has_attribute(Position::Parameter(index), "readonly"));
    let by_value = Vec::from_iter(by_value.map(|index| entry.parameter(index)));
    for access in entry.instructions() {
        if address(access).is_some_and(|address| wanted(address) && !by_value.contains(&address.address_base().0)) {
            hold_one(access);
        }
    }
}

/// Once LLVM knows the index into a constant table, it answers the read itself, even one past the end.
pub fn hold_reads_of_tables(function: Value) {
    let reads = function.instructions().filter(|&access| address(access).is_some_and(is_in_table));
    reads.for_each(hold_one);
}

fn is_in_table(address: Value) -> bool {
    let mut base = address.address_base().0;
    while base.is(Opcode::LLVMGetElementPtr) {
        base = base.operand(0).address_base().0;
    }
    base != address && base.is_variable() && base.ty().space() == Some(address_space::CONSTANT)
}

fn hold_one(access: Value) {
    if access.is_plain_access() {
        access.set_volatile(true);
        access.tag(HELD);
    }
}

pub fn release(entry: Value) {
    let held = entry.instructions().filter(|&access| address(access).is_some() && access.has_tag(HELD));
    held.for_each(|access| access.set_volatile(false));
}
