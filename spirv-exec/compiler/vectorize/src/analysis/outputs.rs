//! Finds the arguments that a kernel only writes.

use rustc_hash::FxHashSet;
use softwarp_ir::analysis::{Origin, origins};
use softwarp_ir::{Kernel, Op, Order, Space, Value};

/// The addresses of the entry's stores into such arguments. None if any function shares memory with other threads as it
/// runs, since they would then have to see these stores in order.
pub fn pure_outputs(kernel: &Kernel) -> FxHashSet<Value> {
    let publishes = |op: &Op| match op.access() {
        Some((_, access)) => access.is_shared() && access.space != Space::Local,
        None => matches!(op, Op::Fence(order) if *order != Order::Relaxed),
    };
    if kernel.instructions().any(|instruction| publishes(&instruction.op)) {
        return FxHashSet::default();
    }
    let (entry, origins) = (kernel.entry(), origins(kernel.entry()));
    let (mut written, mut read) = (FxHashSet::default(), Vec::new());
    for op in entry.placed().map(|value| entry.op(value)) {
        match (op, op.access()) {
            (Op::Store { .. }, Some((address, access))) => {
                written.extend((access.space == Space::Global).then_some(address));
            }
            (_, Some((address, _))) if !read.contains(&origins[address]) => read.push(origins[address]),
            _ => {}
        }
    }
    let is_only_written = |origin| matches!(origin, Some(Origin::Parameter(_))) && !read.contains(&origin);
    written.retain(|&address| is_only_written(origins[address]));
    written
}
