//! Keeps LLVM from undoing what a GPU gives to work-items that talk through fences, atomics and volatile memory.

use crate::builtins;
use softwarp_llvm::{Attribute, Builder, Module, Opcode, Ordering, Position, Value};

/// Stands beside an access that all lanes must make together. LLVM copies no such call into the arms of a branch.
const IN_STEP: &str = "softwarp.in-step";
/// Makes the lanes of a sub-group that have parted meet again. It orders no memory.
pub const MEET: &str = "__softwarp_sub_group_meet";

/// Whether others may see the memory that an instruction accesses at this operand.
fn may_be_shared(access: Value, operand: usize) -> bool {
    !access.operand(operand).address_base().0.is(Opcode::LLVMAlloca)
}

/// Whether a work-item may learn from an instruction what another has done, and so wait for that.
pub fn may_poll(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMFence) => true,
        Some(Opcode::LLVMLoad) => !instruction.is_plain_access() && may_be_shared(instruction, 0),
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => {
            instruction.is_used() && may_be_shared(instruction, 0)
        }
        _ => false,
    }
}

/// Without the marks, LLVM threads the jumps of `if (c) a; fence; if (c) b;`, and the lanes that skip `a` pass the
/// fence on a path of their own. It also moves loads across a fence that only releases.
pub fn keep_in_step(module: &Module) {
    for instruction in module.instructions() {
        let must_be_in_step = match instruction.opcode() {
            Some(Opcode::LLVMFence) => {
                if instruction.ordering() != Ordering::LLVMAtomicOrderingSequentiallyConsistent {
                    instruction.make_fence_acquire_and_release();
                }
                true
            }
            Some(Opcode::LLVMLoad) => instruction.is_volatile() && may_be_shared(instruction, 0),
            Some(Opcode::LLVMStore) => instruction.is_volatile() && may_be_shared(instruction, 1),
            _ => false,
        };
        if must_be_in_step && !instruction.next_instruction().is_some_and(|next| next.calls_any(&[IN_STEP])) {
            Builder::after(instruction).call(convergent_mark(module, IN_STEP), &[]);
        }
    }
}

/// Must run before the built-ins are linked, while their names still tell which of them need the whole sub-group.
pub fn meet_before_collectives(module: &Module) {
    let collectives = module
        .functions()
        .filter(|function| function.is_declaration() && builtins::needs_whole_sub_group(&function.name()));
    for call in Vec::from_iter(collectives.flat_map(Value::call_sites)) {
        Builder::before(call).call(convergent_mark(module, MEET), &[]);
    }
}

/// Lanes part only where they wait or stop at different barriers, so other kernels have no need to meet.
pub fn remove_marks(module: &Module) {
    module.calls_of(IN_STEP).into_iter().for_each(Value::erase);
    let meetings = module.calls_of(MEET);
    let may_part = |instruction: Value| may_poll(instruction) || instruction.calls_any(&["__softwarp_barrier"]);
    if !meetings.is_empty() && !module.instructions().any(may_part) {
        meetings.into_iter().for_each(Value::erase);
    }
}

fn convergent_mark<'m>(module: &'m Module, name: &str) -> Value<'m> {
    use Attribute::{Flag, Number};
    let function = module.declare(name, module.void_type().function(&[]));
    let memory = Number("memory", super::primitives::READS_AND_WRITES_HIDDEN_STATE);
    function.add_attributes(Position::Function, &[Flag("nounwind"), Flag("willreturn"), Flag("convergent"), memory]);
    function
}
