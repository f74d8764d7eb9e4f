//! Lays private variables out by lane: element 0 of every work-item, then element 1, so that an access at a uniform
//! index is one vector access. That needs a variable whose address is only offset and accessed, in whole elements of
//! one size.

use crate::analysis::{Origin, origins};
use crate::{Arena, Function, Kernel, Op, Storage, Value, VariableId};

/// The element size of each variable that can be interleaved.
pub fn interleavable(kernel: &Kernel) -> Arena<VariableId, Option<u32>> {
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
                let accessed = if let Op::Store { values, .. } = op { values[0] } else { value };
                let size = function.ty(accessed).bytes();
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

/// Multiplies the offsets into interleaved variables by the number of lanes. The elements of one access to such a
/// variable are then that many times further apart; this gives the addresses to which that applies.
pub fn spread_offsets(
    function: &mut Function,
    interleaved: &Arena<VariableId, Option<u32>>,
    lanes: u32,
) -> Arena<Value, bool> {
    let is_spread = |origin: &Option<_>| matches!(*origin, Some(Origin::Variable(id)) if interleaved[id].is_some());
    let spread: Arena<Value, bool> = origins(function).values().map(is_spread).collect();
    for (value, _) in spread.iter().filter(|(_, spread)| **spread) {
        if let Op::Offset { scale, .. } = &mut function.values[value].op {
            *scale = scale.wrapping_mul(lanes.into());
        }
    }
    spread
}
