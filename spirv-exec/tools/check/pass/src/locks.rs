//! OpenCL 1.x has no atomics that acquire or release, so programs build locks and flags from relaxed ones.

use softwarp_ir::analysis::{BlockOrder, LoopBody};
use softwarp_ir::{BinaryOp, Function, Op};

/// Whether a loop waits for one location to change, through an atomic operation. Taking numbers from a counter is not that.
pub fn waits_on_an_atomic(function: &Function) -> bool {
    let (order, homes) = (BlockOrder::new(function), function.homes());
    order.loops.iter().any(|span| {
        let body = LoopBody::new(function, &order, &homes, span);
        let watches = |value| match *function.op(value) {
            Op::CompareExchange { address, expected, .. } => !body.defines(address) && !body.defines(expected),
            Op::Atomic { op: None | Some(BinaryOp::Or), address, .. } => !body.defines(address),
            Op::Atomic { address, value, .. } => !body.defines(address) && function.signed_constant(value) == Some(0),
            _ => false,
        };
        function.blocks[span.header].body.iter().any(|&value| function.op(value) == &Op::Poll)
            && body.values().any(watches)
    })
}
