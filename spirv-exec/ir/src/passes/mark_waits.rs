//! Marks each loop of the entry that may wait with a `Poll`, and what decides its course with `Observe`. It runs before a
//! tool adds code of its own, which would look like progress.

use crate::analysis::{BlockOrder, LoopBody, Waiting, may_stall};
use crate::{BlockId, Function, Instruction, Kernel, Op, Type, Value};
use rustc_hash::FxHashSet;
use std::cell::LazyCell;

pub fn mark_waits(kernel: &mut Kernel) -> bool {
    let function = kernel.entry();
    let may_poll = |op: &Op| matches!(op, Op::Fence(_)) || op.access().is_some_and(|(_, access)| access.is_shared());
    let has_polls = function.placed().any(|value| may_poll(function.op(value)));
    let (order, homes, waiting) = (BlockOrder::new(function), function.homes(), LazyCell::new(|| Waiting::new(kernel)));
    let (mut headers, mut observed) = (Vec::new(), FxHashSet::default());
    for body in order.loops.iter().map(|span| LoopBody::new(function, &order, &homes, span)) {
        if has_polls && waiting.may_wait(&body) || may_stall(&body) {
            headers.push(body.header);
            observed.extend(state(&body, &waiting));
        }
    }
    if headers.is_empty() {
        return false;
    }
    let function = kernel.entry_mut();
    for block in function.blocks.ids() {
        mark_block(function, block, &observed, headers.contains(&block));
    }
    true
}

/// The values that come into a round, and can affect its branches or what others see of it. While they stay the same, so
/// does every round. A count of attempts that is only reported afterwards is not among them.
fn state(body: &LoopBody, waiting: &Waiting) -> Vec<Value> {
    let function = body.function;
    let is_visible = |&value: &Value| {
        let op = function.op(value);
        op.has_effect() && op.access().is_some_and(|(address, _)| !waiting.is_private(address))
    };
    let conditions = body.blocks.iter().flat_map(|&block| function.blocks[block].exit.operands()).copied();
    let mut work: Vec<_> =
        conditions.chain(body.values().filter(is_visible).flat_map(|it| function.op(it).operands())).collect();
    let mut slice = FxHashSet::default();
    while let Some(value) = work.pop() {
        if body.defines(value) && slice.insert(value) {
            work.extend(function.op(value).operands());
        }
    }
    let comes_in = |&value: &Value| match *function.op(value) {
        Op::Phi(_) => function.blocks[body.header].body.contains(&value),
        Op::Load { count, .. } => count == 1,
        Op::Atomic { .. } | Op::CompareExchange { .. } | Op::Part(..) => true,
        Op::Call(..) => function.ty(value) != Type::Void,
        _ => false,
    };
    slice.into_iter().filter(comes_in).collect()
}

fn mark_block(function: &mut Function, block: BlockId, observed: &FxHashSet<Value>, is_header: bool) {
    let (phis, location) = (function.phis(block).count(), function.blocks[block].exit_location);
    let original = std::mem::take(&mut function.blocks[block].body);
    let mut add = |op| function.values.push(Instruction { op, ty: Type::Void, flags: Default::default(), location });
    let mut body = original[..phis].to_vec();
    body.extend(is_header.then(|| add(Op::Poll)));
    for (index, &value) in original.iter().enumerate() {
        body.extend((index >= phis).then_some(value));
        body.extend(observed.contains(&value).then(|| add(Op::Observe(value))));
    }
    function.blocks[block].body = body;
}
