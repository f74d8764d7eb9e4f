//! Clang sets one component of a vector in memory by loading and storing all of them. Afterwards only what changes is
//! stored, so that the other components are neither raced on nor taken for values that were never set.

use softwarp_ir::{Access, Function, Instruction, Op, Type, Value};

pub fn store_only_changes(function: &mut Function) {
    for block in function.blocks.ids() {
        let (mut body, mut fresh_loads) = (Vec::new(), Vec::new());
        for value in std::mem::take(&mut function.blocks[block].body) {
            match narrowed(function, value, &fresh_loads) {
                Some(stores) => body.extend(stores),
                None => body.push(value),
            }
            match function.op(value) {
                Op::Load { .. } => fresh_loads.push(value),
                op if op.has_effect() => fresh_loads.clear(),
                _ => {}
            }
        }
        function.blocks[block].body = body;
    }
}

fn narrowed(function: &mut Function, store: Value, fresh_loads: &[Value]) -> Option<Vec<Value>> {
    let Op::Store { address, ref values, access } = *function.op(store) else { return None };
    let is_kept = |index: u32, value: Value| {
        let Op::Part(load, part) = *function.op(value) else { return false };
        part == index && fresh_loads.contains(&load) && function.op(load).access() == Some((address, access))
    };
    let changed: Vec<_> = (0..).zip(values.iter().copied()).filter(|&(index, value)| !is_kept(index, value)).collect();
    if changed.len() == values.len() || access.is_shared() {
        return None;
    }
    let (mut made, whole) = (Vec::new(), function.values[store].clone());
    for (index, value) in changed {
        let bytes = index * function.ty(value).bytes();
        let index = function.constant(Type::I64, bytes.into());
        let address = function.add(Op::Offset { base: address, index, scale: 1 }, Type::Ptr);
        let access = Access { align: 1 << (access.align | bytes).trailing_zeros(), ..access };
        let op = Op::Store { address, values: [value].into_iter().collect(), access };
        made.extend([address, function.values.push(Instruction { op, ..whole })]);
    }
    Some(made)
}
