//! Finds the private variables that can be laid out by lane: element 0 of every work-item, then element 1, so that an
//! access at a uniform index is one vector access. No work-item can tell if the variable's address is only offset,
//! compared with itself and accessed, in aligned elements of one size.

use softwarp_ir::analysis::{Origin, origins};
use softwarp_ir::{Arena, Function, Kernel, Op, Storage, Value, VariableId};

/// The element size of each variable that is laid out by lane.
pub type Interleaving = Arena<VariableId, Option<u32>>;

pub fn interleavable(kernel: &Kernel) -> Interleaving {
    let mut element = kernel.variables.table(None);
    let mut refused: Arena<_, _> = kernel.variables.values().map(|v| v.storage != Storage::Private).collect();
    for function in kernel.functions.values() {
        let origins = origins(function);
        let variable = |value: Value| if let Some(Origin::Variable(id)) = origins[value] { Some(id) } else { None };
        for value in function.placed() {
            let op = function.op(value);
            let mut escaping = op.operands();
            if let Some((address, access)) = op.access() {
                escaping.remove(0);
                let size = function.accessed(value).0.bytes();
                if let Some(id) = variable(address) {
                    refused[id] |= access.align < size || *element[id].get_or_insert(size) != size;
                    refused[id] |= kernel.variables[id].align < size;
                }
            } else if variable(value).is_some() || compares_within_one(op, variable) {
                continue;
            }
            escaping.into_iter().filter_map(variable).for_each(|id| refused[id] = true);
        }
        let returned = function.blocks.values().flat_map(|block| block.exit.operands());
        returned.filter_map(|&value| variable(value)).for_each(|id| refused[id] = true);
    }
    element.iter().map(|(id, size)| size.filter(|_| !refused[id])).collect()
}

fn compares_within_one(op: &Op, variable: impl Fn(Value) -> Option<VariableId>) -> bool {
    matches!(*op, Op::Compare(_, a, b) if variable(a) == variable(b))
}

/// The pointers into interleaved variables.
pub fn interleaved_pointers(function: &Function, interleaving: &Interleaving) -> Arena<Value, bool> {
    let is_interleaved =
        |origin: &Option<_>| matches!(*origin, Some(Origin::Variable(id)) if interleaving[id].is_some());
    origins(function).values().map(is_interleaved).collect()
}
