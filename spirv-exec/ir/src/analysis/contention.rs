//! Loops in which work-items compete for a memory location.

use super::{BlockOrder, LoopBody};
use crate::{BinaryOp, Function, Op};

impl LoopBody<'_> {
    /// Whether it repeats a compare-and-swap with the value last seen. In lockstep, each round has one winner.
    pub fn retries(&self) -> bool {
        self.values().any(
            |value| matches!(*self.function.op(value), Op::CompareExchange { expected, .. } if self.defines(expected)),
        )
    }

    /// Whether it keeps trying to set one location from a fixed state. In lockstep, the winner would wait for the
    /// losers to leave the loop, and they for the winner to unlock.
    fn takes_a_lock(&self) -> bool {
        let decides = |attempt| {
            let is_test = |user| matches!(self.function.op(user), Op::Compare(..) | Op::Binary(BinaryOp::And, ..));
            self.values().any(|user| is_test(user) && self.function.op(user).operands().contains(&attempt))
        };
        self.values().any(|value| match *self.function.op(value) {
            Op::CompareExchange { address, expected, .. } => {
                !self.defines(address) && !self.defines(expected) && decides(value)
            }
            Op::Atomic { op: None | Some(BinaryOp::Or), address, .. } => !self.defines(address) && decides(value),
            _ => false,
        })
    }
}

pub fn has_spin_lock(function: &Function) -> bool {
    let (order, homes) = (BlockOrder::new(function), function.homes());
    order.loops.iter().any(|span| LoopBody::new(function, &order, &homes, span).takes_a_lock())
}
